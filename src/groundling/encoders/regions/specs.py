"""A model's encoder of regions: as model.json describes it, and built from that."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from groundling.encoders.regions import objects
from groundling.encoders.regions.base import Encoder
from groundling.encoders.regions.crops import CropEncoder
from groundling.encoders.regions.feature_files import MAX_FEATURE_SIZE, Sketch
from groundling.encoders.regions.given import FileEncoder
from groundling.encoders.regions.grids import GridEncoder
from groundling.encoders.regions.photos import PhotoEncoder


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


class FileEncoding(CardPart):
    """`sketches` sum up a few pictures' features, to tell the file from another network's."""

    kind: Literal["file"] = "file"
    path: str
    size: int = Field(ge=1, le=MAX_FEATURE_SIZE)
    sketches: dict[str, Sketch]


Encoding = Annotated[
    ObjectsEncoding | CropEncoding | PretrainedEncoding | FileEncoding, Field(discriminator="kind")
]


def build_encoder(encoding: Encoding) -> Encoder:
    if isinstance(encoding, ObjectsEncoding):
        return objects.ObjectEncoder(encoding.fields)
    if isinstance(encoding, CropEncoding):
        return CropEncoder()
    if isinstance(encoding, FileEncoding):
        return FileEncoder(Path(encoding.path), encoding.size, encoding.sketches)
    if encoding.grid:
        return GridEncoder(encoding.name, encoding.size, encoding.identity, encoding.grid)
    return PhotoEncoder(encoding.name, encoding.size, encoding.identity)
