"""Layers of memory cells, wired into a network.

With x a layer's sources and q its recurrent input, a memory layer computes

    i = σ(W_i x + R_i q + b_i)      z = W_z x          s = f s⁻ + i z
    f = σ(W_f x + R_f q + b_f)      c = σ(s + b_c)     h = o c
    o = σ(W_o x + R_o q + b_o)

and the output layer y = σ(V x + b). A source that does not fire before its reader is read as it
was at the previous step.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from groundling.errors import GroundlingError

Array: TypeAlias = NDArray[Any]
Recurrence: TypeAlias = Literal["peephole", "ungated", "gated"]
"""What the gates read: their own cell's c, every cell's c, or every cell's previous h."""

MAX_LAYERS = 62


@dataclass(frozen=True)
class Input:
    name: str
    size: int


@dataclass(frozen=True)
class Memory:
    name: str
    size: int
    sources: tuple[str, ...]
    recurrence: Recurrence = "peephole"
    initial_scale: float = 0.1
    forget_bias: float = 0.0
    input_bias: float = 0.0
    rate_factor: float = 1.0


@dataclass(frozen=True)
class Output:
    name: str
    size: int
    sources: tuple[str, ...]
    initial_scale: float = 0.1
    rate_factor: float = 1.0


Layer: TypeAlias = Input | Memory | Output


class Network:
    """Layers in firing order (inputs, memory layers, one output) and their weights.

    `weights` and the 0/1 `masks` share their keys:

    - `NAME.forward`: [block, cell, source unit], with blocks z, i, f, o (the output has one);
    - `NAME.bias`: [block, cell], where the first block is b_c;
    - `NAME.recurrent`: [gate, cell, cell] with gates i, f, o, or [gate, cell] for peepholes.
    """

    def __init__(
        self,
        layers: Sequence[Layer],
        *,
        connection_probability: float = 1.0,
        seed: int = 0,
        dtype: DTypeLike = np.float32,
    ) -> None:
        _check_wiring(layers)
        self.layers = tuple(layers)
        self.dtype = np.dtype(dtype)
        if self.dtype not in (np.float32, np.float64):
            raise GroundlingError(f"a network computes in float32 or float64, not {self.dtype}")
        self.index = {layer.name: index for index, layer in enumerate(layers)}
        self.weights: dict[str, Array] = {}
        self.masks: dict[str, Array] = {}
        random = np.random.default_rng(seed)
        for layer in self.trainable:
            for part, shape in self._shapes(layer).items():
                mask = random.random(shape) < (connection_probability if len(shape) == 3 else 1)
                values = random.uniform(-layer.initial_scale, layer.initial_scale, shape)
                if part == "bias" and isinstance(layer, Memory):
                    values[1] += layer.input_bias
                    values[2] += layer.forget_bias
                self.masks[f"{layer.name}.{part}"] = mask
                self.weights[f"{layer.name}.{part}"] = (values * mask).astype(dtype)

    def _shapes(self, layer: Memory | Output) -> dict[str, tuple[int, ...]]:
        size, width = layer.size, sum(self[name].size for name in layer.sources)
        if isinstance(layer, Output):
            return {"forward": (1, size, width), "bias": (1, size)}
        recurrent = (3, size) if layer.recurrence == "peephole" else (3, size, size)
        return {"forward": (4, size, width), "bias": (4, size), "recurrent": recurrent}

    def __getitem__(self, name: str) -> Layer:
        return self.layers[self.index[name]]

    @property
    def inputs(self) -> list[Input]:
        return [layer for layer in self.layers if isinstance(layer, Input)]

    @property
    def trainable(self) -> list[Memory | Output]:
        return [layer for layer in self.layers if not isinstance(layer, Input)]

    @property
    def weight_count(self) -> int:
        return sum(int(mask.sum()) for mask in self.masks.values())

    def firing(self, *names: str) -> int:
        """The bit set for a step at which these layers fire. Without names, all of them."""
        return sum(1 << self.index[name] for name in set(names or self.index))

    def arrays(self) -> dict[str, Array]:
        """The weights and masks themselves, by name."""
        return self.weights | {f"{key}.mask": mask for key, mask in self.masks.items()}

    def is_finite(self) -> bool:
        return all(np.isfinite(values).all() for values in self.weights.values())


def _check_wiring(layers: Sequence[Layer]) -> None:
    names = [layer.name for layer in layers]
    ranks = [(Input, Memory, Output).index(type(layer)) for layer in layers]
    if ranks != sorted(ranks) or ranks.count(2) != 1 or not ranks.count(0):
        raise GroundlingError("list the inputs first, then the memory layers, then one output")
    if len(set(names)) != len(names) or len(names) > MAX_LAYERS:
        raise GroundlingError(f"give at most {MAX_LAYERS} layers, each with a name of its own")
    for layer in layers:
        if layer.size < 1:
            raise GroundlingError(f"layer `{layer.name}` needs at least one unit")
        if isinstance(layer, Input):
            continue
        if not layer.sources or not set(layer.sources) <= set(names):
            raise GroundlingError(
                f"layer `{layer.name}` reads {layer.sources}; choose sources among {names}"
            )
        if isinstance(layer, Memory) and layer.recurrence not in ("peephole", "ungated", "gated"):
            raise GroundlingError(f"the recurrence of `{layer.name}` is peephole, ungated or gated")
