"""The LSTM-g rule, compiled: local, online, and with the weights changed at every target."""

import numpy as np

from groundling.lstmg.backward import pass_error_down, teach_memory, teach_output
from groundling.lstmg.forward import Record, fire_memory, fire_output, gather
from groundling.lstmg.layout import INPUT, OUTPUT, Packed, pack, unpack
from groundling.lstmg.network import Array, Network
from groundling.lstmg.sequences import Feedback, Sequences
from groundling.lstmg.simd import LANES, Pointer, compiled, fill, inlined, pointer, store

_FEEDBACK = {"output": 0, "target": 1, "rounded": 2}
_TARGET, _ROUNDED = _FEEDBACK["target"], _FEEDBACK["rounded"]


def run(
    network: Network,
    sequences: Sequences,
    *,
    learning_rate: float = 0.0,
    feedback: Feedback = "output",
    defer_paused: bool = False,
) -> Array:
    """Run the sequences in order and return the outputs, [step, output unit].

    With a learning rate, the network's weights change in place. `defer_paused` sums the error
    that reaches a paused layer over a run of targets, and changes its weights once at the end.
    """
    sequences = sequences.checked(network)
    packed = pack(network, capacity=int(np.diff(sequences.starts).max()))
    outputs = np.zeros_like(sequences.targets)
    _run(packed, sequences, outputs, float(learning_rate), _FEEDBACK[feedback], defer_paused)
    if learning_rate:
        unpack(packed, network)
    return outputs


@inlined
def _clear(work: Pointer, start: int, panels: int) -> None:
    for panel in range(panels):
        store(work, start + panel * LANES, fill(work, 0))


@inlined
def _reset(layers: Record, work: Pointer) -> None:
    for layer in layers:
        layer.fired = 0
        for start in (layer.h, layer.c, layer.s):
            _clear(work, start, layer.panels)


@inlined
def _fire(
    layers: Record, sources: Pointer, weights: Pointer, work: Pointer, inputs: Pointer, firing: int
) -> None:
    for index in range(len(layers)):
        layer = layers[index]
        if layer.kind == INPUT:
            h = pointer(work, layer.h)
            for unit in range(layer.size):
                h[unit] = inputs[unit]
            inputs = pointer(inputs, layer.size)
        elif firing >> index & 1:
            read = pointer(work, layer.reads + layer.fired * layer.read_width)
            gather(layers, sources, index, work, read)
            if layer.kind == OUTPUT:
                fire_output(layer, weights, work, read)
            else:
                fire_memory(layer, weights, work, read)


@inlined
def _paused(layers: Record, firing: int) -> int:
    """The layers that do not fire and pass error to none that does."""
    paused = 0
    for index in range(len(layers)):
        if not firing >> index & 1 and not layers[index].error_to & ~paused:
            paused |= 1 << index
    return paused


@inlined
def _teach(
    layers: Record,
    sources: Pointer,
    weights: Pointer,
    masks: Pointer,
    work: Pointer,
    learning_rate: float,
    waiting: int,
) -> None:
    for index in range(len(layers) - 1, -1, -1):
        layer = layers[index]
        if layer.kind == INPUT or waiting >> index & 1:
            continue
        rate = fill(work, learning_rate * layer.rate_factor)
        if layer.kind == OUTPUT:
            teach_output(layer, weights, masks, work, rate)
        elif layer.fired:
            teach_memory(layer, weights, masks, work, rate)
        pass_error_down(layers, sources, index, work)
        _clear(work, layer.error, layer.panels)


@compiled
def _run(
    packed: Packed,
    sequences: Sequences,
    outputs: Array,
    learning_rate: float,
    feedback: int,
    defer_paused: bool,
) -> None:
    layers, sources = packed.layers, pointer(packed.sources, 0)
    weights, masks = pointer(packed.weights, 0), pointer(packed.masks, 0)
    work = pointer(packed.workspace, 0)
    starts, inputs, targets, has_target, firing = sequences
    top = len(layers) - 1
    y, error = pointer(work, layers[top].h), pointer(work, layers[top].error)

    for sequence in range(len(starts) - 1):
        _reset(layers, work)
        end = starts[sequence + 1]
        for step in range(starts[sequence], end):
            own_inputs = pointer(inputs, step * inputs.shape[1])
            _fire(layers, sources, weights, work, own_inputs, firing[step])
            if not firing[step] >> top & 1:
                continue
            for unit in range(outputs.shape[1]):
                outputs[step, unit] = y[unit]
                error[unit] = targets[step, unit] - y[unit]
                if feedback == _TARGET and has_target[step]:
                    y[unit] = targets[step, unit]
                elif feedback == _ROUNDED:
                    y[unit] = np.rint(y[unit])
            if learning_rate and has_target[step]:
                more = step + 1 < end and has_target[step + 1] and firing[step + 1] == firing[step]
                waiting = _paused(layers, firing[step]) if defer_paused and more else 0
                _teach(layers, sources, weights, masks, work, learning_rate, waiting)
