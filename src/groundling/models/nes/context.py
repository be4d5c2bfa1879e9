"""Each word in its context (equation 3)."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from groundling.runtime.interface import ModelInput


def distinct_sentences(batch: ModelInput) -> tuple[Tensor, Tensor, Tensor]:
    """Their words and mask, and for each of the batch's rows the one that it is."""
    spellings = ((batch.word_index + 1) * batch.word_mask).contiguous().cpu().numpy()
    keys = spellings.view(f"V{spellings.itemsize * spellings.shape[1]}")[:, 0]
    _, *indices = np.unique(keys, return_index=True, return_inverse=True)
    first, inverse = (torch.from_numpy(one).to(batch.word_mask.device) for one in indices)
    return embedding(batch.word_index[first], batch.word_vectors), batch.word_mask[first], inverse


class ContextEncoder(nn.Module):
    """A bidirectional LSTM and a linear layer.

    Two one-way LSTMs stand in for a packed two-way one, which is several times slower on a CPU.
    """

    def __init__(self, word_size: int, hidden_size: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(word_size, hidden_size, batch_first=True)
        self.leftward = nn.LSTM(word_size, hidden_size, batch_first=True)
        self.join = nn.Linear(2 * hidden_size, hidden_size)

    def forward(self, words: Tensor, word_mask: Tensor) -> Tensor:
        """[batch, word, word_feature] -> [batch, word, hidden]."""
        batch, length = word_mask.shape
        positions = torch.arange(length, device=words.device)
        mirrored = torch.where(word_mask, word_mask.sum(1, keepdim=True) - 1 - positions, positions)
        flat = (mirrored + length * torch.arange(batch, device=words.device)[:, None]).flatten()

        def mirror(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, flat).view(batch, length, -1)

        states = [self.rightward(words)[0], mirror(self.leftward(mirror(words))[0])]
        joined: Tensor = self.join(torch.cat(states, dim=-1))
        return joined
