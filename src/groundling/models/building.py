"""Networks from their descriptions."""

from groundling.encoders.regions.specs import build_encoder
from groundling.encoders.text.embedding import WordEmbedding
from groundling.models.card import ModelCard
from groundling.models.nes.conjunctive.semantics import EventSemantics
from groundling.models.nes.settings import Settings
from groundling.models.registry import model_class
from groundling.runtime.interface import Sizes
from groundling.runtime.network import Network


def build_network(card: ModelCard) -> Network:
    """An untrained network of the card's shape."""
    config = card.config
    encoder = build_encoder(card.encoder)
    rows = 1 + len(card.words) + len(card.pieces)
    embedding = WordEmbedding(rows, config.word_size, has_pieces=bool(card.pieces))
    settings = Settings(
        variables=card.variables,
        slots=card.slots,
        beta=config.beta,
        ablate=config.ablate,
        saw_labels="label" in card.supervision,
        saw_targets=card.supervision != ("label",),
    )
    sizes = Sizes(config.word_size, encoder.facets)
    kind = model_class(card.model)
    arguments = (sizes, settings) if issubclass(kind, EventSemantics) else (sizes,)
    return Network(embedding, encoder, kind(*arguments))
