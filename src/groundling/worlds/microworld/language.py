"""The micro-world's words and how they sound."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from groundling.errors import GroundlingError, first_problem
from groundling.files.limits import MAX_SETTINGS_BYTES
from groundling.files.reading import decode, read_bytes
from groundling.worlds.microworld.phonemes import ARPABET

ATTRIBUTES = ("size", "color", "shape")

_PRONUNCIATIONS = {
    "the": "DH AH",
    "is": "IH Z",
    "are": "AA R",
    "on": "AA N",
    "under": "AH N D ER",
    "near": "N IH R",
    "small": "S M AO L",
    "medium": "M IY D IY AH M",
    "large": "L AA R JH",
    "red": "R EH D",
    "blue": "B L UW",
    "green": "G R IY N",
    "things": "TH IH NG Z",
    "pyramid": "P IH R AH M IH D",
    "pyramids": "P IH R AH M IH D Z",
    "block": "B L AA K",
    "blocks": "B L AA K S",
    "cylinder": "S IH L AH N D ER",
    "cylinders": "S IH L AH N D ER Z",
}
_Several = Field(min_length=2, max_length=12)


class Language(BaseModel):
    """Figure 1's words, or a user's own in the same grammar.

    `shapes` and `copula` give the singular, then the plural. `relations` are the words for on,
    under and near, in that order. `pronunciations` and `phonemes` add to the built-in ones.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    sizes: Annotated[tuple[str, ...], _Several] = ("small", "medium", "large")
    colors: Annotated[tuple[str, ...], _Several] = ("red", "blue", "green")
    shapes: Annotated[tuple[tuple[str, str], ...], _Several] = (
        ("pyramid", "pyramids"),
        ("block", "blocks"),
        ("cylinder", "cylinders"),
    )
    relations: tuple[str, str, str] = ("on", "under", "near")
    things: str = "things"
    article: str = "the"
    copula: tuple[str, str] = ("is", "are")
    pronunciations: dict[str, str] = {}
    phonemes: dict[str, Annotated[tuple[str, ...], Field(min_length=1)]] = {}

    @model_validator(mode="after")
    def _check(self) -> Self:
        inventory = self.inventory
        for word in self.words:
            if word.split() != [word] or word != word.lower() or set(word) & set("(),"):
                raise ValueError(f"{word!r} must be one lower-case word, without ( ) or commas")
            for symbol in self.pronounce(word):
                if symbol not in inventory:
                    raise ValueError(
                        f"{word!r} has the unknown phoneme {symbol!r}; use ARPAbet without "
                        "stress marks, or list its features under `phonemes`"
                    )
        meanings = [*self.predicates, self.things, self.article]
        meanings += [plural for singular, plural in self.shapes if plural != singular]
        meanings += set(self.copula)
        if repeated := sorted({word for word in meanings if meanings.count(word) > 1}):
            raise ValueError(f"{repeated[0]!r} has two meanings; give each its own word")
        return self

    @property
    def values(self) -> tuple[tuple[str, ...], ...]:
        """The words for each of `ATTRIBUTES`."""
        return self.sizes, self.colors, tuple(singular for singular, _ in self.shapes)

    @property
    def predicates(self) -> tuple[str, ...]:
        return (*(word for words in self.values for word in words), *self.relations)

    @property
    def words(self) -> tuple[str, ...]:
        """Every word, in the order that the sampler numbers them. Predicates come first."""
        plurals = (plural for _, plural in self.shapes)
        return (*self.predicates, *plurals, self.things, self.article, *self.copula)

    @property
    def inventory(self) -> dict[str, tuple[str, ...]]:
        return ARPABET | self.phonemes

    @property
    def features(self) -> list[str]:
        return sorted({feature for features in self.inventory.values() for feature in features})

    def pronounce(self, word: str) -> list[str]:
        symbols = self.pronunciations.get(word, _PRONUNCIATIONS.get(word, "")).split()
        if not symbols:
            raise GroundlingError(
                f"the word {word!r} has no pronunciation; add one under `pronunciations` in the "
                "file given to `generate microworld --words`"
            )
        return symbols


def read_language(path: Path) -> Language:
    try:
        return Language.model_validate_json(decode(read_bytes(path, MAX_SETTINGS_BYTES), path))
    except ValidationError as error:
        raise GroundlingError(f"{path}: {first_problem(error)}") from error
