"""The LSTM-g rule in plain NumPy, with explicit traces: slow, readable, and the kernel's check."""

import itertools
from dataclasses import dataclass, field

import numpy as np

from groundling.lstmg.network import Array, Memory, Network
from groundling.lstmg.sequences import Feedback, Sequences


@dataclass
class _Cells:
    s: Array
    c: Array
    traces: dict[str, Array]  # by weight array, for the blocks z, i and f
    # The values seen when the layer last fired.
    seen: dict[str, Array] = field(default_factory=dict)


def run(
    network: Network,
    sequences: Sequences,
    *,
    learning_rate: float = 0.0,
    feedback: Feedback = "output",
) -> Array:
    """As `kernel.run`."""
    starts, inputs, targets, has_target, firing = sequences.checked(network)
    weights, top = network.weights, network.trainable[-1]
    memories = [layer for layer in network.layers if isinstance(layer, Memory)]
    cuts = np.cumsum([layer.size for layer in network.inputs])[:-1]
    outputs = np.zeros_like(targets)
    for start, end in itertools.pairwise(starts):
        h = {layer.name: np.zeros(layer.size, network.dtype) for layer in network.layers}
        cells = {layer.name: _reset(layer, network) for layer in memories}
        for step in range(start, end):
            names = (layer.name for layer in network.inputs)
            h.update(zip(names, np.split(inputs[step], cuts), strict=True))
            for layer in network.trainable:
                if not firing[step] & network.firing(layer.name):
                    continue
                x = np.concatenate([h[name] for name in layer.sources])
                if isinstance(layer, Memory):
                    h[layer.name] = _fire(layer, weights, cells[layer.name], x, h[layer.name])
                    continue
                net = weights[f"{top.name}.forward"][0] @ x + weights[f"{top.name}.bias"][0]
                h[top.name] = outputs[step] = y = _logistic(net)
                if has_target[step] and learning_rate:
                    _teach(network, cells, x, targets[step] - y, learning_rate)
                if feedback == "target" and has_target[step]:
                    h[top.name] = targets[step]
                elif feedback == "rounded":
                    h[top.name] = np.rint(y)
    return outputs


def _logistic(net: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * net))


def _reset(layer: Memory, network: Network) -> _Cells:
    zeros = np.zeros(layer.size, network.dtype)
    blocks = {"forward": 3, "bias": 2, "recurrent": 2}
    traces = {
        part: np.zeros_like(network.weights[f"{layer.name}.{part}"][:count])
        for part, count in blocks.items()
    }
    return _Cells(zeros, zeros, traces)


def _fire(layer: Memory, weights: dict[str, Array], cells: _Cells, x: Array, h: Array) -> Array:
    bias, recurrent = weights[f"{layer.name}.bias"], weights[f"{layer.name}.recurrent"]
    diagonal = layer.recurrence == "peephole"
    through = np.multiply if diagonal else np.matmul
    earlier = h if layer.recurrence == "gated" else cells.c

    net = weights[f"{layer.name}.forward"] @ x
    i, f = _logistic(net[1:3] + through(recurrent[:2], earlier) + bias[1:3])
    a = np.stack([i, i * (1 - i) * net[0], f * (1 - f) * cells.s])
    cells.s = f * cells.s + i * net[0]
    cells.c = _logistic(cells.s + bias[0])
    read_by_o = h if layer.recurrence == "gated" else cells.c
    o = _logistic(net[3] + through(recurrent[2], read_by_o) + bias[3])

    news = {
        "forward": a[..., None] * x,
        "bias": a[1:],
        "recurrent": a[1:] * earlier if diagonal else a[1:, :, None] * earlier,
    }
    for part, trace in cells.traces.items():
        trace *= f if trace.ndim == 2 else f[:, None]
        trace += news[part]
    cells.seen = {"x": x, "a": a, "o": o, "read_by_o": read_by_o}
    return np.asarray(o * cells.c)


def _teach(network: Network, cells: dict[str, _Cells], x: Array, delta: Array, rate: float) -> None:
    errors = {layer.name: np.zeros(layer.size, network.dtype) for layer in network.layers}
    for layer in reversed(network.trainable):
        if not isinstance(layer, Memory):
            deltas = delta[None]
            changes = {"forward": np.outer(delta, x)[None], "bias": deltas}
        elif cells[layer.name].seen:
            deltas, changes = _changes(layer, network, cells[layer.name], errors[layer.name])
        else:
            continue
        # Error given to a layer that fires later goes unused: it would cross a step boundary.
        passed = np.tensordot(deltas, network.weights[f"{layer.name}.forward"], 2)
        for name in layer.sources:
            errors[name] = errors[name] + passed[: network[name].size]
            passed = passed[network[name].size :]
        for part, change in changes.items():
            key = f"{layer.name}.{part}"
            network.weights[key] += rate * layer.rate_factor * change * network.masks[key]


def _changes(
    layer: Memory, network: Network, cells: _Cells, error: Array
) -> tuple[Array, dict[str, Array]]:
    """The four blocks' responsibilities, and the weight changes at a learning rate of 1."""
    c, o, traces = cells.c, cells.seen["o"], cells.traces
    into_o = network.weights[f"{layer.name}.recurrent"][2]
    delta_o = error * c * o * (1 - o)
    at_c = error * o
    if layer.recurrence != "gated":
        at_c += delta_o * into_o if layer.recurrence == "peephole" else delta_o @ into_o
    delta_s = c * (1 - c) * at_c
    cell = slice(None) if layer.recurrence == "peephole" else (slice(None), None)
    recurrent = [*delta_s[cell] * traces["recurrent"], delta_o[cell] * cells.seen["read_by_o"]]
    forward = [*delta_s[:, None] * traces["forward"], np.outer(delta_o, cells.seen["x"])]
    changes = {
        "forward": np.stack(forward),
        "bias": np.stack([delta_s, *delta_s * traces["bias"], delta_o]),
        "recurrent": np.stack(recurrent),
    }
    return np.stack([*delta_s * cells.seen["a"], delta_o]), changes
