"""What both forms of the model share: a conjunction of word scores, closed existentially."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from groundling.models.nes.conjunctive.assignments import Domain, bounded_max, spread
from groundling.models.nes.conjunctive.explaining import explain
from groundling.models.nes.conjunctive.pruning import FactorGraphs
from groundling.models.nes.conjunctive.reading import Conjunctions, Reading, arguments
from groundling.models.nes.conjunctive.search import Factor, best_assignments, worth_searching
from groundling.models.nes.settings import Settings
from groundling.runtime.explanation import Asked, Explanation
from groundling.runtime.interface import ExplainingModel, ModelInput, ModelOutput
from groundling.runtime.probabilities import RULED_OUT, VACANCY, logit_of


class EventSemantics(ExplainingModel):
    """Candidates are the regions of the subject's variable, which targets teach to be the first.

    Labels leave the variables interchangeable. For a model that saw labels, the subject is the
    variable mentioned first or, if it also saw targets, the first variable wherever it is used.
    """

    learning_rate = 5e-3

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.variable_count = settings.variables

    def conjoin(self, batch: ModelInput, domain: Domain) -> Conjunctions:
        """Score each sentence under every assignment (equations 2 and 6)."""
        raise NotImplementedError

    def factorise(self, batch: ModelInput, domain: Domain) -> FactorGraphs:
        """What `conjoin` gives at test time, without negligible routing weights."""
        raise NotImplementedError

    def word_scores(self, word_vector: Tensor, events: Tensor) -> Tensor | None:
        """One word alone on each of [region, event_feature]; None if it reads no single region."""
        raise NotImplementedError

    def forward(self, batch: ModelInput) -> ModelOutput:
        return self.read(batch).output

    def explain(self, batch: ModelInput) -> tuple[ModelOutput, Callable[[Asked], Explanation]]:
        reading = self.read(batch)
        return reading.output, partial(explain, reading)

    def read(self, batch: ModelInput) -> Reading:
        searches = not self.training and batch.cells is None
        fewest, most = int(batch.region_mask.sum(1).min()), self.settings.thresholds.most_enumerated
        if searches and worth_searching(fewest, self.variable_count, most):
            return self.search(batch)
        return self.enumerate(batch)

    def search(self, batch: ModelInput) -> Reading:
        """For test time, and scenes with a region for each variable."""
        graphs = self.factorise(batch, Domain.of(batch, self.variable_count))
        subject = torch.zeros_like(batch.scene_index)
        subject = self._subject(graphs.routing) if self.settings.saw_labels else subject
        scores = np.full((len(subject), batch.region_mask.shape[1]), RULED_OUT)
        regions = np.zeros((*scores.shape, self.variable_count), np.int64)
        counts = batch.region_mask.sum(1)[batch.scene_index].tolist()
        for row, (variable, count) in enumerate(zip(subject.tolist(), counts, strict=True)):
            factors = graphs.factors[row]
            if count < scores.shape[1]:
                factors = [Factor(w, v, t[(slice(count),) * t.ndim]) for w, v, t in factors]
            scores[row, :count], regions[row, :count] = best_assignments(
                factors, variable, self.variable_count, count
            )
            scores[row, :count] /= graphs.divisors[row] if graphs.divisors else 1
        best = torch.from_numpy(scores).to(batch.events)
        forms = Conjunctions(best, graphs.word_log_scores, lambda: graphs.routing, graphs.negated)
        output = ModelOutput(logit_of(best.amax(1)), logit_of(best))
        return Reading(output, forms, best, subject, torch.from_numpy(regions))

    def enumerate(self, batch: ModelInput) -> Reading:
        domain = Domain.of(batch, self.variable_count)
        conjunctions = self.conjoin(batch, domain)
        log_scores = conjunctions.log_scores
        if not self.training:
            # Even if no word reads it, as in "there is a thing", the subject needs a region.
            empty = ~batch.region_mask[batch.scene_index].any(1)
            log_scores = log_scores + spread(VACANCY * empty, [], self.variable_count)
        allowed = domain.allowed()[batch.scene_index]
        log_scores = torch.where(allowed, log_scores, RULED_OUT)
        subject = torch.zeros_like(batch.scene_index)
        by_subject = log_scores
        if not self.training and self.settings.saw_labels and batch.cells is None:
            subject = self._subject(conjunctions.routing())
            for variable in subject.unique().tolist():
                chosen = (subject == variable).view(-1, *[1] * self.variable_count)
                by_subject = torch.where(chosen, log_scores.transpose(1, 1 + variable), by_subject)
        by_subject = by_subject.reshape(*by_subject.shape[:2], -1)  # [batch, region, the rest]
        candidates = self._exists(by_subject)[:, : batch.region_mask.shape[1]]
        candidates = candidates.masked_fill(~batch.region_mask[batch.scene_index], RULED_OUT)
        sentences = self._exists(by_subject.flatten(1))
        output = ModelOutput(logit_of(sentences), logit_of(candidates), conjunctions.penalty)
        return Reading(output, conjunctions, log_scores, subject)

    def _exists(self, log_scores: Tensor) -> Tensor:
        """The best assignment (equation 7), or in training a soft maximum (equation 8)."""
        return bounded_max(log_scores, self.settings.beta) if self.training else log_scores.amax(-1)

    def _subject(self, routing: Tensor) -> Tensor:
        used = arguments(routing).flatten(1)  # [batch, word * slot]
        first = used.gather(1, (used >= 0).int().argmax(1, keepdim=True))[:, 0].clamp(min=0)
        return first.masked_fill((used == 0).any(1), 0) if self.settings.saw_targets else first
