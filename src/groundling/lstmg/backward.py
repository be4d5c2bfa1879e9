"""The kernel's weight changes: one layer, one step.

The eligibility traces E_m = diag(f) E_m⁻ + a_m u_mᵀ are kept as their factors a, f and u, and
multiplied out only when a target calls for them. That is exact, and no error travels back in time.
A layer passes error down through each weight just before it changes that weight.
"""

from typing import TypeAlias

from groundling.lstmg.forward import F, I, O, Record, Z
from groundling.lstmg.layout import GATED, PEEPHOLE, ROW, UNGATED
from groundling.lstmg.simd import (
    LANES,
    Pointer,
    Vector,
    fill,
    flush,
    inlined,
    load,
    multiply_add,
    pointer,
    select,
    store,
    total,
)

Traced: TypeAlias = tuple[Vector, Vector, Vector]
"""The blocks that have traces: z, i and f."""


@inlined
def _change(weights: Pointer, masks: Pointer, start: int, change: Vector) -> Vector:
    """Change the connections that exist, and return their earlier weights."""
    earlier = load(weights, start)
    store(weights, start, select(masks[start >> 4], earlier + change, earlier))
    return earlier


@inlined
def _add_step(sums: Traced, scaled: Traced, read: Pointer, row: int) -> Traced:
    value = fill(read, read[row])
    return (
        multiply_add(value, scaled[0], sums[0]),
        multiply_add(value, scaled[1], sums[1]),
        multiply_add(value, scaled[2], sums[2]),
    )


@inlined
def _four_rows(
    scaled: Pointer, reads: Pointer, read_width: int, steps: int
) -> tuple[Traced, Traced, Traced, Traced]:
    """Four rows of α diag(δ_s) E, summed in twelve registers."""
    zero = fill(reads, 0)
    first = second = third = fourth = (zero, zero, zero)
    for step in range(steps):
        own, read = pointer(scaled, step * ROW), pointer(reads, step * read_width)
        factors = (load(own, Z), load(own, I), load(own, F))
        first = _add_step(first, factors, read, 0)
        second = _add_step(second, factors, read, 1)
        third = _add_step(third, factors, read, 2)
        fourth = _add_step(fourth, factors, read, 3)
    return first, second, third, fourth


@inlined
def _change_forward_row(
    weights: Pointer,
    masks: Pointer,
    row: int,
    traced: Traced,
    change_o: Vector,
    deltas: tuple[Vector, Vector, Vector, Vector],
    sums: Pointer,
) -> None:
    error = load(sums, row * LANES)
    error = multiply_add(deltas[0], _change(weights, masks, row * ROW + Z, traced[0]), error)
    error = multiply_add(deltas[1], _change(weights, masks, row * ROW + I, traced[1]), error)
    error = multiply_add(deltas[2], _change(weights, masks, row * ROW + F, traced[2]), error)
    error = multiply_add(deltas[3], _change(weights, masks, row * ROW + O, change_o), error)
    store(sums, row * LANES, error)


@inlined
def _change_gates(
    weights: Pointer, masks: Pointer, row: int, traced: Traced, change_o: Vector
) -> None:
    _change(weights, masks, row * ROW + I, traced[1])
    _change(weights, masks, row * ROW + F, traced[2])
    _change(weights, masks, row * ROW + O, change_o)


@inlined
def _find_output_gate_error(layer: Record, weights: Pointer, work: Pointer) -> None:
    """Set δ_o, and turn the layer's `error` from the error at h into the error at c."""
    error, delta_o = pointer(work, layer.error), pointer(work, layer.delta_o)
    panels, stride = layer.panels, layer.rows * ROW
    back = pointer(weights, layer.weights + layer.forward_rows * ROW + O)
    for panel in range(panels):
        cell = panel * LANES
        o = load(work, layer.o + cell)
        at_c = load(error, cell) * o
        delta = flush(at_c * load(work, layer.c + cell) * (fill(o, 1) - o))
        store(delta_o, cell, delta)
        if layer.kind == PEEPHOLE:
            at_c = multiply_add(delta, load(back, panel * stride), at_c)
        store(error, cell, at_c)
    if layer.kind == UNGATED:
        for row in range(layer.size):
            sums = fill(work, 0)
            for panel in range(panels):
                own = load(back, panel * stride + row * ROW)
                sums = multiply_add(load(delta_o, panel * LANES), own, sums)
            error[row] += total(sums)


@inlined
def teach_memory(
    layer: Record, all_weights: Pointer, all_masks: Pointer, work: Pointer, rate: Vector
) -> None:
    """Apply ΔΘ = α diag(δ_s) E, and leave the error at each source's unit in `sums`."""
    _find_output_gate_error(layer, all_weights, work)
    panels, steps, width = layer.panels, layer.fired, layer.read_width
    reads, scaled = pointer(work, layer.reads), pointer(work, layer.scratch)
    sums, last_read = pointer(work, layer.sums), pointer(reads, (steps - 1) * width)
    recurrent = pointer(reads, width - panels * LANES)
    read_by_o = pointer(work, layer.c)
    if layer.kind == GATED:
        read_by_o = pointer(recurrent, (steps - 1) * width)
    zero, one = fill(work, 0), fill(work, 1)

    for panel in range(panels):
        cell, start = panel * LANES, layer.weights + panel * layer.rows * ROW
        weights, masks = pointer(all_weights, start), pointer(all_masks, start >> 4)
        factors = pointer(work, layer.factors + panel * ROW)
        c, delta_o = load(work, layer.c + cell), load(work, layer.delta_o + cell)
        delta_s = flush(load(work, layer.error + cell) * c * (one - c))
        step_o = rate * delta_o

        retained, bias_i, bias_f = rate * delta_s, zero, zero
        for step in range(steps - 1, -1, -1):
            own = pointer(factors, step * panels * ROW)
            for_i, for_f = flush(retained * load(own, I)), flush(retained * load(own, F))
            store(scaled, step * ROW + Z, flush(retained * load(own, Z)))
            store(scaled, step * ROW + I, for_i)
            store(scaled, step * ROW + F, for_f)
            bias_i, bias_f = bias_i + for_i, bias_f + for_f
            retained = flush(retained * load(own, O))
        _change(weights, masks, (layer.rows - 1) * ROW + Z, rate * delta_s)
        _change_gates(weights, masks, layer.rows - 1, (zero, bias_i, bias_f), step_o)

        last = pointer(factors, (steps - 1) * panels * ROW)
        deltas = (
            delta_s * load(last, Z),
            flush(delta_s * load(last, I)),
            flush(delta_s * load(last, F)),
            delta_o,
        )
        for four in range(layer.forward_rows >> 2):
            rows = _four_rows(scaled, pointer(reads, 4 * four), width, steps)
            own, bits = pointer(weights, 4 * four * ROW), pointer(masks, 16 * four)
            read, own_sums = pointer(last_read, 4 * four), pointer(sums, 4 * four * LANES)
            for row in range(4):
                change_o = step_o * fill(read, read[row])
                _change_forward_row(own, bits, row, rows[row], change_o, deltas, own_sums)

        weights = pointer(weights, layer.forward_rows * ROW)
        masks = pointer(masks, layer.forward_rows * 4)
        for four in range(layer.recurrent_rows >> 2):
            rows = _four_rows(scaled, pointer(recurrent, 4 * four), width, steps)
            own, bits = pointer(weights, 4 * four * ROW), pointer(masks, 16 * four)
            read = pointer(read_by_o, 4 * four)
            for row in range(4):
                _change_gates(own, bits, row, rows[row], step_o * fill(read, read[row]))
        if layer.kind == PEEPHOLE:
            peephole_i = peephole_f = zero
            for step in range(steps):
                earlier = load(recurrent, step * width + cell)
                peephole_i = multiply_add(earlier, load(scaled, step * ROW + I), peephole_i)
                peephole_f = multiply_add(earlier, load(scaled, step * ROW + F), peephole_f)
            _change_gates(weights, masks, 0, (zero, peephole_i, peephole_f), step_o * c)


@inlined
def teach_output(
    layer: Record, all_weights: Pointer, all_masks: Pointer, work: Pointer, rate: Vector
) -> None:
    read, sums = pointer(work, layer.reads), pointer(work, layer.sums)
    for panel in range(layer.panels):
        start = layer.weights + panel * layer.rows * LANES
        weights, masks = pointer(all_weights, start), pointer(all_masks, start >> 4)
        delta = load(work, layer.error + panel * LANES)
        step = rate * delta
        for row in range(layer.forward_rows):
            earlier = _change(weights, masks, row * LANES, step * fill(read, read[row]))
            store(sums, row * LANES, multiply_add(delta, earlier, load(sums, row * LANES)))
        _change(weights, masks, layer.forward_rows * LANES, step)


@inlined
def pass_error_down(layers: Record, sources: Pointer, index: int, work: Pointer) -> None:
    """Give the layer's `sums` to those of its sources that fired before it, and clear them."""
    layer, row = layers[index], 0
    sums = pointer(work, layer.sums)
    for entry in range(layer.first_source, layer.last_source):
        source = layers[sources[entry]]
        if layer.error_to >> sources[entry] & 1:
            error = pointer(work, source.error)
            for unit in range(source.size):
                error[unit] += total(load(sums, (row + unit) * LANES))
        row += source.size
    for row in range(layer.forward_rows):
        store(sums, row * LANES, fill(work, 0))
