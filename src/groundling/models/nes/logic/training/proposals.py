"""Readings to try beside the router's own, so that one which loses early is still tried later."""

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from groundling.models.nes.logic.forest import Flags
from groundling.models.nes.logic.model import Heard
from groundling.models.nes.logic.moves import HOLDING_MOVES, Move
from groundling.runtime.batching import Indices

_FRESH, _ADD, _REPLACE, _SHIFT, _DELETE = range(5)
_CHANGE_SHARES = (0.4, 0.25, 0.15, 0.15, 0.05)
_OPENS_WITH_HOLDER, _SHARED = 0.5, 0.25
_LINK_SHARES = (0.35, 0.5, 0.15)
_OPEN_FOR_A_LINK = (Move.SHARE, Move.SHARE_BACK, Move.WITHIN)
_THREE_PLACES = ((Move.RELATE, Move.RIVAL), (Move.LANDMARK, Move.CLOSE))
_SHIFTS = (-3, -2, -1, -1, 1, 1, 2, 3)
# The chance of a move between two content words, by whether other words part them, and outside.
_APART, _ADJACENT, _OUTSIDE = 0.85, 0.12, 0.35


def propose(
    drawn: Indices,
    content: Flags,
    lengths: Indices,
    shares: NDArray[np.float64],
    count: int,
    random: np.random.Generator,
) -> Indices:
    """[sentence, count, gap]: fresh readings, and those `drawn` with one move changed.

    `drawn` is [sentence, reading, gap], `content` [sentence, word], `shares` [sentence, move].
    """
    sentences, _, gap_count = drawn.shape
    shape = (sentences, count, gap_count)
    sentence, reading = np.indices(shape[:2])
    stretch = stretches(content)
    rates, running = _rates(stretch, lengths)

    def moves(*size: int) -> Indices:
        draws = random.random((sentences, count, *size, 1))
        bounds = shares.cumsum(1).reshape(sentences, 1, *[1] * len(size), -1)
        return np.asarray((bounds < draws * bounds[..., -1:]).sum(-1))

    def gaps(weights: NDArray[np.float64] | Flags) -> Indices:
        return np.asarray((weights / random.exponential(size=shape)).argmax(-1))

    # At most one move falls in each stretch. Chains and lists repeat a single kind of move.
    roll = np.take_along_axis(random.random(shape), stretch[:, None], axis=2)
    falls = (roll < running[:, None]) & (roll >= (running - rates)[:, None])
    fresh = falls * np.where(random.random(shape) < 0.5, moves(1), moves(gap_count))
    # Where things are held, a sentence often starts with a holder, which is no content word yet.
    opening = gaps((stretch == 0)[:, None] & (np.arange(gap_count) > 0))
    holds = (random.random(shape[:2]) < _OPENS_WITH_HOLDER) & (shares[:, Move.HOLDS, None] > 0)
    lists = holds & (random.random(shape[:2]) < 0.5)
    fresh[lists[..., None] & (fresh > 0)] = Move.ALSO
    fresh[holds[..., None] & (stretch == 0)[:, None]] = Move.NONE
    fresh[sentence[holds], reading[holds], opening[holds]] = Move.HOLDS
    # "Every square is above a circle" has two moves in a row, and neither helps alone.
    link = np.where(shares[:, Move.HOLDS] > 0, Move.HOLDS, Move.RELATE)[:, None, None]
    link = np.where(random.random(shape) < 0.5, link, Move.RELATE)
    follows = np.roll(np.isin(fresh, _OPEN_FOR_A_LINK), 1, axis=2) & (random.random(shape) < 0.4)
    inner = (np.arange(gap_count) > 0) & (np.arange(gap_count) < lengths[:, None, None])
    fresh = np.where(follows & inner & (fresh == Move.NONE), link, fresh)

    changed = drawn[:, np.arange(count) % drawn.shape[1]]
    change = random.choice(len(_CHANGE_SHARES), shape[:2], p=_CHANGE_SHARES)
    change = np.where(changed.any(-1) | (change == _ADD), change, _FRESH)
    new, old_gap = moves(), gaps(changed > 0)
    old = changed[sentence, reading, old_gap]
    before_content = np.pad(content, ((0, 0), (0, 1))) + 1e-6 * rates
    new_gap = gaps(
        np.where(new[..., None] == Move.NOT, before_content[:, None], rates[:, None] ** 0.5)
    )
    shifted = np.clip(old_gap + random.choice(_SHIFTS, shape[:2]), 0, lengths[:, None])
    changed[sentence, reading, old_gap] = np.where(change == _ADD, old, Move.NONE)
    gap = np.select([change == _ADD, change == _SHIFT], [new_gap, shifted], old_gap)
    changed[sentence, reading, gap] = np.select(
        [change == _SHIFT, change == _DELETE], [old, 0], new
    )
    return np.where(change[..., None] == _FRESH, fresh, changed)


def move_shares(prior: Tensor, heard: Heard, group: Indices) -> NDArray[np.float64]:
    """[group, move]. Where nothing is held, those moves could only stand in for something else."""
    holds = (heard.scenes.parents >= 0).any(1)[heard.scenes.index].cpu().numpy()
    without_holders = np.bincount(group, holds) == 0
    shares = np.tile(prior.cpu().double().numpy(), (len(without_holders), 1))
    shares[np.ix_(without_holders, HOLDING_MOVES)] = 0
    return shares


def within_shares(drawn: Indices, shares: NDArray[np.float64]) -> Indices:
    """The router's readings [group, reading, gap], with a relation where nothing is held."""
    holds_nothing = shares[:, None, Move.HOLDS, None] == 0
    return np.where(np.isin(drawn, HOLDING_MOVES) & holds_nothing, Move.RELATE, drawn)


def with_holding(
    readings: Indices, shares: NDArray[np.float64], random: np.random.Generator
) -> Indices:
    """Where things are held, most relations are tried as holding ones.

    The router's habit comes from the other scenes, and under it "box" would lose its meaning.
    """
    links = random.choice([Move.RELATE, Move.HOLDS, Move.WITHIN], readings.shape, p=_LINK_SHARES)
    has_holders = shares[:, None, Move.HOLDS, None] > 0
    return np.where((readings == Move.RELATE) & has_holders, links, readings)


def move_costs(moves: Indices) -> NDArray[np.float64]:
    """[..., gap] -> [...]. The simplest reading is preferred, and one with its subject first."""
    backwards = np.isin(moves, (Move.RELATE_BACK, Move.HOLDS_BACK))
    return np.asarray((moves > 0).sum(-1) + backwards.sum(-1), np.float64)


def stretches(content: Flags) -> Indices:
    """[sentence, gap]: one number for all the gaps between the same two content words."""
    return np.pad(content.cumsum(1), ((0, 0), (1, 0)))


def chained(content: Flags) -> Indices:
    """[sentence, 1, gap]: each run of content words is related to the next."""
    ends_run = content & ~np.pad(content[:, 1:], ((0, 0), (0, 1)))
    has_next = content.cumsum(1) < content.sum(1, keepdims=True)
    after_run = np.pad(ends_run & has_next, ((0, 0), (1, 0)))
    return np.where(after_run[:, None], Move.RELATE, Move.NONE)


def with_three_places(chains: Indices, random: np.random.Generator) -> Indices:
    """Two neighbouring links of each chain become a relation of three places, if it has two.

    Its two moves are seldom drawn together, and its word learns nothing until they are.
    """
    links = chains == Move.RELATE
    rank, counts = links.cumsum(-1) * links, links.sum(-1, keepdims=True)
    first = 1 + random.integers((counts - 1).clip(min=1))
    moves = random.choice(np.array(_THREE_PLACES), counts.shape)
    framed = np.select(
        [rank == first, rank == first + 1], [moves[..., 0], moves[..., 1]], Move.NONE
    )
    return np.where(counts > 1, framed, chains)


def with_closes(
    readings: Indices, content: Flags, lengths: Indices, random: np.random.Generator
) -> Indices:
    """Half the readings that end inside two relations close the inner one, among the last words.

    Where verbs come last, the words for both relations follow the last phrase.
    """
    gaps = np.arange(readings.shape[-1])
    last = (content * gaps[1:]).max(1, keepdims=True)
    trailing = ((gaps > last) & (gaps < lengths[:, None] - 1))[:, None]
    nested = ((readings == Move.RELATE).sum(-1) > 1) & ~(readings * trailing).any(-1)
    closes = nested & trailing.any(-1) & (random.random(nested.shape) < 0.5)
    gap = (trailing * random.random(readings.shape)).argmax(-1)
    return np.where(closes[..., None] & (gaps == gap[..., None]), Move.CLOSE, readings)


def with_shares(readings: Indices, lengths: Indices, random: np.random.Generator) -> Indices:
    """Some readings that begin with a link get a share before it, as "every box holds" needs."""
    gaps, first = np.arange(readings.shape[-1]), (readings > Move.EITHER).argmax(-1, keepdims=True)
    link = np.take_along_axis(readings, first, -1)
    gap = np.minimum(first - random.integers(2, size=first.shape), lengths[:, None, None] - 1)
    shared = np.select([gaps == gap, gaps == gap + 1], [Move.SHARE, link], readings)
    is_shared = np.isin(link, (Move.RELATE, Move.HOLDS)) & (random.random(link.shape) < _SHARED)
    return np.where(is_shared & (gap > 0), shared, readings)


def _rates(stretch: Indices, lengths: Indices) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """[sentence, gap]: the chance of a move, and its running total within the stretch."""
    places = np.arange(stretch.shape[1])
    real = places <= lengths[:, None]
    together = (stretch[:, :, None] == stretch[:, None]) & real[:, None]
    widths = together.sum(-1).clip(min=1)
    outside = (stretch == 0) | (stretch == stretch[:, -1:])
    rates = np.where(outside, _OUTSIDE, np.where(widths > 1, _APART, _ADJACENT)) / widths * real
    return rates, rates * (together & (places[:, None] >= places)).sum(-1)
