"""NES with the true routing (section 4.1.3 of its paper) or a restricted one (section 4.1.4)."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from groundling.errors import GroundlingError
from groundling.models.baselines.annotations import read_attribute_words, read_routing
from groundling.models.nes.conjunctive.model import Nes
from groundling.models.nes.conjunctive.paper import PaperNes
from groundling.models.nes.conjunctive.router import Routes
from groundling.models.nes.settings import Settings
from groundling.runtime.interface import Model, ModelInput


class _GivenRouting(Model):
    needs = ("routing",)

    @classmethod
    def check_annotation(cls, name: str, value: Any, word_count: int) -> None:
        read_routing(value, word_count)


class _GivenAttributeWords(Model):
    """The ablation must be told which words to restrict. It is told none of their variables."""

    needs = ("attribute_words",)

    @classmethod
    def check_annotation(cls, name: str, value: Any, word_count: int) -> None:
        read_attribute_words(value, word_count)


class TrueNes(_GivenRouting, Nes):
    """A routing names only variables, so polarity and the facets compared are still learned."""

    def routes(self, batch: ModelInput) -> Routes:
        learned = super().routes(batch)
        slots = _true_slots(batch, self.settings)
        weights = []
        for roles, own in zip(self.router.roles, learned.weights, strict=True):
            filled = slots.new_tensor([_filled(role, self.settings) for role in roles])
            weights.append((slots[:, :, None] == filled).all(-1).to(own))
        unrouted = (slots[..., 0] < self.settings.variables) & (torch.cat(weights, -1).sum(-1) == 0)
        if unrouted.any():
            raise GroundlingError(
                "`annotations.routing` gives a word three variables out of order; number the "
                "variables so that they rise, as [0, 1, 2]"
            )
        return replace(learned, weights=weights)


class TruePaperNes(_GivenRouting, PaperNes):
    def routing(self, batch: ModelInput) -> Tensor:
        if batch.annotations:
            slots = _true_slots(batch, self.settings)
        else:  # `word_scores` tries a word outside any row, on one region.
            slots = batch.word_index.new_tensor([[_filled((0,), self.settings)]])
        return functional.one_hot(slots, self.settings.variables + 1).to(batch.events)


class RestrictedNes(_GivenAttributeWords, Nes):
    """An attribute word also loses its polarity, which is how `nes` mixes in the background."""

    def routes(self, batch: ModelInput) -> Routes:
        routes, restricted = super().routes(batch), _attribute_mask(batch)
        one_place, *relations = routes.weights
        weights = [
            torch.where(restricted[..., None], _grounded(one_place), one_place),
            *(weight.masked_fill(restricted[..., None], 0) for weight in relations),
        ]
        return replace(routes, weights=weights, polarity=routes.polarity.masked_fill(restricted, 1))


class RestrictedPaperNes(_GivenAttributeWords, PaperNes):
    """An attribute word's first slot may not hold the background, and its others hold only that."""

    def routing(self, batch: ModelInput) -> Tensor:
        free = super().routing(batch)
        restricted = torch.zeros_like(free)
        restricted[:, :, 0, :-1] = _grounded(free[:, :, 0, :-1])
        restricted[:, :, 1:, -1] = 1
        if not batch.annotations:  # `word_scores` tries a word outside any row, as an attribute.
            return restricted
        return torch.where(_attribute_mask(batch)[..., None, None], restricted, free)


def _grounded(weights: Tensor) -> Tensor:
    """The softmax that these weights came from, without the background among its choices."""
    return weights.clamp(min=1e-30).log().softmax(-1)


def _attribute_mask(batch: ModelInput) -> Tensor:
    """[batch, word]"""
    lengths, width = batch.word_mask.sum(1).tolist(), batch.word_mask.shape[1]
    rows = map(read_attribute_words, batch.annotations["attribute_words"], lengths)
    return batch.word_mask.new_tensor([[word in row for word in range(width)] for row in rows])


def _true_slots(batch: ModelInput, settings: Settings) -> Tensor:
    """The variable in each [batch, word, slot]. The background is the one after the last."""
    lengths, width = batch.word_mask.sum(1).tolist(), batch.word_mask.shape[1]
    rows = map(read_routing, batch.annotations["routing"], lengths)
    numbers: dict[tuple[int, ...], int] = {(): 0}
    roles = [
        [numbers.setdefault(role, len(numbers)) for role in row] + [0] * (width - len(row))
        for row in rows
    ]
    slots = batch.word_index.new_tensor([_filled(role, settings) for role in numbers])
    return slots[slots.new_tensor(roles)]


def _filled(role: tuple[int, ...], settings: Settings) -> list[int]:
    variables, slots = max(role, default=0) + 1, len(role)
    if variables > settings.variables or slots > settings.slots:
        raise GroundlingError(
            f"`annotations.routing` gives a word the variables {list(role)}, and this model has "
            f"{settings.variables} variables and {settings.slots} slots; train it with `variables` "
            f"of at least {variables} and `slots` of at least {slots}"
        )
    return [*role, *[settings.variables] * (settings.slots - slots)]
