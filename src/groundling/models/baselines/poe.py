"""A product of experts: words as classifiers, with no routing (section 4.2 of the NES paper)."""

from torch import Tensor, nn
from torch.nn import functional

from groundling.models.baselines.parts import (
    Baseline,
    WordClassifier,
    for_sentences,
    region_encoder,
    true_of_some,
)
from groundling.runtime.interface import ModelInput, ModelOutput, Sizes

_FEATURE_SIZE = 192


class ProductOfExperts(Baseline):
    """Every word judges the same region, so word order and relations are beyond it."""

    steps = 30000
    learning_rate = 1e-3
    weight_decay = 0.5

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.regions = region_encoder(sizes.event, _FEATURE_SIZE)
        self.classify = WordClassifier(sizes.word, _FEATURE_SIZE)
        # With a factor of its own, a word can excuse a sentence whose words no one region fits.
        # Otherwise "above" would teach that "red" is true of whatever is under something red.
        self.log_factor = nn.Linear(sizes.word, 1)

    def forward(self, batch: ModelInput) -> ModelOutput:
        table = self.classify(batch.word_vectors, self.regions(batch.events))
        logits = table[batch.scene_index[:, None], batch.word_index]  # [batch, word, region]
        experts = functional.logsigmoid(logits) + batch.at_words(
            self.log_factor(batch.word_vectors)
        )
        log_odds = (experts * batch.word_mask[..., None]).sum(1)
        mask = for_sentences(batch, batch.region_mask)
        return true_of_some(log_odds, mask, self.training)

    def word_scores(self, word_vector: Tensor, events: Tensor) -> Tensor | None:
        logits: Tensor = self.classify(word_vector[None], self.regions(events))
        return logits[0].sigmoid()
