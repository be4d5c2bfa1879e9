"""Noun phrases, in the marks of `markup.py`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal, NamedTuple

from groundling.worlds.english.markup import marked
from groundling.worlds.english.words import Words

Form = Literal["finite", "relative", "reduced", "after-is", "after-does"]
"""As in "has a hat", "that has a hat", "with a hat", "is he wearing a hat", "does he have a hat"."""

_THINGS = "(thing|object|object|item|one|detection|instance|region|element|annotation)"
_IDLE = """(individual|different|distinct|separate|visible|detected|labelled|labeled|annotated|other|actual|
unique|total|marked|whole|remaining)"""
OWNED = ("has", "holds")
CONVERSES = {
    "left-of": "right-of",
    "right-of": "left-of",
    "above": "below",
    "below": "above",
    "on": "has",
    "inside": "contains",
    "touching": "touching",
    "near": "near",
    "in-front-of": "behind",
    "behind": "in-front-of",
}


class Quantity(NamedTuple):
    """`quantifier` is a fact for the reading, and `words` stand before the noun."""

    quantifier: str
    words: str
    plural: bool


@dataclass(frozen=True)
class Link:
    """A relation with its object. A `verb` is the base, the third person and the participle."""

    relation: str
    quantifier: str
    thing: str
    preposition: str = ""
    verb: tuple[str, str, str] | None = None
    negated: bool = False


class Phrases(Words, ABC):
    """A phrase can hold a predicate, and `Predicates` supplies those."""

    @abstractmethod
    def said(self, plural: bool, form: Form, depth: int = 0) -> str: ...

    @abstractmethod
    def link(self, depth: int, *, verbal: bool = False) -> Link: ...

    @abstractmethod
    def linked(self, link: Link, plural: bool, form: Form) -> str: ...

    def quantity(self) -> Quantity:
        """A number with its comparison."""
        quantifier = self.weighted({">=": 8, ">": 4, "<=": 3, "<": 3, "=": 6, "!=": 0.1})
        if self.chance(0.08):
            return self.random.choice(
                [
                    Quantity(">=", "number=2:(several|multiple)", True),
                    Quantity("=", "(a|just a|only a|exactly a) number=1:(single|lone)", False),
                    Quantity("=", "a number=2:(pair|couple) of", True),
                    Quantity(">=", "at least a number=2:(pair|couple) of", True),
                    Quantity(">=", "at least a number=12:dozen", True),
                    Quantity(">=", "at least half a number=6:dozen", True),
                    Quantity(">", "more than (a|one) number=12:dozen", True),
                    Quantity(">", "more than (a|just a) number=1:single", False),
                ]
            )
        value, number = self.number(0 if self.chance(0.05) else 1)
        wording = self.wording["comparisons"][quantifier][0]
        words = wording.replace("N0", str(value)).replace("N", number)
        return Quantity(quantifier, words, value != 1 or self.chance(0.2))

    def head(self, plural: bool, *, plain: bool = False) -> str:
        """A noun with the words before it."""
        if self.chance(0.06):
            return f"thing:{_THINGS}{'s' * plural}" if self.chance(0.9) else "bounding thing:boxes"
        noun = self.noun(plural)
        before = self.one_of(
            (80 + 400 * plain, lambda: ""),
            (3 + 9 * plain, lambda: _IDLE),
            (9, lambda: marked("look", self.look("colours"))),
            (5, lambda: marked("look", self.look("adjectives"))),
            (1, lambda: marked("look", f"{self.look('adjectives')} {self.look('colours')}")),
            (0.7, lambda: f"look:{self._colour()} or @EITHER look:{self._colour()}"),
            (0.4, lambda: f"non (-|) @NOT look:{self._colour()}"),
            (2, lambda: self.place("sizes")),
            (1, lambda: f"{self.place('sizes')} {marked('look', self.look('colours'))}"),
        )
        if self.chance(0.004) and plural and not plain:
            relation, word = self.weighted(
                {
                    ("overlapping", "(overlapping|intersecting)"): 2,
                    ("touching", "(touching|adjoining)"): 1,
                }
            )
            return f"@RELATE !relation={relation} !link=some next:{word} @CLOSE {noun}"
        if self.chance(0.003) and not plain:
            return f"@RELATE !relation=has !link=none thing:(empty|unoccupied|vacant) @CLOSE {noun}"
        if self.chance(0.002) and not plain:
            return (
                f"@RELATE !relation=has !link=none {self.noun(False)} - (*free|*less) @CLOSE {noun}"
            )
        if self.chance(0.025):
            named = f'(boxes|objects|things|items|regions) (labelled|labeled|named|called|tagged|of (class|type)|with the label) (as|"|) {self.noun(False)}'
            counted = f"{self.noun(False)} (boxes|instances|detections|objects|annotations|labels)"
            return f"({named}|{counted}|(instances|examples|occurrences) of {noun})"
        return f"{before} {noun}"

    def things(self, plural: bool, depth: int = 0, *, modified: float = 0.25) -> str:
        """An indefinite noun phrase without its determiner."""
        head = self.head(plural, plain=depth > 0)
        if self.chance(0.03):
            return f"{self.noun(plural)} (or|or|and / or) {'' if plural else '(a|an|)'} @EITHER {self.noun(plural)}"
        if self.chance(0.004):
            red, blue = (f"look:{self._colour()} {self.noun(plural)}" for _ in range(2))
            return f"{red} or @OR {blue} @CLOSE"
        if not depth and self.chance(modified / 7):
            place, owned = self.place(), self.linked(self._owned(), plural, "reduced")
            return (
                f"{head} ({place} {self.linked(self.link(1), plural, 'reduced')}|{owned} {place})"
            )
        if depth < 2 and self.chance(modified):
            return f"{head} {self.modifier(plural, depth)}"
        return head

    def modifier(self, plural: bool, depth: int = 0) -> str:
        if not depth and self.chance(0.025):
            return self._of_an_object()
        if not depth and plural and self.chance(0.025):
            relation, preposition = self.entry("prepositions")
            link = f"@RELATE !relation={relation} !link=none {preposition} (the|a) {self.noun(False)} @CLOSE"
            but = "(,|) (except|except for|excluding|other than|apart from|but not|not counting|ignoring|leaving out|besides)"
            return f"{but} (those|the ones|any|ones) ({link}|@NOT {self.place()})"
        return self.said(plural, "relative" if self.chance(0.35) else "reduced", depth)

    def _of_an_object(self) -> str:
        """ "That no cup is on", said of the table."""
        relation = self.random.choice(list(CONVERSES))
        quantifier, determiner = self.weighted({("some", "(the|the|a|some)"): 3, ("none", "no"): 1})
        relation, said = self.weighted(
            {
                (CONVERSES[relation], f"is (PLACED||) {self.wording['prepositions'][relation]}"): 3,
                ("touching", "(*touches|is *touching)"): 1,
                ("overlapping", "(*overlaps|*covers|is *overlapping)"): 1,
                ("belongs-to", "(*wears|*holds|*has|is (*wearing|*holding|*carrying))"): 1,
            }
        )
        return f"(that|that|which|) {determiner} @RELATE !relation={relation} !link={quantifier} {self.noun(False)} {said} @CLOSE"

    def _owned(self) -> Link:
        quantifier, words = self.weighted(
            {("some", "*with (a|an|)"): 1, ("none", "(*with no|*without (a|an|))"): 2}
        )
        return Link("has", quantifier, self.noun(self.chance(0.3)), words)

    def the_one(self, depth: int = 0, *, ordered: float = 0.5) -> tuple[str, bool]:
        """A definite singular phrase without its determiner, and whether it picks by an order."""
        if not depth and self.chance(0.02):
            return (
                f"@RELATE !relation=belongs-to !link=some {self.owner()} @CLOSE {self.noun(False)}",
                False,
            )
        if not self.chance(ordered):
            after = self._restriction(depth) if self.chance(0.4 - 0.3 * depth) else ""
            return f"{self.head(False, plain=depth > 0)} {after}", False
        head = self.head(False, plain=self.chance(0.5))
        more = self._restriction(depth) if self.chance(0.15 - 0.1 * depth) else ""
        return self.ordered(head, more, depth), True

    def ordered(self, head: str, more: str = "", depth: int = 0) -> str:
        """The head with a superlative, an ordinal or a loose pointer such as "on the left"."""
        if depth == 0 and self.chance(0.17):
            sense, (before, to, after) = self.entry("landmarks")
            nth = f"{self.ordinal()} (-|)" if self.chance(0.15) else ""
            mark = f"(the|the|the|a|) @LANDMARK {self.the_one(1, ordered=0.12)[0]} @CLOSE"
            if self.chance(0.3):
                return f"{nth} !order={sense} {before} {head} {to} {mark}"
            return f"{head} (that is|which is|that's|||||) {nth} !order={sense} {after} {mark}"
        if self.chance(0.33):
            sense, (before, after) = self.entry("loose_orders")
            if not after or self.chance(0.45):
                return f"!order={sense} {before} {head} {more}"
            return f"{head} {more if 'RELATE' not in more or _is_owned(more) else ''} !order={sense} {after}"
        sense, (before, after, counted) = self.entry("orders")
        fact, style = f"!order={sense}", self.random.random()
        if counted and style < 0.25:
            nth = self.ordinal()
            return (
                f"({nth} {head} (,|||) {fact} {counted}|{head} (that is||) {nth} {fact} {counted})"
            )
        if counted and style < 0.27 and sense in ("leftmost", "rightmost"):
            last = "rightmost" if sense == "leftmost" else "leftmost"
            side = sense.removesuffix("most")
            return f"!order={last} ^last {head} from the ^{side}"
        if style < 0.3 and sense in ("leftmost", "rightmost"):
            return (
                f"{fact} (^last|^end|^outer) {head} (on|to|at) (the|) ^{sense.removesuffix('most')}"
            )
        if style < 0.34 and sense == "leftmost":
            # With no side given, people count as they read.
            nth = self.ordinal().replace("ordinal:", "order:")
            return f"(!order=leftmost {nth}|!order=leftmost {nth}|!order=rightmost ^last) {head}"
        nth = f"{self.ordinal()} (-|||)" if self.chance(0.15) else ""
        if style < 0.75:
            return f"{nth} {fact} {before} {head} {more}"
        return f"{head} (that is|which is|that's|PLACED|||||) {nth} {fact} {after}"

    def look_phrase(self) -> str:
        """Words after a noun that only the picture can judge."""
        colour, clothes = self.look("colours"), self.look("clothes")
        other = self.random.choice([self.look("features"), self.noun(False, named=False)])
        other = other.replace("noun:", "")
        worn = f"(in|in|in|wearing|wearing|with|dressed in) (a|a|the|an||) ({colour}|{colour}|{self.look('adjectives')}|) {clothes}"
        phrase = self.one_of(
            (6, lambda: worn),
            (
                1.5,
                lambda: (
                    f"{worn} (and|,|and a|with) ({self.look('colours')}|) {self.look('clothes')}"
                ),
            ),
            (2, lambda: f"(in|in|wearing|in all|dressed in) {colour}"),
            (
                3,
                lambda: (
                    f"with (a|the|its|his|her|||) ({colour}|long|short|big|||) {self.look('features')} (on it|on top|up|down|out|showing||||||)"
                ),
            ),
            (2, lambda: f"(with|wearing|holding|in|carrying) (a|the|an|) {colour} {other}"),
            (4, lambda: f"{self.look('verbs')} (a|the|an|his|her|some||) ({colour}|||) {other}"),
            (
                2,
                lambda: (
                    f"(sitting|standing|lying|walking|||) (in|on|by|near) (the|the|a|) {self.look('settings')}"
                ),
            ),
        )
        return marked("look", self.finished(phrase))

    def _restriction(self, depth: int) -> str:
        """What narrows a definite phrase. Its places are orders, so there are none here."""
        if self.chance(0.35):
            return f"(that is|who is|||||||) ({self.look_phrase()}|{self.look_phrase()}|{marked('look', self.look('actions'))})"
        if not depth and self.chance(0.04):
            return self._of_an_object()
        return self.linked(
            self.link(depth + 1), False, "relative" if self.chance(0.3) else "reduced"
        )

    def _colour(self) -> str:
        return self.look("colours").split()[-1]


def _is_owned(markup: str) -> bool:
    return any(f"!relation={relation} " in markup for relation in OWNED)
