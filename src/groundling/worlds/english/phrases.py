"""Noun phrases and what is said of them, in the marks of `markup.py`."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from groundling.worlds.english.markup import marked
from groundling.worlds.english.words import Words

Form = Literal["finite", "relative", "reduced", "after-is", "after-does"]
"""As in "has a hat", "that has a hat", "with a hat", "is he wearing a hat", "does he have a hat"."""

_THINGS = "(thing|object|object|item|one|detection|instance|region|element|annotation)"
_IDLE = """(individual|different|distinct|separate|visible|detected|labelled|labeled|annotated|other|actual|
unique|total|marked|whole|remaining)"""
_OWNED = ("has", "holds")
_MUTUAL = ("touching", "overlapping", "near", "far-from")
_HAVE = ("*have", "*has", "*having")
_WITHOUT_IT = {
    "on": "*on *top",
    "inside": "*inside",
    "below": "(*underneath|*below)",
    "near": "(*nearby|*close by|*around (it|them))",
    **{f"{side}-of": f"(to|on) (its|their) *{side}" for side in ("left", "right")},
}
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


class Phrases(Words):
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

    def said(self, plural: bool, form: Form, depth: int = 0) -> str:
        """A predicate, or two."""
        first = self.predicate(plural, form, depth)
        if depth or not self.chance(0.07):
            return first
        again: Form = "finite" if form == "relative" else form
        second = self.predicate(plural, again, 1)
        if self.chance(0.2) and first.count("@") == second.count("@") == 2 and "RELATE" in first:
            return f"@GROUP {first} or @OR {second} @CLOSE @CLOSE"
        return f"{first} (and|and|and|but|, and|and also|yet) {second}"

    def predicate(self, plural: bool, form: Form, depth: int = 0) -> str:
        if not depth and form != "after-does" and self.chance(0.03):
            return f"{self._copula(plural, form, False)} {self._with_a_gap()}"
        if form == "after-does" or self.chance(0.72):
            return self.linked(self.link(depth, verbal=form == "after-does"), plural, form)
        return self._plain(self._property(form), plural, form, negated=self.chance(0.22))

    def _with_a_gap(self) -> str:
        """Two relations that share their object, or two objects that share their relation."""
        (one, first), (other, second) = (self.entry("prepositions") for _ in range(2))
        thing, another = (f"(the|the|a|any) {self.noun(False)}" for _ in range(2))

        def link(relation: str, quantifier: str, words: str) -> str:
            return f"@RELATE !relation={relation} !link={quantifier} {words} @CLOSE"

        side = self.random.choice(["left", "right"])
        return self.one_of(
            (
                2,
                lambda: (
                    f"neither {link(one, 'none', f'{first} next:nor')} {link(other, 'none', f'{second} {thing}')}"
                ),
            ),
            (
                1,
                lambda: (
                    f"not {link(one, 'none', f'{first} next:or')} {link(other, 'none', f'{second} {thing}')}"
                ),
            ),
            (
                1,
                lambda: (
                    f"(both||) {link(one, 'some', f'{first} next:and')} {link(other, 'some', f'{second} {thing}')}"
                ),
            ),
            (
                1.5,
                lambda: (
                    f"(either||) @GROUP {link(one, 'some', f'{first} next:or')} @OR {link(other, 'some', f'{second} {thing}')} @CLOSE @CLOSE"
                ),
            ),
            (
                1,
                lambda: (
                    f"{link(one, 'some', f'{first} {thing}')} (but|and|,) {link(one, 'none', f'*not {another}')}"
                ),
            ),
            (
                1,
                lambda: (
                    f"{link(one, 'some', f'{first} {thing}')} (but|and|yet) not {link(other, 'none', f'{second} last:it')}"
                ),
            ),
            (1, lambda: f"(to|on|at) the {link(f'{side}-of', 'some', f'{self.owner()} *{side}')}"),
        )

    def link(self, depth: int, *, verbal: bool = False) -> Link:
        if self.chance(0.045) and not verbal:
            return self._three_place()
        if self.chance(0.1):
            return self._denying_link(verbal)
        negated = self.chance(0.24)
        if self.chance(0.09):
            return self._about_it(negated)
        if (verbal and self.chance(0.3)) or (not verbal and self.chance(0.6)):
            relation, preposition = self.entry("prepositions")
            return Link(
                relation, *self._object(relation, depth, negated), preposition, None, negated
            )
        relation, *verb = self.verb()
        quantifier, thing = self._object(relation, depth, negated)
        if relation == "has" and self.chance(0.08) and "@RELATE" not in thing:
            thing += " *on (their head||)"
        plain = "(*with|*with|*with|*equipped with|*w /)" if relation == "has" else ""
        plain = plain if self.chance(0.5) and not negated else ""
        return Link(relation, quantifier, thing, plain, (verb[0], verb[1], verb[2]), negated)

    def linked(self, link: Link, plural: bool, form: Form) -> str:
        opening = f"@RELATE !relation={link.relation} !link={link.quantifier}"
        rest = f"{link.thing} @CLOSE"
        if link.verb is None or (link.preposition and form == "reduced"):
            said = f"{opening} {link.preposition} {rest}"
            if form != "after-does" and (form in ("reduced", "after-is") or self.chance(0.88)):
                placed = "PLACED" if self.chance(0.18) else ""
                return f"{self._copula(plural, form, link.negated)} {placed} {said}"
            sits = (
                "SITS"
                if plural or link.negated or form == "after-does"
                else "(sits|lies|stands|appears|rests|falls)"
            )
            return f"{self._auxiliary(plural, form, link.negated)} {sits} {said}"
        base, third_person, participle = link.verb
        if form != "after-does" and (form in ("reduced", "after-is") or self.chance(0.35)):
            return f"{self._copula(plural, form, link.negated)} {opening} {participle} {rest}"
        if link.relation == "has" and "have" in base and self.chance(0.2) and form != "after-does":
            has = "(haven't|have not)" if plural else "(hasn't|has not)"
            has = has if link.negated else "(have|'ve)" if plural else "has"
            return f"{self._pronoun(form)} {has} {opening} *got {rest}"
        verb = base if plural or link.negated or form == "after-does" else third_person
        return f"{self._auxiliary(plural, form, link.negated)} {opening} {verb} {rest}"

    def _plain(self, said: str, plural: bool, form: Form, *, negated: bool) -> str:
        return f"{self._copula(plural, form, negated)} {'@NOT' * negated} {said}"

    def _property(self, form: Form) -> str:
        stated = 3.0 * (form != "reduced")
        return self.one_of(
            (12, lambda: f"(PLACED||||) {self.place()}"),
            (stated, lambda: marked("look", self.look("colours"))),
            (stated, lambda: marked("look", self.look("adjectives"))),
            (stated / 3, lambda: self.place("sizes")),
            (stated / 3, lambda: f"(a|an|) {self.noun(self.chance(0.5))}"),
            (2, lambda: marked("look", self.look("actions"))),
            (4, self.look_phrase),
        )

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

    def _object(self, relation: str, depth: int, negated: bool) -> tuple[str, str]:
        """The link's quantifier, and its object."""
        some, none = ("none", "some") if negated else ("some", "none")
        # Words after a thing that is worn or held are about its owner.
        bare = relation in _OWNED or depth > 0

        def things(plural: bool) -> str:
            if not bare:
                return self.things(plural, depth + 1, modified=0.06)
            if self.chance(0.06):
                return f"look:{self._colour()} {self.noun(plural, named=True)}"
            if self.chance(0.04):
                return f"{self.noun(plural)} or (a|) @EITHER {self.noun(plural)}"
            return self.noun(plural)

        def counted() -> tuple[str, str]:
            quantity = self.quantity()
            return quantity.quantifier, f"{quantity.words} {things(quantity.plural)}"

        def also() -> tuple[str, str]:
            quantifier, words = self.weighted({("some", "(a|an|)"): 2, ("none", "no"): 1})
            second = f"@CLOSE @RELATE !relation={relation} !link={quantifier} (*and|*but) {words}"
            return "some", f"(a|an|both a|) {self.noun(False)} {second} {self.noun(False)}"

        def neither() -> tuple[str, str]:
            return none, f"neither (a|) {self.noun(False)} nor (a|) @EITHER {self.noun(False)}"

        every = "not-every" if negated else "every"
        definite = 0.0 if bare else 1.0
        # "A cup on every table" is about the tables.
        of_all = 1.5 * (relation not in ("on", "inside"))
        return self.one_of(
            (
                30,
                lambda: (
                    some,
                    f"(a|a|a|an|any|the|the|some|their|its|its own|their own|his|her|another|at least a||) {things(False)}",
                ),
            ),
            (6 * negated, lambda: (some, f"(any|a single|even one|any of the) {things(False)}")),
            (12, lambda: (some, f"(any|the|some|any of the|one of the|other|||) {things(True)}")),
            (10 * definite, lambda: (some, f"the {self.the_one(depth + 1, ordered=0.4)[0]}")),
            (2, lambda: (some, "thing:(something|anything) (else||)")),
            (0.5 * (not negated), lambda: (none, "thing:nothing (else||)")),
            (
                5 * (relation in _MUTUAL),
                lambda: (
                    some,
                    "(each last:other|one last:another|each last:other|(any|) last:others|another last:one|any other last:one)",
                ),
            ),
            (
                1.5 * definite,
                lambda: (
                    some,
                    f"the (other last:one|look:{self._colour()} last:one|{self.ordered('last:one', depth=1)})",
                ),
            ),
            (0.6, lambda: (some, "noun:(someone|anyone|somebody|anybody)")),
            (0.4 * (not negated), lambda: (none, "(noun:nobody|no noun:one)")),
            (
                14 * (relation in _OWNED) + 3 if not negated else 0,
                lambda: (
                    none,
                    f"(no|no|no|no|zero|none of the|not a single) {things(self.chance(0.4))}",
                ),
            ),
            (5 * (not negated), counted),
            ((2.5 + 4 * (relation == "has")) * (not negated), also),
            (1 * (not negated), neither),
            (of_all, lambda: (every, f"(every|each|every single|every other) {things(False)}")),
            (of_all, lambda: (every, f"(all|all the|all of the|each of the|both) {things(True)}")),
        )

    def _about_it(self, negated: bool) -> Link:
        """ "With no cup above it", said of the thing that is below."""
        relation = self.random.choice([*CONVERSES, *["on", "inside"] * 5])
        where = f"{self.wording['prepositions'][relation]} (it|it|them)"
        if self.chance(0.3):
            where = _WITHOUT_IT.get(relation, where)
        quantity = self.quantity()
        quantifier, thing = self.one_of(
            (4, lambda: ("some", f"(a|a|an|any|some|) {self.noun(self.chance(0.3))}")),
            (0.6, lambda: ("some", "(thing:something|thing:anything|noun:(someone|anyone))")),
            (4 * (not negated), lambda: ("none", f"no {self.noun(self.chance(0.5))}")),
            (0.8 * (not negated), lambda: ("none", "(thing:nothing|noun:nobody|no noun:one)")),
            (
                2 * (not negated),
                lambda: (quantity.quantifier, f"{quantity.words} {self.noun(quantity.plural)}"),
            ),
        )
        link = Link(CONVERSES[relation], quantifier, f"{thing} {where}", "*with", _HAVE)
        if not negated:
            return link
        if self.chance(0.3):
            return replace(link, quantifier="none", preposition="*without", verb=None)
        return replace(link, quantifier="none", preposition="", negated=True)

    def _denying_link(self, verbal: bool) -> Link:
        thing = f"(a|a|an|any|the|their|||) {self.noun(self.chance(0.35))}"
        if self.chance(0.05):
            thing += f" or (a|) @EITHER {self.noun(False)}"
        negated = self.chance(0.04)
        quantifier = "some" if negated else "none"
        if verbal or self.chance(0.3):
            relation, *verb = self.verb("denying_verbs")
            return Link(relation, quantifier, thing, "", (verb[0], verb[1], verb[2]), negated)
        relation = self.weighted({"has": 12, "inside": 4, "on": 1, "touching": 1.5, "near": 1.5})
        return Link(
            relation,
            quantifier,
            thing,
            self.wording["denying_prepositions"][relation],
            None,
            negated,
        )

    def _three_place(self) -> Link:
        one, other = (f"(the|the|a|an|) {self.head(False, plain=True)}" for _ in range(2))
        between, closer = (
            "(*between|*between|in *between|*inbetween|(sandwiched|wedged|halfway) *between|*flanked by)",
            "(*closer|*nearer) to",
        )
        relation, preposition, thing = self.weighted(
            {
                ("between", between, f"{one} and @RIVAL {other}"): 6,
                (
                    "between",
                    between,
                    f"(two|the|the two|2|a pair of|two other) {self.noun(True)}",
                ): 3,
                ("nearer-to-than-to", closer, f"{one} than (it is|) to @RIVAL {other}"): 1,
                ("nearer-to-than", closer, f"{one} than @RIVAL {other} (is|)"): 0.5,
            }
        )
        negated = self.chance(0.2)
        return Link(relation, "none" if negated else "some", thing, preposition, None, negated)

    def _copula(self, plural: bool, form: Form, negated: bool) -> str:
        if form in ("reduced", "after-is"):
            return "not" * negated
        if negated:
            verb = (
                "(are not|aren't|aren't|arent|are never)" if plural else "(is not|isn't|isn't|isnt)"
            )
        else:
            verb = (
                "(are|are|are|are|are|were|appear to be|seem to be|can be)"
                if plural
                else "(is|is|is|is|is|was|seems to be|appears to be)"
            )
        return f"{self._pronoun(form)} {verb}"

    def _auxiliary(self, plural: bool, form: Form, negated: bool) -> str:
        if form == "after-does":
            return "(not|not|fail to)" * negated
        verb = (
            "(do not|don't|don't|dont|fail to|did not)"
            if plural
            else "(does not|doesn't|doesn't|doesnt|fails to)"
        )
        return f"{self._pronoun(form)} {verb * negated}"

    def _pronoun(self, form: Form) -> str:
        return "(that|that|which|who)" * (form == "relative")

    def _colour(self) -> str:
        return self.look("colours").split()[-1]


def _is_owned(markup: str) -> bool:
    return any(f"!relation={relation} " in markup for relation in _OWNED)
