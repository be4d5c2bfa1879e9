"""A network in the kernel's flat arrays.

A layer's cells are cut into panels of 16, so that the kernel reads its weights in one sweep:
[panel, row, block, lane]. The rows are the sources' units, padded to a multiple of 4; the
recurrent units, padded too, or one row of peepholes; and the biases.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from groundling.lstmg.network import Array, Input, Layer, Memory, Network, Output
from groundling.lstmg.simd import LANES

INPUT, PEEPHOLE, UNGATED, GATED, OUTPUT = range(5)
ROW = 4 * LANES

_FIELDS = (
    # Sizes.
    *("kind", "size", "panels", "rows", "forward_rows", "recurrent_rows", "read_width"),
    # Where its sources are listed, and, as a bit set, those that it passes error to.
    *("first_source", "last_source", "error_to"),
    # Its place in the weights, and its arrays' places in the workspace.
    *("weights", "h", "c", "s", "o", "error", "delta_o", "reads", "factors", "scratch", "sums"),
    # How often it has fired in this sequence, and the most that there is room for.
    *("fired", "capacity"),
)
_LAYER = np.dtype([(name, np.int64) for name in _FIELDS] + [("rate_factor", np.float64)])


class Packed(NamedTuple):
    layers: Array
    sources: Array
    weights: Array
    masks: Array  # one bit for each weight
    workspace: Array


def pack(network: Network, capacity: int) -> Packed:
    """The network, with room for sequences of `capacity` steps."""
    layers = np.zeros(len(network.layers), _LAYER)
    sources: list[int] = []
    weight_count = workspace_size = 0
    for index, layer in enumerate(network.layers):
        record = layers[index]
        _measure(record, layer, network)
        record["capacity"], record["weights"] = capacity, weight_count
        weight_count += _weight_count(record)
        if not isinstance(layer, Input):
            own = [network.index[name] for name in layer.sources]
            record["first_source"], record["last_source"] = len(sources), len(sources) + len(own)
            record["error_to"] = sum(1 << i for i in set(own) if len(network.inputs) <= i < index)
            record["rate_factor"] = layer.rate_factor
            sources += own
        sizes = dict.fromkeys(("h", "c", "s", "o", "error", "delta_o"), record["panels"] * LANES)
        sizes["reads"] = capacity * record["read_width"]
        sizes["factors"] = capacity * record["panels"] * ROW
        sizes["scratch"] = capacity * ROW
        sizes["sums"] = record["forward_rows"] * LANES
        for name, size in sizes.items():
            record[name] = workspace_size
            workspace_size += size

    weights, present = _aligned(weight_count, network.dtype), np.zeros(weight_count, bool)
    for flat, named in ((weights, network.weights), (present, network.masks)):
        for key, view in _views(network, layers, flat):
            padded = np.zeros((view.shape[0], view.shape[1] * LANES, *view.shape[3:]), flat.dtype)
            padded[:, : named[key].shape[1]] = named[key]
            view[...] = padded.reshape(view.shape)
    masks = np.packbits(present, bitorder="little").view("<u2")
    workspace = _aligned(workspace_size, network.dtype)
    return Packed(layers, np.array(sources, np.int64), weights, masks, workspace)


def unpack(packed: Packed, network: Network) -> None:
    """Copy the kernel's weights back into the network."""
    for key, view in _views(network, packed.layers, packed.weights):
        values = network.weights[key]
        values[...] = view.reshape(len(view), -1, *view.shape[3:])[:, : values.shape[1]]


def _measure(record: np.void, layer: Layer, network: Network) -> None:
    record["size"], record["panels"] = layer.size, _round_up(layer.size, LANES) // LANES
    if isinstance(layer, Input):
        return
    forward_rows = _round_up(sum(network[name].size for name in layer.sources), 4)
    record["forward_rows"], record["rows"] = forward_rows, forward_rows + 1
    # Sources are copied in whole vectors, so the last one may run over by up to a vector.
    record["read_width"] = _round_up(forward_rows, LANES) + record["panels"] * LANES
    if isinstance(layer, Output):
        record["kind"] = OUTPUT
        return
    record["kind"] = {"peephole": PEEPHOLE, "ungated": UNGATED, "gated": GATED}[layer.recurrence]
    record["recurrent_rows"] = 0 if layer.recurrence == "peephole" else _round_up(layer.size, 4)
    record["rows"] += record["recurrent_rows"] or 1


def _views(network: Network, layers: Array, flat: Array) -> Iterator[tuple[str, Array]]:
    """Each weight array's place in `flat`, as [block, panel, lane] or [block, panel, lane, row]."""
    for layer in network.trainable:
        record = layers[network.index[layer.name]]
        own = flat[record["weights"] :][: _weight_count(record)]
        grid = own.reshape(record["panels"], record["rows"], -1, LANES).transpose(2, 0, 3, 1)
        width = network.weights[f"{layer.name}.forward"].shape[2]
        yield f"{layer.name}.forward", grid[..., :width]
        yield f"{layer.name}.bias", grid[..., -1]
        if isinstance(layer, Memory):
            full = grid[1:, ..., record["forward_rows"] :][..., : layer.size]
            yield f"{layer.name}.recurrent", full if record["recurrent_rows"] else full[..., 0]


def _weight_count(record: np.void) -> int:
    return int(record["panels"] * record["rows"] * (LANES if record["kind"] == OUTPUT else ROW))


def _round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


def _aligned(size: int, dtype: DTypeLike) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    spare = np.zeros(size + LANES, dtype)
    return spare[-spare.ctypes.data % 64 // spare.itemsize :][:size]
