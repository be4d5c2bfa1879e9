"""The kernel against autograd, and against the rule with explicit traces."""

import copy
import itertools

import numpy as np
import pytest
import torch

from groundling.errors import GroundlingError
from groundling.lstmg import kernel, stepwise
from groundling.lstmg.autograd import Unrolled
from groundling.lstmg.network import Input, Memory, Network, Output
from groundling.lstmg.sequences import Sequences

RECURRENCES = ["peephole", "ungated", "gated"]


def grounding_shaped(recurrence, dtype=np.float64):
    """Sizes on both sides of the kernel's panel of 16."""
    layers = [
        Input("scene", 3),
        Input("speech", 5),
        Memory("visual", 17, ("scene",), recurrence, 0.8),
        Memory("low", 3, ("speech",), recurrence, 1.0),
        Memory("high", 16, ("low",), "ungated", 0.8),
        Memory("top", 19, ("visual", "high", "out"), recurrence, 0.6),
        Output("out", 18, ("top", "speech"), 0.8),
    ]
    return Network(layers, connection_probability=0.7, dtype=dtype)


def random_sequences(network, firing, has_target, repeats=2):
    random, steps = np.random.default_rng(1), len(firing) * repeats
    return Sequences(
        starts=np.arange(repeats + 1) * len(firing),
        inputs=random.uniform(-1, 1, (steps, sum(layer.size for layer in network.inputs))),
        targets=random.integers(2, size=(steps, network.layers[-1].size)),
        has_target=np.tile(has_target, repeats),
        firing=np.tile(firing, repeats),
    ).checked(network)


def scheduled(network, schedule):
    seeing, hearing = network.firing("visual"), network.firing("low", "high")
    answering = network.firing("top", "out")
    firing = {
        "continuous": [network.firing()] * 9,
        "staged": [seeing] * 2 + [hearing] * 4 + [answering] * 3,
        "paused above a firing layer": [hearing] * 6 + [answering | network.firing("low")] * 3,
    }[schedule]
    return random_sequences(network, firing, [False] * 6 + [True] * 3)


def kernel_gradient(network, sequences, **options):
    """The sum of Δw/α as α → 0, by a central difference."""
    ends = [copy.deepcopy(network), copy.deepcopy(network)]
    for end, rate in zip(ends, (1e-6, -1e-6), strict=True):
        kernel.run(end, sequences, learning_rate=rate, **options)
    return {key: (ends[0].weights[key] - ends[1].weights[key]) / 2e-6 for key in network.weights}


def descent(logits, sequences, parameters):
    targets = torch.from_numpy(sequences.targets[sequences.has_target])
    torch.nn.BCEWithLogitsLoss(reduction="sum")(logits, targets).backward()
    return {key: 0 if w.grad is None else -w.grad.numpy() for key, w in parameters.items()}


def full_gradient(network, sequences):
    unrolled = Unrolled(network)
    return descent(unrolled.logits(sequences), sequences, unrolled.parameters)


def truncated_gradient(network, sequences):
    """Each state is computed twice: once live for this step, and once to be carried on."""
    parameters = {key: torch.tensor(w, requires_grad=True) for key, w in network.weights.items()}
    w = {key: values * torch.tensor(network.masks[key]) for key, values in parameters.items()}
    logits = []
    for start, end in itertools.pairwise(sequences.starts):
        h = {layer.name: torch.zeros(layer.size, dtype=torch.float64) for layer in network.layers}
        c, carried = dict(h), dict(h)
        for step in range(start, end):
            h["scene"], h["speech"] = torch.tensor(sequences.inputs[step]).split([3, 5])
            for layer in network.trainable:
                name = layer.name
                if not sequences.firing[step] & network.firing(name):
                    continue
                x = torch.cat([h[source] for source in layer.sources])
                forward, bias = w[f"{name}.forward"], w[f"{name}.bias"]
                if isinstance(layer, Output):
                    logits.append(forward[0] @ x + bias[0])
                    h[name] = logits[-1].sigmoid().detach()
                    continue
                recurrent = w[f"{name}.recurrent"]
                recurrent = recurrent.diag_embed() if recurrent.ndim == 2 else recurrent
                earlier = (h if layer.recurrence == "gated" else c)[name].detach()
                states = []
                for read in (x, x.detach()):
                    i, f = (forward[1:3] @ read + recurrent[:2] @ earlier + bias[1:3]).sigmoid()
                    states.append(f * carried[name] + i * (forward[0] @ read))
                c[name], carried[name] = (states[0] + bias[0]).sigmoid(), states[1]
                into_o = earlier if layer.recurrence == "gated" else c[name]
                h[name] = (forward[3] @ x + recurrent[2] @ into_o + bias[3]).sigmoid() * c[name]
    answered = sequences.firing & network.firing("out") > 0
    return descent(torch.stack(logits)[sequences.has_target[answered]], sequences, parameters)


def largest_gap(first, second, prefix=""):
    return max(np.abs(first[key] - second[key]).max() for key in first if key.startswith(prefix))


@pytest.mark.parametrize("recurrence", RECURRENCES)
@pytest.mark.parametrize("schedule", ["continuous", "staged"])
@pytest.mark.parametrize("defer_paused", [False, True])
def test_the_kernel_descends_the_truncated_graph(recurrence, schedule, defer_paused):
    network = grounding_shaped(recurrence)
    sequences = scheduled(network, schedule)
    found = kernel_gradient(network, sequences, defer_paused=defer_paused)
    assert largest_gap(found, truncated_gradient(network, sequences)) < 1e-8
    assert np.abs(found["low.forward"]).max() > 1e-4
    assert largest_gap(found, full_gradient(network, sequences)) > 1e-3


@pytest.mark.parametrize("recurrence", RECURRENCES)
def test_on_single_steps_the_rule_is_the_full_gradient(recurrence):
    network = grounding_shaped(recurrence)
    sequences = random_sequences(network, [network.firing()], [True], repeats=4)
    assert (
        largest_gap(kernel_gradient(network, sequences), full_gradient(network, sequences)) < 1e-8
    )


def test_without_recurrence_only_the_lower_layer_departs_from_the_full_gradient():
    layers = [Input("x", 3), Memory("low", 4, ("x",), initial_scale=2)]
    layers += [Memory("top", 4, ("low",), initial_scale=2), Output("out", 2, ("top",), 2)]
    network = Network(layers, dtype=np.float64)
    for key in ("low.recurrent", "top.recurrent"):
        network.weights[key][...] = network.masks[key][...] = 0
    sequences = random_sequences(network, [network.firing()] * 8, [True] * 8)
    found, full = kernel_gradient(network, sequences), full_gradient(network, sequences)
    assert largest_gap(found, full, ("top", "out")) < 1e-8
    assert largest_gap(found, full, "low") > 1e-3


@pytest.mark.parametrize("recurrence", RECURRENCES)
@pytest.mark.parametrize(
    ("schedule", "feedback"),
    [("continuous", "output"), ("staged", "target"), ("paused above a firing layer", "rounded")],
)
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 5e-6), (np.float64, 1e-12)])
def test_online_learning_equals_explicit_traces(recurrence, schedule, feedback, dtype, tolerance):
    fast, slow = grounding_shaped(recurrence, dtype), grounding_shaped(recurrence, dtype)
    sequences = scheduled(fast, schedule)
    outputs = kernel.run(fast, sequences, learning_rate=0.2, feedback=feedback)
    expected = stepwise.run(slow, sequences, learning_rate=0.2, feedback=feedback)
    np.testing.assert_allclose(outputs, expected, rtol=0, atol=tolerance)
    assert largest_gap(fast.weights, slow.weights) < tolerance
    assert not any(fast.weights[key][~mask].any() for key, mask in fast.masks.items())


def test_a_paused_layer_above_a_firing_one_is_not_deferred():
    network = grounding_shaped("ungated")
    sequences = scheduled(network, "paused above a firing layer")
    deferred = kernel_gradient(network, sequences, defer_paused=True)
    assert largest_gap(deferred, kernel_gradient(network, sequences)) < 1e-8


@pytest.mark.parametrize("feedback", ["output", "target", "rounded"])
def test_pytorch_computes_the_same_outputs_for_sequences_of_unequal_length(feedback):
    network = grounding_shaped("gated")
    whole = scheduled(network, "staged")
    kept = np.delete(np.arange(18), [1, 12, 13, 17])
    sequences = Sequences(np.array([0, 8, 14]), *(field[kept] for field in whole[1:]))
    expected = kernel.run(network, sequences, feedback=feedback)[sequences.has_target]
    found = Unrolled(network).logits(sequences, feedback).sigmoid().detach()
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12)


def test_a_nan_is_not_lost():
    network = grounding_shaped("peephole", np.float32)
    network.weights["low.bias"][1, 0] = np.nan
    sequences = scheduled(network, "staged")
    assert np.isnan(kernel.run(network, sequences)[sequences.has_target]).all()


def test_the_single_precision_logistic_holds_at_every_size():
    network = Network([Input("x", 1), Output("y", 1, ("x",))])
    network.weights["y.forward"][...], network.weights["y.bias"][...] = 1, 0
    x = np.append(np.linspace(-40, 40, 1001), [-1e30, 1e30]).astype(np.float32)[:, None]
    steps = Sequences([0, len(x)], x, x, np.zeros(len(x)), np.full(len(x), network.firing()))
    expected = 0.5 + 0.5 * np.tanh(x.astype(float) / 2)
    np.testing.assert_allclose(kernel.run(network, steps), expected, rtol=0, atol=2e-7)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"inputs": np.zeros((18, 7))}, "`inputs` has shape"),
        ({"starts": [0, 30]}, "`starts` must rise"),
        ({"starts": [0, 12, 9, 18]}, "`starts` must rise"),
        ({"has_target": np.ones(18)}, "must fire"),
    ],
)
def test_steps_that_do_not_fit_are_refused(change, message):
    network = grounding_shaped("peephole")
    with pytest.raises(GroundlingError, match=message):
        kernel.run(network, scheduled(network, "staged")._replace(**change))


@pytest.mark.parametrize(
    "layers",
    [
        [Input("x", 1)],
        [Output("y", 1, ("x",)), Input("x", 1)],
        [Input("x", 1), Output("y", 1, ("z",))],
        [Input("x", 0), Output("y", 1, ("x",))],
        [Input("x", 1), Output("x", 1, ("x",))],
    ],
)
def test_impossible_wiring_is_refused(layers):
    with pytest.raises(GroundlingError):
        Network(layers)
