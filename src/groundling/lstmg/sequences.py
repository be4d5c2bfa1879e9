"""What a network is shown."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from groundling.errors import GroundlingError
from groundling.lstmg.network import Array, Network

Feedback: TypeAlias = Literal["output", "target", "rounded"]
"""What later steps read of the output layer: itself, its target if it had one, or 0s and 1s."""


class Sequences(NamedTuple):
    """Sequences laid end to end. The network is reset at the start of each."""

    starts: Array  # [sequence + 1], the first step of each, then the number of steps
    inputs: Array  # [step, input unit], the input layers side by side
    targets: Array  # [step, output unit]
    has_target: Array  # [step]
    firing: Array  # [step], from `Network.firing`; a layer that does not fire keeps its state

    def checked(self, network: Network) -> "Sequences":
        """The same steps in the network's precision, if they fit it."""
        kinds = (np.int64, network.dtype, network.dtype, np.bool_, np.int64)
        arrays = Sequences(*map(np.ascontiguousarray, self, kinds))
        starts, steps = arrays.starts, len(arrays.inputs)
        input_size = sum(layer.size for layer in network.inputs)
        shapes = [(steps, input_size), (steps, network.layers[-1].size), (steps,), (steps,)]
        for name, array, shape in zip(self._fields[1:], arrays[1:], shapes, strict=True):
            if array.shape != shape:
                raise GroundlingError(f"`{name}` has shape {array.shape}, but needs {shape}")
        rising = starts.ndim == 1 and len(starts) > 1 and (np.diff(starts) > 0).all()
        if not rising or starts[0] != 0 or starts[-1] != steps:
            raise GroundlingError(f"`starts` must rise from 0 to the number of steps, {steps}")
        if not (arrays.firing[arrays.has_target] >> (len(network.layers) - 1) & 1).all():
            raise GroundlingError("the output layer must fire at every step that has a target")
        return arrays
