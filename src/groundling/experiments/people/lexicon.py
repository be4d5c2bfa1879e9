"""Whether a learned lexicon is true, where some words are values of the things' own attributes."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from groundling.data.schema import Example, Scene
from groundling.grounder import Grounder

LEAST_USES = 20


def judge_words(grounder: Grounder, training: Sequence[Example]) -> dict[str, dict[str, float]]:
    """Each value that the messages use often enough, on every kind of thing alone in a scene.

    A word that describes no single thing fits them all.
    """
    uses = Counter(word for row in training for word in grounder.tokenize(row.text or ""))
    things = {frozenset(one.items()): one for row in training for one in row.scene.objects or ()}
    values = {value for thing in things for _, value in thing if isinstance(value, str)}
    judged = {}
    for word in sorted(value for value in values if uses[value] >= LEAST_USES):
        own: list[float] = []
        rest: list[float] = []
        for thing in things.values():
            (score,) = grounder.word_scores(Scene(objects=[thing]), word) or [1.0]
            (own if word in thing.values() else rest).append(score)
        if rest:
            auc = fmean((one > other) + (one == other) / 2 for one in own for other in rest)
            judged[word] = {"auc": auc, "least_own": min(own), "most_other": max(rest)}
    return judged


def one_place_share(
    grounder: Grounder, words: Sequence[str], test: Sequence[Example]
) -> float | None:
    """Of these words' uses in the messages, the share that is shown with exactly one variable."""
    explanations = (grounder.find(row.scene, row.text or "").explanation for row in test)
    uses = [use for one in explanations if one for use in one.words if use.word in words]
    return fmean(len(use.arguments) == 1 for use in uses) if uses else None
