"""The kernel's forward pass: one layer, one step."""

from typing import Any, TypeAlias

from groundling.lstmg.layout import GATED, PEEPHOLE, ROW, UNGATED
from groundling.lstmg.simd import (
    LANES,
    Pointer,
    Vector,
    fill,
    inlined,
    load,
    logistic,
    multiply_add,
    pointer,
    store,
)

Record: TypeAlias = Any
Blocks: TypeAlias = tuple[Vector, Vector, Vector, Vector]
# Where each block starts within a row.
Z, I, F, O = range(0, ROW, LANES)  # noqa: E741


@inlined
def copy(source: Pointer, destination: Pointer, panels: int) -> None:
    for cell in range(0, panels * LANES, LANES):
        store(destination, cell, load(source, cell))


@inlined
def gather(layers: Record, sources: Pointer, index: int, work: Pointer, read: Pointer) -> None:
    """Copy the layer's sources side by side into `read`."""
    row = 0
    for entry in range(layers[index].first_source, layers[index].last_source):
        source = layers[sources[entry]]
        copy(pointer(work, source.h), pointer(read, row), source.panels)
        row += source.size


@inlined
def _add_row(sums: Blocks, weights: Pointer, read: Pointer, row: int) -> Blocks:
    value, start = fill(read, read[row]), row * ROW
    return (
        multiply_add(value, load(weights, start + Z), sums[0]),
        multiply_add(value, load(weights, start + I), sums[1]),
        multiply_add(value, load(weights, start + F), sums[2]),
        multiply_add(value, load(weights, start + O), sums[3]),
    )


@inlined
def _product(weights: Pointer, read: Pointer, rows: int) -> Blocks:
    """Once inlined, blocks that the caller ignores cost nothing."""
    zero = fill(read, 0)
    even = odd = (zero, zero, zero, zero)
    for pair in range(rows >> 1):
        even = _add_row(even, weights, read, 2 * pair)
        odd = _add_row(odd, weights, read, 2 * pair + 1)
    return even[0] + odd[0], even[1] + odd[1], even[2] + odd[2], even[3] + odd[3]


@inlined
def _block_product(weights: Pointer, stride: int, read: Pointer, rows: int) -> Vector:
    first = second = third = fourth = fill(read, 0)
    for four in range(rows >> 2):
        row, start = pointer(read, 4 * four), pointer(weights, 4 * four * stride)
        first = multiply_add(fill(row, row[0]), load(start, 0), first)
        second = multiply_add(fill(row, row[1]), load(start, stride), second)
        third = multiply_add(fill(row, row[2]), load(start, 2 * stride), third)
        fourth = multiply_add(fill(row, row[3]), load(start, 3 * stride), fourth)
    return (first + second) + (third + fourth)


@inlined
def fire_memory(layer: Record, weights: Pointer, work: Pointer, read: Pointer) -> None:
    """Advance the cells, and record this step's factors of their traces."""
    kind, panels, rows, forward_rows = layer.kind, layer.panels, layer.rows, layer.forward_rows
    h, c = pointer(work, layer.h), pointer(work, layer.c)
    s, o = pointer(work, layer.s), pointer(work, layer.o)
    recurrent = pointer(read, layer.read_width - panels * LANES)
    copy(h if kind == GATED else c, recurrent, panels)
    factors = pointer(work, layer.factors + layer.fired * panels * ROW)
    one = fill(work, 1)

    # The net inputs wait in `factors`: short loops let the core overlap the panels' logistics.
    for panel in range(panels):
        forward = pointer(weights, layer.weights + panel * rows * ROW)
        back, bias = pointer(forward, forward_rows * ROW), pointer(forward, (rows - 1) * ROW)
        z, net_i, net_f, net_o = _product(forward, read, forward_rows)
        if kind == PEEPHOLE:
            earlier = load(c, panel * LANES)
            back_i, back_f = earlier * load(back, I), earlier * load(back, F)
        elif kind == UNGATED:
            _, back_i, back_f, _ = _product(back, recurrent, layer.recurrent_rows)
        else:
            _, back_i, back_f, back_o = _product(back, recurrent, layer.recurrent_rows)
            net_o = net_o + back_o
        store(factors, panel * ROW + Z, z)
        store(factors, panel * ROW + I, net_i + back_i + load(bias, I))
        store(factors, panel * ROW + F, net_f + back_f + load(bias, F))
        store(o, panel * LANES, net_o + load(bias, O))

    for panel in range(panels):
        cell, own = panel * LANES, pointer(factors, panel * ROW)
        i, f = logistic(load(own, I)), logistic(load(own, F))
        added, kept = i * load(own, Z), f * load(s, cell)
        store(s, cell, kept + added)
        store(own, Z, i)
        store(own, I, (one - i) * added)
        store(own, F, (one - f) * kept)
        store(own, O, f)

    for panel in range(panels):
        bias = pointer(weights, layer.weights + ((panel + 1) * rows - 1) * ROW)
        store(c, panel * LANES, logistic(load(s, panel * LANES) + load(bias, Z)))

    for panel in range(panels):
        cell = panel * LANES
        back = pointer(weights, layer.weights + (panel * rows + forward_rows) * ROW + O)
        net_o = load(o, cell)
        if kind == PEEPHOLE:
            net_o = multiply_add(load(c, cell), load(back, 0), net_o)
        elif kind == UNGATED:
            net_o = net_o + _block_product(back, ROW, c, layer.recurrent_rows)
        gate = logistic(net_o)
        store(o, cell, gate)
        store(h, cell, gate * load(c, cell))
    layer.fired += 1


@inlined
def fire_output(layer: Record, weights: Pointer, work: Pointer, read: Pointer) -> None:
    for panel in range(layer.panels):
        own = pointer(weights, layer.weights + panel * layer.rows * LANES)
        net = _block_product(own, LANES, read, layer.forward_rows)
        store(work, layer.h + panel * LANES, logistic(net + load(own, layer.forward_rows * LANES)))
