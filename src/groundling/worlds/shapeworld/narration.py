"""What is said about each scene, as the fields of examples."""

from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import Any, TypeAlias

from groundling.logic.formulas import Formula
from groundling.logic.notation import to_data
from groundling.worlds.shapeworld.logical.grammar import Grammar
from groundling.worlds.shapeworld.logical.sampling import LogicalSampler
from groundling.worlds.shapeworld.options import ShapeWorldOptions
from groundling.worlds.shapeworld.sentences import SentenceSampler, Statement, tags
from groundling.worlds.shapeworld.truth import World
from groundling.worlds.shapeworld.vocabulary import PLAIN_KINDS, Kind, Pair
from groundling.worlds.shapeworld.wording import Speaker, invented_words

Row: TypeAlias = dict[str, Any]
"""Keyword arguments of `Example`."""

# A kind that few scenes suit may fall this many scenes' worth of rows behind the others.
_MAX_LAG_SCENES = 20
_MAX_EFFORT = 4


class PlainNarrator:
    """Speaks in the plain kinds alone. With `about`, every row names one of those pairs."""

    def __init__(self, options: ShapeWorldOptions, rng: Random, about: Sequence[Pair]) -> None:
        self._rng = rng
        self._sampler = SentenceSampler(options, rng, about)
        self._speaker = Speaker(_lexicon(options))

    def wants_holders(self) -> bool:
        return False

    def narrate(self, world: World) -> Iterable[Row] | None:
        """None if there is nothing to say. Wordings are drawn only as the rows are read."""
        statements = self._sampler.sample(world)
        if not statements:
            return None
        return (_plain_row(world, each, self._speaker, self._rng) for each in statements)


class MixedNarrator:
    """Speaks in any kinds, the one with the fewest rows first. Every row carries its formula."""

    def __init__(self, options: ShapeWorldOptions, rng: Random, about: Sequence[Pair]) -> None:
        self._rng = rng
        self._wanted = options.sentences
        self._lexicon = _lexicon(options)
        self._speaker = Speaker(self._lexicon, verb_last=bool(self._lexicon))
        self._grammar = Grammar(rng, self._lexicon)
        self._logical = LogicalSampler(options, rng, about)
        self._plain = {
            kind: SentenceSampler(
                options.model_copy(update={"kinds": (kind,), "sentences": 2}), rng, about
            )
            for kind in options.kinds
            if kind in PLAIN_KINDS
        }
        self._counts = dict.fromkeys(options.kinds, 0)

    def wants_holders(self) -> bool:
        """Whether the next scene should have frames. Only `holder` speaks of such a scene."""
        others = [count for kind, count in self._counts.items() if kind != "holder"]
        if "holder" not in self._counts or not others:
            return not others
        return self._counts["holder"] < sum(others) / len(others)

    def narrate(self, world: World) -> Iterable[Row] | None:
        """None if there is nothing to say."""
        counts = self._counts
        kinds = [kind for kind in counts if (kind == "holder") == bool(world.frames)]
        self._rng.shuffle(kinds)
        said: dict[Formula, Row] = {}
        second_chances = 2
        silent: list[Kind] = []
        while kinds and len(said) < self._wanted:
            kind = min(kinds, key=counts.__getitem__)
            rows = list(self._speak(world, kind))
            # A true and a false row are kept or dropped together, or the labels would tilt.
            if not rows or any(formula in said for formula, _ in rows):
                kinds.remove(kind)
                silent.append(kind)
                if not kinds and second_chances:
                    kinds, silent, second_chances = silent, [], second_chances - 1
                continue
            self._rng.shuffle(rows)
            for formula, row in rows[: self._wanted - len(said)]:
                row["annotations"] = {**row.get("annotations", {}), "formula": to_data(formula)}
                said[formula] = row
                counts[kind] += 1
        floor = max(counts.values()) - _MAX_LAG_SCENES * self._wanted
        counts.update({kind: max(count, floor) for kind, count in counts.items()})
        return self._rng.sample(list(said.values()), len(said)) or None

    def _speak(self, world: World, kind: Kind) -> Iterator[tuple[Formula, Row]]:
        if kind in self._plain:
            for statement in self._plain[kind].sample(world):
                meaning = statement.meaning
                formula = meaning.subjects() if kind == "referring" else meaning.sentence()
                yield formula, _plain_row(world, statement, self._speaker, self._rng)
            return
        lag = (max(self._counts.values()) - self._counts[kind]) // (2 * self._wanted)
        for utterance in self._logical.sample(world, kind, effort=min(1 + lag, _MAX_EFFORT)):
            value = utterance.value
            if isinstance(value, str) and self._lexicon:
                value = self._lexicon[value]
            field = {bool: "label", list: "target"}.get(type(value), "answer")
            text = self._grammar.say(utterance.formula, utterance.style)
            yield utterance.formula, {"text": text, field: value, "tags": [kind, *utterance.tags]}


def _lexicon(options: ShapeWorldOptions) -> dict[str, str] | None:
    if options.language != "invented":
        return None
    return invented_words(options.seed, logical=options.is_logical)


def _plain_row(world: World, statement: Statement, speaker: Speaker, rng: Random) -> Row:
    sentence = speaker.say(statement.kind, statement.meaning, rng)
    return {
        "text": sentence.text,
        "label": statement.label,
        "target": statement.referents,
        "tags": tags(world, statement),
        "annotations": sentence.annotations,
    }
