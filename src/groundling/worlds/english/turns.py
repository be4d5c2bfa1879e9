"""Rarer turns of phrase, in which the words come in another order than the logic's."""

from groundling.worlds.english.clauses import SHOWS, Clauses
from groundling.worlds.english.phrases import CONVERSES
from groundling.worlds.english.predicates import EACH_OTHER, MUTUAL


class Turns(Clauses):
    def rarer_clause(self, asked: bool) -> str:
        return self.one_of(
            (3, lambda: self._pair(asked)),
            (1.2, lambda: self._among_themselves(asked)),
            (1.2, lambda: self._range(asked)),
            (2, lambda: self._one_for_each(asked)),
            (2.5, lambda: self._nothing_else(asked)),
            (1.5, lambda: self._not_all()),
            (2, lambda: self._count_in_other_words(asked)),
            (1, lambda: self._place_before(asked)),
            (0.5, lambda: self._emptiness(asked)),
            (0.7, self._contracted),
            (4, lambda: self._where_it_is(asked)),
            (4, lambda: self._list(asked)),
        )

    def without_a_verb(self, tag: str) -> str:
        """A fragment that only its first word, or the `tag` after it, makes a statement."""
        many, one = (self.predicate(plural, "after-is", 1) for plural in (True, False))
        return self.one_of(
            (2, lambda: f"!clause=every all (the|) {self.noun(True)} @SHARE {many} {tag}"),
            (1, lambda: f"!clause=every noun:(everyone|everybody) @SHARE {one} ({tag}|?)"),
            (2, lambda: f"!clause=some (noun:(anyone|anybody)|thing:anything) {one} ?"),
            (1, lambda: f"!clause=some (a|the) {self.noun(False)} {one} {tag}"),
        )

    def _where_it_is(self, asked: bool) -> str:
        """After "is", a place is a place, though in a phrase the same words would rank things."""
        subject, denial = f"the {self.head(False, plain=True)}", "not @NOT" * self.chance(0.1)
        return f"!clause=some {'is' * asked} {subject} {'is' * (not asked)} {denial} {self.place()}"

    def _list(self, asked: bool) -> str:
        """ "A cat, a dog and no bird"."""
        there = (
            f"(is there|is there|are there|do you see|does PICTURE {SHOWS})"
            if asked
            else "(there is|there's|there are|i see|PICTURE (has|contains|shows))"
        )
        first, second, third = (f"(a|a|an|) {self.noun(self.chance(0.2))}" for _ in range(3))
        then = "@CLAUSE !connective=and !clause="
        middle = f", {then}some {second}" * self.chance(0.15)
        last = f"(and {then}some {third}|and {then}some {third}|(and|but) {then}none no {self.noun(False)})"
        return f"!clause=some {there} (both|||) {first} {middle} {last} {self._here()}"

    def _mutually(self, subject: str, asked: bool, negated: bool) -> str:
        """The link opens where `subject` has @@."""
        relation = self.weighted(dict(zip(MUTUAL, (3, 3, 2, 1), strict=True)))
        state, verb = MUTUAL[relation]
        link = f"@RELATE !relation={relation} !link={'none' if negated else 'some'}"
        subject = subject.replace("@@", link)
        if asked:
            return (
                f"(are {subject} {'not' * negated} {state}|do {subject} {'not' * negated} {verb})"
            )
        are, do = ("(are not|aren't)", "(do not|don't|never)") if negated else ("are", "")
        return f"{subject} ({are} {state}|{do} {verb} ({EACH_OTHER}||))"

    def _pair(self, asked: bool) -> str:
        one, other = (self.head(False, plain=True) for _ in range(2))
        subject = f"(the|the|a) {one} and (the|the|a|) @@ {other}"
        return f"!clause=some {self._mutually(subject, asked, self.chance(0.35))}"

    def _among_themselves(self, asked: bool) -> str:
        quantifier, determiner = self.weighted(
            {
                ("some", "(any two|any|any of the|some|any 2)"): 2,
                ("none", "(no two|no|none of the)"): 1,
            }
        )
        relation, (base, participle) = self.weighted(
            {
                ("touching", ("touch", "touching")): 1,
                ("overlapping", ("(overlap|intersect)", "(overlapping|intersecting)")): 1,
            }
        )
        subject, link = (
            f"{determiner} {self.head(True, plain=True)}",
            f"@RELATE !relation={relation} !link=some",
        )
        verb, state = (
            f"{link} (last:{word}|*{word} (each last:other|one last:another))"
            for word in (base, participle)
        )
        text = (
            f"(do {subject} {verb}|are {subject} {state})"
            if asked
            else f"{subject} ({verb}|are {state})"
        )
        return f"!clause={quantifier} {text}"

    def _range(self, asked: bool) -> str:
        (_, least), (_, most) = sorted(self.number() for _ in range(2))
        there = (
            f"(are there|do (you|we) (see|have)|does PICTURE {SHOWS})"
            if asked
            else "(there are|there are|i see|we have|PICTURE (has|contains)|there should be|)"
        )
        opening, joint = self.weighted(
            {
                ("between", "and"): 3,
                ("(from|anywhere from|)", "to"): 2,
                ("at least", "(and|but)"): 1,
            }
        )
        limit = "(at most|no more than)" * (opening == "at least")
        return f"{there} {opening} !clause=>= {least} next:{joint} {limit} @CLAUSE !connective=and !clause=<= {most} {self.noun(True)} {self._here()}"

    def _one_for_each(self, asked: bool) -> str:
        """ "There is a cup on every table"."""
        relation = self.weighted({"on": 4, "inside": 4, **dict.fromkeys(["touching", "near"], 0.3)})
        quantifier, determiner, plural = (
            self._some_quantity() if self.chance(0.3) else ("some", "(a|an)", False)
        )
        be = "are" if plural else "is"
        there = f"({be} there|do you see)" if asked else f"(there {be}|there {be}|i see|)"
        facts = f"@RELATE !relation={CONVERSES[relation]} !link={quantifier}"
        each = f"((every|each|every single) @SHARE_BACK {self.head(False, plain=True)}|(all the|each of the|all of the) @SHARE_BACK {self.head(True, plain=True)})"
        return f"!clause=every {there} {facts} {determiner} {self.noun(plural)} {self.wording['prepositions'][relation]} {each}"

    def _nothing_else(self, asked: bool) -> str:
        noun, nouns = self.noun(False), self.noun(True)
        either = f"(either|) a @SHARE {noun} or (a|an|) @EITHER {self.noun(False)}"
        where = f"({self.predicate(False, 'reduced', 1)}|HERE|)"
        holder = f"(the|this) @RELATE !relation=inside !link=some {self.noun(False)}"
        is_, are = ("is" * asked, "is" * (not asked)), ("are" * asked, "are" * (not asked))
        but = f"(other than|besides|except|but|apart from|that (is not|isn't) a) @NOT {nouns}"
        return self.one_of(
            (
                3,
                lambda: (
                    f"!clause=every {is_[0]} (thing:everything|every thing:(object|thing|item)) {where} {is_[1]} ((a|an) @SHARE {noun}|(a|an) @SHARE {noun}|{either})"
                ),
            ),
            (
                1.5,
                lambda: (
                    f"!clause=every {are[0]} (all (of|) thing:(these|them|those)|thing:(they|these) all|all (of the|the) thing:(objects|things|items) {where}) {are[1]} @SHARE {nouns}"
                ),
            ),
            (
                1.5,
                lambda: (
                    f"!clause=every {'does' * asked} {holder} ({'*contain|*hold' if asked else '*contains|*holds'}) (only|nothing but|just) @SHARE {nouns}"
                ),
            ),
            (
                1.5,
                lambda: (
                    f"!clause=some {'is there' if asked else 'there is'} thing:(anything|something) (else||) (HERE||) {but}"
                ),
            ),
            (
                1,
                lambda: (
                    f"!clause=none {'is there' if asked else 'there is'} thing:nothing (else||) (HERE||) {but.replace('|but|', '|')}"
                ),
            ),
        )

    def _not_all(self) -> str:
        many = f"(the|the|these|) {self.things(True, modified=0.08)}"
        said = f"((aren't|are not) (all|always) @SHARE {self.said(True, 'after-is')}|(don't|do not) (all|always) @SHARE {self.said(True, 'after-does')})"
        return f"!clause=not-every {many} {said}"

    def _count_in_other_words(self, asked: bool) -> str:
        value, number = self.number()
        things = self.things(value != 1, modified=0.2)
        denied = f"(there (aren't|are not|isn't|is not|can't be|(shouldn't|must not|should not) be)|(i|we) (don't|do not|can't) (see|have|count)|PICTURE (doesn't|does not) {SHOWS})"
        there = "(are there|do we have)" if asked else "(there are|there should be|we have|)"
        quantifier, (_, wording) = self.entry("comparisons")
        return self.one_of(
            (3, lambda: f"!clause=<= {denied} (any|) (more than|over) {number} {things}"),
            (1.5, lambda: f"!clause=>= {denied} (fewer|less) than {number} {things}"),
            (1, lambda: f"!clause=< {denied} (even|as many as) {number} {things}"),
            (
                2,
                lambda: (
                    f"!clause== {there} (exactly|) {number} {things} (,|-|) (no more (,|and|) no (less|fewer)|and no more|exactly|on the dot|precisely)"
                ),
            ),
            (
                1.5,
                lambda: (
                    f"!clause={quantifier} {'do' * asked} (the|) {self.head(True)} (number|total|add up to|come to|amount to) {wording.replace('N', number)}"
                ),
            ),
        )

    def _place_before(self, asked: bool) -> str:
        quantifier, determiner, plural = self._some_quantity()
        be = "are" if plural else "is"
        there = f"({be} there|do you see)" if asked else f"(there {be}|{be}|i see)"
        return f"!clause={quantifier} {self.place()} (,|) {there} {determiner} {self.head(plural)}"

    def _emptiness(self, asked: bool) -> str:
        be = ("is" * asked, "is" * (not asked))
        empty = f"!clause=none {be[0]} PICTURE {be[1]} (completely|totally||) thing:(empty|blank)"
        holds_nothing = "@RELATE !relation=has !link=none thing:(empty|bare)"
        return f"({empty}|{empty}|!clause=some {be[0]} the {self.noun(False)} {be[1]} {holds_nothing}|!clause=some {be[0]} the {self.ordered(self.noun(False), depth=1)} {be[1]} @SELECT {holds_nothing})"

    def _contracted(self) -> str:
        """The noun has "is" or "has" run into it."""
        quantifier, determiner, joint = self.weighted(
            {
                ("some", "(the|a)", ""): 2,
                ("every", "(every|each)", "@SHARE"): 1,
                ("none", "no", ""): 1,
            }
        )
        got = f"@RELATE !relation=has !link=some *got (a|an) {self.noun(False)}"
        return f"!clause={quantifier} {determiner} {self.owner()} {joint} ({got}|{self.said(False, 'after-is')})"
