"""From a sentence alone: which variables each word takes, and whether it is negated."""

from dataclasses import dataclass
from itertools import combinations, permutations

import torch
from torch import Tensor, nn
from torch.nn import functional

from groundling.models.nes.context import ContextEncoder
from groundling.models.nes.settings import Settings
from groundling.runtime.interface import Sizes

_CODE_SIZE = 16
_HIDDEN_SIZE = 32
_NEIGHBOURS = 2
_BACKGROUND_PRIOR = -5.0
_REVERSED_PRIOR = -4.0

Role = tuple[int, ...]
"""The variables in a word's argument slots."""


@dataclass(frozen=True)
class Routes:
    """For each number of places, a word's weight on each role. The rest is on the background."""

    weights: list[Tensor]  # each [batch, word, role]
    polarity: Tensor  # [batch, word]: from -1, negated, to 1
    facet_gates: Tensor  # [batch, word, facet]
    sharpness: Tensor  # [batch, word]: the squared size of the logits

    def __getitem__(self, rows: Tensor) -> "Routes":
        weights = [weight[rows] for weight in self.weights]
        return Routes(weights, self.polarity[rows], self.facet_gates[rows], self.sharpness[rows])


class Router(nn.Module):
    def __init__(self, sizes: Sizes, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        variables = range(settings.variables)
        roles: list[list[Role]] = [
            list(combinations(variables, 1)),
            list(permutations(variables, 2)),
            list(combinations(variables, 3)),
        ]
        self.roles = roles[: settings.slots]
        self.code = nn.Linear(sizes.word, _CODE_SIZE, bias=False)
        self.context = ContextEncoder(_CODE_SIZE, _HIDDEN_SIZE)
        self.head_sizes = [*(len(roles) + 1 for roles in self.roles), 1, len(sizes.facets)]
        self.head = nn.Linear(_HIDDEN_SIZE, sum(self.head_sizes))
        self.neighbours = nn.Linear((2 * _NEIGHBOURS + 1) * _CODE_SIZE, 1, bias=False)
        with torch.no_grad():
            self.head.weight.mul_(0.1)
            self.head.bias.zero_()
            self.neighbours.weight.mul_(0.3)

    def forward(self, words: Tensor, word_mask: Tensor) -> Routes:
        ablated = self.settings.ablate
        codes = self.code(words) * word_mask[..., None]
        logits = self.head(self.context(codes, word_mask).relu())
        *role_logits, polarity, gates = logits.split(self.head_sizes, dim=-1)
        if "neighbours" not in ablated:
            # Negation starts at a saddle, which a linear path from nearby words leaves sooner.
            padded = functional.pad(codes, (0, 0, _NEIGHBOURS, _NEIGHBOURS))
            polarity = polarity + self.neighbours(
                padded.unfold(1, 2 * _NEIGHBOURS + 1, 1).flatten(2)
            )
        places = torch.arange(words.shape[1], dtype=words.dtype, device=words.device)
        position = (places + 0.5) / word_mask.sum(1, keepdim=True)
        weights = [
            (own + self._prior(roles, position)).softmax(-1)[..., :-1] * word_mask[..., None]
            for own, roles in zip(role_logits, self.roles, strict=True)
        ]
        return Routes(
            weights=weights,
            polarity=torch.tanh(polarity[..., 0] * ("polarity" not in ablated) + 0.5),
            facet_gates=torch.sigmoid(gates * ("facet-routing" not in ablated) + 2),
            sharpness=(logits.square().sum(-1) + polarity[..., 0].square()) * word_mask,
        )

    def _prior(self, roles: list[Role], position: Tensor) -> Tensor:
        """Early words lean to early variables, and a relation to the variables on either side.

        This breaks the symmetry between variables in the same way in every sentence.
        """
        count = self.settings.variables
        logits = position.new_zeros(*position.shape, len(roles))
        if "position-prior" not in self.settings.ablate:
            centres = position.new_tensor([(sum(r) / len(r) + 0.5) / count for r in roles])
            order = position.new_tensor([_REVERSED_PRIOR * (r[0] > r[-1]) for r in roles])
            strength = 4.0 * count if len(roles[0]) == 1 else 30.0
            logits = order - strength * (position[..., None] - centres).square()
        return functional.pad(logits.log_softmax(-1), (0, 1), value=_BACKGROUND_PRIOR)

    def slots(self, weights: Tensor, places: int) -> Tensor:
        """Weights on roles as weights on variables: [batch, word, slot, variable]."""
        roles = torch.tensor(self.roles[places - 1], device=weights.device)
        variables = functional.one_hot(roles, self.settings.variables).to(weights)
        return torch.unflatten(weights @ variables.flatten(1), -1, (places, -1))
