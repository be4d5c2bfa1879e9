"""Tries several readings of each pattern, and learns from them as far as they explain its rows.

This is expectation maximisation. The router learns to pick the readings that did well, and the
words learn their meanings under those readings.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from groundling.models.nes.logic.decisions import Decisions
from groundling.models.nes.logic.execution import Execution
from groundling.models.nes.logic.model import Heard, LogicNes
from groundling.models.nes.logic.training.candidates import (
    EDITED,
    choose_candidates,
    weigh_candidates,
)
from groundling.models.nes.logic.training.edits import Gains
from groundling.models.nes.logic.training.holders import Naming, words_of_holder_scenes
from groundling.models.nes.logic.training.lessons import Lessons
from groundling.models.nes.logic.training.links import count_names
from groundling.models.nes.logic.training.losses import reading_losses
from groundling.models.nes.logic.training.penalties import emptiness, meaning_costs
from groundling.models.nes.logic.training.restraints import (
    hold_back,
    keep_to_things,
    shield,
    yield_to_strongest,
)
from groundling.models.nes.logic.training.revisions import (
    forget_false_properties,
    hand_over_keys,
    try_as_orders,
    turn_orders,
    turn_relations,
    wake_idle_words,
)
from groundling.models.nes.logic.training.sampling import Patterns
from groundling.models.nes.logic.training.search import EXACT_STEPS, Search
from groundling.models.nes.logic.training.usage import Usage
from groundling.models.nes.settings import ramp
from groundling.runtime.batching import Indices
from groundling.runtime.network import Network
from groundling.training.objective import Loss, Objective, TrainingBatch
from groundling.training.optimiser import Schedule
from groundling.training.supervision import ANSWER, LABEL
from groundling.training.task import Task

_TRIALS, _KINDS, _REHEARSAL, _EMPTINESS = 0.3, 0.2, 0.3, 0.02
_ROWS_SCORED_PER_STEP, _MOST_ROWS_SCORED = 3, 8000
_COMMON = 0.03
_FIRST_RACE, _RARE_ONES_RACE, _AMPLE_ROWS = 0.2, 0.45, 20
_LEAST_EFFORT = 0.05
_FIRST_REVISION, _LAST_REVISION, _ROWS_REVIEWED = 0.3, 0.8, 3000
_LAST_FORGETTING, _ROWS_BEFORE_FORGETTING = 0.55, 6000


class LogicObjective(Objective):
    """`footholds` marks the rows of the embedding table that start out as classifiers."""

    def __init__(
        self, task: Task, seed: int, schedule: Schedule, footholds: Tensor, search: Search
    ) -> None:
        super().__init__(task, open_text=None)
        self._search, self._footholds, self._gains = search, footholds, Gains(len(footholds))
        steps = round(schedule.steps / (1 - schedule.begins))
        self._steps_before = steps - schedule.steps
        self._seed, self._rows_scored = seed, min(_ROWS_SCORED_PER_STEP * steps, _MOST_ROWS_SCORED)
        self._patterns: Patterns | None = None
        self._lessons: Lessons | None = None
        self._naming = Naming(words_of_holder_scenes(task, len(footholds)), footholds)
        self._frequencies = frequencies = task.word_frequencies(len(footholds))
        # A rare word's gradient is mostly noise, so it pays more than its share for a meaning.
        self._word_costs = frequencies.maximum((_COMMON * frequencies).sqrt())

    def after_step(self) -> None:
        self._gains.update()

    def after_check(self) -> None:
        self._patterns = self._lessons = None

    def tensors(self) -> dict[str, Tensor]:
        return self._gains.tensors()

    def load(self, tensors: dict[str, Tensor]) -> None:
        self._gains.load(tensors)

    def batches(
        self, network: Network, batch_size: int, random: np.random.Generator, start: int
    ) -> Iterator[Indices]:
        for step in count(self._steps_before + start):
            own = np.random.default_rng([self._seed, step])
            if self._patterns is None:
                self._revise(network, own.spawn(1)[0])
                self._patterns = Patterns(network, self.task, self._rows_scored, self._search, own)
                self._lessons = self._new_lessons(network, self._patterns, step, own)
                network.train()
            yield self._patterns.draw(batch_size, ramp(network.model.progress, 0.2, 0.5), own)

    @torch.no_grad()
    def _revise(self, network: Network, random: np.random.Generator) -> None:
        """Early enough for training to mend any reading that this spoils."""
        progress, revises = network.model.progress, self._search.has("revisions")
        if revises and self._search.forgets and _FIRST_REVISION < progress < _LAST_FORGETTING:
            rows = random.permutation(self.task.training_rows)[:_ROWS_BEFORE_FORGETTING]
            usage = Usage(network, self.task, rows, len(rows))
            forget_false_properties(usage, self._footholds)
            wake_idle_words(usage)
        if not (self._search.exact and _FIRST_RACE < progress < _LAST_REVISION):
            return
        rows = random.permutation(self.task.training_rows)[:_ROWS_REVIEWED]
        usage = Usage(network, self.task, rows)
        self._naming.choose(*usage.in_holder_phrases())
        if revises and progress > _FIRST_REVISION:
            hand_over_keys(usage, self._footholds)
            turn_orders(usage)
            turn_relations(usage, self._footholds)
            try_as_orders(usage)

    def _new_lessons(
        self, network: Network, patterns: Patterns, step: int, random: np.random.Generator
    ) -> Lessons | None:
        """Races take their share of the time, by the steps that the run really has."""
        progress, search = network.model.progress, self._search
        if not (search.exact and search.has("races")) or progress < _FIRST_RACE:
            return None
        effort = min(step / progress / EXACT_STEPS, 1)
        # Until the words have their meanings, a few rows would be got right only by luck.
        is_early = progress < _RARE_ONES_RACE
        rows = patterns.rows(_AMPLE_ROWS if is_early else 1, random)
        if not rows or effort < _LEAST_EFFORT:
            return None
        return Lessons(network, self.task, rows, effort * (0.6 if is_early else 1), random, search)

    def loss(self, network: Network, batch: TrainingBatch) -> Loss:
        model, inputs, search = network.model, batch.inputs, self._search
        assert isinstance(model, LogicNes)
        progress, heard = model.progress, model.hear(inputs, by_pattern=True, by_class=search.exact)
        words = batch.table_rows[inputs.word_index.cpu()].numpy()
        names = count_names(heard.meanings, inputs.word_index, inputs.word_mask)
        candidates = choose_candidates(model, heard, words, names, self._gains, search)
        rows, candidate = candidates.distinct[heard.group].nonzero()
        group = heard.group[rows]
        like = heard.words.logits
        cell = inputs.scene_index.new_tensor(group), inputs.scene_index.new_tensor(candidate)

        forest, phrases = heard.phrases(rows, candidates.moves[group, candidate])
        empty_holders = ramp(progress, search.wait, search.wait + 0.3)
        trials = like.new_tensor(candidates.trials[group, candidate])
        plain = like.new_tensor(candidates.plain[group, candidate]).bool()
        sides = inputs.scene_index.new_tensor(candidates.sides[group, candidate])
        decisions = Decisions(
            False, trials, empty_holders, plain, sides, search.exact, model.exhaustive
        )
        execution = Execution(forest, rows, phrases, heard.scenes, decisions)
        losses = reading_losses(
            model, batch, heard, execution, cell[0].new_tensor(rows), search.floor
        )
        totals = like.new_zeros(candidates.distinct.shape).index_put(cell, losses, accumulate=True)
        sizes = like.new_tensor(np.bincount(heard.group))[:, None]
        routed = model.router.log_probabilities(heard.gaps, candidates.moves)

        with torch.no_grad():
            targets, earned, extra = weigh_candidates(
                candidates, totals, routed, sizes, search, progress
            )
            trust = earned / (earned + extra + 1e-9)
            rights = torch.zeros_like(totals).index_put(cell, (-losses).exp(), accumulate=True)
            tries = sizes.sqrt() * like.new_tensor(candidates.distinct[:, EDITED] & candidates.rare)
            self._gains.record(candidates.edits, (rights[:, EDITED] - rights[:, :1]) / sizes, tries)
        footholds = self._footholds[batch.table_rows].to(like.device)
        content = footholds | model.is_content(inputs.word_vectors)
        if search.has("restraints"):
            shield(phrases, trust[cell][inputs.scene_index.new_tensor(forest.reading)])
            unordered = [one.name in network.encoder.unordered for one in network.encoder.facets]
            hold_back(model.lexicon, heard.meanings, content, unordered, search, progress)
            keep_to_things(heard.meanings, footholds, or_values=not search.varied)
            if search.exact:
                yield_to_strongest(heard, inputs, self._frequencies[batch.table_rows].to(like))

        size, fading = len(heard.group), max(0.1, 1 - progress / 0.7)
        tried = sum((targets[cell][own] * loss).sum() for own, loss in decisions.trial_losses)
        words_heard = inputs.word_mask.sum() * len(sizes) / size
        everyone = model.lexicon.meanings(network.embedding.table.weight[1:])
        of_classifiers = ramp(progress, 0.12, 0.35)
        costs = meaning_costs(model.lexicon, everyone, of_classifiers, search.value_cost)
        total = (
            (((earned + extra) * totals).sum() + _TRIALS * tried) / size
            - search.router_weight * (targets * routed).sum(1).mean()
            + _KINDS * _kind_loss(heard, batch)
            + search.sparsity * costs @ self._word_costs[1:].to(like)
            # A saturated choice has no gradient, and could never change.
            + 2 * search.plasticity * heard.cues.quantifiers.square().sum() / words_heard
            + search.plasticity * fading * decisions.sharpness / len(rows)
        )
        if search.exact:
            things = heard.scenes.features, heard.scenes.present
            total = total + _EMPTINESS * emptiness(model.lexicon, heard.meanings, *things).sum()
        naming = self._naming.weight(progress) / size * search.has("holder-names")
        # Before any word has a meaning, every word would come to mean a holder.
        if naming and search.exact and heard.scenes.has_holders and content.any():
            misnamed = self._naming.losses(execution, heard, words, rows)
            total = total + naming * earned[cell] @ misnamed
        if self._lessons:
            total = total + _REHEARSAL * self._lessons.loss(network)
        return Loss(total.cpu(), float((targets * totals.detach()).sum()) / size)


def _kind_loss(heard: Heard, batch: TrainingBatch) -> Tensor:
    """A row's supervision also shows which kind of text it is."""
    truth, answer_words = batch.supervision, heard.cues.answer_words.shape[-1]
    of_question = 2 + (truth.answer < answer_words).long()
    kinds = torch.where(truth.kind == ANSWER, of_question, (truth.kind != LABEL).long())
    logits = heard.of_sentences(heard.cues.kinds)
    return functional.cross_entropy(logits, kinds.to(logits.device), label_smoothing=0.01)
