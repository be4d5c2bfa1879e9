"""The same networks in PyTorch, batched, for backpropagation through time."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from groundling.lstmg.network import Array, Memory, Network
from groundling.lstmg.sequences import Feedback, Sequences


class _Cells(NamedTuple):
    s: Tensor
    c: Tensor
    h: Tensor


class _Weights(NamedTuple):
    """A memory layer's weights, arranged once for all steps."""

    forward: Tensor  # [source unit, block and cell]
    bias: Tensor  # [block and cell], zero for z
    cell_bias: Tensor
    into_i_and_f: Tensor
    into_o: Tensor


class Unrolled:
    """A differentiable view of a network. Changing `parameters` in place changes the network."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.parameters = {
            key: torch.from_numpy(values).requires_grad_()
            for key, values in network.weights.items()
        }
        self._masks = {key: torch.from_numpy(mask) for key, mask in network.masks.items()}

    def logits(self, sequences: Sequences, feedback: Feedback = "output") -> Tensor:
        """The output layer's net input at the steps with a target, [step, output unit]."""
        network, output = self.network, self.network.trainable[-1]
        sequences = sequences.checked(network)
        time, owner = _align(sequences)
        batch = len(sequences.starts) - 1

        def padded(values: Array) -> Array:
            grid = np.zeros((time.max() + 1, batch, *values.shape[1:]), values.dtype)
            grid[time, owner] = values
            return grid

        inputs, targets, has_target = (torch.from_numpy(padded(x)) for x in sequences[1:4])
        firing = padded(sequences.firing)
        masked = {key: values * self._masks[key] for key, values in self.parameters.items()}
        memories = [layer for layer in network.layers if isinstance(layer, Memory)]
        weights = {layer.name: _arrange(layer, masked) for layer in memories}
        seen = {layer.name: inputs.new_zeros(batch, layer.size) for layer in network.layers}
        cells = {layer.name: _Cells(*[seen[layer.name]] * 3) for layer in memories}
        logits = [seen[output.name]] * len(inputs)

        for step in range(len(inputs)):
            parts = inputs[step].split([layer.size for layer in network.inputs], dim=1)
            seen.update(zip((layer.name for layer in network.inputs), parts, strict=True))
            for layer in network.trainable:
                name = layer.name
                fires = (firing[step] >> network.index[name] & 1).astype(bool)
                if not fires.any():
                    continue
                sources = [seen[source] for source in layer.sources]
                x = torch.cat(sources, dim=1) if len(sources) > 1 else sources[0]
                where = torch.from_numpy(fires)[:, None]
                if isinstance(layer, Memory):
                    new = _advance(layer, weights[name], x, cells[name])
                    if not fires.all():
                        new = _Cells(*map(torch.where, [where] * 3, new, cells[name]))
                    cells[name], seen[name] = new, new.h
                    continue
                forward, bias = masked[f"{name}.forward"][0], masked[f"{name}.bias"][0]
                logits[step] = torch.nn.functional.linear(x, forward, bias)
                y = logits[step].sigmoid()
                if feedback == "target":
                    y = torch.where(has_target[step, :, None], targets[step], y)
                elif feedback == "rounded":
                    y = y.round()
                seen[name] = torch.where(where, y, seen[name])
        wanted = sequences.has_target
        return torch.stack(logits)[torch.from_numpy(time[wanted]), torch.from_numpy(owner[wanted])]


def _align(sequences: Sequences) -> tuple[Array, Array]:
    """Each step's time and sequence in a batch whose stages begin together.

    A stage is a run of steps at which the same layers fire. Aligning them lets a paused layer be
    skipped for the whole batch.
    """
    starts, firing = sequences.starts, sequences.firing
    owner = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    begins = np.append(True, firing[1:] != firing[:-1])
    begins[starts[:-1]] = True
    run = np.cumsum(begins) - 1
    within = np.arange(len(run)) - np.flatnonzero(begins)[run]
    stage = run - run[starts[:-1]][owner]
    lengths = np.zeros(stage.max() + 1, np.int64)
    np.maximum.at(lengths, stage, within + 1)
    return (np.cumsum(lengths) - lengths)[stage] + within, owner


def _arrange(layer: Memory, weights: dict[str, Tensor]) -> _Weights:
    bias, recurrent = weights[f"{layer.name}.bias"], weights[f"{layer.name}.recurrent"]
    into_i_and_f, into_o = recurrent[:2].flatten(0, 1), recurrent[2]
    return _Weights(
        forward=weights[f"{layer.name}.forward"].flatten(0, 1).t(),
        bias=torch.cat([torch.zeros_like(bias[0]), bias[1:].flatten()]),
        cell_bias=bias[0],
        into_i_and_f=into_i_and_f.t(),
        into_o=into_o.t(),
    )


def _advance(layer: Memory, weights: _Weights, x: Tensor, cells: _Cells) -> _Cells:
    net = torch.addmm(weights.bias, x, weights.forward)
    z, i_and_f, o = net.split([layer.size, 2 * layer.size, layer.size], dim=1)
    if layer.recurrence == "peephole":
        i_and_f = torch.addcmul(i_and_f, torch.cat([cells.c] * 2, dim=1), weights.into_i_and_f)
    else:
        earlier = cells.h if layer.recurrence == "gated" else cells.c
        i_and_f = torch.addmm(i_and_f, earlier, weights.into_i_and_f)
    i, f = i_and_f.sigmoid().chunk(2, dim=1)
    s = torch.addcmul(f * cells.s, i, z)
    c = (s + weights.cell_bias).sigmoid()
    if layer.recurrence == "peephole":
        o = torch.addcmul(o, c, weights.into_o)
    else:
        o = torch.addmm(o, cells.h if layer.recurrence == "gated" else c, weights.into_o)
    return _Cells(s, c, o.sigmoid() * c)
