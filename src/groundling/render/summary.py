"""What every view says of an answer, in words, so that the terminal and the pages agree."""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias

from groundling.data.schema import Scene
from groundling.inference.answer import Answer
from groundling.inference.questions import Question
from groundling.inference.withholding import is_withheld
from groundling.runtime.explanation import Exists, Explanation, Parts, Predicate

Tone: TypeAlias = Literal["yes", "no", "several", "answer", "doubt"]

# Light enough for dark lettering, and far apart in the common kinds of colour blindness.
VARIABLE_COLOURS = ("#ffb020", "#b69cff", "#3ddbc4", "#ff8fb8")
MARKS: dict[Tone, str] = {"yes": "✓", "no": "✗", "several": "≡", "answer": "→", "doubt": "?"}
_SHOWN_CANDIDATES = 5
_BOX_SOURCES = {
    "given": "Boxes were given.",
    "proposed": "Boxes were proposed from the plain background.",
    "detected": "Boxes were detected.",
}
# Control characters, line separators, direction overrides and lone surrogates.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` on one line, with anything that could steer a terminal spelt out."""
    return _UNPRINTABLE.sub(
        lambda found: " " if found[0] in "\t\r\n" else ascii(found[0])[1:-1], text
    )


@dataclass(frozen=True)
class Headline:
    tone: Tone
    title: str
    detail: str


@dataclass(frozen=True)
class Assignment:
    """Regions for the variables, and the word that fits them least."""

    bindings: dict[str, int | None]
    score: float
    weakest_word: str | None
    weakest_score: float
    parts: Parts


@dataclass(frozen=True)
class Candidate:
    region: int
    probability: float | None
    fit: float | None
    chosen: bool


CANT_TELL = Headline("doubt", "Can't tell", "")


def headline(answer: Answer, question: Question) -> Headline:
    """Of the answer itself, which is only a best guess if there are doubts."""
    if question == "ask":
        if answer.answer is None:
            return Headline("several", "No answer", "this model gives none")
        chance = answer.answer_probability
        detail = "" if chance is None else f", with probability {chance:.2f}"
        return Headline("answer", str(answer.answer), f"the answer{detail}")
    if question == "verify":
        if answer.verdict is None or answer.probability is None:
            return Headline("several", "No verdict", "this model gives none")
        detail = f"probability of being true {answer.probability:.2f}"
        if answer.verdict:
            return Headline("yes", "True", detail)
        return Headline("no", "False", detail)
    if answer.referent is None:
        return Headline("no", "None", "the scene has no regions")
    if answer.referents is None or answer.candidate_fits is None:
        chances = answer.candidate_probabilities
        detail = f", with probability {chances[answer.referent]:.2f}" if chances else ""
        return Headline("yes", f"Region {answer.referent}", f"the best choice{detail}")
    fits = answer.candidate_fits
    match answer.referents:
        case []:
            nearest = f"region {answer.referent} comes nearest, at {fits[answer.referent]:.2f}"
            return Headline("no", "None", f"nothing fits; {nearest}")
        case [only]:
            return Headline("yes", f"Region {only}", f"the only one that fits, at {fits[only]:.2f}")
        case several:
            return Headline("several", "Several", f"regions {', '.join(map(str, several))} fit")


def reasons(answer: Answer) -> list[str]:
    """Why the model can't tell, as sentences."""
    return [
        doubt.message[:1].upper() + doubt.message[1:] + "." * (doubt.message[-1:] not in ".…")
        for doubt in answer.doubts
    ]


def has_guess(answer: Answer) -> bool:
    """Without one there is only the doubt to show, and no working."""
    return not is_withheld(answer)


def unmentioned_words(answer: Answer) -> list[str]:
    """The unknown words that no doubt names."""
    named = {word for doubt in answer.doubts for word in doubt.words}
    return [word for word in answer.unknown_words if word not in named]


def chosen_regions(answer: Answer, question: Question) -> list[int]:
    """The regions that answer a `find`."""
    if question != "find":
        return []
    if answer.referents is not None:
        return answer.referents
    return [] if answer.referent is None else [answer.referent]


def leading_candidates(answer: Answer, question: Question) -> list[Candidate]:
    chances, fits = answer.candidate_probabilities, answer.candidate_fits
    ranking = chances or fits
    if question != "find" or not ranking:
        return []
    chosen = chosen_regions(answer, question)
    regions = sorted(range(len(ranking)), key=lambda region: -ranking[region])
    return [
        Candidate(r, chances[r] if chances else None, fits[r] if fits else None, r in chosen)
        for r in regions[:_SHOWN_CANDIDATES]
    ]


def failing_word(explanation: Explanation) -> Predicate | None:
    return next((w for w in explanation.words if w.position == explanation.failing_word), None)


def failure(explanation: Explanation, word: Predicate) -> str:
    """Why `word` is to blame: the rest of a sentence that starts with the word."""
    if not isinstance(explanation.tree, Exists):
        return f"fails: its best score on any region is {word.score:.2f}."
    regions = [explanation.tree.bindings.get(variable) for variable in word.arguments]
    if None in regions:
        return f"fails: no region is left for {word.arguments[regions.index(None)]}."
    if not regions:
        return f"fails: it scores {word.score:.2f}."
    place = f"region{'s' * (len(regions) > 1)} {' and '.join(map(str, regions))}"
    return f"fails: {'negated, ' * word.negated}it scores {word.score:.2f} on {place}."


def assignments(explanation: Explanation) -> list[Assignment]:
    """The best assignment, then the nearest others."""
    words, tree = explanation.words, explanation.tree
    if not isinstance(tree, Exists):
        return []
    rows = [(tree.bindings, tree.score, tuple(word.score for word in words), tree.parts)]
    rows += [(o.bindings, o.score, o.word_scores, o.parts) for o in explanation.alternatives]
    ranked = []
    for bindings, score, word_scores, parts in rows:
        lowest = min(word_scores, default=1.0)
        weakest = words[word_scores.index(lowest)].word if word_scores else None
        ranked.append(Assignment(bindings, score, weakest, lowest, parts))
    return ranked


def variable_indices(explanation: Explanation) -> dict[str, int]:
    """Each variable's place in `VARIABLE_COLOURS`."""
    names = explanation.tree.bindings if isinstance(explanation.tree, Exists) else {}
    return {name: index % len(VARIABLE_COLOURS) for index, name in enumerate(names)}


def region_label(scene: Scene, region: int | None) -> str:
    if region is None:
        return "no region"
    return f"region {region}" + (f" ({scene.names[region]})" if scene.names else "")


def part_label(parts: Parts, variable: str) -> str:
    """Follows the region's number, if the variable is bound to one cell of it."""
    if variable not in parts:
        return ""
    left, top, right, bottom = parts[variable]
    return f", row {round(bottom / (bottom - top))} column {round(right / (right - left))}"


def attribute_text(value: object) -> str:
    """One attribute of an object, short enough for a card."""
    if isinstance(value, tuple):
        if len(value) > 4:
            return f"{len(value)} numbers"
        return " ".join(map(attribute_text, value))
    if isinstance(value, float):
        return f"{value:.0f}" if 1e3 <= abs(value) < 1e7 else f"{value:.3g}"
    return str(value).lower() if isinstance(value, bool) else str(value)


def notes(answer: Answer) -> list[str]:
    if is_withheld(answer):
        return []
    said = [] if answer.box_source is None else [_BOX_SOURCES[answer.box_source]]
    if answer.explanation is None:
        said.append("This answer has no word-by-word explanation.")
    elif answer.explanation.scene.region_count == 0:
        said.append("The scene is empty.")
    return said
