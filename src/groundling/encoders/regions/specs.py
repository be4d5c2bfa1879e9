"""A model's encoder of regions: as model.json describes it, and built from that."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from groundling.encoders.regions import objects
from groundling.encoders.regions.base import Encoder
from groundling.encoders.regions.crops import CropEncoder
from groundling.encoders.regions.feature_files import MAX_FEATURE_SIZE, Sketch
from groundling.encoders.regions.given import FileEncoder
from groundling.encoders.regions.grids import GridEncoder
from groundling.encoders.regions.photos import PhotoEncoder
from groundling.records import Record


class ObjectEncoderSpec(Record):
    kind: Literal["objects"] = "objects"
    fields: tuple[objects.Field, ...] = Field(min_length=1)
    held: bool = False
    """Whether events also say where a held thing lies in its holder."""
    counted: tuple[str, ...] = ()
    """The fields whose different categories in a holder can be counted."""


class CropEncoderSpec(Record):
    kind: Literal["cnn"] = "cnn"
    tightens: bool = False
    """Whether boxes on a plain background are drawn in to what they hold."""


class PretrainedEncoderSpec(Record):
    kind: Literal["pretrained"] = "pretrained"
    name: str
    size: int = Field(ge=1, le=65536)
    identity: str
    grid: int = Field(default=0, ge=0, le=7)
    revision: str | None = Field(default=None, pattern="^[0-9a-f]{40}$")
    """The hub's commit. Without one, `identity` alone guards against other weights."""


class FileEncoderSpec(Record):
    """`sketches` sum up a few pictures' features, to tell the file from another network's."""

    kind: Literal["file"] = "file"
    path: str
    size: int = Field(ge=1, le=MAX_FEATURE_SIZE)
    sketches: dict[str, Sketch]


EncoderSpec = Annotated[
    ObjectEncoderSpec | CropEncoderSpec | PretrainedEncoderSpec | FileEncoderSpec,
    Field(discriminator="kind"),
]


def build_encoder(spec: EncoderSpec) -> Encoder:
    if isinstance(spec, ObjectEncoderSpec):
        return objects.ObjectEncoder(spec.fields, held=spec.held, counted=spec.counted)
    if isinstance(spec, CropEncoderSpec):
        return CropEncoder(tightens=spec.tightens)
    if isinstance(spec, FileEncoderSpec):
        return FileEncoder(Path(spec.path), spec.size, spec.sketches)
    if spec.grid:
        return GridEncoder(spec.name, spec.size, spec.identity, spec.grid, spec.revision)
    return PhotoEncoder(spec.name, spec.size, spec.identity, spec.revision)
