"""The kernel against outputs and weights computed by Monner's own library."""

import json

import numpy as np
import pytest

from groundling.lstmg import kernel
from groundling.lstmg.network import Input, Memory, Network, Output
from groundling.lstmg.sequences import Sequences

WIRING = {
    "a": [
        Input("x", 3),
        Memory("m1", 4, ("x",)),
        Memory("m2", 3, ("m1",)),
        Output("out", 2, ("x", "m2")),
    ],
    "b": [
        Input("xv", 3),
        Input("xa", 4),
        Memory("vis", 3, ("xv",), "ungated"),
        Memory("aud1", 3, ("xa",), "gated"),
        Memory("aud2", 2, ("aud1",)),
        Memory("integ", 4, ("vis", "aud2", "out"), "ungated"),
        Output("out", 3, ("integ",)),
    ],
}


def place(network, source, receiver):
    """The key and index of a connection between two of the file's units."""
    name, _, part = receiver["group"].partition(".")
    layer, cell = network[name], receiver["index"]
    block = {"": 0, "s": 0, "c": 0, "i": 1, "f": 2, "o": 3}[part]
    if source["group"] == "bias":
        return f"{name}.bias", (block, cell)
    source_name = source["group"].partition(".")[0]
    if source_name == name:
        column = () if layer.recurrence == "peephole" else (source["index"],)
        return f"{name}.recurrent", (block - 1, cell, *column)
    before = layer.sources[: layer.sources.index(source_name)]
    return f"{name}.forward", (block, cell, sum(network[n].size for n in before) + source["index"])


def replay(name, reference, dtype, step_count):
    network = Network(WIRING[name], dtype=dtype)
    for array in (*network.weights.values(), *network.masks.values()):
        array[...] = 0
    units, steps = reference["units"], reference["steps"][:step_count]
    places = [place(network, units[c["from"]], units[c["to"]]) for c in reference["connections"]]
    for (key, index), connection in zip(places, reference["connections"], strict=True):
        network.weights[key][index], network.masks[key][index] = connection["weight"], True
    sequences = Sequences(
        starts=[*(index for index, step in enumerate(steps) if step["reset"]), len(steps)],
        inputs=[step["input"] for step in steps],
        targets=[step["target"] or [0] * len(step["output"]) for step in steps],
        has_target=[step["target"] is not None for step in steps],
        firing=[network.firing()] * len(steps),
    )
    outputs = kernel.run(network, sequences, learning_rate=reference["learning_rate"])
    return outputs[-1], [network.weights[key][index] for key, index in places]


@pytest.mark.parametrize("name", WIRING)
@pytest.mark.parametrize(
    ("suffix", "dtype", "tolerance"), [("", np.float32, 5e-6), ("_f64", np.float64, 1e-12)]
)
def test_every_output_and_every_update_matches(shared_data, name, suffix, dtype, tolerance):
    reference = json.loads((shared_data / "lstmg" / f"reference_{name}{suffix}.json").read_text())
    updates = 0
    for count, step in enumerate(reference["steps"], start=1):
        output, weights = replay(name, reference, dtype, count)
        np.testing.assert_allclose(output, step["output"], rtol=0, atol=tolerance)
        if step["weights"] is not None:
            np.testing.assert_allclose(weights, step["weights"], rtol=0, atol=tolerance)
            updates += 1
    assert updates == 20
