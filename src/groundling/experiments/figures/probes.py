"""What trained models make of single words, on scenes made for the purpose."""

import colorsys
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from groundling.data.schema import Example
from groundling.errors import GroundlingError
from groundling.experiments.figures.runs import Run
from groundling.experiments.figures.stimuli import (
    CIRCLES,
    HUES,
    RED_BELOW_GREEN,
    as_objects,
    spectrum,
)
from groundling.experiments.routing.readings import explanation_of, routing_agreement
from groundling.experiments.routing.tasks import reported_fold
from groundling.runtime.explanation import Alternative, Exists, Explanation, Predicate
from groundling.worlds.shapeworld import ShapeWorldOptions
from groundling.worlds.shapeworld.vocabulary import COLORS, SHAPES

SENTENCE = "a red circle is below a green circle ."
ASSIGNMENTS = ("e1 = red, e2 = green", "e1 = green, e2 = red")
PLAIN, NEGATED = "a circle is red .", "a circle is not red ."
WORD_HUES = {
    word: 360 * colorsys.rgb_to_hsv(*rgb)[0] for word, rgb in COLORS.items() if len(set(rgb)) > 1
}
"""Gray has no hue."""
_TRAINED_DEGREES = 15


@dataclass(frozen=True)
class Reading:
    """One model's routing of a sentence."""

    model: str
    seed: int
    logical_form: str
    words: tuple[Predicate, ...]


def reading(run: Run, text: str) -> Reading:
    explanation = explanation_of(run.grounder(), run.scene(RED_BELOW_GREEN), text)
    return Reading(run.model, run.seed, explanation.logical_form, explanation.words)


def assignment_scores(run: Run) -> dict[str, list[float]]:
    """Each word's score, then the sentence's, with the subject bound to each circle in turn."""
    explanation = explanation_of(run.grounder(), run.scene(RED_BELOW_GREEN), SENTENCE)
    tree, scores = explanation.tree, tuple(word.score for word in explanation.words)
    if not isinstance(tree, Exists):
        raise GroundlingError(
            f"seed {run.seed} reads {SENTENCE!r} as {explanation.logical_form}, which has no "
            "assignments to plot; try another seed"
        )
    found: dict[str, list[float]] = {}
    for one in (Alternative(tree.score, tree.bindings, scores), *explanation.alternatives):
        if (subject := one.bindings["e1"]) is not None:
            found.setdefault(ASSIGNMENTS[subject], [*one.word_scores, one.score])
    return found


def assignment_gap(scores: dict[str, list[float]]) -> float:
    """The least that "red", "below" or "green" loses from the better assignment to the worse."""
    if len(scores) < len(ASSIGNMENTS):
        return 0.0
    worse, better = sorted(scores.values(), key=lambda row: row[-1])
    places = map(SENTENCE.split().index, ("red", "below", "green"))
    return min(better[place] - worse[place] for place in places)


def reversal(scores: dict[str, float]) -> float:
    """From `negation_scores`: the lesser of the two margins that "not" should reverse."""
    plain = scores["red, on red"] - scores["red, on green"]
    return min(plain, scores["not red, on green"] - scores["not red, on red"])


def negation_scores(run: Run) -> dict[str, float]:
    """The score of "red" on a red circle and on a green one, with and without "not" before it."""
    grounder, scores = run.grounder(), {}
    for text in (PLAIN, NEGATED):
        for colour, circle in CIRCLES.items():
            red = _red_in(explanation_of(grounder, run.scene((circle,)), text))
            scores[f"{'not ' * (text == NEGATED)}red, on {colour}"] = red.score
    return scores


def background_shift(run: Run) -> float:
    """The background's gain, under "not", in the slot where plain "red" has its variable."""
    grounder, scene = run.grounder(), run.scene((CIRCLES["red"],))
    plain, negated = (
        [slot["background"] for slot in _red_in(explanation_of(grounder, scene, text)).routing]
        for text in (PLAIN, NEGATED)
    )
    return negated[plain.index(min(plain))] - min(plain)


def _red_in(explanation: Explanation) -> Predicate:
    return next(word for word in explanation.words if word.word == "red")


def routing_share(run: Run, scene_count: int) -> float:
    share = routing_agreement(run.grounder(), run.test_rows(scene_count), any_slots=True)
    return share["right"] / share["n"]


def hue_responses(run: Run, *, seen: bool = False) -> dict[str, list[float] | None]:
    """Each colour word's score at each hue, on the shape that training never gave that colour.

    With `seen` it is on the next shape, as a control. None for a word that the model does not
    apply to single regions.
    """
    grounder, responses = run.grounder(), {}
    for word, shape in _unseen_shapes(run).items():
        things = spectrum(SHAPES[(SHAPES.index(shape) + seen) % len(SHAPES)])
        if run.pictures:
            scenes = [run.scene((thing,)) for thing in things]
        else:
            scenes = [as_objects(tuple(things), stacked=False)]
        scores = [grounder.word_scores(scene, word) or [] for scene in scenes]
        responses[word] = [score for of_scene in scores for score in of_scene] or None
    return responses


def filter_responses(run: Run) -> dict[str, list[float] | None]:
    """As `hue_responses`, for a module network whose colour word filters what the shape's finds."""
    grounder, layout = run.grounder(), {"layout": [["find", 0], ["filter", 1]]}
    responses: dict[str, list[float] | None] = {}
    for word, shape in _unseen_shapes(run).items():
        scenes = (run.scene((thing,)) for thing in spectrum(shape))
        rows = (Example(scene, f"{shape} {word}", annotations=layout) for scene in scenes)
        responses[word] = [answer.probability or 0.0 for answer in grounder.predict(rows)]
    return responses


def _unseen_shapes(run: Run) -> dict[str, str]:
    held_out = ShapeWorldOptions(task="b", held_out_fold=reported_fold(run.seed)).held_out_pairs
    shapes = {pair.color: pair.shape for pair in held_out}
    return {word: shapes[word] for word in WORD_HUES}


def hue_measures(responses: dict[str, list[float] | None]) -> dict[str, float]:
    """Over the hues that training showed. A word without scores is true of everything."""
    scores = np.array([responses[word] or [1.0] * len(HUES) for word in WORD_HUES])
    turns = HUES - np.array(list(WORD_HUES.values()))[:, None]
    own = np.abs((turns + 180) % 360 - 180) <= _TRAINED_DEGREES + 1e-6  # [word, hue]
    shown = own.any(0)
    return {
        "own": float(scores[own].mean()),
        "others": float(scores[shown & ~own].mean()),
        "separated": fmean(
            bool(one[its].min() > one[shown & ~its].max())
            for one, its in zip(scores, own, strict=True)
        ),
    }
