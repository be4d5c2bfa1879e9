"""Everything about a trained model but its weights. It is saved as model.json."""

from typing import Annotated, Literal

from pydantic import Field

from groundling.data.kinds import InputKind, Kind
from groundling.encoders.regions.outlines import OutlineEncoderSpec
from groundling.encoders.regions.specs import EncoderSpec
from groundling.models.config import Config
from groundling.models.english.glossary import Glossary
from groundling.models.familiarity.record import Familiarity
from groundling.models.nes.settings import Thresholds
from groundling.records import Record
from groundling.runtime.probabilities import UNCALIBRATED, Calibration
from groundling.training.validation import Validation, ValidationCheck

FORMAT_VERSION = 2
MOST_NUMERALS = 31


class ModelCard(Record):
    format_version: int = FORMAT_VERSION
    model: str
    seed: int
    config: Config
    variables: int = Field(ge=1, le=5)
    slots: int = Field(ge=1, le=3)
    semantics: Literal["conjunctive", "logic", "phrases"] = "conjunctive"
    """Which of its semantics `nes` kept."""
    numerals: int = Field(default=0, ge=0, le=MOST_NUMERALS)
    """How many values, from 0, a word can have as a numeral."""
    input_kind: InputKind
    supervision: tuple[Kind, ...]
    encoder: EncoderSpec | OutlineEncoderSpec
    thresholds: Thresholds = Thresholds()
    calibration: Calibration = UNCALIBRATED
    validation: Validation | None = None
    weights_sha256: str | None = None
    history: tuple[ValidationCheck, ...] = ()
    utterances: dict[str, Annotated[int, Field(ge=1)]] = Field(default_factory=dict)
    """The commonest training texts and their counts: what a speaker could have said instead."""
    borrowed: dict[str, str] = Field(default_factory=dict)
    """For a word unseen in training, its nearest training word by the pretrained vectors."""
    words: tuple[str, ...]
    pieces: tuple[str, ...]
    variants: dict[str, str] = Field(default_factory=dict)
    """For a training word that is only another way to write one of `words`, that one."""
    answers: tuple[str, ...] = ()
    """The training answers that are words, spelt as in the data. Each is also among `words`."""
    holders: bool = False
    """Whether some training scene has a held region."""
    plain_holders: bool = False
    """Whether the training scenes' holders differ only in what they hold."""
    only_holders: bool = False
    """Whether every training target holds something, so that only such regions are candidates."""
    exhaustive_holders: bool = False
    """Whether a reading can say that a holder has nothing but the things that it lists."""
    familiarity: Familiarity | None = None
    """What doubts are measured against. Models of format version 1 have none."""
    origin: str | None = None
    """How the model was trained, if not on its user's examples alone."""
    glossary: Glossary | None = None

    @property
    def table_size(self) -> int:
        """The embedding table's rows: padding, then the words, then their pieces."""
        return 1 + len(self.words) + len(self.pieces)

    @property
    def single_words(self) -> list[str]:
        """The vocabulary without the answers of several words, which no text has as one token."""
        if self.glossary is not None:  # Its table holds a whole dictionary.
            return sorted([*filter(str.isalpha, self.glossary.taught), *self.glossary.learned])
        return [word for word in self.words if " " not in word]

    @property
    def reads_names(self) -> bool:
        """Whether a scene's `names` and `scores` are input to this model."""
        return self.model == "english"

    @property
    def has_verdicts(self) -> bool:
        """Forced choices teach only which candidate fits best, never whether any fits."""
        return "label" in self.supervision or "set" in self.supervision

    @property
    def has_referents(self) -> bool:
        """Answers alone say nothing of which region a text fits."""
        return self.supervision != ("answer",)

    @property
    def has_answers(self) -> bool:
        return "answer" in self.supervision
