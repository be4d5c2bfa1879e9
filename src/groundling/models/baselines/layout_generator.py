"""From a sentence to a layout, one step at a time (after Hu et al., 2017)."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from groundling.models.baselines.annotations import MODULES, Layout, Step
from groundling.models.baselines.parts import HIDDEN_SIZE, SentenceEncoder
from groundling.runtime.interface import ModelInput

_STATE_SIZE = 32
_NEARBY = 4
# A distance has one weight where a word has many, and must learn as fast.
_DISTANCE_SCALE = 8.0
_LARGEST_LOGIT = 1e4
_FORBIDDEN = -1e9
_FREE = -1


class Written(NamedTuple):
    layouts: list[Layout]
    log_probabilities: Tensor  # [batch]


class LayoutGenerator(nn.Module):
    """A BiLSTM encodes, and an LSTM picks a module and points at its word, or stops.

    Only choices that can end in a valid layout are open. It samples in training.
    """

    def __init__(self, word_size: int) -> None:
        super().__init__()
        self.read = SentenceEncoder(word_size)
        self.narrow = nn.Linear(HIDDEN_SIZE, _STATE_SIZE)
        self.start = nn.Linear(HIDDEN_SIZE, _STATE_SIZE)
        self.module_codes = nn.Embedding(len(MODULES), _STATE_SIZE)
        self.decoder = nn.LSTMCell(_STATE_SIZE, _STATE_SIZE)
        self.queries = nn.Linear(_STATE_SIZE, len(MODULES) * _STATE_SIZE)
        self.stop = nn.Linear(_STATE_SIZE, 1)
        self.by_distance = nn.Parameter(torch.zeros(2 * _NEARBY + 1, len(MODULES)))

    def forward(self, batch: ModelInput, given: Sequence[Layout | None]) -> Written:
        """A sentence that is `given` a layout is made to write that one."""
        states, sentence = self.read(batch)
        words, latest = self.narrow(states), self.start(sentence)
        count, length = batch.word_mask.shape
        rows, positions = (torch.arange(size, device=words.device) for size in (count, length))
        # A choice is `word * len(MODULES) + module`, and the one after those is to stop.
        stop = length * len(MODULES)
        forced = rows.new_tensor([_choices(layout, length + 1, stop) for layout in given])
        unused, state = batch.word_mask, None
        depth, word = torch.zeros_like(rows), torch.full_like(rows, -1)
        writing, log_probabilities = batch.word_mask[:, 0], words.new_zeros(count)
        choices = []
        for forced_choice in forced.unbind(1):
            state = self.decoder(latest, state)
            logits = self._logits(state[0], words, positions - word[:, None])
            options = logits.masked_fill(~_allowed(unused, depth), _FORBIDDEN).log_softmax(1)
            choice = torch.where(forced_choice == _FREE, self._pick(options), forced_choice)
            choice = choice.masked_fill(~writing, stop)
            chosen = options.gather(1, choice[:, None])[:, 0]
            log_probabilities = log_probabilities + chosen.masked_fill(~writing, 0)
            choices.append(choice)
            writing = choice != stop
            if not writing.any():
                break
            word, module = (choice // len(MODULES)).clamp(max=length - 1), choice % len(MODULES)
            unused, depth = unused & (positions != word[:, None]), depth + 1 - module
            latest = words[rows, word] + self.module_codes(module)
        layouts = [
            [Step(choice % len(MODULES), choice // len(MODULES)) for choice in row if choice < stop]
            for row in torch.stack(choices, dim=1).tolist()
        ]
        return Written(layouts, log_probabilities)

    def _logits(self, state: Tensor, words: Tensor, distances: Tensor) -> Tensor:
        """[batch, choice], given each word's distance from the one chosen last."""
        by_content = words @ self.queries(state).view(len(state), -1, len(MODULES))
        nearby = distances.clamp(-_NEARBY, _NEARBY) + _NEARBY
        by_place = self.by_distance.index_select(0, nearby.flatten()).view_as(by_content)
        steps = by_content + _DISTANCE_SCALE * by_place
        logits = torch.cat([steps.flatten(1), self.stop(state)], dim=1)
        # Even weights that have diverged must write valid layouts, so that the loop can say so.
        return logits.nan_to_num().clamp(-_LARGEST_LOGIT, _LARGEST_LOGIT)

    def _pick(self, log_probabilities: Tensor) -> Tensor:
        if not self.training:
            return log_probabilities.argmax(1)
        return torch.multinomial(log_probabilities.detach().exp(), 1)[:, 0]


def _allowed(unused: Tensor, depth: Tensor) -> Tensor:
    """[batch, choice]. A step needs its inputs, and enough words after it to join what is left."""
    inputs = torch.arange(len(MODULES), device=depth.device)
    spare = depth[:, None] - inputs
    joinable = (len(MODULES) - 2) * (unused.sum(1, keepdim=True) - 1)
    steps = unused[..., None] & ((spare >= 0) & (spare <= joinable))[:, None]
    return torch.cat([steps.flatten(1), depth[:, None] == 1], dim=1)


def _choices(layout: Layout | None, length: int, stop: int) -> list[int]:
    if layout is None:
        return [_FREE] * length
    return [word * len(MODULES) + inputs for inputs, word in layout] + [stop] * (
        length - len(layout)
    )
