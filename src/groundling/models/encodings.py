"""A model's encoder of regions: as model.json describes it, and built from that."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from groundling.vision import objects
from groundling.vision.crops import CropEncoder
from groundling.vision.encoders import Encoder
from groundling.vision.photos import PhotoEncoder


class CardPart(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class ObjectsEncoding(CardPart):
    kind: Literal["objects"] = "objects"
    fields: tuple[objects.Field, ...] = Field(min_length=1)


class CropEncoding(CardPart):
    kind: Literal["cnn"] = "cnn"


class PretrainedEncoding(CardPart):
    kind: Literal["pretrained"] = "pretrained"
    name: str
    size: int = Field(ge=1, le=65536)
    identity: str
    grid: int = Field(default=0, ge=0, le=7)


Encoding = Annotated[
    ObjectsEncoding | CropEncoding | PretrainedEncoding, Field(discriminator="kind")
]


def build_encoder(encoding: Encoding) -> Encoder:
    if isinstance(encoding, ObjectsEncoding):
        return objects.ObjectEncoder(encoding.fields)
    if isinstance(encoding, CropEncoding):
        return CropEncoder()
    return PhotoEncoder(encoding.name, encoding.size, encoding.identity)
