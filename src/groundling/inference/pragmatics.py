"""A pragmatic listener over any literal one (rational speech acts).

The speaker picks a text by its frequency and by how surely it leads the literal listener to the
target. So a candidate that another text would have described better becomes less likely.
"""

import math

import torch
from torch import Tensor

from groundling.encoders.text.tokens import tokenize
from groundling.encoders.text.vocabulary import Vocabulary
from groundling.errors import GroundlingError
from groundling.models.card import ModelCard
from groundling.runtime.batching import padded
from groundling.runtime.interface import ModelInput, ModelOutput
from groundling.runtime.network import Network
from groundling.runtime.probabilities import UNCALIBRATED


def literal_choices(output: ModelOutput, card: ModelCard, candidate_mask: Tensor) -> Tensor:
    """[batch, region]: the log probability that each candidate is the one meant."""
    logits, calibration = output.candidate_logits.double(), card.calibration
    if "choice" in card.supervision:
        return calibration.of_choice(logits, candidate_mask)
    choices = UNCALIBRATED.of_choice(calibration.of_truth(logits), candidate_mask)
    if output.choice_prior is None:
        return choices
    return (choices + output.choice_prior).log_softmax(1)


class Speaker:
    def __init__(self, card: ModelCard, vocabulary: Vocabulary, rationality: float) -> None:
        if not isinstance(rationality, int | float) or not 0 < rationality <= 100:
            raise GroundlingError(
                f"the rationality must be over 0 and at most 100, not {rationality!r:.40}"
            )
        if card.reads_names:
            raise GroundlingError("the ready model has no pragmatic listener")
        self._card, self._rationality = card, rationality
        self._alternatives = [
            (torch.from_numpy(padded([vocabulary.rows(word) for word in words])).long(), count)
            for text, count in card.utterances.items()
            if (words := tokenize(text))
        ]
        if not self._alternatives:
            raise GroundlingError("this model keeps no texts for a speaker to choose; retrain it")

    def listen(self, network: Network, batch: ModelInput, literal: Tensor) -> Tensor:
        """The pragmatic listener's log probabilities from the literal one's, both [batch, region].

        The text that was said counts as one more alternative, met once.
        """
        scene_index = batch.scene_index.cpu()
        weights = [
            self._rationality * self._heard(network, batch, spellings) + math.log(count)
            for spellings, count in self._alternatives
        ]
        said = self._rationality * literal
        spoken = said - torch.logaddexp(said, torch.stack(weights).logsumexp(0)[scene_index])
        return spoken.masked_fill(~batch.candidate_mask.cpu(), -1e30).log_softmax(1)

    def _heard(self, network: Network, batch: ModelInput, spellings: Tensor) -> Tensor:
        """[scene, region]: the literal listener on one alternative, in every scene of the batch."""
        vectors = network.embedding(spellings.to(network.device))
        alternative = network.in_every_scene(
            vectors, batch.events, batch.region_mask, batch.cells, batch.parents
        )
        return literal_choices(
            network.run(alternative), self._card, alternative.candidate_mask.cpu()
        )
