"""The common kinds of clause, stated or asked, in the marks of `markup.py`."""

from groundling.worlds.english.markup import marked
from groundling.worlds.english.phrases import CONVERSES, Quantity
from groundling.worlds.english.predicates import Predicates

_NUMBER_OF = "the (number|number|count|total number|total|amount|tally|quantity) of"
SHOWS = "(contain|show|have|include|feature|depict|hold)"


class Clauses(Predicates):
    def _here(self) -> str:
        return "HERE" * self.chance(0.25)

    def _some_quantity(self) -> Quantity:
        return self.one_of(
            (5, lambda: Quantity("some", "(a|a|an|any|some|a|even a single|even one)", False)),
            (
                3,
                lambda: Quantity("some", "(any|any|some|any of the|one of the|some of the|)", True),
            ),
            (2, lambda: Quantity("none", "(no|no|no|no|not a single|not one|not even one)", False)),
            (
                3,
                lambda: Quantity("none", "(no|no|no|no|absolutely no|none of the|really no)", True),
            ),
            (9, self.quantity),
        )

    def _existence(self, asked: bool) -> str:
        quantifier, determiner, plural = self._some_quantity()
        things = f"{determiner} {self.things(plural, modified=0.4)}"
        if self.chance(0.1):
            other = self._some_quantity()
            connective = "or" if self.chance(0.2) and other.quantifier != "some" else "and"
            joint = "or" if connective == "or" else "(and|and|but|as well as|plus|, and)"
            both = "(both|)" * (quantifier == other.quantifier == "some")
            things = f"{both} {determiner} {self.head(plural)} {joint} {other.words} @CLAUSE !connective={connective} !clause={other.quantifier} {self.head(other.plural)}"
        elif self.chance(0.04) and quantifier == "=":
            quantifier, more = self.weighted(
                {
                    (">=", "(or more|at least|minimum|, at least|, or more)"): 2,
                    ("<=", "(or (fewer|less)|at most|max|, tops|, at most|maximum)"): 1,
                }
            )
            value, number = self.number()
            things = f"{number} {self.head(value != 1)} {more}"
        be, here = "are" if plural else "is", self._here()
        if asked:
            frame = f"""({be} there {things} {here}|{be} there {things} {here}|{be} there {things} SEEN {here}|(do|can|did) (you|we|i) (see|spot|find|have|count|detect|make out|get) {things} {here}|
            does PICTURE {SHOWS} {things}|{be} {things} (SEEN {here}|HERE)|(do|does) {things} (appear|exist|show up|occur) {here}|(have we got|have you got|got|has PICTURE got) {things} {here}|
            can {things} be SEEN {here}|(were|was) {things} SEEN|did (the (detector|model)|it) (find|detect|pick up|catch) {things}|{things} {here} ?)"""
        else:
            there = (
                "(there are|there are|there are|there's|there're|there exist|there were)"
                if plural
                else "(there is|there is|there's|theres|there exists|there was)"
            )
            frame = f"""({there} {things} {here}|{there} {things} {here}|{there} {things} {here}|{there} {things} SEEN {here}|(i|we|you) (see|can see|count|have|spot|found|counted|need|'ve got|got) {things} {here}|
            (PICTURE|it|this) (contains|shows|has|includes|features|depicts|holds|has got|(should|must) {SHOWS}) {things}|{things} {be} (SEEN {here}|HERE)|{things} (appear|appears|exist|exists|show up|can be SEEN) {here}|
            there (should|must|seem to|appear to|ought to|has to|have to) be {things} {here}|{things} (SEEN|HERE|HERE)|{things if quantifier != "some" else f"{there} {things}"})"""
        return f"!clause={quantifier} {frame}"

    def _absence(self, asked: bool) -> str:
        one, many, here = self.things(False), self.things(True), self._here()
        if self.chance(0.12):
            one = many = f"{self.noun(False)} (or|nor) (a|) @EITHER {self.noun(False)}"
            return f"!clause=none ({'is there' if asked else 'there is'}|) (neither|no) (a|) {one} {here}"
        free = f"(free (of|from)|clear of|devoid of|empty of|without|void of|lacking|missing) (any|) {many}"
        gone = "(absent|missing|not (present|there|visible|SEEN)|nowhere to be (seen|found)|gone|nonexistent|completely absent) (from PICTURE|HERE||)"
        bare, bare_many = self.head(False, plain=True), self.head(True, plain=True)
        if asked:
            frame = f"""(is PICTURE (completely|totally|||) {free}|is PICTURE {bare} (-|) free|(is (the|a) {bare}|are (the|) {bare_many}) {gone}|does PICTURE (lack|not {SHOWS}) (any {many}|a {one})|
            are there (not any|no|zero) {many} {here}|(is|are) (noun:(nobody)|no noun:one) (HERE|SEEN)|are we (out of|missing|without) {bare_many})"""
        else:
            frame = f"""(there (aren't|are not|arent|weren't) any {many} {here}|there (isn't|is not|isnt|'s not) (a|any|a single|even one|one) {one} {here}|
            (i|we|you) (don't|do not|can't|cannot|couldn't|didn't|can not) (see|find|spot|have|detect) (any {many}|a {one}|a single {one}) {here}|PICTURE (doesn't|does not|shouldn't|must not) {SHOWS} (any {many}|a {one})|
            PICTURE (is (completely|totally|||) {free}|lacks (any|) {many}|is {bare} (-|) free)|((the|a|) {bare} is|(the|) {bare_many} are) {gone}|(there is|there's|i see|) no (sign|trace) of (a {one}|(any|) {many}) {here}|
            (the|) {bare_many} (aren't|are not|don't appear|do not appear|don't exist) HERE|there (shouldn't|should not|must not) be any {many} {here}|(the absence|absence|lack) of {many}|
            (there is|there's|i see) (noun:nobody|no noun:one|thing:nothing) ({self.predicate(False, "reduced")}|{here})|{bare_many} (:|-|?) none|no {many} (whatsoever|at all|anywhere|to be seen|in sight|left))"""
        return f"!clause=none {frame}"

    def _number_is(self, asked: bool) -> str:
        quantifier, (_, wording) = self.entry("comparisons")
        number, things = self.number(0)[1], self.things(True)
        amount = wording.replace("N", number)
        subject = f"({_NUMBER_OF} {things} {self._here()}|{_NUMBER_OF} {things}|(the|) {self.noun(False)} (count|total|tally)|(number|count|#) of {things})"
        verbs = {
            ">": "exceed",
            ">=": "(reach|hit)",
            "=": "(equal|come to)",
            "<=": "not exceed",
            "<": "(stay|fall) (under|below)",
        }
        if quantifier in verbs and self.chance(0.2):
            verb = verbs[quantifier]
            text = f"does {subject} {verb}" if asked else f"{subject} (does|should|must) {verb}"
            said = {
                ">": "exceeds",
                ">=": "reaches",
                "=": "equals",
                "<=": "(doesn't exceed|never exceeds)",
            }.get(quantifier)
            text = f"{subject} {said}" if said and not asked and self.chance(0.7) else text
            return f"!clause={quantifier} {text} {number}"
        if asked:
            return f"!clause={quantifier} is {subject} {amount}"
        brief = f"{self.noun(True)} (:|count|,|) {amount}"
        return f"!clause={quantifier} ({subject} (is|is|is|should be|must be|stays|) {amount}|{subject} is {amount}|{brief})"

    def _said_of(self, subject: str, plural: bool, asked: bool, joint: str = "") -> str:
        """A clause, or its question. `joint` is the move between subject and predicate."""
        if not asked:
            return f"{subject} {joint} {self.said(plural, 'finite')}"
        if self.chance(0.35):
            return (
                f"{'do' if plural else 'does'} {subject} {joint} {self.said(plural, 'after-does')}"
            )
        return f"{'are' if plural else 'is'} {subject} {joint} {self.said(plural, 'after-is')}"

    def _predication(self, asked: bool) -> str:
        quantifier, determiner, plural = self._some_quantity()
        if quantifier not in ("some", "none") and self.chance(0.15):
            determiner, plural = f"{determiner} of the", True
        subject = f"{determiner} {self.things(plural, modified=0.12)} {'HERE' * self.chance(0.06)}"
        if self.chance(0.12):
            quantifier, subject = self.weighted(
                {
                    ("some", "noun:(someone|somebody|anyone|anybody)"): 3,
                    ("some", "thing:(something|anything)"): 1,
                    ("none", "(noun:nobody|no (-||) noun:one)"): 3,
                    ("none", "thing:nothing"): 1,
                }
            )
            subject, plural = subject.replace("noun:", "noun(+|):"), False
        return f"!clause={quantifier} {self._said_of(subject, plural, asked)}"

    def _about_the_one(self, asked: bool) -> str:
        subject, is_ordered = self.the_one(ordered=0.35)
        if self.chance(0.15):
            best = self.ordered(
                self.random.choice(["thing:(thing|object|item)", "first:one", self.noun(False)])
            )
            best = (
                f"the @GROUP {best}" if self.chance(0.8) else f"@GROUP first:the {self.ordered('')}"
            )
            subject = (
                f"the {subject} @SELECT"
                if is_ordered
                else f"(the|a) {self.head(False, plain=True)}"
            )
            return f"!clause=some {'is' * asked} {subject} {'is' * (not asked)} (also||) {best}"
        if self.chance(0.3) and is_ordered:
            what = f"({marked('look', self.look('colours'))}|(a|an) {self.noun(False)}|a {self.noun(False)})"
            return f"!clause=some {'is' * asked} the {subject} {'is' * (not asked)} @SELECT {what}"
        return (
            f"!clause=some {self._said_of(f'the {subject}', False, asked, '@SELECT' * is_ordered)}"
        )

    def _every(self, asked: bool) -> str:
        one, many = (
            f"{self.things(plural, modified=0.15)} {'HERE' * self.chance(0.12)}"
            for plural in (False, True)
        )
        subject, plural = self.weighted(
            {
                (
                    f"(every|every|every|each|each|every single|each and every|every last) {one}",
                    False,
                ): 10,
                (
                    f"(all|all|all the|all the|all of the|all of the|all these|both|both of the|100 % of the) {many}",
                    True,
                ): 9,
                (f"(each|every one|each one|every single one) of the {many}", False): 2,
                (f"(the|the|these|) {many} (all|all|each|always)", True): 2,
                (f"all (of the|the||) (two|three|four|five|2|3|4|5|6) {many}", True): 1,
                (
                    f"(all|all the|all of the) {self.noun(True)} and (the|all|) @EITHER {self.noun(True)}",
                    True,
                ): 0.7,
                ("(noun(+|):(everyone|everybody)|thing:everything) (HERE||)", False): 2,
            }
        )
        if self.chance(0.12):
            return self._every_in_other_words(one, many, asked)
        if self.chance(0.08) and not asked and subject.startswith(("(every|", "(all|")):
            return f"!clause=not-every not {self._said_of(subject, plural, asked, '@SHARE')}"
        text = self._said_of(subject, plural, asked, "@SHARE")
        if self.chance(0.05) and not asked:
            text = f"{subject} @SHARE (must|should|has to|needs to|ought to) (be {self.said(plural, 'after-is')}|{self.said(plural, 'after-does')})"
        return f"!clause=every {text} {'(, without exception|, no exceptions|without fail)' * self.chance(0.03)}"

    def _every_in_other_words(self, one: str, many: str, asked: bool) -> str:
        plain, other = self.head(False, plain=True), self.noun(False)
        relation, preposition = self.entry("prepositions")
        link = f"!relation={relation} !link=some {preposition}"
        there = "is there" if asked else "(there is|there's)"
        is_it = "is it" if asked else "it is"
        return "!clause=every " + self.one_of(
            (
                3,
                lambda: (
                    f"{'are' * asked} (the|the|) {many} {'are' * (not asked)} (all|all|all|always|each) @SHARE {self.said(True, 'after-is')}"
                ),
            ),
            (2, lambda: self._said_of(f"the {many}", True, asked, "@SHARE")),
            (
                1,
                lambda: (
                    f"for (each|every|any) {one} (,|) {is_it} @SHARE {self.predicate(False, 'after-is')}"
                ),
            ),
            (
                1,
                lambda: (
                    f"(if|whenever|wherever) (there is|there's|you see|something is) a {plain} (,|, then) {is_it} @SHARE {self.predicate(False, 'after-is')}"
                ),
            ),
            (2, lambda: self._converse(plain, other, relation, link, there, asked)),
            (
                1,
                lambda: (
                    f"({there}|{'are there' if asked else 'there are'}|PICTURE (has|contains|shows)) (only|nothing but) @SHARE {self.noun(True)} {self._here()}"
                ),
            ),
            (
                1,
                lambda: self._said_of(f"only (the|) {self.head(True)}", True, asked, "@SHARE_BACK"),
            ),
        )

    def _converse(
        self, one: str, other: str, relation: str, link: str, there: str, asked: bool
    ) -> str:
        """ "Every table has a cup on it", where the relation runs from the cup to the table."""
        if (converse := CONVERSES.get(relation)) is None:
            return self._said_of(f"every {one}", False, asked, "@SHARE")
        link = link.replace(f"!relation={relation} ", f"!relation={converse} ")
        has = f"{'does' * asked} (every|each) {one} @SHARE @RELATE {'*have' if asked else '*has'}"
        return f"({has} (a|an)|for (every|each) {one} (,|) {there} (a|an|some) @SHARE @RELATE) {other} {link} it"

    def _share(self, asked: bool) -> str:
        fraction, words = self.weighted(
            {
                ("1/2", "(half|half|50 %|50 percent|one half)"): 6,
                ("1/3", "(a third|one third|1 / 3)"): 1,
                ("1/4", "(a quarter|one quarter|25 %|a fourth|1 / 4)"): 1,
                ("2/3", "(two thirds|two - thirds|2 / 3)"): 1,
                ("3/4", "(three quarters|three - quarters|75 %|3 / 4)"): 1,
            }
        )
        sides = {
            ">=": "at least",
            ">": "(more than|over)",
            "<=": "(at most|no more than)",
            "<": "(less than|fewer than|under)",
            "=": "(exactly|)",
        }
        quantifier = self.random.choice(list(sides))
        determiner = f"{sides[quantifier]} {words} (of the|of the|the|of all|of)"
        if self.chance(0.4):
            quantifier, fraction = ">", "1/2"
            determiner = "(most|most|most of the|(the|a) majority of (the|))"
        subject = f"{determiner} {self.things(True, modified=0.1)}"
        return f"!clause={quantifier} !fraction={fraction} {self._said_of(subject, True, asked, '@SHARE')}"

    def _comparison(self, asked: bool) -> str:
        one, other = (self.things(True, modified=0.2) for _ in range(2))
        other = f"@COMPARE {other} {self._here()}"
        there = (
            f"(are there|do (we|you) (have|see)|does PICTURE {SHOWS})"
            if asked
            else "(there are|there are|i see|we have|PICTURE (has|contains|shows)|)"
        )
        than, numbers = (
            "(than|than|than there are)",
            f"{'is' * asked} {_NUMBER_OF} {one} {'is' * (not asked)}",
        )
        quantifier, text = self.weighted(
            {
                (">", f"{there} more {one} {than} {other}"): 5,
                ("<", f"{there} (fewer|less) {one} {than} {other}"): 3,
                (
                    "=",
                    f"{there} ((exactly|just||) as many {one} as|(the same|an equal) number of {one} (as|and)|equal numbers of {one} and) {other}",
                ): 3,
                (">=", f"{there} (at least as many {one} as|no fewer {one} than) {other}"): 2,
                ("<=", f"{there} (at most as many {one} as|no more {one} than) {other}"): 1,
                (">", f"{'do' * asked} (the|) {one} outnumber (the|) {other}"): 1,
                (
                    "<",
                    f"{'are' * asked} (the|) {one} {'are' * (not asked)} (outnumbered by|fewer than|rarer than|less (common|numerous) than) (the|) {other}",
                ): 1,
                (
                    ">",
                    f"{'are' * asked} (the|) {one} {'are' * (not asked)} more (common|numerous|frequent) than (the|) {other}",
                ): 0.5,
                (">", f"{numbers} (greater|larger|higher|more) than {_NUMBER_OF} {other}"): 1,
                ("<", f"{numbers} (less|smaller|lower) than {_NUMBER_OF} {other}"): 1,
                ("=", f"{numbers} (equal to|the same as) {_NUMBER_OF} {other}"): 1,
                ("!=", f"{numbers} (different from|not equal to) {_NUMBER_OF} {other}"): 0.3,
            }
        )
        return f"!clause={quantifier} {text}"

    def _place_first(self) -> str:
        """A relation that comes before its subject."""
        relation, preposition = self.entry("prepositions")
        return f"!relation={relation} !link=some {preposition} (the|the|a) {self.head(False, plain=True)}"

    def _fronted(self, asked: bool) -> str:
        quantifier, determiner, plural = self._some_quantity()
        be = "are" if plural else "is"
        there = f"{be} there" if asked else f"(there {be}|{be}|{be}|i see|you can see)"
        return f"!clause={quantifier} {self._place_first()} (,|) {there} {determiner} @RELATE_BACK {self.head(plural)}"
