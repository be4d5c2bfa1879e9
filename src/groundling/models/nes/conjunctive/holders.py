"""Conjunctions about what a candidate holds, as in "top right is green" of a grid of cells."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from groundling.models.nes.conjunctive.assignments import IMPOSSIBLE, VACANCY
from groundling.models.nes.conjunctive.explaining import explain
from groundling.models.nes.conjunctive.model import Nes
from groundling.models.nes.conjunctive.reading import Conjunctions, Reading
from groundling.models.nes.conjunctive.router import Routes
from groundling.models.nes.context import distinct_sentences
from groundling.runtime.explanation import Asked, Explanation
from groundling.runtime.holders import NO_PARENT, holders_among
from groundling.runtime.interface import ModelInput, ModelOutput


@dataclass(frozen=True)
class _Interiors:
    """What each candidate holds, as a scene of its own. One that holds nothing stands alone."""

    batch: ModelInput  # each text once for each of its candidates
    candidates: Tensor  # [batch, region], of the whole scenes
    members: Tensor  # [interior, place]: the region in each place

    @classmethod
    def of(cls, batch: ModelInput) -> "_Interiors":
        holders = holders_among(batch.parents, batch.region_mask)
        scenes, own = holders.nonzero().unbind(1)
        parents = batch.parents
        if parents is None:
            parents = torch.full_like(holders, NO_PARENT, dtype=torch.long)
        regions = torch.arange(holders.shape[1], device=holders.device)
        held = parents[scenes] == own[:, None]
        inside = torch.where(held.any(1, keepdim=True), held, regions == own[:, None])
        members = (~inside).int().argsort(dim=1, stable=True)[:, : int(inside.sum(1).max())]
        numbers = holders.flatten().cumsum(0).view_as(holders) - 1
        candidates = holders[batch.scene_index]
        rows = candidates.nonzero()[:, 0]
        interiors = ModelInput(
            word_vectors=batch.word_vectors,
            word_index=batch.word_index[rows],
            word_mask=batch.word_mask[rows],
            events=batch.events[scenes[:, None], members],
            region_mask=inside.gather(1, members),
            scene_index=numbers[batch.scene_index][candidates],
        )
        return cls(interiors, candidates, members)

    def output(self, inner: ModelOutput) -> ModelOutput:
        fits = inner.sentence_logits.new_full(self.candidates.shape, IMPOSSIBLE)
        fits = fits.masked_scatter(self.candidates, inner.sentence_logits)
        return ModelOutput(fits.amax(1).clamp(min=VACANCY), fits, inner.penalty)


class NesWithinHolders(Nes):
    """A text fits a candidate as far as it is true of the things that the candidate holds."""

    # A word fits something in most holders, so its first gains are too small to pay a penalty.
    sparse_from = 0.5

    def routes(self, batch: ModelInput) -> Routes:
        words, word_mask, rows = distinct_sentences(batch)
        return self.router.forward(words, word_mask)[rows]

    def forward(self, batch: ModelInput) -> ModelOutput:
        if not batch.region_mask[batch.scene_index].any():
            return super().forward(batch)
        interiors = _Interiors.of(batch)
        return interiors.output(super().forward(interiors.batch))

    def explain(self, batch: ModelInput) -> tuple[ModelOutput, Callable[[Asked], Explanation]]:
        if not batch.region_mask.any():
            return super().explain(batch)
        interiors = _Interiors.of(batch)
        reading = _in_whole_scene(self.read(interiors.batch), interiors)
        return reading.output, partial(explain, reading)


def _in_whole_scene(inner: Reading, interiors: _Interiors) -> Reading:
    """One text's best assignment in each interior, after a new first variable for the candidate."""
    (candidates,), forms = interiors.candidates, inner.conjunctions
    holders, vacant = candidates.nonzero()[:, 0].tolist(), len(candidates)
    best, cells = inner.log_scores.flatten(1).max(1)
    places = [inner.assignment(row, int(cell)) for row, cell in enumerate(cells)]
    regions = torch.zeros(1, len(candidates), 1 + len(places[0]), dtype=torch.long)
    for row, holder in enumerate(holders):
        members = interiors.members[row, interiors.batch.region_mask[row]].tolist()
        bound = [members[place] if place < len(members) else vacant for place in places[row]]
        regions[0, holder] = torch.tensor([holder, *bound])

    def word_log_scores(_: int, assignment: tuple[int, ...]) -> Tensor:
        row = holders.index(assignment[0])
        return forms.word_log_scores(row, places[row])

    scores = best.new_full(candidates.shape, IMPOSSIBLE).masked_scatter(candidates, best)[None]
    routing = functional.pad(forms.routing()[:1], (1, 0))
    whole = Conjunctions(scores, word_log_scores, lambda: routing, forms.negated)
    return Reading(interiors.output(inner.output), whole, scores, inner.subject[:1] * 0, regions)
