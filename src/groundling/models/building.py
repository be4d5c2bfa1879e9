"""Networks from their cards."""

import torch
from torch import Tensor

from groundling.encoders.regions.base import Encoder
from groundling.encoders.regions.outlines import OutlineEncoder, OutlineEncoderSpec
from groundling.encoders.regions.specs import build_encoder
from groundling.encoders.text.embedding import WordEmbedding
from groundling.encoders.text.tokens import answer_token
from groundling.encoders.text.vocabulary import Vocabulary
from groundling.models.card import ModelCard
from groundling.models.english.respelling import RespeltVocabulary
from groundling.models.registry import recipe_of
from groundling.runtime.batching import padded
from groundling.runtime.interface import Sizes
from groundling.runtime.network import Network


def build_network(card: ModelCard) -> Network:
    """An untrained network of the card's shape."""
    recipe, word_size = recipe_of(card.model), card.config.word_size
    encoder = encoder_of(card)
    meaning_size = recipe.meaning_size(card, encoder.facets)
    embedding = WordEmbedding(
        card.table_size,
        word_size,
        has_pieces=bool(card.pieces),
        meaning_size=meaning_size,
        # The logic lets few words have meanings, which pieces would leak to all the others.
        own_meanings=card.semantics == "logic",
    )
    model = recipe.build(card, Sizes(word_size + meaning_size, encoder.facets, len(card.answers)))
    cost, answers = recipe.cost(card, encoder.cell_count), _answer_spellings(card)
    return Network(embedding, encoder, model, cost, answers, only_holders=card.only_holders)


def encoder_of(card: ModelCard) -> Encoder:
    spec = card.encoder
    return OutlineEncoder() if isinstance(spec, OutlineEncoderSpec) else build_encoder(spec)


def vocabulary_of(card: ModelCard) -> Vocabulary:
    if card.glossary is not None:
        return RespeltVocabulary(card.words, card.glossary)
    return Vocabulary(
        card.words, card.pieces, card.borrowed, respell=card.config.respell, variants=card.variants
    )


def _answer_spellings(card: ModelCard) -> Tensor | None:
    if not card.answers:
        return None
    vocabulary = Vocabulary(card.words, card.pieces, variants=card.variants)
    rows = [vocabulary.rows(answer_token(answer)) for answer in card.answers]
    return torch.from_numpy(padded(rows)).long()
