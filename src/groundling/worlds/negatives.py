"""False sentences for data that has only true ones, made without knowing any word.

Each true sentence gets one negative, in one of two ways:

- A swap changes one word to another that the data has between the same two neighbours. Words that
  behave as synonyms, by turning up in the same sentence about the same scene, are not swapped.
  Nor is a word that most sentences have, which says little about any scene.
- A move gives the sentence to another scene: of a few drawn at random, the one that shares the
  fewest sentences with its own, and then the fewest of its word pairs. A scene that already
  has more made rows than true ones comes last, or the emptiest scenes would take them all.

Neither makes a sentence that the data says is true of that scene. Some are true all the same,
since the data does not list everything that is.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from random import Random

from groundling.data.schema import Example
from groundling.data.splits import scene_key

TAG = "made-negative"
_SCENES_DRAWN = 8
_SWAPS_TRIED = 12
_SYNONYM_LIFT = 1.5
_COMMON_SHARE = 0.6

_Sentence = tuple[str, ...]


def make_negatives(
    examples: Iterable[Example], tokenize: Callable[[str], list[str]], seed: int = 0
) -> list[Example]:
    """The made rows alone: one false row for each true one, wherever one can be made.

    A row is made from its own split only, and has the split and group of its scene.
    """
    by_split: dict[str | None, list[Example]] = defaultdict(list)
    for example in examples:
        if example.label:
            by_split[example.split].append(example)
    return [
        negative
        for split, rows in by_split.items()
        for negative in _Corpus(rows, tokenize, Random(f"{seed} {split}")).negatives()
    ]


@dataclass(eq=False)
class _Described:
    """A scene, and all that is said of it."""

    first_row: Example
    texts: dict[_Sentence, str] = field(default_factory=dict)
    word_pairs: set[tuple[str, str]] = field(default_factory=set)
    made: dict[_Sentence, str] = field(default_factory=dict)

    def has(self, sentence: _Sentence) -> bool:
        return sentence in self.texts or sentence in self.made


class _Corpus:
    def __init__(self, rows: list[Example], tokenize: Callable[[str], list[str]], rng: Random):
        self.tokenize = tokenize
        self.rng = rng
        scenes: dict[Hashable, _Described] = {}
        # Lists keep repeats, so that a word is swapped in about as often as it is swapped out.
        self.fillers: dict[tuple[str, str], list[str]] = defaultdict(list)
        self.frames: dict[str, dict[int, set[_Described]]] = defaultdict(lambda: defaultdict(set))
        self.synonyms: dict[tuple[str, str], bool] = {}
        for row in rows:
            scene = scenes.setdefault(scene_key(row.scene), _Described(row))
            sentence = tuple(tokenize(row.text or ""))
            scene.texts.setdefault(sentence, row.text or "")
            scene.word_pairs.update(pairwise(("", *sentence, "")))
            for place, word in enumerate(sentence):
                self.fillers[_neighbours(sentence, place)].append(word)
                self.frames[word][hash((sentence[:place], sentence[place + 1 :]))].add(scene)
        self.scenes = list(scenes.values())
        sentences = [sentence for scene in self.scenes for sentence in scene.texts]
        uses = Counter(word for sentence in sentences for word in set(sentence))
        self.common = {word for word, n in uses.items() if n > _COMMON_SHARE * len(sentences)}

    def negatives(self) -> list[Example]:
        for scene in self.scenes:
            for sentence in scene.texts:
                first, second = self.rng.sample([self._swap, self._move], 2)
                if not first(scene, sentence):
                    second(scene, sentence)
        return [
            Example(row.scene, text, label=False, split=row.split, group=row.group, tags=(TAG,))
            for scene in self.scenes
            for row in [scene.first_row]
            for text in scene.made.values()
        ]

    def _move(self, home: _Described, sentence: _Sentence) -> bool:
        drawn = self.rng.sample(self.scenes, min(len(self.scenes), _SCENES_DRAWN))
        pairs = set(pairwise(("", *sentence, "")))
        target = min(
            (scene for scene in drawn if not scene.has(sentence)),
            key=lambda scene: (
                len(scene.made) > len(scene.texts),
                len(scene.texts.keys() & home.texts.keys()) / len(scene.texts),
                len(pairs & scene.word_pairs),
            ),
            default=None,
        )
        if target is not None:
            target.made[sentence] = home.texts[sentence]
        return target is not None

    def _swap(self, scene: _Described, sentence: _Sentence) -> bool:
        for _ in range(_SWAPS_TRIED if sentence else 0):
            place = self.rng.randrange(len(sentence))
            word = self.rng.choice(self.fillers[_neighbours(sentence, place)])
            swapped = (*sentence[:place], word, *sentence[place + 1 :])
            if scene.has(swapped) or self.common & {word, sentence[place]}:
                continue
            if self._are_synonyms(word, sentence[place]):
                continue
            text = " ".join(swapped)
            if tuple(self.tokenize(text)) == swapped:
                scene.made[swapped] = text
                return True
        return False

    def _are_synonyms(self, one: str, other: str) -> bool:
        """Whether sentences that differ only in these words share scenes well above chance."""
        if (one, other) not in self.synonyms:
            frames, others = self.frames[one], self.frames[other]
            shared = frames.keys() & others.keys()
            together = sum(len(frames[frame] & others[frame]) for frame in shared)
            chance = sum(len(frames[frame]) * len(others[frame]) for frame in shared)
            self.synonyms[one, other] = together * len(self.scenes) > _SYNONYM_LIFT * chance
        return self.synonyms[one, other]


def _neighbours(sentence: _Sentence, place: int) -> tuple[str, str]:
    padded = ("", *sentence, "")
    return padded[place], padded[place + 2]
