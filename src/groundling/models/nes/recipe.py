"""The default model, `nes`: the simplest semantics that fits the validation rows."""

import math
from typing import get_args

import torch

from groundling.encoders.regions.base import Facet
from groundling.errors import GroundlingError
from groundling.models.building import build_network
from groundling.models.card import MOST_NUMERALS, ModelCard
from groundling.models.nes.conjunctive.training.recipe import NesRecipe
from groundling.models.nes.games.recipe import GameRecipe, is_game
from groundling.models.nes.logic.training.recipe import LogicRecipe
from groundling.models.nes.settings import Remedy
from groundling.models.recipe import Attempt, Recipe
from groundling.runtime.cost import Cost
from groundling.runtime.interface import Model, Sizes
from groundling.runtime.network import Network
from groundling.training.loop import Run

_NEARLY_SOLVED = 0.97
_FAIR = 0.85
"""Where conjunctions do this well, the logic must match them in its short attempt."""
_FEWEST_NUMERALS = 7
_AMPLE_MESSAGES = 5000


class DefaultRecipe(NesRecipe):
    """Conjunctions are tried first: they learn in a fifth of the time, and from fewer rows."""

    def meaning_size(self, card: ModelCard, facets: tuple[Facet, ...]) -> int:
        return self._of(card).meaning_size(card, facets)

    def build(self, card: ModelCard, sizes: Sizes) -> Model:
        return self._of(card).build(card, sizes)

    def cost(self, card: ModelCard, cell_count: int) -> Cost:
        return self._of(card).cost(card, cell_count)

    def train(self, run: Run, card: ModelCard, network: Network) -> Attempt:
        config = card.config
        if config.semantics == "conjunctive" and card.has_answers:
            raise GroundlingError(
                "some rows have an `answer`, and conjunctions answer no questions; "
                "leave `semantics` out"
            )
        shaped = any((config.variables, config.slots, {*config.ablate} & {*get_args(Remedy)}))
        if config.semantics == "auto" and not shaped and is_game(run, card):
            return self._play(run, card, network)
        word_vectors = network.embedding.table.weight.detach().clone()
        needs_logic = card.has_answers or (card.holders and config.semantics == "auto")
        if needs_logic or config.semantics == "logic":
            return _with_logic(run, card, word_vectors)
        best = super().train(run, card, network)
        accuracy = best.accuracy
        asks_for_conjunctions = config.semantics == "conjunctive" or config.attempts == 1
        if (
            accuracy >= _NEARLY_SOLVED
            or asks_for_conjunctions
            or shaped
            or not run.clock.allows_another_attempt()
        ):
            return best
        logic = _with_logic(run, card, word_vectors, accuracy if accuracy > _FAIR else 0)
        return min(best, logic, key=lambda attempt: attempt.fit.best.validation_loss)

    def for_every_row(self, run: Run, kept: ModelCard) -> Recipe | None:
        """A listener keeps its last weights, and so needs no validation to choose among them."""
        is_small_game = kept.semantics == "phrases" and run.task.message_count < _AMPLE_MESSAGES
        may_go_on = kept.config.attempts != 1 and run.clock.allows_another_attempt(1.2)
        return GameRecipe() if is_small_game and may_go_on else None

    def _play(self, run: Run, card: ModelCard, network: Network) -> Attempt:
        """Phrases relate nothing to anything else, so conjunctions also get a turn."""
        own, recipe = card.updated(semantics="phrases"), GameRecipe()
        phrases = recipe.train(run, own, _rebuilt(recipe, own, run, network.embedding.table.weight))
        rows, accuracy = len(run.task.validation_rows), phrases.accuracy
        if (
            card.holders
            or card.config.attempts == 1
            or not _is_clearly_better(1.0, accuracy, rows)
            or not run.clock.allows_another_attempt()
        ):
            return phrases
        other = self._attempt(run, card, network, self.schedule(run, card).weight_decay)
        wins = _is_clearly_better(other.accuracy, accuracy, rows)
        return other if wins else phrases

    def _of(self, card: ModelCard) -> Recipe:
        if card.semantics == "logic":
            return LogicRecipe()
        return GameRecipe() if card.semantics == "phrases" else NesRecipe(self.model)


def _is_clearly_better(accuracy: float, other: float, rows: int) -> bool:
    """By two standard errors."""
    variance = (accuracy * (1 - accuracy) + other * (1 - other)) / rows
    return accuracy - other > 2 * math.sqrt(variance)


def _with_logic(
    run: Run, card: ModelCard, word_vectors: torch.Tensor, promising: float = 0
) -> Attempt:
    largest = int(run.task.corpus.region_counts[run.task.training_scenes].max())
    numerals = min(max(largest + 1, _FEWEST_NUMERALS), MOST_NUMERALS)
    exhaustive = card.holders and run.task.has_peoples_text
    card = card.updated(semantics="logic", numerals=numerals, exhaustive_holders=exhaustive)
    recipe = LogicRecipe(promising)
    return recipe.train(run, card, _rebuilt(recipe, card, run, word_vectors))


def _rebuilt(recipe: Recipe, card: ModelCard, run: Run, word_vectors: torch.Tensor) -> Network:
    """An untrained network for another semantics, whose words start alike."""
    network = build_network(card)
    with torch.no_grad():
        network.embedding.table.weight[:, : word_vectors.shape[1]] = word_vectors
    recipe.prepare(network, run.task)
    return network
