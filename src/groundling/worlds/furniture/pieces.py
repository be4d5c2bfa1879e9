"""What a piece of furniture can be like, and the phrases that are true of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from random import Random
from typing import NamedTuple, Self

COLOURS = {
    "red": (200, 50, 45),
    "green": (60, 150, 70),
    "blue": (55, 95, 200),
    "yellow": (225, 190, 50),
    "gray": (135, 135, 135),
}
PART_FORM, PART_COLOUR, WHOLE = TOPICS = ("part form", "part colour", "whole")

PART_NAMES = {
    "chair": {"legs": "legs", "seat": "seat", "back": "back", "arms": "arms"},
    "bed": {"legs": "legs", "seat": "mattress", "back": "headboard"},
    "lamp": {"legs": "stem", "seat": "base", "back": "shade"},
    "sofa": {"legs": "legs", "seat": "seat", "back": "back", "arms": "arms"},
    "table": {"legs": "legs", "seat": "top"},
}
"""Each class's word for the part that answers to a chair's. Chairs never use some of them."""
ZERO_SHOT_CLASSES = tuple(kind for kind in PART_NAMES if kind != "chair")

_FORMS = {
    "leg_girth": ("legs", ("thin", "thick")),
    "leg_length": ("legs", ("short", "long")),
    "seat_depth": ("seat", ("thin", "thick")),
    "back_height": ("back", ("short", "tall")),
    "back_build": ("back", ("solid", "slatted")),
    "arms": ("arms", ("no", "two")),
}
_WHOLES = {"width": ("narrow", "wide"), "scale": ("small", "big"), "tone": ("dark", "light")}
_PLAIN_SHARE = 0.3
_CHANGED_IN_A_VARIANT = 0.35


class Fact(NamedTuple):
    topic: str
    quality: str
    part: str | None = None


@dataclass(frozen=True)
class Piece:
    kind: str
    traits: Mapping[str, str]
    colours: Mapping[str, str]

    @classmethod
    def drawn(cls, kind: str, random: Random) -> Self:
        parts = PART_NAMES[kind]
        choices = {trait: values for trait, (part, values) in _FORMS.items() if part in parts}
        traits = {trait: random.choice(values) for trait, values in (choices | _WHOLES).items()}
        plain = random.choice([*COLOURS]) if random.random() < _PLAIN_SHARE else None
        return cls(kind, traits, {part: plain or random.choice([*COLOURS]) for part in parts})

    def variant(self, random: Random) -> "Piece":
        """A piece that is much like this one."""
        other = self.drawn(self.kind, random)

        def mixed(own: Mapping[str, str], new: Mapping[str, str]) -> dict[str, str]:
            return {k: (new if random.random() < _CHANGED_IN_A_VARIANT else own)[k] for k in own}

        return Piece(
            self.kind, mixed(self.traits, other.traits), mixed(self.colours, other.colours)
        )

    def facts(self) -> list[Fact]:
        names = PART_NAMES[self.kind]
        shown = [part for part in names if self.traits.get(part) != "no"]
        facts = [Fact(WHOLE, self.traits[trait]) for trait in _WHOLES]
        colours = {self.colours[part] for part in shown}
        facts.append(Fact(WHOLE, f"plain {colours.pop()}" if len(colours) == 1 else "colorful"))
        facts += [Fact(PART_COLOUR, self.colours[part], names[part]) for part in shown]
        return facts + [
            Fact(PART_FORM, self.traits[trait], names[part])
            for trait, (part, _) in _FORMS.items()
            if part in names
        ]


def telling_fact(target: Piece, others: list[Piece], random: Random) -> Fact | None:
    """A fact that is true of the target alone. Each topic that has one is as likely."""
    shared = {fact for other in others for fact in other.facts()}
    own = [fact for fact in target.facts() if fact not in shared]
    if not own:
        return None
    topic = random.choice(sorted({fact.topic for fact in own}))
    return random.choice([fact for fact in own if fact.topic == topic])


def phrase(fact: Fact, kind: str, random: Random) -> str:
    if fact.part is None:
        forms = ["{}", "the {} one", f"{{}} {kind}", "it's {}"]
        return random.choice(forms).format(fact.quality)
    article = "" if fact.part in ("legs", "arms") else "a "
    forms = [
        "{}",
        f"has {article}{{}}",
        f"the one with {article}{{}}",
        f"{kind} with {article}{{}}",
    ]
    return random.choice(forms).format(f"{fact.quality} {fact.part}")
