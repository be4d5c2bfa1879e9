"""Whole texts: statements, questions, commands and fragments, each with its true reading."""

from collections.abc import Iterator
from random import Random

from groundling.worlds.english.markup import Word, marked, parse
from groundling.worlds.english.phrases import Phrases, Quantity

_OPENING = """((ok|okay|so|hey|hi|hello|well|um|hmm|right|alright|now|and|also|next|first|quick question|question|just curious|
out of curiosity|one more thing|sanity check|quick check|just checking|for the record|by the way|btw|sorry|excuse me|
in PICTURE|looking at PICTURE|for PICTURE|based on PICTURE|from PICTURE|just to be sure|quickly|honestly|
i wonder|i was wondering|q|task|query|check|for (my|the) (report|audit|log)|real quick|before we (go on|start)) (,|,|:|-|)|please|pls|kindly)"""
_CLOSING = "(, please|please|, thanks|thanks|thx|pls|for me|, thank you|if you can|if any|, if any|, exactly|exactly|at the moment|today|again|then)"
_ASKING = """((can|could|would|will) you (please|) (tell me|say|check|work out|figure out|let me know|see|determine)|tell me|tell me|let me know|
(i want|i need|i'd like|i would like|we need) to know|do you know|any idea|find out|check|work out|say|report|determine|i wonder|i'm curious)"""
_CLAIMING = """((check|verify|confirm|make sure|ensure|assert|show|be sure|double - check|validate) (that|that|)|(check|see|test|say|tell me|verify|determine|let me know) (if|whether)|
ASKING (if|whether)|is it (true|correct|the case|right|fair to say|so) that|(true or false|yes or no|t / f|claim|rule|statement|requirement) (:|,|-|)|
i (think|believe|bet|guess|reckon|expect|assume|suspect) (that|)|it (seems|appears|looks) (that|like|as if)|looks like|am i right that|would you say (that|)|it is true that|apparently|clearly|surely)"""
_DENYING = "(it is|it's) (not (true|the case)|false) that"
_TAG = "(, right ?|, correct ?|, yes ?|, true ?|, isn't it ?|, yes or no ?|, true or false ?|or not ?|- true ?|, agreed ?)"
_FINDING = """(find|find|find|show me|show|locate|point to|point out|point at|select|highlight|pick|pick out|mark|get|get me|give me|identify|box|circle|
outline|list|flag|return|look for|search for|grab|detect|find me|spot|crop|draw a box around|zoom in on|click (on|)|choose|fetch|pull out|single out|bring up|
(can|could|would) you (please|) (find|show me|point to|locate|highlight|mark|pick out)|i (want|need|mean)|i'm (looking for|after)|i want to see|let me see|go to|focus on)"""
_COUNTING = """((count|count|count|count up|tally|tally up|add up|total up|enumerate|(can|could|would) you (please|) count|i need you to count|go count|just count) (the|the|all the|all|all of the|the number of|up the||)|
((what is|what's|whats|give me|tell me|i need|i want|report|get|return|show me|find|compute|calculate|print|provide|state|can i get|i'd like) (the|the|a)|the|||)
(number|number|total number|count|total|tally|total count|quantity|amount|headcount|head count|exact number|no .|num|#|nr) of (the|all|||||))"""
_NUMBER_OF = "the (number|number|count|total number|total|amount|tally|quantity) of"
_SHOWS = "(contain|show|have|include|feature|depict|hold)"
_UNSUPPORTED = """(why (is|are|does|did) the ONE SAID|(when|how) (did|will|does) the ONE (arrive|leave|move|work|break|get there)|
how (old|far|tall|big|heavy|fast|long|much|wide|large|close|expensive|high|deep) (is|are) the ONE (from the MANY|in (pixels|meters|cm)||)|
what (time|day|year|season|city|country|brand|model|breed|size|weather) is (it|this|the ONE)|(describe|explain|summarize|caption|translate|read|write about|remove|delete|blur|paint|move|measure|rotate) (PICTURE|the ONE|the MANY)|
what (is|are|was) the (average|mean|median|total|combined|maximum|minimum) (size|area|width|height|distance|speed|weight|age|price) of the MANY|
what (percentage|fraction|share|proportion|percent) of (the|) MANY (are SAID|is there)|what is the (distance|difference|gap|angle|ratio) (between|of) the ONE and the ONE|
(is|are) there an (even|odd) number of MANY|is the number of MANY (even|odd|prime|a multiple of 3)|(are there|there are|) between (2|3|two|one|5) and (4|five|6|10|three) MANY|
(are there|there are) (two or three|3 or 4|2 to 5|one or two|2 - 4) MANY|(FINDING|) the (two|three|2|3|four|top 3|top five) (largest|smallest|leftmost|rightmost|biggest|nearest|highest) MANY|
(FINDING|) the (sixth|seventh|eighth|ninth|tenth|6th|7th|10th) (ONE from the (left|right|top)|largest ONE)|(are there|there are) (twice|three times|half) as many MANY as MANY|
how many (more|fewer) MANY (than MANY are there|are there than MANY)|how many (kinds|types|classes|sorts|categories) (of MANY|) are there|
(how many MANY are|FINDING the MANY|is the ONE) (wider|taller|bigger|smaller|larger) than (50|100|20|32) (pixels|px|cm|percent|%)|
(how many|FINDING) MANY (with|have) (a|) (confidence|score|area|iou) (above|over|below|of at least|>) (0.5|0.8|90 %|0.25|500)|
(are|do) (all|) the MANY (in a (row|line|circle)|evenly spaced|the same (size|colour|color|height)|line up|sorted|aligned)|
(is|are) (the|a) ONE (the same (size|colour|color|kind) as|twice as (big|large) as|within (2|10|5) (meters|metres|feet|pixels) of) the ONE|
(a|the) ONE and (a|the) ONE are (both|) SAID|what does the ONE (say|mean|want|cost|weigh)|who (took|made|owns) (PICTURE|the ONE)|
(hello|hi|thanks|help|good morning|what can you do|who are you|tell me a joke|what is this|what is going on|what happened)|
(wie viele|combien de|cuantos|hay un|gibt es|il y a un|quanti|ou est le|donde esta el|wo ist der) MANY (sind da|y a - t - il|hay|dans l'image|en la foto|im bild|))"""


def sentences(seed: int) -> Iterator[list[Word]]:
    """Without end. The first marked word carries the `kind` of the text."""
    writer = Writer(Random(seed))
    while True:
        yield writer.sentence()


class Writer(Phrases):
    def sentence(self) -> list[Word]:
        kind, text = self.one_of(
            (38, lambda: ("statement", self._statement())),
            (20, lambda: ("number", self._how_many())),
            (20, lambda: ("phrase", self._request())),
            (14, lambda: ("phrase", self._pointing())),
            (3, self._what),
            (3, lambda: ("unsupported", self._unsupported())),
        )
        opening, closing = _OPENING * self.chance(0.1), _CLOSING * self.chance(0.07)
        text = f"!kind={kind} {opening} {text} {closing} (?|?|.|.|!|? ?||||||)"
        words = parse(self.finished(text.replace("ASKING", _ASKING)))
        for word in words:
            # A class name can be any word, and then it marks that word wherever it stands.
            word.named = word.named or self.chance(0.02 if word.role == "look" else 0.002)
        return words

    def _here(self) -> str:
        return "HERE" * self.chance(0.25)

    def _statement(self) -> str:
        if self.chance(0.42):
            return f"{self._clause(asked=True)} {'(or not|, yes or no|? yes or no|? y / n)' * self.chance(0.03)}"
        text = self._clause(asked=False)
        if self.chance(0.08):
            return self._connected(text)
        if self.chance(0.02):
            for quantifier, opposite in (("some", "none"), ("every", "not-every")):
                if text.count(fact := f"!clause={quantifier} ") == 1:
                    return f"{_DENYING} {text.replace(fact, f'!clause={opposite} ')}"
        return f"{_CLAIMING * self.chance(0.3)} {text} {_TAG * self.chance(0.06)}"

    def _connected(self, first: str) -> str:
        second = self._clause(asked=False)
        connective, before, between = self.weighted(
            {
                ("and", "", "(and|and|, and|but|, but|;|while|and also|.)"): 6,
                ("or", "(either||)", "(or|, or|or else)"): 2,
                ("if", "(if|whenever)", "(,|, then|then)"): 1,
                ("iff", "", "(if and only if|exactly when|iff)"): 0.4,
            }
        )
        return f"{before} {first} {between} @CLAUSE !connective={connective} {second}"

    def _clause(self, asked: bool) -> str:
        return self.one_of(
            (28, lambda: self._existence(asked)),
            (8, lambda: self._absence(asked)),
            (6, lambda: self._number_is(asked)),
            (22, lambda: self._predication(asked)),
            (9, lambda: self._about_the_one(asked)),
            (17, lambda: self._every(asked)),
            (3, lambda: self._share(asked)),
            (4, lambda: self._comparison(asked)),
            (3, lambda: self._fronted(asked)),
        )

    def _some_quantity(self) -> Quantity:
        return self.one_of(
            (5, lambda: Quantity("some", "(a|a|an|any|some|a|even a single|even one)", False)),
            (3, lambda: Quantity("some", "(any|any|some|any of the|one of the|some of the|)", True)),
            (2, lambda: Quantity("none", "(no|no|no|no|not a single|not one|not even one)", False)),
            (3, lambda: Quantity("none", "(no|no|no|no|absolutely no|none of the|really no)", True)),
            (9, self.quantity),
        )

    def _existence(self, asked: bool) -> str:
        quantifier, determiner, plural = self._some_quantity()
        things = f"{determiner} {self.things(plural, modified=0.4)}"
        if self.chance(0.05) and quantifier in ("some", "="):
            other = self._some_quantity()
            connective = "or" if self.chance(0.2) and other.quantifier != "some" else "and"
            joint = "or" if connective == "or" else "(and|and|but|as well as|plus|, and)"
            things = f"{determiner} {self.head(plural)} {joint} {other.words} @CLAUSE !connective={connective} !clause={other.quantifier} {self.head(other.plural)}"
        elif self.chance(0.04) and quantifier == "=":
            quantifier, more = self.weighted({(">=", "(or more|at least|minimum|, at least|, or more)"): 2, ("<=", "(or (fewer|less)|at most|max|, tops|, at most|maximum)"): 1})
            value, number = self.number()
            things = f"{number} {self.head(value != 1)} {more}"
        be, here = "are" if plural else "is", self._here()
        if asked:
            frame = f"""({be} there {things} {here}|{be} there {things} {here}|{be} there {things} SEEN {here}|(do|can|did) (you|we|i) (see|spot|find|have|count|detect|make out|get) {things} {here}|
            does PICTURE {_SHOWS} {things}|{be} {things} (SEEN {here}|HERE)|(do|does) {things} (appear|exist|show up|occur) {here}|(have we got|have you got|got|has PICTURE got) {things} {here}|
            can {things} be SEEN {here}|(were|was) {things} SEEN|did (the (detector|model)|it) (find|detect|pick up|catch) {things}|{things} {here} ?)"""
        else:
            there = "(there are|there are|there are|there's|there're|there exist|there were)" if plural else "(there is|there is|there's|theres|there exists|there was)"
            frame = f"""({there} {things} {here}|{there} {things} {here}|{there} {things} {here}|{there} {things} SEEN {here}|(i|we|you) (see|can see|count|have|spot|found|counted|need|'ve got|got) {things} {here}|
            (PICTURE|it|this) (contains|shows|has|includes|features|depicts|holds|has got|(should|must) {_SHOWS}) {things}|{things} {be} (SEEN {here}|HERE)|{things} (appear|appears|exist|exists|show up|can be SEEN) {here}|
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
            frame = f"""(is PICTURE (completely|totally|||) {free}|is PICTURE {bare} (-|) free|(is (the|a) {bare}|are (the|) {bare_many}) {gone}|does PICTURE (lack|not {_SHOWS}) (any {many}|a {one})|
            are there (not any|no|zero) {many} {here}|(is|are) (noun:(nobody)|no noun:one) (HERE|SEEN)|are we (out of|missing|without) {bare_many})"""
        else:
            frame = f"""(there (aren't|are not|arent|weren't) any {many} {here}|there (isn't|is not|isnt|'s not) (a|any|a single|even one|one) {one} {here}|
            (i|we|you) (don't|do not|can't|cannot|couldn't|didn't|can not) (see|find|spot|have|detect) (any {many}|a {one}|a single {one}) {here}|PICTURE (doesn't|does not|shouldn't|must not) {_SHOWS} (any {many}|a {one})|
            PICTURE (is (completely|totally|||) {free}|lacks (any|) {many}|is {bare} (-|) free)|((the|a|) {bare} is|(the|) {bare_many} are) {gone}|(there is|there's|i see|) no (sign|trace) of (a {one}|(any|) {many}) {here}|
            (the|) {bare_many} (aren't|are not|don't appear|do not appear|don't exist) HERE|there (shouldn't|should not|must not) be any {many} {here}|(the absence|absence|lack) of {many}|
            (there is|there's|i see) (noun:nobody|no noun:one|thing:nothing) ({self.predicate(False, "reduced")}|{here})|{bare_many} (:|-|?) none|no {many} (whatsoever|at all|anywhere|to be seen|in sight|left))"""
        return f"!clause=none {frame}"

    def _number_is(self, asked: bool) -> str:
        quantifier, (_, wording) = self.entry("comparisons")
        number, things = self.number(0)[1], self.things(True)
        amount = wording.replace("N", number)
        subject = f"({_NUMBER_OF} {things} {self._here()}|{_NUMBER_OF} {things}|(the|) {self.noun(False)} (count|total|tally)|(number|count|#) of {things})"
        verbs = {">": "exceed", ">=": "(reach|hit)", "=": "(equal|come to)", "<=": "not exceed", "<": "(stay|fall) (under|below)"}
        if quantifier in verbs and self.chance(0.2):
            verb = verbs[quantifier]
            text = f"does {subject} {verb}" if asked else f"{subject} (does|should|must) {verb}"
            said = {">": "exceeds", ">=": "reaches", "=": "equals", "<=": "(doesn't exceed|never exceeds)"}.get(quantifier)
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
            return f"{'do' if plural else 'does'} {subject} {joint} {self.said(plural, 'after-does')}"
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
            head = self.head(False, plain=True)
            is_best = f"@GROUP {self.ordered(self.random.choice([f'thing:(thing|object|one|item)', self.noun(False)]))}"
            return f"!clause=some {'is' * asked} (the|a) {head} {'is' * (not asked)} the {is_best}"
        if self.chance(0.3) and is_ordered:
            what = f"({marked('look', self.look('colours'))}|(a|an) {self.noun(False)}|a {self.noun(False)})"
            return f"!clause=some {'is' * asked} the {subject} {'is' * (not asked)} @SELECT {what}"
        return f"!clause=some {self._said_of(f'the {subject}', False, asked, '@SELECT' * is_ordered)}"

    def _every(self, asked: bool) -> str:
        one, many = (f"{self.things(plural, modified=0.15)} {'HERE' * self.chance(0.12)}" for plural in (False, True))
        subject, plural = self.weighted(
            {
                (f"(every|every|every|each|each|every single|each and every|every last) {one}", False): 10,
                (f"(all|all|all the|all the|all of the|all of the|all these|both|both of the|100 % of the) {many}", True): 9,
                (f"(each|every one|each one|every single one) of the {many}", False): 2,
                (f"(the|the|these|) {many} (all|all|each|always)", True): 2,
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
            (3, lambda: f"{'are' * asked} (the|the|) {many} {'are' * (not asked)} (all|all|all|always|each) @SHARE {self.said(True, 'after-is')}"),
            (2, lambda: self._said_of(f"the {many}", True, asked, "@SHARE")),
            (1, lambda: f"for (each|every|any) {one} (,|) {is_it} @SHARE {self.predicate(False, 'after-is')}"),
            (1, lambda: f"(if|whenever|wherever) (there is|there's|you see|something is) a {plain} (,|, then) {is_it} @SHARE {self.predicate(False, 'after-is')}"),
            (2, lambda: self._converse(plain, other, relation, link, there, asked)),
            (1, lambda: f"({there}|{'are there' if asked else 'there are'}|PICTURE (has|contains|shows)) (only|nothing but) @SHARE {self.noun(True)} {self._here()}"),
            (1, lambda: self._said_of(f"only (the|) {self.head(True)}", True, asked, "@SHARE_BACK")),
        )

    def _converse(self, one: str, other: str, relation: str, link: str, there: str, asked: bool) -> str:
        """ "Every table has a cup on it", where the relation runs from the cup to the table."""
        if (converse := CONVERSES.get(relation)) is None:
            return self._said_of(f"every {one}", False, asked, "@SHARE")
        link = link.replace(f"!relation={relation} ", f"!relation={converse} ")
        has = f"does (every|each) {one} have" if asked else f"(every|each) {one} has"
        return f"({has}|for (every|each) {one} (,|) {there}) (a|an|some) @SHARE @RELATE {other} {link} it"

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
        sides = {">=": "at least", ">": "(more than|over)", "<=": "(at most|no more than)", "<": "(less than|fewer than|under)", "=": "(exactly|)"}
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
        there = f"(are there|do (we|you) (have|see)|does PICTURE {_SHOWS})" if asked else "(there are|there are|i see|we have|PICTURE (has|contains|shows)|)"
        than, numbers = "(than|than|than there are)", f"{'is' * asked} {_NUMBER_OF} {one} {'is' * (not asked)}"
        quantifier, text = self.weighted(
            {
                (">", f"{there} more {one} {than} {other}"): 5,
                ("<", f"{there} (fewer|less) {one} {than} {other}"): 3,
                ("=", f"{there} ((exactly|just||) as many {one} as|(the same|an equal) number of {one} (as|and)|equal numbers of {one} and) {other}"): 3,
                (">=", f"{there} (at least as many {one} as|no fewer {one} than) {other}"): 2,
                ("<=", f"{there} (at most as many {one} as|no more {one} than) {other}"): 1,
                (">", f"{'do' * asked} (the|) {one} outnumber (the|) {other}"): 1,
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
        if self.chance(0.4):
            subject = f"(a|the|the|some) {self.head(False, plain=True)}"
            has = f"does {subject} have" if asked else f"{subject} has"
            return f"!clause=some {has} {self._with_it(False)}"
        return f"!clause={quantifier} {self._place_first()} (,|) {there} {determiner} @RELATE_BACK {self.head(plural)}"

    def _with_it(self, plural: bool) -> str:
        """ "No cup above it", said of the thing that is below."""
        relation = self.random.choice(list(CONVERSES))
        quantifier, determiner, several = self._some_quantity()
        wording, it = self.wording["prepositions"][relation], "them" if plural else "it"
        if relation in ("left-of", "right-of") and self.chance(0.5):
            wording, it = f"(to|on) {'their' if plural else 'its'} *{relation.removesuffix('-of')}", ""
        facts = f"!relation={CONVERSES[relation]} !link={quantifier}"
        return f"{determiner} @RELATE {facts} {self.noun(several)} {wording} {it} @CLOSE"

    def _how_many(self) -> str:
        things, here = self.things(True, modified=0.3), self._here()
        if self.chance(0.04):
            things = f"{self.noun(True)} (and|and|plus|&) @EITHER {self.noun(True)} (combined|together||)"
        elif self.chance(0.03):
            things = f"{self.head(True)} (with|that have) {self._with_it(True)}"
        bare, many = self.things(True, modified=0.08), "(how many|how many|how many|how many|how many|how many|exactly how many|roughly how many|just how many|how much|howmany|what number of)"
        ends = f"""(are there|are there|are there {here}|(are|were) SEEN {here}|are HERE|(do|can|did) (you|we|i) (see|count|find|have|spot|detect|make out|get) {here}|
        does PICTURE {_SHOWS}|(appear|exist|show up|occur) {here}|can be SEEN {here}|have (we|you|i) got {here}|did (the (detector|model)|it) (find|detect|pick up)|HERE|are we (looking at|dealing with|talking about)|||)"""
        owner = f"(the|the|this|that) {self.the_one(1, ordered=0.3)[0]}"
        return self.one_of(
            (22, lambda: f"{many} {things} {ends}"),
            (30, lambda: f"{many} (of the|of these||||) {bare} {'HERE' * self.chance(0.08)} {self.said(True, 'finite')} {'HERE' * self.chance(0.08)}"),
            (4, lambda: f"{many} {bare} (are there|do you see|can you (see|find|count)) {self.modifier(True)}"),
            (2, lambda: f"{many} {self.head(True)} have {self._with_it(True)}"),
            (22, lambda: f"{_COUNTING} {things} (SEEN|you (can|) see|||||||) {here}"),
            (6, lambda: f"(ASKING|count) how many {things} (there are {here}|you (can|) (see|find|count) {here}|are (SEEN|HERE)|PICTURE (has|contains|shows)|we have|)"),
            (4, lambda: f"(ASKING|count) how many (of the|) {bare} {self.said(True, 'finite')}"),
            (4, lambda: f"((what is|what's|give me|i need|get|report) (the|a)|||) (total|) {self.noun(self.chance(0.3))} (count|count|total|tally|headcount|quantity) {here}"),
            (2, lambda: f"({things} (:|,|-|?) (how many (are there|)|count (them|)|total|number)|total {things}|count (every|each) {self.things(False)}|there are how many {things})"),
            (1.5, lambda: f"how many {self.head(True)} @RELATE !relation=belongs-to !link=some (*does {owner} (have|hold|wear|carry|contain)|*is {owner} (wearing|holding|carrying))"),
            (1.5, lambda: f"{self._place_first()} , (how many @RELATE_BACK {self.head(True)} (are there|do you see|)|count the @RELATE_BACK {self.head(True)})"),
            (1.5, lambda: f"(of|among|out of) (the|all the) {self.head(True)} (HERE||) , how many {self.said(True, 'finite')}"),
        )

    def _request(self) -> str:
        one, many = self.the_one(ordered=0.75)[0], self.things(True, modified=0.8)
        if self.chance(0.04):
            many = f"{self.head(True)} (with|that have) {self._with_it(True)}"
        elif self.chance(0.02):
            many = f"thing:(everything|anything) (except|but|other than|that is not|apart from) (the|a|) @NOT {self.noun(True)}"
        head, here = self.head(False, plain=True), "HERE" * self.chance(0.12)
        is_best = self.ordered("(thing:one|||)")
        return self.one_of(
            (22, lambda: f"{_FINDING} the {one} {here}"),
            (12, lambda: f"the {one} {here}"),
            (6, lambda: f"((where is|where's|wheres|which is|which one is|which one's|where can i find) the {one} {here}|ASKING (where|which) the {one} is)"),
            (10, lambda: f"(which|which|what) {head} (HERE||||) (is|is|is|sits|stands|lies|comes|appears) (the|the|) {is_best}"),
            (3, lambda: f"((of|among|out of) (all|all of|) the {self.head(True, plain=True)} (,|) (which (one|) is|{_FINDING}) the {is_best}|which of the {self.head(True, plain=True)} is (the|) {is_best})"),
            (2, lambda: f"({_FINDING}|which is|) the {self._best_of()}"),
            (1.5, lambda: f"({_FINDING}|) whichever {head} is (the|) {is_best}"),
            (1, lambda: f"(who is|who's|which thing:one is) (the|) {is_best}".replace("(who is|who's|", "(noun(+|):who is|noun(+|):who's|")),
            (14, lambda: f"{_FINDING} (the|the|all|all the|all of the|any|those|only the|just the||) {many} {here}"),
            (4, lambda: f"{_FINDING} (every|each|any|a) {self.things(False, modified=0.8)} {here}"),
            (8, lambda: f"(the|the|all|all the|where are the|) {many} {here}"),
            (10, lambda: f"(ASKING|||||) (which|which|which of the|what) {self.head(True)} {self.said(True, 'finite')}"),
            (3, lambda: f"(which {head}|noun(+|):who) {self.said(False, 'finite')}"),
        )

    def _best_of(self) -> str:
        sense, (before, _, _) = self.entry("orders")
        nth = self.ordinal() if self.chance(0.15) else ""
        return f"{nth} !order={sense} {before} (one||) (of|among|out of) (the|all the|all) {self.head(True)}"

    def _pointing(self) -> str:
        """A phrase as people type it in a hurry, without articles or with no noun at all."""
        clothes = marked("look", f"{self.look('colours')} {self.look('clothes')}")
        bare = self.one_of(
            (3, lambda: clothes),
            (1, lambda: marked("look", self.look("colours"))),
            (1, lambda: marked("look", f"{self.look('adjectives')} {self.look('features')}")),
            (1, lambda: marked("look", self.look(self.random.choice(["actions", "adjectives", "clothes"])))),
        )
        noun = self.noun(False)
        head = self.one_of(
            (10, lambda: self.head(False)),
            (3, lambda: bare),
            (2, lambda: f"({bare} {noun}|{noun} {bare})"),
            (6, lambda: f"{self.head(False)} {self.look_phrase()}"),
            (2, lambda: f"{self.head(False)} {self.look_phrase()} (and|,|||) {self.look_phrase()}"),
            (1, lambda: f"(piece|slice|half|part|bunch|pile|pair|back|top|side|stack|bit) of (a|the|) {self.head(False)}"),
            (1, lambda: "(thing:one|)"),
        )
        more = self._restriction(0) if self.chance(0.3) else ""
        text = self.ordered(head, more) if self.chance(0.5) or "thing:one|" in head else f"{head} {more}"
        if self.chance(0.1):
            text += f" {self.look_phrase()}" if "RELATE" not in text and "LANDMARK" not in text else ""
        text = self.finished(text)
        if self.chance(0.6):
            return " ".join(word for word in text.split() if word not in ("the", "a", "an"))
        return f"(the|the|a|this is the|that) {text}"

    def _what(self) -> tuple[str, str]:
        one = f"(the|the|that|this) {self.the_one()[0]}"
        return self.one_of(
            (4, lambda: ("colour", f"((what|which) (color|colour) (is|are) {one}|(what is|what's|tell me|name|) the (color|colour) of {one}|ASKING what (color|colour) {one} is)")),
            (1, lambda: ("material", f"(what (is|are) {one} made (of|from|out of)|what material is {one}|what is the material of {one})")),
            (1, lambda: ("action", f"(what is|what's) {one} doing")),
            (3, lambda: ("name", f"(thing:what|thing:what|what (kind of|type of|sort of|) thing:(object|thing|item)) {self.said(False, 'finite')}")),
            (1, lambda: ("name", f"thing:what's {self.said(False, 'after-is')}")),
            (2, lambda: ("name", f"(what is|what's|name|what (class|label|kind of thing|type) is|what do you call) the {self.ordered('thing:(thing|object|item)')}")),
            (1, lambda: ("name", f"(what (kind|type|sort|class) of {self.noun(False)} {self.said(False, 'finite')}|what thing:(objects|things|classes|items) are (there|HERE|SEEN)|thing:what (is HERE|do you see))")),
            (1, lambda: ("name", f"thing:what @RELATE !relation=belongs-to !link=some (*is {one} (holding|wearing|carrying)|*does {one} (have|hold|contain))")),
        )

    def _unsupported(self) -> str:
        text = _UNSUPPORTED.replace("FINDING", _FINDING).replace("SAID", "(PLACED|) (on|near|left of|in) the ONE")
        return text.replace("ONE", self.noun(False)).replace("MANY", self.noun(True))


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
