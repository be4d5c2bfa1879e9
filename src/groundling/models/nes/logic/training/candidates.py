"""The readings to try for each group of rows, and how far each is to be believed."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from groundling.models.nes.logic.forest import Flags
from groundling.models.nes.logic.model import Heard, LogicNes
from groundling.models.nes.logic.moves import Operator
from groundling.models.nes.logic.training.edits import Edits, Gains, Numbers
from groundling.models.nes.logic.training.holders import held_word_costs
from groundling.models.nes.logic.training.links import unused_name_costs
from groundling.models.nes.logic.training.proposals import (
    chained,
    move_costs,
    move_shares,
    propose,
    with_closes,
    with_holding,
    with_three_places,
    within_shares,
)
from groundling.models.nes.logic.training.search import Search
from groundling.models.nes.settings import ramp
from groundling.runtime.batching import Indices

_EDITS = 7
EDITED = slice(1, 1 + _EDITS)
"""Among a group's candidates. The first of all is the router's likeliest."""
_TRIAL_SHARE, _PLAIN_SHARE = 0.1, 0.5
_PLAIN_EXPLORATION = 4
_MOST_DOUBT = 5.0
"""In nats: how far the router's opinion can count against a reading of a rare pattern."""


@dataclass(frozen=True)
class Candidates:
    moves: Indices  # [group, candidate, gap]
    trials: Numbers  # [group, candidate, operator]: see `Decisions`
    plain: Flags  # [group, candidate]: likewise
    sides: Indices  # [group, candidate]: likewise
    distinct: Flags  # [group, candidate]: false for a repeat of an earlier one
    costs: Numbers  # [group, candidate]
    edits: Edits
    rare: Flags  # [group, 1]: whether, in varied text, it has too few rows to judge a reading


def choose_candidates(
    model: LogicNes, heard: Heard, words: Indices, names: Indices, gains: Gains, search: Search
) -> Candidates:
    """The router's own readings, others near and far, and its own again as trials.

    A few rows would favour some trial or other by luck. So a rare pattern gets the edits that have
    paid elsewhere, and plain readings. `words` is [batch, word], rows of the embedding table,
    and `names` [batch] is from `count_names`.
    """
    random = np.random.default_rng(int(torch.randint(2**62, ())))
    first = np.unique(heard.group, return_index=True)[1]
    content, lengths = heard.content[first], heard.lengths[first]
    is_full = np.bincount(heard.group)[:, None] >= search.group_size
    rare = ~is_full & search.varied
    shares = move_shares(model.router.prior, heard, heard.group)
    drawn = within_shares(model.router.draw(heard.gaps, search.drawn), shares)

    likeliest = drawn[:, :1]
    edits = gains.edit(likeliest[:, 0], words[first], content, lengths, shares, _EDITS, random)
    proposed = propose(drawn, content, lengths, shares, search.proposed, random)
    chains, framed = chained(content), search.exact and search.has("frames")
    chain = np.where(rare[..., None] | framed, chains, likeliest)
    if framed:
        proposed, chain = (
            with_holding(with_closes(one, content, lengths, random), shares, random)
            for one in (proposed, chain)
        )
    trial_share = _TRIAL_SHARE * bool(search.trials)
    sources = [  # readings, the chance that each is plain, and the chance that it is a trial
        (likeliest, 0, 0),
        (
            np.where(rare[..., None], edits.readings, proposed[:, :_EDITS]),
            _PLAIN_SHARE,
            trial_share,
        ),
        (drawn[:, 1:], 0, 0),
        (proposed[:, _EDITS:], _PLAIN_SHARE, trial_share),
        (drawn[:, : search.trials], 0, 1),
        (likeliest, 1, 0),
        (chain, 1, 0),
    ]
    if framed:
        sources.append((with_three_places(chains, random), 0, 0))
    moves = np.concatenate([readings for readings, *_ in sources], axis=1)
    chances = np.repeat([one[1:] for one in sources], [one[0].shape[1] for one in sources], axis=0)
    special = random.random((*moves.shape[:2], 2)) < chances
    plain, is_trial = special[..., 0] & rare, special[..., 1] & is_full
    trials = np.where(is_trial[..., None], random.random((*is_trial.shape, len(Operator))), -1)
    same = (moves[:, :, None] == moves[:, None]).all(-1) & ~is_trial[:, None]
    sides = np.full(plain.shape, -1)
    sides[:, EDITED] = np.where(rare, edits.sides, -1)
    same &= (plain[:, :, None] == plain[:, None]) & (sides[:, :, None] == sides[:, None])
    costs = search.move_cost * move_costs(moves)
    if search.exact:
        costs += unused_name_costs(moves, names[first])
        if heard.scenes.has_holders and search.has("holder-names"):
            costs += held_word_costs(moves, content)
    distinct = is_trial | ~np.tril(same, -1).any(-1)
    return Candidates(moves, trials, plain, sides, distinct, costs, edits, rare)


def weigh_candidates(
    candidates: Candidates,
    totals: Tensor,
    routed: Tensor,
    sizes: Tensor,
    search: Search,
    progress: float,
) -> tuple[Tensor, Tensor, Tensor]:
    """[group, candidate]: the router's targets, the words' weights, and extra weight to explore.

    `totals` are the losses, and `routed` the router's log probabilities. Its opinion counts the
    sooner, the fewer rows a group has. In the end it settles every tie.
    """
    new = totals.new_tensor
    of_few_rows = (1 - sizes / search.group_size) * ramp(progress, 0.1, 0.3) * search.varied
    settled = of_few_rows.clamp(min=ramp(progress, 0.5, 0.9))
    routed = routed.lerp(_open_to_change(routed, candidates, progress), new(candidates.rare))
    distinct, costs = new(candidates.distinct), new(candidates.costs)
    prior = distinct.log() - new(candidates.trials[..., 0] >= 0)
    targets = (prior - 2 * totals - costs + (0.1 + 0.9 * settled) * routed).softmax(1)
    earned = (prior - (1 + settled) * totals + settled * (routed - costs)).softmax(1)
    # An operator cannot win before its words have meanings, so unsolved groups teach them all.
    unsolved = (2 * (targets * totals).sum(1, keepdim=True) / sizes - 0.3).clamp(0, 1)
    exploration = search.exploration * (1 - ramp(progress, 0.75, 0.9)) * unsolved
    shares = distinct * new(np.where(candidates.plain, _PLAIN_EXPLORATION, 1))
    return targets, earned, exploration * shares / shares.sum(1, keepdim=True)


def _open_to_change(routed: Tensor, candidates: Candidates, progress: float) -> Tensor:
    """One row could never outweigh the router's habit. A proven edit starts level with it."""
    doubt = _MOST_DOUBT * (1 + 4 * ramp(progress, 0.7, 0.95))
    opened = routed.maximum(routed.amax(1, keepdim=True) - doubt)
    level = opened[:, EDITED].maximum(opened[:, :1])
    opened[:, EDITED] = opened[:, EDITED].lerp(level, routed.new_tensor(candidates.edits.proof))
    return opened
