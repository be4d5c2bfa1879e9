"""Networks from their cards."""

import torch
from torch import Tensor

from groundling.encoders.regions.specs import build_encoder
from groundling.encoders.text.embedding import WordEmbedding
from groundling.encoders.text.tokens import answer_token
from groundling.encoders.text.vocabulary import Vocabulary
from groundling.models.card import ModelCard
from groundling.models.registry import recipe_of
from groundling.runtime.batching import padded
from groundling.runtime.interface import Sizes
from groundling.runtime.network import Network


def build_network(card: ModelCard) -> Network:
    """An untrained network of the card's shape."""
    recipe, word_size = recipe_of(card.model), card.config.word_size
    encoder = build_encoder(card.encoder)
    meaning_size = recipe.meaning_size(card, encoder.facets)
    embedding = WordEmbedding(
        card.table_size, word_size, has_pieces=bool(card.pieces), meaning_size=meaning_size
    )
    model = recipe.build(card, Sizes(word_size + meaning_size, encoder.facets, len(card.answers)))
    cost, answers = recipe.cost(card, encoder.cell_count), _answer_spellings(card)
    return Network(embedding, encoder, model, cost, answers, only_holders=card.only_holders)


def _answer_spellings(card: ModelCard) -> Tensor | None:
    if not card.answers:
        return None
    vocabulary = Vocabulary(card.words, card.pieces)
    rows = [vocabulary.rows(answer_token(answer)) for answer in card.answers]
    return torch.from_numpy(padded(rows)).long()
