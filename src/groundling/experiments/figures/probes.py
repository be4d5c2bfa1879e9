"""What trained models make of single words, on scenes made for the purpose."""

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from groundling.data.schema import Scene
from groundling.errors import GroundlingError
from groundling.experiments.figures.runs import Run
from groundling.experiments.routing.readings import explanation_of, routing_agreement
from groundling.experiments.routing.tasks import examples_of, reported_fold
from groundling.runtime.explanation import Alternative, Exists, Predicate
from groundling.worlds.shapeworld import ShapeWorldOptions
from groundling.worlds.shapeworld.geometry import HEIGHT_OVER_WIDTH
from groundling.worlds.shapeworld.vocabulary import COLORS

SENTENCE = "a red circle is below a green circle ."
ASSIGNMENTS = ("e1 = red, e2 = green", "e1 = green, e2 = red")
PLAIN, NEGATED = "a circle is red .", "a circle is not red ."
HUES = np.arange(0, 360, 5)
WORD_HUES = {
    word: 360 * colorsys.rgb_to_hsv(*rgb)[0] for word, rgb in COLORS.items() if len(set(rgb)) > 1
}
"""Gray has no hue."""
_TRAINED_DEGREES = 15
_WIDTH = 0.2
_ELONGATION = 2.5


@dataclass(frozen=True)
class Reading:
    """One model's routing of a sentence."""

    model: str
    seed: int
    logical_form: str
    words: tuple[Predicate, ...]


def reading(run: Run, text: str) -> Reading:
    explanation = explanation_of(run.grounder(), _two_circles(), text)
    return Reading(run.model, run.seed, explanation.logical_form, explanation.words)


def assignment_scores(run: Run) -> dict[str, list[float]]:
    """Each word's score, then the sentence's, with the subject bound to each circle in turn."""
    explanation = explanation_of(run.grounder(), _two_circles(), SENTENCE)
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


def negation_scores(run: Run) -> dict[str, float]:
    """The score of "red" on a red circle and on a green one, with and without "not" before it."""
    grounder, scores = run.grounder(), {}
    for text in (PLAIN, NEGATED):
        for colour in ("red", "green"):
            scene = Scene(objects=[_shape("circle", COLORS[colour])])
            red = explanation_of(grounder, scene, text).words[text.split().index("red")]
            scores[f"{'not ' * (text == NEGATED)}red, on {colour}"] = red.score
    return scores


def routing_share(run: Run, scene_count: int) -> float:
    sizes = {"scenes": 0, "validation_scenes": 0, "test_scenes": scene_count}
    test = examples_of(run.task, run.seed, reported_fold(run.seed), sizes)
    share = routing_agreement(run.grounder(), test, any_slots=True)
    return share["right"] / share["n"]


def hue_responses(run: Run) -> dict[str, list[float] | None]:
    """Each colour word's score at each hue, on the shape that training never gave that colour.

    None for a word that the model does not apply to single regions.
    """
    grounder = run.grounder()
    held_out = ShapeWorldOptions(task="b", held_out_fold=reported_fold(run.seed)).held_out_pairs
    shapes = {pair.color: pair.shape for pair in held_out}
    paints = [colorsys.hsv_to_rgb(hue / 360, 1, 1) for hue in HUES.tolist()]
    return {
        word: grounder.word_scores(Scene(objects=[_shape(shapes[word], p) for p in paints]), word)
        for word in WORD_HUES
    }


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


def _two_circles() -> Scene:
    red, green = _shape("circle", COLORS["red"]), _shape("circle", COLORS["green"])
    return Scene(objects=[red | {"y": 0.75}, green | {"y": 0.25, "depth": 0.1}])


def _shape(shape: str, rgb: Sequence[float]) -> dict[str, str | float | Sequence[float]]:
    height = _WIDTH * (HEIGHT_OVER_WIDTH.get(shape) or 1 / _ELONGATION)
    place = {"x": 0.5, "y": 0.5, "width": _WIDTH, "height": height, "depth": 0.0}
    return {"shape": shape, "rgb": rgb, **place}
