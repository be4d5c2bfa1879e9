"""Whole readings of some patterns race over those patterns' rows. Nothing is learned here.

A stand-in such as "some" for "all" is right on most rows, and the true reading differs from it in
several moves and choices at once. No gradient leads from one to the other, but a wide search does.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch

from groundling.models.nes.logic.decisions import Decisions
from groundling.models.nes.logic.execution import Execution
from groundling.models.nes.logic.forest import Flags
from groundling.models.nes.logic.model import Heard, LogicNes
from groundling.models.nes.logic.moves import Move
from groundling.models.nes.logic.training.choices import OPEN, Choosers
from groundling.models.nes.logic.training.edits import Numbers
from groundling.models.nes.logic.training.holders import NAMED_BY, held_word_costs
from groundling.models.nes.logic.training.links import (
    has_links,
    unnamed_link_costs,
    unused_name_costs,
)
from groundling.models.nes.logic.training.losses import reading_losses
from groundling.models.nes.logic.training.proposals import (
    move_costs,
    move_shares,
    propose,
    with_closes,
    with_holding,
    with_shares,
    within_shares,
)
from groundling.models.nes.logic.training.readings import Readings, Sentences, flat
from groundling.models.nes.logic.training.speaker import Speaker
from groundling.runtime.batching import Indices
from groundling.runtime.network import Network
from groundling.training.objective import TrainingBatch
from groundling.training.task import Task

FINALISTS = 6
_PAIRS_AT_ONCE = 1_500_000
_WRONG = 0.6  # a row's loss above this, in nats
_ERROR_COSTS, _MOVE_COSTS, _LINK_COST = (6.0, 18.0), (0.3, 1.5), 7.0  # on few rows, and on ample
_FEW_ROWS, _AMPLE_ROWS = 4, 40
_SUGGESTED = 0.35  # the share of offspring's choices that the speaker draws
_BOLD_SHARE, _BOLD_HEAT = 0.2, 1.7  # the router's less likely readings, among first offspring
_HABIT, _LEAST_LIKELY = 0.15, -40.0  # the weight of the model's own log probability, and its floor


@dataclass(frozen=True)
class Field:
    laps: tuple[int, ...]  # after each of these numbers of rows, three quarters drop out
    drawn: int  # readings from the model itself
    generations: tuple[int, ...] = ()  # the numbers of offspring, each time from the finalists


@dataclass(frozen=True)
class Result:
    """Each pattern's `FINALISTS`, the best first."""

    readings: Readings
    errors: Numbers  # [pattern, reading]: the rows that it gets wrong
    costs: Numbers  # [pattern, reading]: in nats, for those and for its moves
    wrong: Flags  # [pattern, row]: by the leader, which in the first lap is the likeliest reading


@dataclass(frozen=True)
class _Lap:
    batch: TrainingBatch
    heard: Heard
    pattern: Indices  # [row]
    place: Indices  # [row]: among its pattern's rows


class Race:
    """`rows` has some training rows of each pattern, the most telling first."""

    def __init__(
        self,
        network: Network,
        task: Task,
        rows: Sequence[Indices],
        field: Field,
        random: np.random.Generator,
        speaker: Speaker | None = None,
    ) -> None:
        assert isinstance(network.model, LogicNes)
        self._model, self._field, self._random = network.model, field, random
        self._speaker = speaker
        self._laps: list[_Lap] = []
        self._sentences = Sentences(network, task.corpus, np.array([own[0] for own in rows]))
        for start, end in pairwise((0, *field.laps)):
            parts = [own[start:end] for own in rows]
            if len(joined := np.concatenate(parts)):
                plain = task.corpus.batch(joined)
                inputs = network.embed(plain)
                batch = TrainingBatch(inputs, task.supervision[joined], plain.spellings[:, 0])
                pattern = np.repeat(np.arange(len(rows)), [*map(len, parts)])
                place = start + np.arange(len(pattern)) - np.searchsorted(pattern, pattern)
                heard = self._model.hear(inputs, by_pattern=True)
                self._laps.append(_Lap(batch, heard, pattern, place))
        first = self._laps[0]
        self._shares = move_shares(self._model.router.prior, first.heard, first.pattern)

    def run(self) -> Result:
        drawn, generations = self._field.drawn, self._field.generations
        own = Readings.undecided(self._drawn(drawn))
        heat = torch.arange(drawn).clamp(max=1).repeat(len(own.moves)).float()
        choosers, chances = self._sentences.choosers(own.moves)
        choices = choosers.completed(flat(own.choices), chances, heat)
        runners = Readings(own.moves, choices.reshape(own.choices.shape))
        for number, count in enumerate(generations):
            parents = self._fittest(runners).readings if number else runners
            runners = parents + self._offspring(parents, count, refine=number > 0)
        return self._fittest(runners)

    def errors(self, readings: Readings) -> Numbers:
        """[pattern, reading], on all the rows. A pattern's readings differ only in choices."""
        running = (readings.choices != readings.choices[:, :1]).any((2, 3))
        running[:, 0], errors = True, np.zeros(running.shape)
        for lap in self._laps:
            np.add.at(errors, lap.pattern, self._wrong(lap, readings, running))
        return np.where(running, errors, errors[:, :1])

    def _drawn(self, count: int, heat: float = 1.0) -> Indices:
        drawn = self._model.router.draw(self._sentences.gaps, count, heat)
        return within_shares(drawn, self._shares)

    def _offspring(self, parents: Readings, count: int, *, refine: bool) -> Readings:
        """Each has other moves, other choices, or both."""
        random, content, lengths = self._random, self._sentences.content, self._sentences.lengths
        shape = (len(lengths), count)
        same = parents.take(np.broadcast_to(np.arange(count) % parents.moves.shape[1], shape))
        moves = propose(parents.moves, content, lengths, self._shares, count, random)
        if not refine:
            bold = int(_BOLD_SHARE * count)
            moves[:, :bold] = self._drawn(bold, _BOLD_HEAT)
        moves = with_holding(with_closes(moves, content, lengths, random), self._shares, random)
        # Which words are negated is settled early, and a fresh reading would seldom guess it.
        negated = (same.moves == Move.NOT) & (moves == Move.NONE)
        moves[negated & (random.random((*shape, 1)) < 0.5)] = Move.NOT
        moves = np.where(random.random((*shape, 1)) < (0.4 if refine else 0.15), same.moves, moves)
        moves = with_shares(moves, lengths, random)

        has_same_tree = (_in_order(moves) == _in_order(same.moves)).all(-1, keepdims=True)
        keep = has_same_tree & (random.random(same.choices.shape[:3]) < 0.55)
        choosers, chances = self._sentences.choosers(moves)
        choices = choosers.guessed(flat(same.choices), flat(keep), random)
        if self._speaker:
            patterns, heat = np.arange(len(lengths)).repeat(count), torch.ones(len(choices))
            suggested = choosers.suggested(self._speaker.suggestions(), chances, patterns)
            spoken = choosers.completed(np.full_like(choices, OPEN), suggested, heat)
            choices = np.where(random.random((*choices.shape[:2], 1)) < _SUGGESTED, spoken, choices)
        choices = choosers.completed(choices, chances, torch.zeros(len(choices)))
        return Readings(moves, choices.reshape(same.choices.shape))

    def _fittest(self, readings: Readings) -> Result:
        habits = self._sentences.log_probabilities(readings).clamp(min=_LEAST_LIKELY).cpu().numpy()
        running, errors = ~_repeats(readings), np.zeros(habits.shape)
        leaders_wrong = np.zeros((len(habits), self._field.laps[-1]), bool)
        rows_run = np.zeros((len(habits), 1))
        doubts = (self._speaker.costs(readings) if self._speaker else 0) - _HABIT * habits
        for lap in self._laps:
            wrong = self._wrong(lap, readings, running)
            leaders_wrong[lap.pattern, lap.place] = wrong[:, 0]
            np.add.at(errors, lap.pattern, wrong)
            np.add.at(rows_run, lap.pattern, 1)
            costs = _costs(readings.moves, errors, rows_run) + self._misfits(readings.moves)
            costs = np.where(running, costs, np.inf)
            count = FINALISTS if lap is self._laps[-1] else max(len(costs.T) // 4, 2 * FINALISTS)
            kept = np.argsort(costs + doubts, axis=1, kind="stable")[:, :count]
            readings = readings.take(kept)
            cells = np.arange(len(kept))[:, None], kept
            costs, errors, doubts = costs[cells], errors[cells], doubts[cells]
            running = running[cells]
        return Result(readings, errors, costs, leaders_wrong)

    def _misfits(self, moves: Indices) -> Numbers:
        """[pattern, reading], in nats: for moves that do not suit what the words mean."""
        content, names = self._sentences.content, self._sentences.names
        of_links = unused_name_costs(moves, names) + unnamed_link_costs(moves, names)
        return held_word_costs(moves, content) + of_links

    def _wrong(self, lap: _Lap, readings: Readings, running: Flags) -> Flags:
        """[row, reading]"""
        heard, wrong = lap.heard, np.zeros((len(lap.pattern), running.shape[1]), bool)
        tried = np.stack(running[lap.pattern].T.nonzero())
        parts = 1 + tried.shape[1] * heard.scenes.present.shape[1] ** 2 // _PAIRS_AT_ONCE
        for reading, rows in np.array_split(tried, min(parts, tried.shape[1]), axis=1):
            cell = lap.pattern[rows], reading
            moves = readings.moves[cell][:, : heard.content.shape[1] + 1]
            forest, phrases = heard.phrases(rows, moves)
            phrases = Choosers(forest).decided(phrases, readings.choices[cell])
            decisions = Decisions(True, empty_holders=float(self._model.progress > NAMED_BY))
            execution = Execution(forest, rows, phrases, heard.scenes, decisions)
            index = heard.scenes.index.new_tensor(rows)
            losses = reading_losses(self._model, lap.batch, heard, execution, index)
            wrong[rows, reading] = (losses > _WRONG).cpu().numpy()
        return wrong


def _costs(moves: Indices, errors: Numbers, rows: Numbers) -> Numbers:
    """[pattern, reading], in nats. On a few rows, a simple reading may be right by luck."""
    sure = np.clip((rows - _FEW_ROWS) / (_AMPLE_ROWS - _FEW_ROWS), 0, 1)
    of_error, of_move = (np.interp(sure, (0, 1), costs) for costs in (_ERROR_COSTS, _MOVE_COSTS))
    plain = of_error * errors + of_move * move_costs(moves)
    return np.asarray(plain + _LINK_COST * sure**2 * has_links(moves).sum(-1))


def _in_order(moves: Indices) -> Indices:
    """The moves that build the tree, without their gaps."""
    branches = moves * (moves > Move.EITHER)
    return np.take_along_axis(branches, np.argsort(branches == 0, axis=-1, kind="stable"), -1)


def _repeats(readings: Readings) -> Flags:
    """[pattern, reading]: whether it is the same as an earlier one."""
    shape = readings.moves.shape[:2]
    pattern = np.arange(shape[0], dtype=np.int32).repeat(shape[1])[:, None].view(np.int8)
    parts = (one.reshape(len(pattern), -1).astype(np.int8) for one in vars(readings).values())
    keys = np.hstack([pattern, *parts])
    repeats = np.ones(len(keys), bool)
    repeats[np.unique(keys.view(f"V{keys.shape[1]}"), return_index=True)[1]] = False
    return repeats.reshape(shape)
