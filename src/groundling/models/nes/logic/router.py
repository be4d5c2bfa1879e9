"""From a sentence alone: a probability for each reading, and what context says of quantifiers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from groundling.models.nes.logic.moves import HOLDING_MOVES, LEAVING_MOVES, MOST_MOVES, Move
from groundling.runtime.batching import Indices
from groundling.runtime.probabilities import RULED_OUT

_CODE_SIZE = 24
_HIDDEN_SIZE = 32
_CONTENT_WORD_SHARE = 0.2
"""The router sees this much of a content word, so it can hardly learn a pair of them by heart."""
_STOP = 0
_MOVE_RATES = dict.fromkeys(Move, 1.0) | {
    Move.NONE: 0.0,
    Move.RELATE: 4.0,
    Move.SELECT: 2.0,
    Move.HOLDS: 2.0,
    Move.NOT: 1.5,
    Move.SHARE: 1.5,
    Move.LANDMARK: 0.6,
    Move.RIVAL: 0.6,
    Move.WITHIN: 0.5,
    Move.OR: 0.4,
    Move.OR_ELSE: 0.5,
    Move.TOPIC: 0.4,
    Move.ALSO: 0.4,
    Move.GROUP: 0.2,
    Move.RELATE_BACK: 0.2,
    Move.HOLDS_BACK: 0.2,
}


def move_prior(*, holders: bool, varied: bool = True) -> Tensor:
    """[move]: how likely each is before anything is learned. Each one more slows the search."""
    unused = (*HOLDING_MOVES * (not holders), *LEAVING_MOVES * (not varied))
    rates = torch.tensor([_MOVE_RATES[move] * (move not in unused) for move in Move])
    return rates / rates.sum()


class Cues(NamedTuple):
    """What each word says in its context, each [sentence, word, logit]."""

    quantifiers: Tensor  # for each operator: its sides, and the like
    kinds: Tensor  # a statement, a phrase, a question of number, or of attribute
    answer_words: Tensor  # which of them the question asks about
    facets: Tensor  # the respects in which its own relation compares, and then ALIKE


@dataclass(frozen=True)
class Gaps:
    """The router's view of each gap, as the place of the next move or of the last one."""

    as_next: Tensor  # [sentence, gap, hidden]
    as_last: Tensor  # [sentence, gap, hidden]
    logits: Tensor  # [sentence, gap, move]
    lengths: Tensor  # [sentence]


class Router(nn.Module):
    """A bidirectional LSTM, and a pointer that picks each move and its gap given the one before."""

    prior: Tensor
    word_dropout = 0.05

    def __init__(
        self, word_size: int, quantifiers: int, answer_words: int, facets: int, *, holders: bool
    ) -> None:
        super().__init__()
        self.code = nn.Linear(word_size, _CODE_SIZE, bias=False)
        self.content_code = nn.Parameter(0.5 * torch.randn(_CODE_SIZE))
        self.rightward = nn.LSTM(_CODE_SIZE, _HIDDEN_SIZE, batch_first=True)
        self.leftward = nn.LSTM(_CODE_SIZE, _HIDDEN_SIZE, batch_first=True)
        self.cue_sizes = [quantifiers, 4, answer_words, facets]
        self.cues = _silent(2 * _HIDDEN_SIZE + _CODE_SIZE, sum(self.cue_sizes))
        gap_size = 2 * (_HIDDEN_SIZE + _CODE_SIZE)
        self.as_next = nn.Linear(gap_size, _HIDDEN_SIZE)
        self.as_last = nn.Linear(gap_size, _HIDDEN_SIZE, bias=False)
        self.last_move = nn.Parameter(0.2 * torch.randn(len(Move), _HIDDEN_SIZE))
        self.from_gap = _silent(gap_size, len(Move))
        self.from_pair = _silent(_HIDDEN_SIZE, len(Move))
        self.stop = _silent(_HIDDEN_SIZE, 1)
        self.register_buffer("prior", move_prior(holders=holders))

    def forward(self, words: Tensor, word_mask: Tensor, content: Tensor) -> tuple[Cues, Gaps]:
        """`words` is [sentence, word, word_feature], and the others [sentence, word]."""
        mask, lengths = word_mask[..., None], word_mask.sum(1)
        codes = self.code(words) * mask
        if self.training:
            codes = codes * (torch.rand_like(codes[..., :1]) > self.word_dropout)
        hidden_content = _CONTENT_WORD_SHARE * codes + self.content_code
        codes = torch.where(content[..., None], hidden_content, codes)
        places = torch.arange(words.shape[1], device=words.device)
        mirror = torch.where(word_mask, lengths[:, None] - 1 - places, places)[..., None]
        before = self.rightward(codes)[0] * mask
        after = self.leftward(codes.take_along_dim(mirror, 1))[0].take_along_dim(mirror, 1) * mask
        cues = self.cues(torch.cat([before, after, codes], dim=-1)) * mask
        left = functional.pad(torch.cat([before, codes], dim=-1), (0, 0, 1, 0))
        right = functional.pad(torch.cat([after, codes], dim=-1), (0, 0, 0, 1))
        gaps = torch.cat([left, right], dim=-1)
        prior = (self.prior / lengths[:, None, None] + 1e-12).log()
        return Cues(*cues.split(self.cue_sizes, dim=-1)), Gaps(
            self.as_next(gaps), self.as_last(gaps), 2 * self.from_gap(gaps) + prior, lengths
        )

    @torch.no_grad()
    def draw(self, gaps: Gaps, count: int = 1, heat: float = 1.0) -> Indices:
        """[sentence, reading, gap]: the likeliest reading, then others, bolder with `heat`."""
        sentences, gap_count = gaps.logits.shape[:2]
        open_ones = torch.arange(sentences * count, device=gaps.logits.device)
        moves = open_ones.new_zeros(len(open_ones), gap_count)
        gap, move = torch.full_like(open_ones, -1), torch.zeros_like(open_ones)
        for _ in range(MOST_MOVES):
            chances = self._next_move(gaps, open_ones // count, gap, move).exp()
            choice = _likeliest(chances)
            if count > 1:
                choice = choice.where(open_ones % count == 0, _at_random(chances ** (1 / heat)))
            open_ones, choice = open_ones[choice != _STOP], choice[choice != _STOP]
            if not len(open_ones):
                break
            gap, move = choice // len(Move), choice % len(Move)
            moves[open_ones, gap] = move
        return np.asarray(moves.view(sentences, -1, gap_count).cpu().numpy())

    def log_probabilities(self, gaps: Gaps, moves: Indices) -> Tensor:
        """[sentence, reading], of moves [sentence, reading, gap]."""
        sentences, count, gap_count = moves.shape
        ended = np.pad(moves.reshape(-1, gap_count), ((0, 0), (0, 1)), constant_values=-1)
        reading, gap = ended.nonzero()
        move, is_first = ended[reading, gap], np.diff(reading, prepend=-1) > 0
        choice = np.where(move < 0, _STOP, gap * len(Move) + move)
        # Readings share most of their states, so each distinct one is scored once.
        shape = (sentences, gap_count + 1, len(Move))
        earlier = (
            reading // count,
            (np.roll(gap, 1) + 1) * ~is_first,
            np.roll(move, 1) * ~is_first,
        )
        states, state = np.unique(np.ravel_multi_index(earlier, shape), return_inverse=True)
        new = gaps.lengths.new_tensor
        sentence, after_gap, last_move = new(np.stack(np.unravel_index(states, shape)))
        table = self._next_move(gaps, sentence, after_gap - 1, last_move)
        chosen = table.flatten().index_select(0, new(state * table.shape[1] + choice))
        total = chosen.new_zeros(sentences * count).index_add(0, new(reading), chosen)
        return total.view(sentences, count)

    def _next_move(self, gaps: Gaps, sentence: Tensor, gap: Tensor, move: Tensor) -> Tensor:
        """[state, gap * move] log probabilities, after this `move` in this `gap` (-1 at first)."""
        last = gaps.as_last[sentence, gap.clamp(min=0)] + self.last_move[move]
        hidden = (gaps.as_next.index_select(0, sentence) + last[:, None]).relu()
        logits = 2 * self.from_pair(hidden) + gaps.logits.index_select(0, sentence)
        places, end = torch.arange(hidden.shape[1], device=gap.device), gaps.lengths[sentence, None]
        allowed = ((places > gap[:, None]) & (places <= end))[..., None] & (self.prior > 0)
        logits = logits.masked_fill(~allowed, RULED_OUT).flatten(1)
        stop = 2 * self.stop(hidden.take_along_dim(end[..., None], 1)[:, 0])
        return torch.cat([stop, logits[:, 1:]], dim=1).log_softmax(1)


def _likeliest(chances: Tensor) -> Tensor:
    """Whether to go on, then the move, then its gap: gaps that mean the same share their votes."""
    by_gap = functional.pad(chances[:, 1:], (1, 0)).view(len(chances), -1, len(Move))
    move = by_gap.sum(1).argmax(1)
    gap = by_gap.take_along_dim(move[:, None, None], 2)[..., 0].argmax(1)
    return (gap * len(Move) + move) * (chances[:, _STOP] < 0.5)


def _at_random(chances: Tensor) -> Tensor:
    """As `multinomial`, which takes a random number for every option and not for every row."""
    running = chances.cumsum(1)
    draws = running[:, -1:] * (1 - torch.rand_like(running[:, :1]))
    return torch.searchsorted(running, draws)[:, 0]


def _silent(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer
