"""Whole texts: statements, questions, commands and fragments, each with its true reading."""

from collections.abc import Iterator
from random import Random

from groundling.worlds.english.clauses import SHOWS
from groundling.worlds.english.markup import Word, marked, parse
from groundling.worlds.english.turns import Turns

_OPENING = """((ok|okay|so|hey|hi|hello|well|um|hmm|right|alright|now|and|also|next|first|quick question|question|just curious|
out of curiosity|one more thing|sanity check|quick check|just checking|for the record|by the way|btw|sorry|excuse me|
in PICTURE|looking at PICTURE|for PICTURE|based on PICTURE|from PICTURE|just to be sure|quickly|honestly|
yo|yeah|oh|ah|uh|er|wait|look|listen|anyway|actually|basically|finally|lastly|then|great|cool|good|thanks|morning|so anyway|ok so|ok now|right then|
last one|next one|next question|another one|simple one|easy one|be honest|to be clear|just to check|just checking|just to confirm|to confirm|for starters|if possible|if you don't mind|
i wonder|i was wondering|q|task|query|check|for (my|the) (report|audit|log)|real quick|before we (go on|start)) (,|,|:|-|)|please|pls|kindly)"""
_CLOSING = "(, please|please|, thanks|thanks|thx|pls|for me|, thank you|if you can|if any|, if any|, exactly|exactly|at the moment|today|again|then|though|now|roughly|, mate|, if possible|, if you would|, cheers|cheers|ty|lol|asap|by any chance|perhaps|maybe|, i think|, i guess|, do you think|, would you|for sure|currently|, if there (is one|are any))"
_ASKING = """((can|could|would|will) you (please|) (tell me|say|check|work out|figure out|let me know|see|determine)|tell me|tell me|let me know|
(i want|i need|i'd like|i would like|we need) to know|do you know|any idea|find out|check|work out|say|report|determine|i wonder|i'm curious)"""
_CLAIMING = """((check|verify|confirm|make sure|ensure|assert|show|be sure|double - check|validate) (that|that|)|(check|see|test|say|tell me|verify|determine|let me know) (if|whether)|
ASKING (if|whether)|is it (true|correct|the case|right|fair to say|so) that|(true or false|yes or no|t / f|claim|rule|statement|requirement) (:|,|-|)|
i (think|believe|bet|guess|reckon|expect|assume|suspect) (that|)|it (seems|appears|looks) (that|like|as if)|looks like|am i right that|would you say (that|)|it is true that|apparently|clearly|surely)"""
_DENYING = "(it is|it's) (not (true|the case)|false) that"
_TAG = "(, right ?|, correct ?|, yes ?|, true ?|, isn't it ?|, yes or no ?|, true or false ?|or not ?|- true ?|, agreed ?|, yeah ?|, no ?|, ok ?|, yep ?|, eh ?|, huh ?|, (aren't|are|isn't|is) there ?|, (aren't|are|don't|do) they ?|, (doesn't|does|is) it ?|(.|,|-) is that (right|so|true|correct|the case) ?|. (true|correct|right|confirm|agree) ?|. check (that|it|this))"
_FINDING = """(find|find|find|show me|show|locate|point to|point out|point at|select|highlight|pick|pick out|mark|get|get me|give me|identify|box|circle|
outline|list|flag|return|look for|search for|grab|detect|find me|spot|crop|draw a box around|zoom in on|click (on|)|choose|fetch|pull out|single out|bring up|
(can|could|would) you (please|) (find|show me|point to|locate|highlight|mark|pick out)|i (want|need|mean)|i'm (looking for|after)|i want to see|let me see|go to|focus on)"""
_COUNTING = """((count|count|count|count up|tally|tally up|add up|total up|enumerate|(can|could|would) you (please|) count|i need you to count|go count|just count) (the|the|all the|all|all of the|the number of|up the||)|
((what is|what's|whats|give me|tell me|i need|i want|report|get|return|show me|find|compute|calculate|print|provide|state|can i get|i'd like) (the|the|a)|the|||)
(number|number|total number|count|total|tally|total count|quantity|amount|headcount|head count|exact number|no .|num|#|nr) of (the|all|||||))"""
_UNSUPPORTED = """(why (is|are|does|did) the ONE SAID|(when|how) (did|will|does) the ONE (arrive|leave|move|work|break|get there)|
how (old|far|tall|big|heavy|fast|long|much|wide|large|close|expensive|high|deep) (is|are) the ONE (from the MANY|in (pixels|meters|cm)||)|
what (time|day|year|season|city|country|brand|model|breed|size|weather) is (it|this|the ONE)|(describe|explain|summarize|caption|translate|read|write about|remove|delete|blur|paint|move|measure|rotate) (PICTURE|the ONE|the MANY)|
what (is|are|was) the (average|mean|median|total|combined|maximum|minimum) (size|area|width|height|distance|speed|weight|age|price) of the MANY|
what (percentage|fraction|share|proportion|percent) of (the|) MANY (are SAID|is there)|what is the (distance|difference|gap|angle|ratio) (between|of) the ONE and the ONE|
(is|are) there an (even|odd) number of MANY|is the number of MANY (even|odd|prime|a multiple of 3)|(are there|there are|) between (2|3|two|one|5) and (4|five|6|10|three) MANY (that are|) SAID|
(which ONE (has|contains|holds)|(FINDING|) the ONE with) the (most|fewest|least) MANY|(FINDING|) the (two|three|2|3|four|top 3|top five) (largest|smallest|leftmost|rightmost|biggest|nearest|highest) MANY|
(FINDING|) the (sixth|seventh|eighth|ninth|tenth|6th|7th|10th) (ONE from the (left|right|top)|largest ONE)|(are there|there are) (twice|three times|half) as many MANY as MANY|
how many (more|fewer) MANY (than MANY are there|are there than MANY)|how many (kinds|types|classes|sorts|categories) (of MANY|) are there|
(how many MANY are|FINDING the MANY|is the ONE) (wider|taller|bigger|smaller|larger) than (50|100|20|32) (pixels|px|cm|percent|%)|
(how many|FINDING) MANY (with|have) (a|) (confidence|score|area|iou) (above|over|below|of at least|>) (0.5|0.8|90 %|0.25|500)|
(are|do) (all|) the MANY (in a (row|line|circle)|evenly spaced|the same (size|colour|color|height)|line up|sorted|aligned)|
(is|are) (the|a) ONE (the same (size|colour|color|kind) as|twice as (big|large) as|within (2|10|5) (meters|metres|feet|pixels) of) the ONE|
(a|the) ONE and (a|the) ONE are (both|) SAID|what does the ONE (say|mean|want|cost|weigh)|who (took|made|owns) (PICTURE|the ONE)|
(hello|hi|thanks|help|good morning|what can you do|who are you|tell me a joke|what is this|what is going on|what happened)|
(wie viele|combien de|cuantos|hay un|gibt es|il y a un|quanti|ou est le|donde esta el|wo ist der) MANY (sind da|y a - t - il|hay|dans l'image|en la foto|im bild|))"""
_OFTEN_NAMED = (
    "who",
    "anyone",
    "anybody",
    "someone",
    "somebody",
    "nobody",
    "everyone",
    "everybody",
)
"""They name every box of a person, whatever part they play in the sentence."""


def sentences(seed: int) -> Iterator[list[Word]]:
    """Without end. The first marked word carries the `kind` of the text."""
    writer = Writer(Random(seed))
    while True:
        yield writer.sentence()


class Writer(Turns):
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
            chance = 0.5 if word.text in _OFTEN_NAMED else 0.02 if word.role == "look" else 0.002
            word.named = word.named or self.chance(chance)
        return words

    def _statement(self) -> str:
        if self.chance(0.01):
            connective = self.random.choice(["and", "and", "or"])
            return f"{self._clause(asked=True)} (,|) {connective} @CLAUSE !connective={connective} {self._clause(asked=True)}"
        if self.chance(0.42):
            return f"{self._clause(asked=True)} {'(or not|, yes or no|? yes or no|? y / n)' * self.chance(0.03)}"
        if self.chance(0.03):
            return self.without_a_verb(_TAG)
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
            (2, lambda: self._fronted(asked)),
            (25, lambda: self.rarer_clause(asked)),
        )

    def _how_many(self) -> str:
        things, here = self.things(True, modified=0.3), self._here()
        if self.chance(0.04):
            things = f"{self.noun(True)} (and|and|plus|&) (the||) @EITHER {self.noun(True)} (combined|together|altogether|put together||)"
        bare, many = (
            self.things(True, modified=0.08),
            "(how many|how many|how many|how many|how many|how many|exactly how many|roughly how many|just how many|how much|howmany|what number of)",
        )
        ends = f"""(are there|are there|are there {here}|(are|were) SEEN {here}|are HERE|(do|can|did) (you|we|i) (see|count|find|have|spot|detect|make out|get) {here}|
        does PICTURE {SHOWS}|(appear|exist|show up|occur) {here}|can be SEEN {here}|have (we|you|i) got {here}|did (the (detector|model)|it) (find|detect|pick up)|HERE|are we (looking at|dealing with|talking about)|||)"""
        owner = f"(the|the|this|that) {self.the_one(1, ordered=0.3)[0]}"
        return self.one_of(
            (22, lambda: f"{many} {things} {ends}"),
            (
                30,
                lambda: (
                    f"{many} (of the|of these||||) {bare} {'HERE' * self.chance(0.08)} {self.said(True, 'finite')} {'HERE' * self.chance(0.08)}"
                ),
            ),
            (
                4,
                lambda: (
                    f"{many} {bare} (are there|do you see|can you (see|find|count)) {self.modifier(True)}"
                ),
            ),
            (22, lambda: f"{_COUNTING} {things} (SEEN|you (can|) see|||||||) {here}"),
            (
                6,
                lambda: (
                    f"(ASKING|count) how many {things} (there are {here}|you (can|) (see|find|count) {here}|are (SEEN|HERE)|PICTURE (has|contains|shows)|we have|)"
                ),
            ),
            (4, lambda: f"(ASKING|count) how many (of the|) {bare} {self.said(True, 'finite')}"),
            (
                4,
                lambda: (
                    f"((what is|what's|give me|i need|get|report) (the|a)|||) (total|) {self.noun(self.chance(0.3))} (count|count|total|tally|headcount|quantity) {here}"
                ),
            ),
            (
                2,
                lambda: (
                    f"({things} (:|,|-|?) (how many (are there|)|count (them|)|total|number)|total {things}|count (every|each) {self.things(False)}|there are how many {things})"
                ),
            ),
            (
                1.5,
                lambda: (
                    f"how many {self.head(True)} @RELATE !relation=belongs-to !link=some (*does {owner} (have|hold|wear|carry|contain)|*is {owner} (wearing|holding|carrying))"
                ),
            ),
            (
                1.5,
                lambda: (
                    f"{self._place_first()} , (how many @RELATE_BACK {self.head(True)} (are there|do you see|)|count the @RELATE_BACK {self.head(True)})"
                ),
            ),
            (
                1.5,
                lambda: (
                    f"{self.place()} (,|) (how many {bare} (are there|do you see|)|count the {bare})"
                ),
            ),
            (
                1.5,
                lambda: (
                    f"(of|among|out of) (the|all the) {self.head(True)} (HERE||) , how many {self.said(True, 'finite')}"
                ),
            ),
        )

    def _request(self) -> str:
        one, many = self.the_one(ordered=0.75)[0], self.things(True, modified=0.8)
        if self.chance(0.02):
            many = f"thing:(everything|anything) (except|but|other than|that is not|apart from) (the|a|) @NOT {self.noun(True)}"
        head, here = self.head(False, plain=True), "HERE" * self.chance(0.12)
        is_best = self.ordered("(thing:one|||)")
        return self.one_of(
            (22, lambda: f"{_FINDING} the {one} {here}"),
            (12, lambda: f"the {one} {here}"),
            (
                6,
                lambda: (
                    f"((where is|where's|wheres|which is|which one is|which one's|where can i find) the {one} {here}|ASKING (where|which) the {one} is)"
                ),
            ),
            (
                10,
                lambda: (
                    f"(which|which|what) {head} (HERE||||) (is|is|is|sits|stands|lies|comes|appears) (the|the|) {is_best}"
                ),
            ),
            (
                3,
                lambda: (
                    f"((of|among|out of) (all|all of|) the {self.head(True, plain=True)} (,|) (which (one|) is|{_FINDING}) the {is_best}|which of the {self.head(True, plain=True)} is (the|) {is_best})"
                ),
            ),
            (4, lambda: f"({_FINDING}|which is|) the {self._best_of()}"),
            (2, self._counted_from),
            (1.5, lambda: f"({_FINDING}|) whichever {head} is (the|) {is_best}"),
            (
                1,
                lambda: f"(who is|who's|which thing:one is) (the|) {is_best}".replace(
                    "(who is|who's|", "(noun(+|):who is|noun(+|):who's|"
                ),
            ),
            (
                14,
                lambda: (
                    f"{_FINDING} (the|the|all|all the|all of the|any|those|only the|just the||) {many} {here}"
                ),
            ),
            (4, lambda: f"{_FINDING} (every|each|any|a) {self.things(False, modified=0.8)} {here}"),
            (8, lambda: f"(the|the|all|all the|where are the|) {many} {here}"),
            (
                10,
                lambda: (
                    f"(ASKING|||||) (which|which|which of the|what) {self.head(True)} {self.said(True, 'finite')}"
                ),
            ),
            (3, lambda: f"(which {head}|noun(+|):who) {self.said(False, 'finite')}"),
        )

    def _best_of(self) -> str:
        sense, (before, _, _) = self.entry("orders")
        nth = self.ordinal() if self.chance(0.15) else ""
        if self.chance(0.25):
            nth, (sense, (before, _)) = "", self.entry("loose_orders")
        return f"{nth} !order={sense} {before} (one||) (of|among|out of) (the|all the|all|the two|the three|these|those|both) {self.head(True)}"

    def _counted_from(self) -> str:
        sense = self.random.choice(["leftmost", "rightmost", "topmost", "bottommost"])
        start = f"!order={sense} {self.wording['orders'][sense][2]}"
        return f"{start} (,|,|) ({_FINDING}|which is||) the {self.ordinal()} {self.head(False, plain=True)}"

    def _pointing(self) -> str:
        """A phrase as people type it in a hurry, without articles or with no noun at all."""
        clothes = marked("look", f"{self.look('colours')} {self.look('clothes')}")
        bare = self.one_of(
            (3, lambda: clothes),
            (1, lambda: marked("look", self.look("colours"))),
            (1, lambda: marked("look", f"{self.look('adjectives')} {self.look('features')}")),
            (
                1,
                lambda: marked(
                    "look", self.look(self.random.choice(["actions", "adjectives", "clothes"]))
                ),
            ),
        )
        noun = self.noun(False)
        head = self.one_of(
            (10, lambda: self.head(False)),
            (3, lambda: bare),
            (2, lambda: f"({bare} {noun}|{noun} {bare})"),
            (6, lambda: f"{self.head(False)} {self.look_phrase()}"),
            (2, lambda: f"{self.head(False)} {self.look_phrase()} (and|,|||) {self.look_phrase()}"),
            (
                1,
                lambda: (
                    f"(piece|slice|half|part|bunch|pile|pair|back|top|side|stack|bit) of (a|the|) {self.head(False)}"
                ),
            ),
            (1, lambda: "(thing:one|)"),
            (
                0.5,
                lambda: (
                    f"{self.owner()} {marked('look', self.look(self.random.choice(['clothes', 'features'])))}"
                ),
            ),
        )
        more = self._restriction(0) if self.chance(0.3) else ""
        text = (
            self.ordered(head, more)
            if self.chance(0.5) or "thing:one|" in head
            else f"{head} {more}"
        )
        if self.chance(0.1):
            text += (
                f" {self.look_phrase()}" if "RELATE" not in text and "LANDMARK" not in text else ""
            )
        text = self.finished(text)
        if self.chance(0.6):
            return " ".join(word for word in text.split() if word not in ("the", "a", "an"))
        return f"(the|the|a|this is the|that) {text}"

    def _what(self) -> tuple[str, str]:
        one = f"(the|the|that|this) {self.the_one()[0]}"
        return self.one_of(
            (
                4,
                lambda: (
                    "colour",
                    f"((what|which) (color|colour) (is|are) {one}|(what is|what's|tell me|name|) the (color|colour) of {one}|ASKING what (color|colour) {one} is)",
                ),
            ),
            (
                1,
                lambda: (
                    "material",
                    f"(what (is|are) {one} made (of|from|out of)|what material is {one}|what is the material of {one})",
                ),
            ),
            (1, lambda: ("action", f"(what is|what's) {one} doing")),
            (
                3,
                lambda: (
                    "name",
                    f"(thing:what|thing:what|what (kind of|type of|sort of|) thing:(object|thing|item)) {self.said(False, 'finite')}",
                ),
            ),
            (1, lambda: ("name", f"thing:what's {self.said(False, 'after-is')}")),
            (
                2,
                lambda: (
                    "name",
                    f"(what is|what's|name|what (class|label|kind of thing|type) is|what do you call) the {self.ordered('thing:(thing|object|item)')}",
                ),
            ),
            (
                1,
                lambda: (
                    "name",
                    f"(what (kind|type|sort|class) of {self.noun(False)} {self.said(False, 'finite')}|what thing:(objects|things|classes|items) are (there|HERE|SEEN)|thing:what (is HERE|do you see))",
                ),
            ),
            (
                1,
                lambda: (
                    "name",
                    f"thing:what @RELATE !relation=belongs-to !link=some (*is {one} (holding|wearing|carrying)|*does {one} (have|hold|contain))",
                ),
            ),
        )

    def _unsupported(self) -> str:
        text = _UNSUPPORTED.replace("FINDING", _FINDING).replace(
            "SAID", "(PLACED|) (on|near|left of|in) the ONE"
        )
        return text.replace("ONE", self.noun(False)).replace("MANY", self.noun(True))
