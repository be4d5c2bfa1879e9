"""Networks from their descriptions."""

from groundling.interface import Sizes
from groundling.models.card import ModelCard
from groundling.models.encodings import build_encoder
from groundling.models.network import Network
from groundling.models.registry import model_class
from groundling.nes.semantics import EventSemantics
from groundling.nes.settings import Settings
from groundling.text.embedding import WordEmbedding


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
