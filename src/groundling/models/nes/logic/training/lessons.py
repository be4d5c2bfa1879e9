"""The readings that races found right, which the router rehearses until the next check.

A step with scenes reaches a dozen patterns, so a rare one comes up a few times in a whole run.
Rehearsal needs no scene, and reaches eight times as many in a quarter of the time.
"""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from groundling.models.nes.logic.forest import Flags
from groundling.models.nes.logic.model import LogicNes
from groundling.models.nes.logic.training.edits import Numbers
from groundling.models.nes.logic.training.links import has_links
from groundling.models.nes.logic.training.race import FINALISTS, Field, Race
from groundling.models.nes.logic.training.readings import Readings, Sentences, function_words
from groundling.models.nes.logic.training.search import Search
from groundling.models.nes.logic.training.speaker import Speaker, parts_of
from groundling.models.nes.logic.training.swaps import swapped
from groundling.models.nes.settings import ramp
from groundling.runtime.batching import Indices
from groundling.runtime.network import Network
from groundling.training.task import Task


class _Retry(NamedTuple):
    fewest_rows: int
    most_patterns: int
    field: Field


_LAPS = (3, 8, 20, 48)
_SURVEY, _MOST_SURVEYED = Field(laps=(12,), drawn=FINALISTS), 5000
_RETRIES = (
    _Retry(10, 56, Field(_LAPS, drawn=16, generations=(512, 192))),
    _Retry(5, 128, Field(_LAPS, drawn=16, generations=(256,))),
    _Retry(1, 256, Field(_LAPS, drawn=48)),
)
"""For patterns that still fail. On a few rows, many in a wide field would win by luck."""
_SIMPLER, _MOST_SIMPLIFIED = Field(_LAPS, drawn=8, generations=(384,)), 32
_REWORDED, _MOST_REWORDED = Field(_LAPS, drawn=8, generations=(128,)), 400
_TRIAL, _MOST_SWAPPED = Field(_LAPS[-1:], drawn=0), 128
_SPEAKS_FROM = 0.3
_LEAST_WANT, _LEAST_GAIN = 0.5, 1.0  # in nats
_PAIRS_IN_A_HEAT, _FEWEST_PAIRS = 150_000, 150  # of regions, in all its rows and for one row
_MOST_WRONG = 0.1
_REHEARSED = 104
_MENDED_WEIGHT = 3
_MOST_HABIT = 5.0  # in nats


class Lessons:
    """`patterns` has the rows of each, any known errors first. `effort` is from 0 to 1."""

    @torch.no_grad()
    def __init__(
        self,
        network: Network,
        task: Task,
        patterns: Sequence[Indices],
        effort: float,
        random: np.random.Generator,
        search: Search,
    ) -> None:
        surveyed = _weighed_draw([*map(len, patterns)], random)[: ceil(effort * _MOST_SURVEYED)]
        self._task, self._rows = task, [patterns[one][: _LAPS[-1]] for one in surveyed]
        sizes, shape = np.array([*map(len, self._rows)]), (len(surveyed), FINALISTS)
        gaps = max(task.corpus.lengths[rows[0]] for rows in self._rows) + 1
        self.readings = Readings.undecided(np.zeros((*shape, gaps), np.int64))
        self._costs, self.errors = np.zeros(shape), np.zeros(len(surveyed))

        self._speaker: Speaker | None = None
        wrong = self._race(network.eval(), np.arange(len(surveyed)), _SURVEY, random)
        self._rows = [*map(_wrong_and_right_in_turn, self._rows, wrong)]
        is_mended = np.zeros(len(surveyed), bool)
        if network.model.progress > _SPEAKS_FROM:
            said = function_words(network, task.corpus, np.array([own[0] for own in self._rows]))
            if search.has("swaps"):
                is_mended = self._swap(network, said > 0, random)
            if search.has("speaker"):
                right_rows = sizes * (self.errors == 0)
                self._speaker = Speaker.fitted(said, parts_of(self._best())[:, 0], right_rows)
        at_first = self._best()
        failing = _weighed_draw(self.errors, random)
        for fewest_rows, most, field in _RETRIES:
            chosen = failing[sizes[failing] >= fewest_rows][: ceil(effort * most)]
            self._race(network, chosen, field, random)
            failing = failing[~np.isin(failing, chosen)]
        # A relation that some function word has made up can be right on every row.
        is_linked = has_links(self.readings.moves[:, 0]).any(1) & (self.errors == 0)
        whole_sizes = np.array([len(patterns[one]) for one in surveyed])
        linked = _weighed_draw(whole_sizes**2 * is_linked * (sizes == _LAPS[-1]), random)
        self._race(network, linked[: ceil(effort * _MOST_SIMPLIFIED)], _SIMPLER, random)
        is_mended |= wrong.sum(1) > self.errors
        if self._speaker:
            is_mended |= self._reword(network, self._speaker, at_first, random)
        weights = np.sqrt(sizes) * np.where(is_mended, _MENDED_WEIGHT, 1)
        self._weights = weights * (self.errors <= _MOST_WRONG * sizes)

    def loss(self, network: Network) -> Tensor:
        """For some patterns, the model's surprise at their good readings.

        Among equally right ones it is drawn to those that it finds likely from other patterns, so
        a word comes to do one thing everywhere.
        """
        if not self._weights.any():
            return torch.zeros(())
        weights = torch.from_numpy(self._weights)
        chosen = weights.multinomial(_REHEARSED, replacement=True).unique().numpy()
        turn = int(torch.randint(2**30, ()))
        rows = np.array([self._rows[one][turn % len(self._rows[one])] for one in chosen])
        sentences = Sentences(network, self._task.corpus, rows)
        moves = self.readings.moves[chosen, :, : sentences.lengths.max() + 1]
        likely = sentences.log_probabilities(Readings(moves, self.readings.choices[chosen]))
        habit = 0.5 + 0.5 * ramp(network.model.progress, 0.6, 0.9)
        lags = (likely - likely.amax(1, keepdim=True)).detach()
        targets = (
            (habit * lags).clamp(min=-_MOST_HABIT) - likely.new_tensor(self._costs[chosen])
        ).softmax(1)
        return -(targets * likely).sum(1).mean()

    def _best(self) -> Readings:
        return self.readings.take(np.zeros((len(self._rows), 1), np.int64))

    def _swap(self, network: Network, said: Flags, random: np.random.Generator) -> Flags:
        """Returns [pattern], those whose one lesson is now their best reading with a swap."""
        assert isinstance(network.model, LogicNes)
        best = self._best()

        def judge(patterns: Indices, tables: Indices) -> Numbers:
            errors, moves = np.zeros(tables.shape[:2]), best.moves[patterns]
            for heat in self._heats(patterns, _LAPS[-1]):
                rows = [self._rows[one] for one in patterns[heat]]
                readings = Readings(moves[heat].repeat(tables.shape[1], axis=1), tables[heat])
                errors[heat] = Race(network, self._task, rows, _TRIAL, random).errors(readings)
            return errors

        failing = _weighed_draw(self.errors, random)[:_MOST_SWAPPED]
        table = swapped(best.choices[:, 0], failing, said, network.model.numerals, judge)[:, None]
        is_swapped = (table != best.choices).any((1, 2, 3))
        own = np.flatnonzero(is_swapped)
        self.readings.choices[own, :1], self._costs[own, 1:] = table[own], np.inf
        self._costs[own, 0], self.errors[own] = 0, judge(own, table[own])[:, 0]
        return np.asarray(is_swapped)

    def _reword(
        self, network: Network, speaker: Speaker, at_first: Readings, random: np.random.Generator
    ) -> Flags:
        """Race the right readings that ill suit their words. Returns [pattern], those improved."""
        wants = (speaker.regrets(parts_of(at_first)[:, 0]) - _LEAST_WANT).clip(min=0)
        odd = _weighed_draw(wants**2 * [*map(len, self._rows)] * (self.errors == 0), random)
        self._race(network, odd[:_MOST_REWORDED], _REWORDED, random)
        costs = speaker.costs(self.readings)
        self._costs += costs
        return np.asarray(costs[:, 0] < speaker.costs(at_first)[:, 0] - _LEAST_GAIN)

    def _race(
        self, network: Network, patterns: Indices, field: Field, random: np.random.Generator
    ) -> Flags:
        """Keep their finalists. Returns [pattern, row], the errors of the likeliest readings."""
        wrong = np.zeros((len(self._rows), _LAPS[-1]), bool)
        for places in self._heats(patterns, field.laps[-1]):
            heat = patterns[places]
            rows = [self._rows[one] for one in heat]
            speaker = self._speaker.of(heat) if self._speaker else None
            result = Race(network, self._task, rows, field, random, speaker).run()
            moves = result.readings.moves
            self.readings.moves[heat, :, : moves.shape[-1]] = moves
            self.readings.choices[heat] = result.readings.choices
            self._costs[heat], self.errors[heat] = result.costs, result.errors[:, 0]
            wrong[heat, : field.laps[-1]] = result.wrong
        return wrong

    def _heats(self, patterns: Indices, most_rows: int) -> list[Indices]:
        """The places of as many patterns as fit in memory together, with scenes of like size."""
        corpus, rows = self._task.corpus, [self._rows[one][:most_rows] for one in patterns]
        regions = np.array([corpus.region_counts[corpus.scene_of_row[own]].max() for own in rows])
        order = np.argsort(regions, kind="stable")
        pairs = np.maximum(regions**2, _FEWEST_PAIRS) * [*map(len, rows)]
        heat = pairs[order].cumsum() // _PAIRS_IN_A_HEAT
        return [order[heat == one] for one in np.unique(heat)]


def _weighed_draw(weights: Sequence[int] | np.ndarray, random: np.random.Generator) -> Indices:
    """All that have any weight, the heavier ones likelier to come first."""
    some = np.flatnonzero(weights)
    return some[np.argsort(random.exponential(size=len(some)) / np.take(weights, some))]


def _wrong_and_right_in_turn(rows: Indices, wrong: Flags) -> Indices:
    wrong = wrong[: len(rows)]
    return rows[np.argsort(np.where(wrong, wrong.cumsum(), (~wrong).cumsum() + 0.5))]
