"""The ready model's router: a role and moves for each word, then the choices of each node."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

WORD_CHOICES = ("role", "moves", "place", "number")
NODE_CHOICES = {
    "text": ("kind",),
    "clauses": ("clause", "fraction", "connective"),
    "links": ("relation", "link"),
    "ranks": ("order", "nth"),
}
_FLAG_COUNT = 3
_HIDDEN_SIZE = 128


def flags_of(word: str, names_a_box: bool) -> tuple[bool, ...]:
    """What the reader is told of a word besides its vector."""
    return names_a_box, word.isdecimal(), "'" in word


class Reader(nn.Module):
    def __init__(self, word_size: int, options: Mapping[str, Sequence[str]]) -> None:
        super().__init__()
        self.flags = nn.Linear(_FLAG_COUNT, word_size)
        self.context = nn.LSTM(word_size, _HIDDEN_SIZE, 2, batch_first=True, bidirectional=True)
        self._sizes = {
            level: {choice: len(options[choice]) for choice in choices}
            for level, choices in {"words": WORD_CHOICES, **NODE_CHOICES}.items()
        }
        self.mix = nn.Linear(2 * _HIDDEN_SIZE + word_size, 2 * _HIDDEN_SIZE)
        self.heads = nn.ModuleDict(
            {
                level: nn.Linear(2 * _HIDDEN_SIZE, sum(sizes.values()))
                for level, sizes in self._sizes.items()
            }
        )

    def forward(self, words: Tensor, flags: Tensor) -> Tensor:
        """[sentence, word, word_feature] -> [sentence, word, hidden]. All have one length."""
        words = words + self.flags(flags)
        states: Tensor = self.mix(torch.cat([self.context(words)[0], words], dim=-1))
        return nn.functional.gelu(states)

    def choices(self, level: str, states: Tensor) -> dict[str, Tensor]:
        """Logits [..., option], from the states of words or of nodes."""
        sizes = self._sizes[level]
        return dict(zip(sizes, self.heads[level](states).split([*sizes.values()], -1), strict=True))


def pooled(states: Tensor, words: Tensor, nodes: Tensor, node_count: int) -> Tensor:
    """[node, hidden]: the most of each feature among a node's words, which index [word, hidden]."""
    own = states.index_select(0, words)
    start = own.new_zeros(node_count, own.shape[1])
    return start.scatter_reduce(0, nodes[:, None].expand_as(own), own, "amax", include_self=False)
