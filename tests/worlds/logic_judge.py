"""A second reading of the logical kinds' English, with no formulas and no margins.

It shares no code with the generators. A thing is a dictionary of its `words`, its centre `x` and
`y`, its `area` and its `parent`.
"""

import math
import operator
import re
from fractions import Fraction

NUMERALS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
SHARES = {
    "a quarter of the": Fraction(1, 4),
    "a third of the": Fraction(1, 3),
    "half the": Fraction(1, 2),
    "two thirds of the": Fraction(2, 3),
    "three quarters of the": Fraction(3, 4),
    "all": Fraction(1),
    "every": Fraction(1),
    "no": Fraction(0),
}
COMPARE = {
    "exactly ": operator.eq,
    "at least ": operator.ge,
    "at most ": operator.le,
    "more than ": operator.gt,
    "less than ": operator.lt,
    "fewer than ": operator.lt,
    "not ": operator.ne,
    "": operator.eq,
}
RELATIONS = {
    "left of": lambda a, b: a["x"] < b["x"],
    "right of": lambda a, b: a["x"] > b["x"],
    "above": lambda a, b: a["y"] < b["y"],
    "below": lambda a, b: a["y"] > b["y"],
    "same color as": lambda a, b: a["words"][0] == b["words"][0],
    "same shape as": lambda a, b: a["words"][-1] == b["words"][-1],
    "different color from": lambda a, b: a["words"][0] != b["words"][0],
    "different shape from": lambda a, b: a["words"][-1] != b["words"][-1],
    "holds?": lambda a, b: b["parent"] == a["index"],
    "in": lambda a, b: a["parent"] == b["index"],
}
ORDERS = {
    "leftmost|left": ("x", 1),
    "rightmost|right": ("x", -1),
    "uppermost|topmost|upper": ("y", 1),
    "lowermost|lowest|lower": ("y", -1),
    "smallest": ("area", 1),
    "biggest|largest": ("area", -1),
}
PLACES = {None: 0, "second ": 1, "third ": 2, "fourth ": 3}
DETERMINER = f"(?:({'|'.join(COMPARE)})({'|'.join([*SHARES, *NUMERALS])})|(an?|most)) "
RELATION = f"(?:to the |the |a )?(?:{'|'.join(RELATIONS)}|closer to|farther from) "
PLACE = "(second |third |fourth )?"


class Judge:
    def __init__(self, things):
        self.things = [thing | {"index": index} for index, thing in enumerate(things)]

    def value(self, text):
        """The label, the answer or the referents."""
        text = text.rstrip(" .?")
        if match := re.fullmatch("how many (.+?) are (.+)", text):
            found = self.nominal(match[1])
            return len(found if match[2] == "there" else self.having(match[2], found))
        if match := re.fullmatch("what (color |kind |shape )?is (.+)", text):
            (thing,) = self.definite(match[2])
            return thing["words"][0 if match[1] in ("color ", "kind ") else -1]
        if text.startswith("the ") and not re.search("(?<!that) is ", text):
            return tuple(thing["index"] for thing in self.definite(text))
        return self.sentence(text)

    def sentence(self, text):
        clause = "(?:there is|an?) "
        for pattern, connective in (
            ("(.+) if and only if (.+)", operator.eq),
            (f"if ({clause}.*?(?<!is)) ({clause}.+)", operator.le),
            ("(.+) if (.+)", operator.ge),
            ("(.+) and (.+)", operator.and_),
            ("(.*is .+) or (.*is .+)", operator.or_),
        ):
            if match := re.fullmatch(pattern, text):
                return connective(self.sentence(match[1]), self.sentence(match[2]))
        if match := re.fullmatch("there are (more|fewer|.*as many) (.+) (?:than|as) (.+)", text):
            compare = {"more": operator.gt, "fewer": operator.lt}.get(match[1], operator.eq)
            return compare(len(self.nominal(match[2])), len(self.nominal(match[3])))
        if match := re.fullmatch("there (?:is|are) (.+)", text):
            return self.quantified(match[1], lambda things: things)
        subject, predicate = re.split(" is | are | (?=holds? )", text, maxsplit=1)
        if subject.startswith("only "):
            return all(t in self.nominal(subject[5:]) for t in self.having(predicate, self.things))
        if subject.startswith("the "):
            (thing,) = self.definite(subject)
            return bool(self.having(predicate, [thing]))
        return self.quantified(subject, lambda things: self.having(predicate, things))

    def quantified(self, text, narrow, aside=None):
        side, amount, word, noun = re.fullmatch(f"{DETERMINER}(.+)", text).groups()
        restrictor = [thing for thing in self.nominal(noun) if thing is not aside]
        count = len(narrow(restrictor))
        if word:
            return 2 * count > len(restrictor) if word == "most" else count > 0
        assert restrictor or amount not in SHARES or amount == "no", text
        bar = SHARES[amount] * len(restrictor) if amount in SHARES else NUMERALS.index(amount)
        return COMPARE[side](count, bar)

    def having(self, predicate, things):
        if re.match(f"not {RELATION}", predicate):
            return [thing for thing in things if not self.having(predicate[4:], [thing])]
        if match := re.fullmatch("(closer to|farther from) an? (.+) than (the .+)", predicate):
            (rival,) = self.definite(match[3])
            compare = operator.lt if match[1] == "closer to" else operator.gt
            return [
                thing
                for thing in things
                if any(
                    compare(distance(thing, mark), distance(rival, mark))
                    for mark in self.nominal(match[2])
                    if len({thing["index"], mark["index"], rival["index"]}) == 3
                )
            ]
        for words, holds in RELATIONS.items():
            if match := re.fullmatch(f"(?:to the |the |a )?{words} (.+)", predicate):
                return [thing for thing in things if self.bears(thing, holds, match[1])]
        fitting = self.nominal(re.sub(r"\ban? ", "", predicate))
        return [thing for thing in things if thing in fitting]

    def bears(self, thing, holds, others):
        return self.quantified(others, lambda found: [o for o in found if holds(thing, o)], thing)

    def definite(self, text):
        towards = "(close(?:r|st)|nearest|farthe(?:r|st))"
        if match := re.fullmatch(f"the (.+?) {PLACE}{towards} (?:to|from) (the .+)", text):
            (mark,) = self.definite(match[4])
            ranked = sorted(self.nominal(match[1]), key=lambda thing: distance(thing, mark))
            assert len(ranked) == 2 or match[3].endswith("st"), text
            return [ranked[:: -1 if match[3][0] == "f" else 1][PLACES[match[2]]]]
        for words, (quantity, sign) in ORDERS.items():
            if match := re.fullmatch(f"the {PLACE}({words}) (.+)", text):
                ranked = sorted(self.nominal(match[3]), key=lambda thing: sign * thing[quantity])
                assert len(ranked) >= 2 if match[2].endswith("st") else len(ranked) == 2, text
                return [ranked[PLACES[match[1]]]]
        return self.nominal(text.removeprefix("the "))

    def nominal(self, text):
        head, *rest = re.split(f" that (?:is |are )?| (?={RELATION})", text, maxsplit=1)
        found = self.things
        for negated, first, second in re.findall(r"(not )?(\S+)(?: or (\S+))?", head):
            words = {re.sub("(?<=ss)es$|(?<=x)es$|(?<!s)s$", "", word) for word in (first, second)}
            if not words & {"shape", "thing", "object"}:
                found = [
                    thing for thing in found if bool(negated) != bool(words & {*thing["words"]})
                ]
        return self.having(rest[0], found) if rest else found


def distance(one, other):
    return math.dist((one["x"], one["y"]), (other["x"], other["y"]))


def supervision(row):
    return next(value for value in (row.label, row.answer, row.target) if value is not None)
