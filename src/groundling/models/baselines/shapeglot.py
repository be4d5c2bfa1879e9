"""The ShapeGlot listener (Achlioptas et al., 2019), on event values."""

import torch
from torch import Tensor, nn

from groundling.models.baselines.parts import (
    HIDDEN_SIZE,
    Baseline,
    attend,
    for_sentences,
    region_encoder,
    true_of_some,
)
from groundling.runtime.interface import ModelInput, ModelOutput, Sizes


class ShapeGlot(Baseline):
    """An LSTM reads the text once for each candidate, starting from that candidate's features."""

    steps = 6300
    learning_rate = 4e-3

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.regions = region_encoder(sizes.event)
        self.lstm = nn.LSTM(sizes.word, HIDDEN_SIZE, batch_first=True)
        self.score = nn.Sequential(
            nn.Linear(3 * HIDDEN_SIZE, 100),
            nn.LayerNorm(100),
            nn.ReLU(),
            nn.Linear(100, 50),
            nn.ReLU(),
            nn.Linear(50, 1),
        )
        # An open forget gate lets the candidate's features last until the words that need them.
        nn.init.constant_(self.lstm.get_parameter("bias_hh_l0")[HIDDEN_SIZE : 2 * HIDDEN_SIZE], 2.0)

    def forward(self, batch: ModelInput) -> ModelOutput:
        mask = for_sentences(batch, batch.region_mask)
        # Padding is not read, but for one place in an empty scene, so that there is always input.
        is_read = mask | (torch.arange(mask.shape[1], device=mask.device) == 0)
        sentence, region = is_read.nonzero(as_tuple=True)
        features = self.regions(batch.events)[batch.scene_index[sentence], region]
        word_mask = batch.word_mask[sentence]
        states, _ = self.lstm(batch.words.index_select(0, sentence), (features[None],) * 2)
        last = states[torch.arange(len(states), device=mask.device), word_mask.sum(1) - 1]
        text = self.summarise(states, last, word_mask)
        scores = self.score(torch.cat([text, features, text * features], dim=-1))
        logits = scores.new_zeros(mask.shape).index_put((sentence, region), scores[:, 0])
        return true_of_some(logits, mask, self.training)

    def summarise(self, states: Tensor, last: Tensor, word_mask: Tensor) -> Tensor:
        """[candidate, word, hidden] and the last word's state -> [candidate, hidden]."""
        return last


class ShapeGlotAttention(ShapeGlot):
    """Each word's state is weighed by a diagonal bilinear form with the last word's."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__(sizes)
        self.diagonal = nn.Parameter(torch.full((HIDDEN_SIZE,), HIDDEN_SIZE**-0.5))

    def summarise(self, states: Tensor, last: Tensor, word_mask: Tensor) -> Tensor:
        logits = (states * (self.diagonal * last)[:, None]).sum(-1)
        return attend(logits, word_mask, states)
