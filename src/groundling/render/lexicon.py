"""What an evaluation shows of single words: where they go wrong, and what they pick out."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from groundling.data.schema import Scene
from groundling.evaluation.statistics import wilson_interval
from groundling.render.scene_art import SceneArt

_ERROR_WORDS = 15
# Every word is scored on every sampled scene, so these bound the time that a report takes.
MAX_WORDS = 150
_MAX_SCENES = 100
_MAX_SCORINGS = 3000
_BEST, _WORST = 5, 3


class Prepared(Protocol):
    @property
    def scene(self) -> Scene: ...


PreparedT = TypeVar("PreparedT", bound=Prepared)


@dataclass(frozen=True)
class WordErrors:
    word: str
    rows: int
    errors: int
    interval: tuple[float, float]


@dataclass(frozen=True)
class Sample:
    score: float
    art: SceneArt
    region: int


@dataclass(frozen=True)
class Entry:
    word: str
    best: list[Sample]
    worst: list[Sample]


@dataclass(frozen=True)
class Lexicon:
    entries: list[Entry]
    scene_count: int
    without_regions: list[str]


def error_words(rows: Sequence[tuple[set[str], bool]]) -> list[WordErrors]:
    """The words whose rows are wrong more often than rows in general, given (words, correct).

    Ranking by the interval's lower end keeps one unlucky row from putting a rare word first.
    """
    uses = Counter(word for words, _ in rows for word in words)
    errors = Counter(word for words, correct in rows if not correct for word in words)
    all_errors = sum(not correct for _, correct in rows)
    found = [
        WordErrors(word, uses[word], count, wilson_interval(count, uses[word]))
        for word, count in errors.items()
        if count * len(rows) > all_errors * uses[word]
    ]
    return sorted(found, key=lambda item: (-item.interval[0], item.word))[:_ERROR_WORDS]


def lexicon(
    words: Sequence[str],
    scenes: Iterable[Scene],
    prepare: Callable[[Scene], PreparedT],
    word_scores: Callable[[PreparedT, str], list[float] | None],
) -> Lexicon:
    """Each word's best and worst regions in a fixed sample of `scenes`."""
    if not words:
        return Lexicon([], 0, [])
    distinct = [scene for scene in dict.fromkeys(scenes) if scene.region_count != 0]
    count = min(len(distinct), _MAX_SCENES, _MAX_SCORINGS // len(words))
    prepared = [prepare(scene) for scene in random.Random(0).sample(distinct, count)]
    sample = [(one, SceneArt(one.scene, side=640)) for one in prepared if one.scene.region_count]
    entries, without_regions = [], []
    for word in words if sample else ():
        scored: list[Sample] = []
        for one, art in sample:
            if (scores := word_scores(one, word)) is None:
                without_regions.append(word)
                break
            scored += (Sample(score, art, region) for region, score in enumerate(scores))
        else:
            scored.sort(key=lambda item: -item.score)
            best = min(_BEST, (len(scored) + 1) // 2)
            entries.append(Entry(word, scored[:best], scored[best:][-_WORST:]))
    # A word that scores every region alike has little to show.
    entries.sort(key=lambda e: bool(e.worst) and e.best[0].score - e.worst[-1].score < 0.2)
    return Lexicon(entries, len(sample), without_regions)
