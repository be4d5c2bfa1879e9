"""Networks from their cards."""

from groundling.encoders.regions.specs import build_encoder
from groundling.encoders.text.embedding import WordEmbedding
from groundling.models.card import ModelCard
from groundling.models.registry import recipe_of
from groundling.runtime.interface import Sizes
from groundling.runtime.network import Network


def build_network(card: ModelCard) -> Network:
    """An untrained network of the card's shape."""
    recipe, word_size = recipe_of(card.model), card.config.word_size
    encoder = build_encoder(card.encoder)
    embedding = WordEmbedding(card.table_size, word_size, has_pieces=bool(card.pieces))
    model = recipe.build(card, Sizes(word_size, encoder.facets))
    return Network(embedding, encoder, model, recipe.cost(card, encoder.cell_count))
