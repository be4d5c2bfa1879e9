"""A tree of steps in plain words: one lettered line for each, in the order of working."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Literal

from groundling.logic.formulas import FIT, HELD_BY, HOLDS, REVERSED, UNNAMED
from groundling.runtime.explanation import Step

SHOWN_REGIONS = 12
_UNSURE = (0.2, 0.8)
_FAINTEST = 0.01
_QUANTIFIER = re.compile(r"(?:(?P<name>.+) )?(?P<sign>[<≤=≠≥>]) (?P<number>\d+(?:/\d+)?)")
_RANK = re.compile(r"(?P<order>.+) #(?P<place>\d+)")
_SIGNS = {
    "<": "fewer than",
    "≤": "at most",
    "=": "exactly",
    "≠": "other than",
    "≥": "at least",
    ">": "more than",
}
_AMOUNTS = {
    **dict.fromkeys(("= 0", "≤ 0", "< 1", "= 0/1", "≤ 0/1"), "none"),
    **dict.fromkeys(("> 0", "≠ 0", "> 0/1", "≠ 0/1"), "at least 1"),
    **dict.fromkeys(("= 1/1", "≥ 1/1"), "all"),
    **dict.fromkeys(("≠ 1/1", "< 1/1"), "not all"),
}
_HOLDING = {HOLDS: "holding", HELD_BY: "held by"}
# In a wording, {0} and {1} stand for the operands, and {word} for the user's word.
_COMPARISONS = {
    "<": "there are fewer in {0} than in {1}",
    "≤": "there are at most as many in {0} as in {1}",
    "=": "there are as many in {0} as in {1}",
    "≠": "{0} and {1} differ in number",
    "≥": "there are at least as many in {0} as in {1}",
    ">": "there are more in {0} than in {1}",
}
_CONNECTIVES = {
    "∧": "{0} and {1} are both true",
    "∨": "{0} or {1} is true",
    "↔": "{0} and {1} are both true or both false",
    "→": "if {0} is true, so is {1}",
    "←": "if {1} is true, so is {0}",
}


@dataclass(frozen=True)
class Piece:
    """Part of a line's wording: ours, a user's word, or the letter of an earlier line."""

    kind: Literal["plain", "word", "letter"]
    text: str


@dataclass(frozen=True)
class Group:
    """Regions that play one role in a step. A set's own members need no title."""

    title: str
    regions: tuple[int, ...]


@dataclass(frozen=True)
class Line:
    """`truth` is None unless the step is a sentence, and `result` is empty for a set."""

    letter: str
    step: Step
    wording: tuple[Piece, ...]
    groups: tuple[Group, ...]
    truth: bool | None
    result: str
    operands: tuple["Line", ...]


def lines(tree: Step) -> list[Line]:
    """Each step after its operands. A step that occurs twice is worked once."""
    worked: dict[Step, Line] = {}

    def work(step: Step) -> Line:
        if step not in worked:
            operands = tuple(map(work, step.operands))
            truth = _truth(step)
            wording = _pieces(*_wording(step), [operand.letter for operand in operands])
            worked[step] = Line(
                _letter(len(worked)), step, wording, _groups(step), truth, _result(step), operands
            )
        return worked[step]

    work(tree)
    return list(worked.values())


def letters_by_word(tree: Step) -> dict[int, str]:
    """For each word's position, the first line that it gives meaning to."""
    return {position: line.letter for line in lines(tree)[::-1] for position in line.step.words}


def reason(step: Step) -> str:
    """What decided the answer, in a sentence or two. Empty if the headline says it all."""
    match step.operator:
        case "connected":
            sides = zip(("first", "second"), step.operands, strict=True)
            return " ".join(
                f"The {place} part is {_result(part)}. {reason(part)}".strip()
                for place, part in sides
            )
        case "counts-compared":
            first, second = (len(operand.members) for operand in step.operands)
            return f"Counted {first} against {second}."
        case "quantified" | "how-many" if not only_ranks(step):
            return _count(step)
        case "which":
            match step.operands[0].members:
                case ():
                    return "Nothing fits the description, so the answer is a guess."
                case (only,):
                    return f"Read from region {only}."
                case several:
                    return f"The description fits {regions_text(several)}, not just one."
    ranking = next((one for one in step.walk() if one.rivals and one.members), None)
    if ranking is None:
        return ""
    rivals = regions_text(ranking.rivals)
    return f"In {place_of(ranking)} place: {regions_text(ranking.members)}. Rivals: {rivals}."


def only_ranks(step: Step) -> bool:
    """As in "the leftmost cup", where the ranking tells more than a count of one."""
    match step.operator, step.operands:
        case "quantified", (ranking,) if ranking.operator == "ranked":
            return _amount(step.label) == "at least 1" and bool(ranking.members and ranking.rivals)
    return False


def counted(step: Step) -> tuple[int, ...]:
    """A question about a set counts that set."""
    return step.operands[0].members if step.operator == "how-many" else step.members


def exception_name(step: Step) -> str:
    """Only "all" is refuted by a single thing."""
    return "counter-example" if _amount(step.label) in ("all", "not all") else "not counted"


def place_of(ranking: Step) -> str:
    place = int(found["place"]) if (found := _RANK.fullmatch(ranking.label)) else 1
    endings = {} if place % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}
    return f"{place}{endings.get(place % 10, 'th')}"


def numbers_text(regions: Sequence[int]) -> str:
    rest = len(regions) - SHOWN_REGIONS
    return ", ".join(map(str, regions[:SHOWN_REGIONS])) + (f" and {rest} more" if rest > 0 else "")


def regions_text(regions: Sequence[int]) -> str:
    return f"region{'s' * (len(regions) > 1)} {numbers_text(regions)}"


def _count(step: Step) -> str:
    members, others = counted(step), step.counterexamples
    is_fraction = step.operator == "quantified" and "/" in step.label
    if is_fraction and not members and not others:
        return "There is nothing of that kind to check."
    total = f" of {len(members) + len(others)}" if is_fraction else ""
    said = f"Counted {len(members)}{total}" + (f": {regions_text(members)}." if members else ".")
    if others and exception_name(step) == "counter-example":
        said += f" Counter-example{'s' * (len(others) > 1)}: {regions_text(others)}."
    return said


def _letter(index: int) -> str:
    rounds, place = divmod(index, len(ascii_uppercase))
    return ascii_uppercase[place] + "'" * rounds


def _truth(step: Step) -> bool | None:
    is_sentence = step.operator in ("quantified", "counts-compared", "connected")
    return step.score > 0.5 if is_sentence and step.score is not None else None


def _result(step: Step) -> str:
    if step.operator in ("how-many", "which"):
        return step.label
    return {None: "", True: "true", False: "false"}[_truth(step)]


def _groups(step: Step) -> tuple[Group, ...]:
    if step.operator in ("quantified", "how-many"):
        groups = [Group(f"counted {len(counted(step))}", counted(step))]
    else:
        is_sentence = step.operator in ("counts-compared", "connected", "which")
        groups = [] if is_sentence else [Group("", step.members)]
    low, high = _UNSURE
    unsure = tuple(region for region, score in enumerate(step.scores or ()) if low < score < high)
    best = max(step.scores or (), default=0)
    nearest = (step.scores.index(best),) if step.scores and _FAINTEST < best <= low else ()
    extras = [
        Group(exception_name(step), step.counterexamples),
        Group("rivals, in order", step.rivals),
        Group("unsure of", unsure),
        Group("nearest", nearest),
    ]
    return (*groups, *(group for group in extras if group.regions))


def _amount(quantifier: str) -> str | None:
    """A quantifier such as "≥ 2" in words, or None if it has none."""
    found = _QUANTIFIER.fullmatch(quantifier)
    if found is None:
        return None
    sign, number = found["sign"], found["number"]
    words = "less than" if sign == "<" and "/" in number else _SIGNS[sign]
    return _AMOUNTS.get(f"{sign} {number}", f"{words} {'half' if number == '1/2' else number}")


def _wording(step: Step) -> tuple[str, str]:
    """A pattern, and the word to go into it."""
    label, operands = step.label, [f"{{{index}}}" for index in range(len(step.operands))]
    amount = _amount(label)
    verb = "is" if amount and re.search(r"\s1$", amount) else "are"
    # A question mark in the sentence can itself be the word that names a step.
    is_unnamed = not step.words and label.partition(" ")[0].removesuffix(REVERSED) == UNNAMED
    match step.operator:
        case "anything":
            return "everything", ""
        case "predicate":
            return "{word}", label
        case "not":
            return "not in {0}", ""
        case "and" if operands:
            return "in " + " and ".join(operands), ""
        case "or" if operands:
            return "in " + " or ".join(operands), ""
        case "related" if (found := _QUANTIFIER.fullmatch(label)) and found["name"]:
            how = "in an unnamed way" if is_unnamed else "by {word}"
            link = _HOLDING.get(found["name"], f"related {how} to")
            return f"{link} {amount} of {{0}}", found["name"]
        case "compared":
            how = "further on an unnamed scale" if is_unnamed else "{word}"
            return how + " than one of {1}, measured from one of {0}", label
        case "ranked" if label == f"{FIT} #1" and not step.words:
            return "the one that best fits {0}", ""
        case "ranked":
            order = found["order"] if (found := _RANK.fullmatch(label)) else label
            origin = ", measured from one of {1}" * (len(operands) > 1)
            how = "in an unnamed order" if is_unnamed else "by {word}"
            return f"{place_of(step)} of {{0}}, ranked {how}{origin}", order
        case "quantified" if amount and len(operands) == 1:
            return f"there {verb} {amount} in {{0}}", ""
        case "quantified" if amount:
            return f"{amount} of {{0}} {verb} in {{1}}", ""
        case "counts-compared" if label in _COMPARISONS:
            return _COMPARISONS[label], ""
        case "connected" if label in _CONNECTIVES:
            return _CONNECTIVES[label], ""
        case "how-many":
            return "how many are in {0}", ""
        case "which":
            return "the word for the one in {0}", ""
    # A learned operator may have no name in English.
    return "{word} of " + " and ".join(operands), label


def _pieces(pattern: str, word: str, letters: Sequence[str]) -> tuple[Piece, ...]:
    pieces = []
    for index, part in enumerate(re.split(r"\{(\w+)\}", pattern)):
        if index % 2:
            pieces.append(
                Piece("word", word) if part == "word" else Piece("letter", letters[int(part)])
            )
        elif part:
            pieces.append(Piece("plain", part))
    return tuple(pieces)
