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

from groundling.models.nes.logic.counting import counts
from groundling.models.nes.logic.decisions import Decisions
from groundling.models.nes.logic.execution import Execution, the_one
from groundling.models.nes.logic.model import Heard, LogicNes
from groundling.models.nes.logic.training.candidates import (
    EDITED,
    choose_candidates,
    weigh_candidates,
)
from groundling.models.nes.logic.training.edits import Gains
from groundling.models.nes.logic.training.penalties import meaning_costs, word_frequencies
from groundling.models.nes.logic.training.restraints import hold_back, keep_from_relations, shield
from groundling.models.nes.logic.training.sampling import Patterns
from groundling.models.nes.logic.training.search import Search
from groundling.models.nes.settings import ramp
from groundling.runtime.batching import Indices
from groundling.runtime.network import Network
from groundling.training.objective import Loss, Objective, TrainingBatch
from groundling.training.supervision import ANSWER, CHOICE, LABEL, SET
from groundling.training.task import Task

_TRIALS, _KINDS = 0.3, 0.2
_TARGET_FITS = 0.1
_ROWS_SCORED_PER_STEP, _MOST_ROWS_SCORED = 3, 8000
_COMMON = 0.03
_FRACTION_COST, _SOLVED = 0.04, 0.15  # in nats a row


class LogicObjective(Objective):
    """`footholds` marks the rows of the embedding table that start out as classifiers."""

    def __init__(
        self, task: Task, seed: int, steps: int, footholds: Tensor, search: Search
    ) -> None:
        super().__init__(task, open_text=None)
        self._search, self._footholds, self._gains = search, footholds, Gains(len(footholds))
        self._seed, self._rows_scored = seed, min(_ROWS_SCORED_PER_STEP * steps, _MOST_ROWS_SCORED)
        self._patterns: Patterns | None = None
        # A rare word's gradient is mostly noise, so it pays more than its share for a meaning.
        frequencies = word_frequencies(task, len(footholds))
        self._word_costs = frequencies.maximum((_COMMON * frequencies).sqrt())

    def after_step(self) -> None:
        self._gains.update()

    def after_check(self) -> None:
        self._patterns = None

    def tensors(self) -> dict[str, Tensor]:
        return self._gains.tensors()

    def load(self, tensors: dict[str, Tensor]) -> None:
        self._gains.load(tensors)

    def batches(
        self, network: Network, batch_size: int, random: np.random.Generator, start: int
    ) -> Iterator[Indices]:
        for step in count(start):
            own = np.random.default_rng([self._seed, step])
            if self._patterns is None:
                self._patterns = Patterns(network, self.task, self._rows_scored, self._search, own)
                network.train()
            yield self._patterns.draw(batch_size, ramp(network.model.progress, 0.2, 0.5), own)

    def loss(self, network: Network, batch: TrainingBatch) -> Loss:
        model, inputs, search = network.model, batch.inputs, self._search
        assert isinstance(model, LogicNes)
        progress, heard = model.progress, model.hear(inputs, by_pattern=True)
        words = batch.table_rows[inputs.word_index.cpu()].numpy()
        candidates = choose_candidates(model, heard, words, self._gains, search)
        rows, candidate = candidates.distinct[heard.group].nonzero()
        group = heard.group[rows]
        like = heard.words.logits
        cell = inputs.scene_index.new_tensor(group), inputs.scene_index.new_tensor(candidate)

        forest, phrases = heard.phrases(rows, candidates.moves[group, candidate])
        # "Holds no circle" is true of every circle too, until "box" has a meaning to rule them out.
        empty_holders = ramp(progress, search.wait, search.wait + 0.3)
        trials = like.new_tensor(candidates.trials[group, candidate])
        plain = like.new_tensor(candidates.plain[group, candidate]).bool()
        sides = inputs.scene_index.new_tensor(candidates.sides[group, candidate])
        exacting = ramp(progress, 0.35, 0.5) * search.exact
        firmness = 1 + 5 * exacting
        decisions = Decisions(False, trials, empty_holders, plain, sides, firmness)
        execution = Execution(forest, rows, phrases, heard.scenes, decisions)
        losses = _losses(model, batch, heard, execution, inputs.scene_index.new_tensor(rows))
        totals = like.new_zeros(candidates.distinct.shape).index_put(cell, losses, accumulate=True)
        sizes = like.new_tensor(np.bincount(heard.group))[:, None]
        if exacting:
            # In small scenes "more than three quarters" does nearly as well as "every".
            fractions = torch.zeros_like(totals).index_put(cell, _fractions(execution), True)
            totals = totals + _FRACTION_COST * exacting * fractions * (totals < _SOLVED * sizes)
        routed = model.router.log_probabilities(heard.gaps, candidates.moves)

        with torch.no_grad():
            targets, earned, extra = weigh_candidates(
                candidates, totals, routed, sizes, search, progress
            )
            trust = earned / (earned + extra + 1e-9)
            rights = torch.zeros_like(totals).index_put(cell, (-losses).exp(), accumulate=True)
            tries = sizes.sqrt() * like.new_tensor(candidates.distinct[:, EDITED] & candidates.rare)
            self._gains.record(candidates.edits, (rights[:, EDITED] - rights[:, :1]) / sizes, tries)
        shield(phrases, trust[cell][inputs.scene_index.new_tensor(forest.reading)])
        footholds = self._footholds[batch.table_rows].to(like.device)
        content = footholds | model.is_content(inputs.word_vectors)
        unordered = [facet.name in network.encoder.unordered for facet in network.encoder.facets]
        hold_back(model.lexicon, heard.meanings, content, unordered, search, progress)
        keep_from_relations(heard.meanings, footholds)

        size, fading = len(heard.group), max(0.1, 1 - progress / 0.7)
        tried = sum((targets[cell][own] * loss).sum() for own, loss in decisions.trial_losses)
        words_heard = inputs.word_mask.sum() * len(sizes) / size
        everyone = model.lexicon.meanings(network.embedding.table.weight[1:])
        costs = meaning_costs(model.lexicon, everyone, ramp(progress, 0.12, 0.35))
        total = (
            (((earned + extra) * totals).sum() + _TRIALS * tried) / size
            - search.router_weight * (targets * routed).sum(1).mean()
            + _KINDS * _kind_loss(heard, batch)
            + search.sparsity * costs @ self._word_costs[1:].to(like)
            # A saturated choice has no gradient, and could never change.
            + 2 * search.plasticity * heard.cues.quantifiers.square().sum() / words_heard
            + search.plasticity * fading * decisions.sharpness / len(rows)
        )
        return Loss(total.cpu(), float((targets * totals.detach()).sum()) / size)


def _losses(
    model: LogicNes, batch: TrainingBatch, heard: Heard, execution: Execution, rows: Tensor
) -> Tensor:
    """[reading], by the kind of supervision. A floor keeps one wrong row from deciding a group."""
    floor = 0.1 - 0.05 * ramp(model.progress, 0, 0.8)
    truth, device = batch.supervision, rows.device
    kind, referents = truth.kind.to(device)[rows], execution.referents

    def surprise(chance: Tensor) -> Tensor:
        return -(floor + (1 - floor) * chance).log()

    holds = truth.holds().to(device)[rows]
    losses = surprise(torch.where(holds, execution.truths, 1 - execution.truths))
    targets = truth.referents[:, : referents.shape[1]].to(device)[rows]
    allowed = referents * batch.inputs.candidate_mask[rows]
    if (kind == SET).any():
        each = surprise(torch.where(targets, allowed, 1 - allowed)).sum(1)
        losses = torch.where(kind == SET, 0.7 * each + 0.3 * losses, losses)
    if (kind == CHOICE).any():
        # A choice fixes only the ratios of scores, which could otherwise all sink to 0.
        fit = (allowed * targets).sum(1)
        chosen = surprise(fit / (allowed.sum(1) + 1e-12)) + _TARGET_FITS * surprise(fit)
        losses = torch.where(kind == CHOICE, chosen, losses)
    if (kind == ANSWER).any():
        words = model.answer_words(batch.inputs, heard)[rows]
        words = (words * the_one(referents, outright=False)[:, None]).sum(-1)
        # The last column is for an answer out of reach.
        answers = functional.pad(torch.cat([words, counts(referents)], dim=1), (0, 1))
        column = truth.answer.to(device)[rows, None].clamp(0, answers.shape[1] - 1)
        losses = torch.where(kind == ANSWER, surprise(answers.gather(1, column)[:, 0]), losses)
    return losses


def _fractions(execution: Execution) -> Tensor:
    """[reading]: how far its shares are measured against a fraction, not by their exceptions."""
    used = torch.zeros_like(execution.truths)
    for run in execution.runs:
        if "fraction" in run.found:
            used = used.index_add(0, run.reading, run.found["counted"][:, 0])
    return used


def _kind_loss(heard: Heard, batch: TrainingBatch) -> Tensor:
    """A row's supervision also shows which kind of text it is."""
    truth, answer_words = batch.supervision, heard.cues.answer_words.shape[-1]
    of_question = 2 + (truth.answer < answer_words).long()
    kinds = torch.where(truth.kind == ANSWER, of_question, (truth.kind != LABEL).long())
    logits = heard.of_sentences(heard.cues.kinds)
    return functional.cross_entropy(logits, kinds.to(logits.device), label_smoothing=0.01)
