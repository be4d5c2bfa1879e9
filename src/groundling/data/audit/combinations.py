"""Held-out combinations: which objects are one, and which sentences describe one."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, get_args

from groundling.data.schema import Attributes, Example, Scene
from groundling.errors import GroundlingError

Level = Literal["weak", "categorical", "descriptive", "strong"]
LEVELS: tuple[Level, ...] = get_args(Level)
WITHHOLD_OBJECTS: tuple[Level, ...] = ("categorical", "strong")
WITHHOLD_DESCRIPTIONS: tuple[Level, ...] = ("descriptive", "strong")

Tokenize = Callable[[str], list[str]]
Words = tuple[str, ...]
_ANY_ENDING = "*"


@dataclass(frozen=True)
class HoldOut:
    """What a level keeps from training, as `--level` and `--hold-out` give it."""

    level: Level
    combinations: Sequence[str]


def recorded_hold_out(metadata: Mapping[str, Any]) -> HoldOut | None:
    """What `split`, `describe` or a generator says in dataset.json that it held out."""

    def under(section: str, key: str) -> Any:
        values = metadata.get(section)
        return values.get(key) if isinstance(values, dict) else None

    for level, combinations in (
        (under("split", "level"), under("split", "hold_out")),
        ("descriptive", under("describe", "hold_out")),
        ("categorical", metadata.get("held_out_pairs")),
        (under("options", "condition"), [metadata.get("held_out")]),
    ):
        listed = isinstance(combinations, list) and combinations
        if level in LEVELS and listed and all(isinstance(one, str) for one in listed):
            return HoldOut(level, listed)
    return None


class Combination:
    """Written `OBJECT` or `OBJECT: WORDING, WORDING`, and looked for in `examples`.

    OBJECT is words of a name or of attribute values, or `field=value` terms. No grammar is known,
    so a sentence surely `describes` it, or `may_describe` it, or does not.
    """

    def __init__(self, written: str, examples: Iterable[Example], tokenize: Tokenize) -> None:
        self.written = written
        self._words = cache(
            lambda text: tuple(word for word in tokenize(text) if any(map(str.isalnum, word)))
        )
        selector, _, wordings = written.partition(":")
        terms = selector.split()
        self._values = dict(term.split("=", 1) for term in terms if "=" in term)
        plain = " ".join(term for term in terms if "=" not in term)
        self._required = frozenset(self._words(plain))
        if not self._values and not self._required:
            raise GroundlingError(
                f'cannot hold out {written!r}: give the words of an object, as in "red square"'
            )
        if not wordings.strip():
            wordings = " ".join(term.rpartition("=")[2] for term in terms)
        self._wordings = [found for one in wordings.split(",") if (found := self._pattern(one))]
        self._regions: dict[Scene, list[int]] = {}
        self._own_words: set[str] = set()
        for scene in dict.fromkeys(example.scene for example in examples):
            for index, (words, attributes) in enumerate(self._objects(scene)):
                if self._required <= words and self._has_values(attributes):
                    self._regions.setdefault(scene, []).append(index)
                    self._own_words |= words

    @property
    def occurs(self) -> bool:
        return bool(self._regions)

    def regions(self, scene: Scene) -> Sequence[int]:
        """The scene's objects that are this combination."""
        return self._regions.get(scene, ())

    def describes(self, text: str) -> bool:
        """A wording is there in order, with nothing between but other words of such objects."""
        words = self._words(text)
        return any(
            self._starts(words[start:], wording)
            for wording in self._wordings
            for start in range(len(words))
            if _fits(words[start], wording[0])
        )

    def may_describe(self, text: str) -> bool:
        """All the words of a wording are somewhere, as in "the square is red"."""
        return not self.missing_words(self._words(text))

    def missing_words(self, words: Iterable[str]) -> list[str]:
        """Those that the most nearly complete wording lacks among `words`."""
        known = set(words)
        return min(
            (
                [part for part in wording if not any(_fits(word, part) for word in known)]
                for wording in self._wordings
            ),
            key=len,
            default=[self.written],
        )

    def mentions(self, text: str) -> bool:
        """Some word of a wording, or of such an object, is there."""
        parts = self._own_words.union(*self._wordings)
        return any(_fits(word, part) for word in self._words(text) for part in parts)

    def _starts(self, words: Words, wording: Words) -> bool:
        found = 0
        for word in words:
            if _fits(word, wording[found]):
                found += 1
                if found == len(wording):
                    return True
            elif word not in self._own_words:
                break
        return False

    def _pattern(self, wording: str) -> Words:
        parts: list[str] = []
        for term in wording.split():
            parts += self._words(term)
            if parts and term.endswith(_ANY_ENDING):
                parts[-1] += _ANY_ENDING
        return tuple(parts)

    def _objects(self, scene: Scene) -> Iterator[tuple[set[str], Attributes]]:
        for index in range(scene.region_count or 0):
            attributes = scene.objects[index] if scene.objects else {}
            labels = [scene.names[index]] if scene.names else []
            labels += categories(attributes)
            yield {word for label in labels for word in self._words(label)}, attributes

    def _has_values(self, attributes: Attributes) -> bool:
        return all(self._equal(attributes.get(name), one) for name, one in self._values.items())

    def _equal(self, value: object, written: str) -> bool:
        if not isinstance(value, float):
            return value is not None and self._words(str(value)) == self._words(written)
        try:
            return value == float(written)
        except ValueError:
            return False


def categories(attributes: Attributes) -> list[str]:
    """An object's strings, and the names of its true booleans."""
    return [
        value if isinstance(value, str) else name
        for name, value in sorted(attributes.items())
        if isinstance(value, str) or value is True
    ]


def find_combinations(
    written: Sequence[str], examples: Sequence[Example], tokenize: Tokenize
) -> list[Combination]:
    """Combinations that a user typed, each of which must be some object."""
    combinations = [Combination(one, examples, tokenize) for one in written]
    for combination in combinations:
        if not combination.occurs:
            raise GroundlingError(
                f"cannot hold out {combination.written!r}: no object is that. Give words of one "
                "box's name or of one object's attributes, or terms such as sides=4, and repeat "
                "--hold-out for each combination"
            )
    return combinations


def _fits(word: str, part: str) -> bool:
    return word.startswith(part[:-1]) if part.endswith(_ANY_ENDING) else word == part
