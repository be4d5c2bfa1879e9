"""Everything about a trained model but its weights. It is saved as model.json."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor
from torch.nn.functional import logsigmoid

from groundling.data.kinds import InputKind, Kind
from groundling.models.config import Config, ModelName
from groundling.vision import objects

FORMAT_VERSION = 1


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class ObjectsEncoding(_Part):
    kind: Literal["objects"] = "objects"
    fields: tuple[objects.Field, ...] = Field(min_length=1)


class CropEncoding(_Part):
    kind: Literal["cnn"] = "cnn"


class PretrainedEncoding(_Part):
    kind: Literal["pretrained"] = "pretrained"
    name: str
    size: int = Field(ge=1, le=65536)
    identity: str


Encoding = Annotated[
    ObjectsEncoding | CropEncoding | PretrainedEncoding, Field(discriminator="kind")
]


class Checkpoint(_Part):
    attempt: int
    step: int
    training_loss: float
    validation_loss: float
    validation_accuracy: float


class Calibration(_Part):
    """`scale` and `shift` act on the logit that a text is true, `choice_scale` on a choice's."""

    scale: float = 1.0
    shift: float = 0.0
    choice_scale: float = 1.0

    def of_truth(self, logits: Tensor) -> Tensor:
        return logits * self.scale + self.shift

    def of_choice(self, logits: Tensor) -> Tensor:
        """Logits for a softmax: a listener picks candidates in proportion to how well they fit."""
        return logsigmoid(logits) * self.choice_scale


UNCALIBRATED = Calibration()


class Validation(_Part):
    """The kept model on the validation rows. `chance` is what the commonest answer scores."""

    n: int
    accuracy: float
    loss: float
    chance: float


class ModelCard(_Part):
    format_version: int = FORMAT_VERSION
    model: ModelName
    seed: int
    config: Config
    variables: int = Field(ge=1, le=5)
    slots: int = Field(ge=1, le=3)
    input_kind: InputKind
    supervision: tuple[Kind, ...]
    encoder: Encoding
    calibration: Calibration = UNCALIBRATED
    validation: Validation | None = None
    weights_sha256: str | None = None
    history: tuple[Checkpoint, ...] = ()
    words: tuple[str, ...]
    pieces: tuple[str, ...]

    @property
    def has_verdicts(self) -> bool:
        """Forced choices teach only which candidate fits best, never whether any fits."""
        return self.supervision != ("choice",)
