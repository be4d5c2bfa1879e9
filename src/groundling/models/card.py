"""Everything about a trained model but its weights. It is saved as model.json."""

from typing import Annotated

from pydantic import Field
from torch import Tensor
from torch.nn.functional import logsigmoid

from groundling.data.kinds import InputKind, Kind
from groundling.encoders.regions.specs import CardPart, Encoding
from groundling.models.config import Config

FORMAT_VERSION = 1


class Checkpoint(CardPart):
    attempt: int
    step: int
    training_loss: float
    validation_loss: float
    validation_accuracy: float


class Calibration(CardPart):
    """`scale` and `shift` act on the logit that a text is true, `choice_scale` on a choice's.

    `lapse` is the share of forced choices in which the text is no guide to the target.
    """

    scale: float = 1.0
    shift: float = 0.0
    choice_scale: float = 1.0
    lapse: float = Field(default=0.0, ge=0, le=1)

    def of_truth(self, logits: Tensor) -> Tensor:
        return logits * self.scale + self.shift

    def of_choice(self, logits: Tensor, candidate_mask: Tensor) -> Tensor:
        """Log probabilities: a listener picks candidates in proportion to how well they fit."""
        return choice_log_probabilities(logits, candidate_mask, self.choice_scale, self.lapse)


def choice_log_probabilities(
    logits: Tensor, candidate_mask: Tensor, scale: Tensor | float, lapse: Tensor | float
) -> Tensor:
    attentive = (logsigmoid(logits) * scale).masked_fill(~candidate_mask, -1e9).log_softmax(1)
    if not lapse:
        return attentive
    guess = lapse / candidate_mask.sum(1, keepdim=True).clamp(min=1).to(attentive)
    return (attentive.exp() * (1 - lapse) + guess).log().masked_fill(~candidate_mask, -1e9)


UNCALIBRATED = Calibration()


class Validation(CardPart):
    """The kept model on the validation rows. `chance` is what the commonest answer scores."""

    n: int
    accuracy: float
    loss: float
    chance: float


class ModelCard(CardPart):
    format_version: int = FORMAT_VERSION
    model: str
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
    utterances: dict[str, Annotated[int, Field(ge=1)]] = Field(default_factory=dict)
    """The commonest training texts and their counts: what a speaker could have said instead."""
    borrowed: dict[str, str] = Field(default_factory=dict)
    """For a word unseen in training, its nearest training word by the pretrained vectors."""
    words: tuple[str, ...]
    pieces: tuple[str, ...]

    @property
    def has_verdicts(self) -> bool:
        """Forced choices teach only which candidate fits best, never whether any fits."""
        return self.supervision != ("choice",)
