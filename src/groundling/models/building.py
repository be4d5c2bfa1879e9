"""Networks from their descriptions."""

from groundling.interface import Sizes
from groundling.models.card import CropEncoding, Encoding, ModelCard, ObjectsEncoding
from groundling.models.network import Network
from groundling.nes.model import Nes
from groundling.nes.paper import PaperNes
from groundling.nes.semantics import EventSemantics
from groundling.nes.settings import Settings
from groundling.text.embedding import WordEmbedding
from groundling.vision.crops import CropEncoder
from groundling.vision.encoders import Encoder
from groundling.vision.objects import ObjectEncoder
from groundling.vision.photos import PhotoEncoder


def build_encoder(encoding: Encoding) -> Encoder:
    if isinstance(encoding, ObjectsEncoding):
        return ObjectEncoder(encoding.fields)
    if isinstance(encoding, CropEncoding):
        return CropEncoder()
    return PhotoEncoder(encoding.name, encoding.size, encoding.identity)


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
    model: EventSemantics = (Nes if card.model == "nes" else PaperNes)(sizes, settings)
    return Network(embedding, encoder, model)
