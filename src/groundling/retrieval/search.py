"""The scenes or regions of a dataset that a text fits best."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from groundling.errors import GroundlingError
from groundling.retrieval.index import Entry, Index
from groundling.retrieval.scoring import Query, Scorer
from groundling.runtime.explanation import Explanation, Step

Unit = Literal["scenes", "regions"]
Measure = Literal["word_score", "probability", "fit", "uncalibrated_fit"]

_MOST_EXPLAINED = 100


@dataclass(frozen=True)
class Hit:
    """When scenes are ranked, `region` is the scene's best, and None in an empty one.

    Only a text that is read as steps has an `explanation`. If it is a sentence, such as a denial,
    it is about no one region of a ranked scene.
    """

    score: float
    entry: Entry
    region: int | None
    explanation: Explanation | None = None


@dataclass(frozen=True)
class Ranking:
    unit: Unit
    measure: Measure
    hits: list[Hit]


def searchable(scorer: Scorer, text: str) -> Query:
    query = scorer.query(text)
    scorer.check(query)
    if not (query.vectors.any() or scorer.card.reads_names):
        raise GroundlingError(
            f"the model knows no word of {text!r:.80}, so it has nothing to rank by; "
            "use words from its training sentences"
        )
    return query


def rank(scorer: Scorer, index: Index, query: Query, count: int, unit: Unit | None) -> Ranking:
    """By default, scenes for a sentence that the model can judge, and regions otherwise."""
    judges = scorer.card.has_verdicts
    unit = unit or ("scenes" if judges and len(query.words) > 1 else "regions")
    starts, scored = index.regions.starts, scorer.score(query, index.regions)
    measure: Measure = "fit" if judges else "uncalibrated_fit"
    measure = "word_score" if query.source == "word" else measure
    if unit == "regions":
        scores = scored.regions
    elif scored.scenes is not None:
        scores, measure = scored.scenes, "probability"
    else:
        scores, filled = np.zeros(len(starts) - 1), index.regions.counts > 0
        scores[filled] = np.maximum.reduceat(scored.regions, starts[:-1][filled])
    hits: list[Hit] = []
    in_steps = query.source == "text"
    for place in np.argsort(-scores, kind="stable")[:count].tolist():
        region: int | None
        if unit == "regions":
            scene = int(np.searchsorted(starts, place, side="right")) - 1
            region = place - int(starts[scene])
        else:
            scene, own = place, scored.regions[starts[place] : starts[place + 1]]
            region = int(own.argmax()) if len(own) else None
        entry, explanation = index.entry(scene), None
        if in_steps and len(hits) < _MOST_EXPLAINED:
            found = scorer.explanation(
                query, index.regions.of_scenes(scene, scene + 1), entry.scene
            )
            if found is not None and isinstance(found.tree, Step):
                explanation = found
                region = None if unit == "scenes" and found.tree.scores is None else region
            in_steps = explanation is not None
        hits.append(Hit(float(scores[place]), entry, region, explanation))
    return Ranking(unit, measure, hits)
