"""What is said of a thing: its relations and properties, in the marks of `markup.py`."""

from dataclasses import replace

from groundling.worlds.english.markup import marked
from groundling.worlds.english.phrases import CONVERSES, OWNED, Form, Link, Phrases

_HAVE = ("*have", "*has", "*having")
_WITHOUT_IT = {
    "on": "*on *top",
    "inside": "*inside",
    "below": "(*underneath|*below)",
    "near": "(*nearby|*close by|*around (it|them))",
    **{f"{side}-of": f"(to|on) (its|their) *{side}" for side in ("left", "right")},
}
EACH_OTHER = "(each other|one another)"
# After "are", and as a verb.
MUTUAL = {
    "touching": (
        f"(*touching ({EACH_OTHER}||)|in *contact (with {EACH_OTHER}||))",
        "(*touch|*touch|*meet|make *contact)",
    ),
    "overlapping": (
        f"(*overlapping|*intersecting) ({EACH_OTHER}||)",
        "(*overlap|*overlap|*intersect|*collide)",
    ),
    "near": (
        f"(*close (together|to {EACH_OTHER}|)|(*near|*next to|*beside) {EACH_OTHER}|*side by side|*adjacent|*neighbours)",
        "(sit|stand|lie) *close together",
    ),
    "far-from": (
        f"(*far (apart|(away|) from {EACH_OTHER})|a *long *way apart)",
        "(sit|stand|lie) *far apart",
    ),
}


class Predicates(Phrases):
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

    def _object(self, relation: str, depth: int, negated: bool) -> tuple[str, str]:
        """The link's quantifier, and its object."""
        some, none = ("none", "some") if negated else ("some", "none")
        # Words after a thing that is worn or held are about its owner.
        bare = relation in OWNED or depth > 0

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
                5 * (relation in MUTUAL),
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
                14 * (relation in OWNED) + 3 if not negated else 0,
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
