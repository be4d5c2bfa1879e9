"""How the ready model is built from its card."""

from groundling.errors import GroundlingError
from groundling.models.card import ModelCard
from groundling.models.english.model import ReadyNes
from groundling.models.recipe import Recipe
from groundling.runtime.cost import Cost
from groundling.runtime.interface import Model, Sizes


class ReadyRecipe(Recipe):
    def build(self, card: ModelCard, sizes: Sizes) -> Model:
        if card.glossary is None:
            raise GroundlingError("the card of a ready model must have its `glossary`")
        return ReadyNes(sizes.word, card.glossary, card.words)

    def cost(self, card: ModelCard, cell_count: int) -> Cost:
        return Cost(2, cell_count)
