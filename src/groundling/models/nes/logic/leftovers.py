"""What a holder's phrases leave out: "only red and blue things" says that there is nothing else."""

import torch
from torch import Tensor

_SUREST = 1e-6


class Leftovers:
    """Gathers, for each node of a forest, the `HOLDS` phrases that it has."""

    def __init__(self, log_fits: Tensor) -> None:
        """`log_fits` is [node, region], and gives only the sizes."""
        self._log_unlisted = torch.zeros_like(log_fits)
        self._log_allowed = log_fits.new_zeros(len(log_fits))

    def add(self, nodes: Tensor, things: Tensor, excludes_others: Tensor) -> None:
        """Each of these nodes has a phrase for some held `things` [phrase, region]."""
        self._log_unlisted = self._log_unlisted.index_add(0, nodes, _log_not(things))
        self._log_allowed = self._log_allowed.index_add(0, nodes, _log_not(excludes_others))

    def unlisted(self, nodes: Tensor) -> Tensor:
        """[node, region]: that it fits none of the node's phrases."""
        return self._log_unlisted.index_select(0, nodes).exp()

    def objections(self, nodes: Tensor, parents: Tensor) -> Tensor:
        """[node, region]: that it holds something unlisted, where the node allows no such thing."""
        held = self.unlisted(nodes) * (parents >= 0)
        worst = torch.zeros_like(held).scatter_reduce(1, parents.clamp(min=0), held, "amax")
        return -self._log_allowed.index_select(0, nodes).expm1()[:, None] * worst


def _log_not(chances: Tensor) -> Tensor:
    return (1 - (1 - _SUREST) * chances).log()
