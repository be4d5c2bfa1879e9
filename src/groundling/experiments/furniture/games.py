"""Simulated reference games, written in the layout of the Chairs-in-Context release."""

import csv
import json
import pickle
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from groundling.data.images import load_image
from groundling.files.outputs import staged_folder
from groundling.formats.corpora.chairs.release import CHAIR_CLASS, Release
from groundling.formats.corpora.chairs.trials import MESSAGE_COLUMNS, ZERO_SHOT_COLUMNS
from groundling.worlds.furniture.drawing import draw
from groundling.worlds.furniture.pieces import ZERO_SHOT_CLASSES, Piece, phrase, telling_fact

TOPICS_FILE = "generated-topics.json"
"""The one file that the release lacks. It gives the topic of each imported row, by its id."""
_FAMILIES_IN_A_GAME = 4
_TRIALS_FOR_A_TARGET = 3
_TYPOS = {"with": "wiht", "legs": "lesg", "one with": "onewith"}
_TYPO_SHARE, _DIALOGUE_SHARE, _MISTAKE_SHARE = 0.03, 0.08, 0.03

_Triplet = dict[str, Piece]


def write_furniture(out: Path, *, games: int, zero_shot_triplets: int, seed: int = 0) -> Release:
    """Each game has twelve chairs of its own, so a split by game tests on unseen pictures.

    The feature files hold gray thumbnails of the release's sizes, and come from no network.
    """
    with staged_folder(out, marker=TOPICS_FILE, force=True, keep_others=False) as stage:
        writer = _Writer(Release(stage), Random(seed))
        messages = [row for game in range(games) for row in writer.game(f"{game:04d}-g")]
        _write_table(writer.release.messages, MESSAGE_COLUMNS, messages)
        _write_pickle(writer.release.spellings, {typo: word for word, typo in _TYPOS.items()})
        rows = [row for kind in ZERO_SHOT_CLASSES for row in writer.other(kind, zero_shot_triplets)]
        _write_table(writer.release.zero_shot, ZERO_SHOT_COLUMNS, rows)
        writer.write_features()
        (stage / TOPICS_FILE).write_text(json.dumps(writer.topics), encoding="utf-8")
    return Release(out)


class _Writer:
    def __init__(self, release: Release, random: Random) -> None:
        self.release = release
        self.random = random
        self.topics: dict[str, str] = {}
        self.thumbnails: dict[str, Image.Image] = {}

    def game(self, game: str) -> Iterator[list[object]]:
        hard = [self._triplet("chair", alike=True) for _ in range(_FAMILIES_IN_A_GAME)]
        members = [list(family.items()) for family in hard]
        easy = [
            dict(members[(first + place) % len(hard)][place] for place in range(3))
            for first in range(len(hard))
        ]
        trial = time = 0
        for condition, triplets in (("hard", hard), ("easy", easy)):
            for triplet in triplets:
                for target, topic, text in self._trials(triplet):
                    trial += 1
                    self.topics[f"{game}/{trial}"] = topic
                    correct = self.random.random() >= _MISTAKE_SHARE
                    for message in self._typed(text):
                        time += self.random.randrange(500, 9000)
                        yield [game, trial, time, *triplet, target, condition, correct, message]

    def other(self, kind: str, triplet_count: int) -> Iterator[list[object]]:
        trial = 0
        for number in range(triplet_count):
            triplet = self._triplet(kind, alike=number % 2 == 1)
            for target, topic, text in self._trials(triplet):
                trial += 1
                self.topics[f"{kind}/{trial}"] = topic
                yield [kind, *triplet, "abc"[target], text.capitalize()]

    def write_features(self) -> None:
        def darkness(thumbnail: Image.Image) -> NDArray[np.float32]:
            return 1 - np.asarray(thumbnail, np.float32).ravel() / np.float32(255)

        thumbnails = self.thumbnails
        vectors = {f"{CHAIR_CLASS}_{chair}": darkness(one) for chair, one in thumbnails.items()}
        _write_pickle(self.release.vgg, vectors)
        np.savez(
            self.release.point_clouds,
            model_ids=np.array(list(thumbnails), "S"),
            latent_codes=[darkness(one.resize((8, 16))) for one in thumbnails.values()],
        )

    def _triplet(self, kind: str, *, alike: bool) -> _Triplet:
        # Each is a variant of one that is never shown, so that none is the centre of the three.
        model = Piece.drawn(kind, self.random)
        triplet = {}
        for _ in range(3):
            name = f"{self.random.getrandbits(128):032x}"
            triplet[name] = model.variant(self.random) if alike else Piece.drawn(kind, self.random)
            picture = draw(triplet[name], self.random)
            if kind == "chair":
                path = self.release.chair_picture(name)
                self.thumbnails[name] = load_image(picture).convert("L").resize((64, 64))
            else:
                path = self.release.zero_shot_picture(kind, name)
            path.parent.mkdir(parents=True)
            picture.save(path, compress_level=1)
        return triplet

    def _trials(self, triplet: _Triplet) -> Iterator[tuple[int, str, str]]:
        """A target, a topic, and a phrase that is true of that target alone."""
        pieces = list(triplet.values())
        for target, piece in enumerate(pieces):
            others = pieces[:target] + pieces[target + 1 :]
            for _ in range(_TRIALS_FOR_A_TARGET):
                if fact := telling_fact(piece, others, self.random):
                    yield target, fact.topic, phrase(fact, piece.kind, self.random)

    def _typed(self, text: str) -> list[str]:
        for word, typo in _TYPOS.items():
            text = text.replace(word, typo) if self.random.random() < _TYPO_SHARE else text
        if self.random.random() < _DIALOGUE_SHARE:
            return self.random.choice([["Hmm, ready?", text], [text, "OK!"]])
        return [text]


def _write_table(path: Path, columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([columns, *rows])


def _write_pickle(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(pickle.dumps(1, protocol=2) + pickle.dumps(value, protocol=2))
