"""Tries several readings of each pattern, and learns from them as far as they explain its rows.

This is expectation maximisation. The router learns to pick the readings that did well, and the
words learn their meanings under those readings.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from groundling.models.nes.logic.counting import counts
from groundling.models.nes.logic.decisions import Decisions
from groundling.models.nes.logic.execution import Execution, the_one
from groundling.models.nes.logic.model import Heard, LogicNes
from groundling.models.nes.logic.moves import HOLDING_MOVES, Move, Operator
from groundling.models.nes.logic.phrases import Phrases, Terms
from groundling.models.nes.logic.training.penalties import meaning_costs, word_frequencies
from groundling.models.nes.logic.training.proposals import propose
from groundling.models.nes.logic.training.sampling import Patterns
from groundling.models.nes.logic.training.search import Search
from groundling.models.nes.settings import ramp
from groundling.runtime.batching import Indices
from groundling.runtime.network import Network
from groundling.training.objective import Loss, Objective, TrainingBatch
from groundling.training.supervision import ANSWER, CHOICE, LABEL, SET
from groundling.training.task import Task

_TRIAL_SHARE = 0.1
_TRIALS, _KINDS = 0.3, 0.2
_TARGET_FITS = 0.1
_ROWS_SCORED_PER_STEP, _MOST_ROWS_SCORED = 3, 8000
_COMMON = 0.03


@dataclass(frozen=True)
class _Candidates:
    """The readings to try for each group of rows."""

    moves: Indices  # [group, candidate, gap]
    trials: np.ndarray  # [group, candidate, operator]: see `Decisions`
    distinct: np.ndarray  # [group, candidate]: false for a repeat of an earlier one
    costs: np.ndarray  # [group, candidate]


class LogicObjective(Objective):
    def __init__(self, task: Task, seed: int, steps: int, table_size: int, search: Search) -> None:
        super().__init__(task, open_text=None)
        self._search = search
        self._seed, self._rows_scored = seed, min(_ROWS_SCORED_PER_STEP * steps, _MOST_ROWS_SCORED)
        self._patterns: Patterns | None = None
        # A rare word's gradient is mostly noise, so it pays more than its share for a meaning.
        frequencies = word_frequencies(task, table_size)
        self._word_costs = frequencies.maximum((_COMMON * frequencies).sqrt())

    def after_check(self) -> None:
        self._patterns = None

    def batches(
        self, network: Network, batch_size: int, random: np.random.Generator, start: int
    ) -> Iterator[Indices]:
        for step in count(start):
            own = np.random.default_rng([self._seed, step])
            if self._patterns is None:
                self._patterns = Patterns(network, self.task, self._rows_scored, self._search, own)
                network.train()
            yield self._patterns.draw(batch_size, own)

    def loss(self, network: Network, batch: TrainingBatch) -> Loss:
        model, inputs, search = network.model, batch.inputs, self._search
        assert isinstance(model, LogicNes)
        progress, heard = model.progress, model.hear(inputs, by_pattern=True)
        candidates = _candidates(model, heard, search)
        rows, candidate = candidates.distinct[heard.group].nonzero()
        group = heard.group[rows]
        like = heard.words.logits
        cell = inputs.scene_index.new_tensor(group), inputs.scene_index.new_tensor(candidate)

        forest, phrases = heard.phrases(rows, candidates.moves[group, candidate])
        # "Holds no circle" is true of every circle too, until "box" has a meaning to rule them out.
        empty_holders = ramp(progress, search.wait, search.wait + 0.3)
        trials = like.new_tensor(candidates.trials[group, candidate])
        decisions = Decisions(False, trials, empty_holders)
        execution = Execution(forest, rows, phrases, heard.scenes, decisions)
        losses = _losses(model, batch, heard, execution, inputs.scene_index.new_tensor(rows))
        totals = like.new_zeros(candidates.distinct.shape).index_put(cell, losses, accumulate=True)
        routed = model.router.log_probabilities(heard.gaps, candidates.moves)

        with torch.no_grad():
            sizes = like.new_tensor(np.bincount(heard.group))[:, None]
            targets, earned, extra = _weights(totals, routed, candidates, sizes, search, progress)
            trust = earned / (earned + extra + 1e-9)
        _shield(phrases, trust[cell][inputs.scene_index.new_tensor(forest.reading)])
        _hold_back(heard, model.is_content(inputs.word_vectors), progress, search.wait)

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


def _candidates(model: LogicNes, heard: Heard, search: Search) -> _Candidates:
    """The router's own readings, others near and far, and its own again as trials."""
    random = np.random.default_rng(int(torch.randint(2**62, ())))
    first = np.unique(heard.group, return_index=True)[1]
    drawn = model.router.draw(heard.gaps, search.drawn)
    holds = (heard.scenes.parents >= 0).any(1)[heard.scenes.index].cpu().numpy()
    shares = np.tile(model.router.prior.cpu().double().numpy(), (len(first), 1))
    # Where nothing is held, those moves could only stand in for something else.
    without_holders = np.bincount(heard.group, holds) == 0
    shares[np.ix_(without_holders, HOLDING_MOVES)] = 0
    drawn[np.isin(drawn, HOLDING_MOVES) & without_holders[:, None, None]] = Move.RELATE
    proposed = propose(
        drawn, heard.content[first], heard.lengths[first], shares, search.proposed, random
    )
    moves = np.concatenate([drawn, proposed, drawn[:, : search.trials]], axis=1)

    is_trial = random.random(moves.shape[:2]) < _TRIAL_SHARE * bool(search.trials)
    is_trial[:, : search.drawn], is_trial[:, search.drawn + search.proposed :] = False, True
    # A few rows would favour some trial or other by luck.
    is_trial &= np.bincount(heard.group)[:, None] >= search.group_size
    trials = np.where(is_trial[..., None], random.random((*is_trial.shape, len(Operator))), -1)
    same = (moves[:, :, None] == moves[:, None]).all(-1) & ~is_trial[:, None]
    # The simplest reading is preferred, and one that has its subject first.
    backwards = np.isin(moves, (Move.RELATE_BACK, Move.HOLDS_BACK))
    costs = search.move_cost * ((moves > 0).sum(-1) + backwards.sum(-1))
    return _Candidates(moves, trials, is_trial | ~np.tril(same, -1).any(-1), costs)


def _weights(
    totals: Tensor,
    routed: Tensor,
    candidates: _Candidates,
    sizes: Tensor,
    search: Search,
    progress: float,
) -> tuple[Tensor, Tensor, Tensor]:
    """[group, candidate]: the router's targets, the words' weights, and extra weight to explore.

    At first the router's own opinion hardly counts. In the end it settles every tie.
    """
    settled, costs = ramp(progress, 0.5, 0.9), totals.new_tensor(candidates.costs)
    distinct = totals.new_tensor(candidates.distinct)
    prior = distinct.log() - totals.new_tensor(candidates.trials[..., 0] >= 0)
    targets = (prior - 2 * totals - costs + (0.1 + 0.9 * settled) * routed).softmax(1)
    earned = (prior - (1 + settled) * totals + settled * (routed - costs)).softmax(1)
    # An operator cannot win before its words have meanings, so unsolved groups teach them all.
    unsolved = (2 * (targets * totals).sum(1, keepdim=True) / sizes - 0.3).clamp(0, 1)
    exploration = search.exploration * (1 - ramp(progress, 0.75, 0.9)) * unsolved
    return targets, earned, exploration * distinct / distinct.sum(1, keepdim=True)


def _shield(phrases: Phrases, trust: Tensor) -> None:
    """Classifiers and numerals serve every reading, so they learn only as far as one is trusted.

    Under a wrong reading, the easiest way for a word to lower the loss is to mean nothing.
    """
    shared = [name == "numeral" for name in Terms._fields]
    columns = trust.new_tensor(np.repeat(shared, phrases.term_sizes)).bool()
    phrases.log_fits.register_hook(lambda gradient: gradient * trust[:, None])
    phrases.terms.register_hook(lambda gradient: gradient * trust[:, None].where(columns, 1.0))


def _hold_back(heard: Heard, content: Tensor, progress: float, wait: float) -> None:
    """Classifiers wait for the first readings, and new ones until the operators have had a turn.

    Otherwise "leftmost" settles for "somewhere on the left", and never becomes a ranking.
    """
    if content.any():
        learns = torch.where(content, progress > wait / 5, progress > wait)
        for weights in (heard.meanings.classifier, heard.meanings.threshold):
            weights.register_hook(lambda gradient: gradient * learns[:, None])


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


def _kind_loss(heard: Heard, batch: TrainingBatch) -> Tensor:
    """A row's supervision also shows which kind of text it is."""
    truth, answer_words = batch.supervision, heard.cues.answer_words.shape[-1]
    of_question = 2 + (truth.answer < answer_words).long()
    kinds = torch.where(truth.kind == ANSWER, of_question, (truth.kind != LABEL).long())
    logits = heard.of_sentences(heard.cues.kinds)
    return functional.cross_entropy(logits, kinds.to(logits.device), label_smoothing=0.01)
