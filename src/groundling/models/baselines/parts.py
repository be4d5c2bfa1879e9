"""The layers that the baselines share, so that they differ only where their papers do."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from groundling.models.nes.conjunctive.assignments import bounded_max
from groundling.models.nes.context import ContextEncoder
from groundling.runtime.interface import Model, ModelInput, ModelOutput
from groundling.runtime.probabilities import RULED_OUT, VACANCY, logit_of

HIDDEN_SIZE = 48
"""Between the BiLSTMs of `nes` and of `nes-paper`."""
_REGION_HIDDEN_SIZE = 128
_BETA = 2.0
# A new word is nearly true of everything, so that a long sentence does not start out false.
_INITIAL_LOGIT = 3.0


class Baseline(Model):
    """Each model's `steps` are the budget of docs/baselines.md, on Task A with `objects`."""

    learning_rate = 2e-3
    weight_decay = 0.1


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


def region_encoder(event_size: int, size: int = HIDDEN_SIZE) -> nn.Module:
    """Each event on its own, as a convolution of width one would read it."""
    return nn.Sequential(mlp(event_size, _REGION_HIDDEN_SIZE, size), nn.LayerNorm(size))


def for_sentences(batch: ModelInput, by_scene: Tensor) -> Tensor:
    """[scene, ...] -> [batch, ...]"""
    return by_scene.index_select(0, batch.scene_index)


def attend(logits: Tensor, mask: Tensor, values: Tensor) -> Tensor:
    """The mean of [batch, item, feature] under a softmax of [batch, item]. Zero for no items."""
    weights = logits.masked_fill(~mask, RULED_OUT).softmax(1) * mask
    return (weights[..., None] * values).sum(1)


def exists(log_scores: Tensor, training: bool) -> Tensor:
    """The best of the last axis, softened in training just as it is for NES."""
    return bounded_max(log_scores, _BETA) if training else log_scores.amax(-1)


def true_of_some(candidate_logits: Tensor, mask: Tensor, training: bool) -> ModelOutput:
    """The output of a model that scores regions: a sentence is as true as its best candidate."""
    log_scores = functional.logsigmoid(candidate_logits).masked_fill(~mask, RULED_OUT)
    sentence_logits = torch.where(mask.any(1), logit_of(exists(log_scores, training)), VACANCY)
    return ModelOutput(sentence_logits, candidate_logits.masked_fill(~mask, RULED_OUT))


class SentenceEncoder(nn.Module):
    def __init__(self, word_size: int) -> None:
        super().__init__()
        self.context = ContextEncoder(word_size, HIDDEN_SIZE)
        self.norm = nn.LayerNorm(HIDDEN_SIZE)

    def forward(self, batch: ModelInput) -> tuple[Tensor, Tensor]:
        """Words in context, [batch, word, hidden], and their maximum, [batch, hidden]."""
        states = self.norm(self.context(batch.words, batch.word_mask))
        return states, states.masked_fill(~batch.word_mask[..., None], RULED_OUT).max(1).values


class WordClassifier(nn.Module):
    """A word's own vector gives the weights and the bias of a linear classifier."""

    def __init__(self, word_size: int, feature_size: int) -> None:
        super().__init__()
        self.layer = nn.Linear(word_size, feature_size + 1, bias=False)
        nn.init.normal_(self.layer.weight, std=0.01)

    def forward(self, words: Tensor, features: Tensor) -> Tensor:
        """[..., word, word_feature] and [..., item, feature] -> logits [..., word, item]."""
        weights: Tensor = self.layer(words)
        return weights[..., :-1] @ features.transpose(-1, -2) + weights[..., -1:] + _INITIAL_LOGIT


class Answerer(nn.Module):
    """Reads a verdict from a state, and points at regions.

    The best candidate gets the sentence's logit, so a sentence is true exactly when it has a
    referent. Until targets train the pointer, it follows the model's own attention.
    """

    def __init__(self, state_size: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(state_size, HIDDEN_SIZE)
        self.verdict = nn.Linear(HIDDEN_SIZE, 1)
        self.pointer = nn.Linear(state_size, HIDDEN_SIZE, bias=False)
        nn.init.zeros_(self.pointer.weight)

    def forward(
        self, state: Tensor, regions: Tensor, mask: Tensor, attention_logits: Tensor | float = 0.0
    ) -> ModelOutput:
        """From a state [batch, feature] and regions [batch, region, feature]."""
        verdicts = self.verdict(self.hidden(state).relu())[:, 0]
        verdicts = torch.where(mask.any(1), verdicts, VACANCY)
        pointed = (regions * self.pointer(state)[:, None]).sum(-1) / regions.shape[-1]
        scores = (pointed + attention_logits).masked_fill(~mask, RULED_OUT)
        return ModelOutput(verdicts, verdicts[:, None] + (scores - scores.amax(1, keepdim=True)))
