"""A hidden layer over every pair of two sets of inputs, without holding all the pairs at once."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

_ELEMENTS_IN_CACHE = 2**17


def pairwise_relu_dot(left: Tensor, right: Tensor, weight: Tensor) -> Tensor:
    """`relu(left[n, i] + right[n, j]) @ weight` as [n, i, j], from [n, i or j, hidden]."""
    scores: Tensor = _PairwiseReluDot.apply(left, right, weight)  # type: ignore[no-untyped-call]
    return scores


class _PairwiseReluDot(torch.autograd.Function):
    """Works through one cache-sized buffer, and recomputes the activations for the gradient."""

    @staticmethod
    def forward(context: Any, left: Tensor, right: Tensor, weight: Tensor) -> Tensor:
        context.save_for_backward(left, right, weight)
        scores = left.new_empty(len(left), left.shape[1], right.shape[1])
        # relu(a + b) = max(a, -b) + b, which joins the broadcast and the activation in one pass.
        for rows, buffer in _chunks(left, right):
            torch.maximum(left[rows, :, None], -right[rows, None], out=buffer)
            torch.mv(buffer.flatten(0, 2), weight, out=scores[rows].view(-1))
        return scores.add_((right @ weight)[:, None])

    @staticmethod
    def backward(context: Any, *gradients: Any) -> tuple[Tensor, Tensor, Tensor]:
        left, right, weight = context.saved_tensors
        (gradient,) = gradients
        by_left, by_right = torch.empty_like(left), torch.empty_like(right)
        for rows, buffer in _chunks(left, right):
            torch.gt(left[rows, :, None], -right[rows, None], out=buffer)
            buffer.mul_(gradient[rows, :, :, None])
            torch.sum(buffer, 2, out=by_left[rows])
            torch.sum(buffer, 1, out=by_right[rows])
        by_weight = (by_left * left).sum((0, 1)) + (by_right * right).sum((0, 1))
        return by_left.mul_(weight), by_right.mul_(weight), by_weight


def _chunks(left: Tensor, right: Tensor) -> Iterator[tuple[slice, Tensor]]:
    shape = (left.shape[1], *right.shape[1:])
    step = max(_ELEMENTS_IN_CACHE // (shape[0] * shape[1] * shape[2]), 1)
    buffer = left.new_empty(step, *shape)
    for start in range(0, len(left), step):
        yield slice(start, start + step), buffer[: len(left) - start]
