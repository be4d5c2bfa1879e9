"""Words on their own: the tables and correlations of Figure 10 in Buch et al. (2021).

A word that describes no single thing, such as "darker", has no score of its own. It is read as a
one-word text in each region's scene, and its `source` says so.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from groundling.data.schema import Example
from groundling.errors import GroundlingError
from groundling.inference.predictor import Scores
from groundling.retrieval.index import Entry, Index
from groundling.retrieval.scoring import Query, Regions, Scorer, Source, Trained

_SCORES_AT_ONCE = 4_000_000
_LEAST_SPREAD = 1e-7


@dataclass(frozen=True)
class WordScores:
    word: str
    source: Source
    scores: Scores  # [region]

    @property
    def shares(self) -> Scores:
        """The scores scaled to sum to 1, as the paper shows them."""
        total = self.scores.sum()
        return (
            self.scores / total if total else np.ones_like(self.scores) / max(len(self.scores), 1)
        )


@dataclass(frozen=True)
class Correlation:
    """Pearson's, over `n` regions. None if either word scores them all alike."""

    first: str
    second: str
    r: float | None
    p: float | None
    n: int


@dataclass(frozen=True)
class Trial:
    text: str | None
    target: int | Sequence[int] | None
    candidate_probabilities: list[float] | None
    words: list[WordScores]


def word_scores(
    grounder: Trained, examples: Iterable[Example], words: Sequence[str]
) -> list[WordScores]:
    """Each word on the regions of the examples' distinct scenes, in the order of first mention."""
    scorer = Scorer(grounder)
    regions = scorer.regions(dict.fromkeys(example.scene for example in examples))
    return score_words(scorer, queries(scorer, words), regions)


def queries(scorer: Scorer, words: Sequence[str]) -> dict[str, Query]:
    """The words that the user named, or else all that the model can score."""
    found = {word: scorer.query(word) for word in words or scorer.card.single_words}
    if not words:
        return {word: query for word, query in found.items() if scorer.can_score(query)}
    for query in found.values():
        scorer.check(query)
    return found


def score_words(scorer: Scorer, words: dict[str, Query], regions: Regions) -> list[WordScores]:
    return [
        WordScores(word, query.source, scorer.score(query, regions).regions)
        for word, query in words.items()
    ]


def correlations(words: Sequence[WordScores]) -> list[Correlation]:
    """Of every pair. `p` takes regions as independent, which those of one scene may not be."""
    from scipy.stats import pearsonr

    found = []
    for one, other in combinations(words, 2):
        n, r, p = len(one.scores), None, None
        if n > 2 and min(np.ptp(one.scores), np.ptp(other.scores)) > _LEAST_SPREAD:
            r, p = map(float, pearsonr(one.scores, other.scores))
        found.append(Correlation(one.word, other.word, r, p, n))
    return found


def trial_table(scorer: Scorer, example: Example, words: Sequence[str] = ()) -> Trial:
    """Each word's score for each candidate, beside the model's answer to the whole text."""
    if words:
        chosen = queries(scorer, words)
    elif example.text:
        own = {word: scorer.query(word) for word in scorer.predictor.words(example.text)}
        chosen = {word: query for word, query in own.items() if scorer.can_score(query)}
    else:
        raise GroundlingError("the row has no `text`; name the words to score")
    scores = score_words(scorer, chosen, scorer.regions([example.scene]))
    (answer,) = scorer.predictor.predict(iter([example]), detector=None)
    return Trial(example.text, example.target, answer.candidate_probabilities, scores)


def scores_by_region(
    scorer: Scorer, words: dict[str, Query], index: Index
) -> Iterator[tuple[Entry, int, list[float]]]:
    """Each region's entry, number and scores, in bounded memory however many words there are."""
    counts = index.regions.counts
    step = math.ceil(_SCORES_AT_ONCE / max(len(words) * int(counts.max()), 1))
    for start in range(0, len(counts), step):
        part = index.regions.of_scenes(start, start + step)
        table = np.empty((len(part.events), len(words)))  # [region, word]
        for column, query in enumerate(words.values()):
            table[:, column] = scorer.score(query, part).regions
        for scene, count in enumerate(part.counts.tolist()):
            entry = index.entry(start + scene)
            for region in range(count):
                yield entry, region, table[part.starts[scene] + region].round(6).tolist()
