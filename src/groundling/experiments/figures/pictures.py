"""The inputs of the paper's section 4.1: pictures, their ResNet features, and word vectors.

Every task and seed talks about one pool of pictures, so that the ResNet sees each only once.
"""

import hashlib
import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image

from groundling.data.schema import SPLITS, Example, Scene
from groundling.encoders.regions.pretrained import RESNET
from groundling.encoders.text.hub_vectors import read_hub_vectors
from groundling.encoders.text.vectors import read_word_vectors
from groundling.errors import GroundlingError
from groundling.experiments.figures.conv4 import Boxed, Conv4
from groundling.experiments.figures.stimuli import Stimulus, every_stimulus
from groundling.experiments.routing.tasks import TASKS
from groundling.files.outputs import staged_folder
from groundling.files.reading import read_json
from groundling.progress import tracked
from groundling.worlds.shapeworld import ShapeWorldOptions
from groundling.worlds.shapeworld.drawing import draw, pixel_box
from groundling.worlds.shapeworld.geometry import Entity
from groundling.worlds.shapeworld.narration import PlainNarrator
from groundling.worlds.shapeworld.scenes import SceneSampler
from groundling.worlds.shapeworld.truth import World
from groundling.worlds.shapeworld.vocabulary import COLORS, FUNCTION_WORDS, RELATIONS, SHAPES

logger = logging.getLogger(__name__)

WORD_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
FEATURES, VECTORS, _SOURCES = "features.npz", "vectors.txt", "sources.json"
_OWN_RESNET = "resnet"
_SCENES = {"train": 5000, "validation": 400, "test": 800}
_QUICK_SCENES = {"train": 40, "validation": 10, "test": 20}
_SENTENCES = {"train": 16, "validation": 8, "test": 8}
_OPTIONS = ShapeWorldOptions(hue_jitter=True)
_PICTURES_AT_ONCE = 10
_WORD_SIZE = 64


@dataclass(frozen=True)
class Pictures:
    """A folder of pictures, with `FEATURES` and `VECTORS` beside them."""

    folder: Path
    quick: bool

    def prepare(self, data: Path | None) -> dict[str, str]:
        """Fill the folder unless it is up to date, and say what from.

        `data` may hold a ResNet's folder and a file of vectors, in place of the usual ones.
        """
        resnet, vectors = _own_sources(data)
        conv4 = Conv4(resnet or RESNET)
        pictures = {name: _picture(entities) for name, entities in self._everything()}
        table = _word_table(vectors)
        digest = hashlib.sha256(f"{conv4.identity} {table}".encode())
        for picture, _ in pictures.values():
            digest.update(picture.tobytes())
        sources = {
            "network": str(resnet or RESNET),
            "vectors": str(vectors or WORD_MODEL),
            "digest": digest.hexdigest()[:16],
        }
        if (self.folder / _SOURCES).is_file() and read_json(self.folder / _SOURCES) == sources:
            return sources
        logger.info(f"Encoding {len(pictures):,} pictures, once for all the runs")
        with staged_folder(self.folder, marker=_SOURCES, force=True) as staged:
            _write_features(pictures, conv4, staged / FEATURES)
            for name, (picture, _) in pictures.items():
                picture.save(staged / name)
            (staged / VECTORS).write_text(table, encoding="utf-8")
            (staged / _SOURCES).write_text(json.dumps(sources, indent=1) + "\n", encoding="utf-8")
        return sources

    def examples(
        self,
        task: str,
        seed: int,
        fold: int,
        *,
        splits: Iterable[str] = SPLITS,
        strict: bool = False,
    ) -> list[Example]:
        """The seed draws the sentences. Task B tests on just the scenes with a held-out pair.

        With `strict`, each of its test sentences also names such a pair.
        """
        chosen = dict(TASKS[task].options)
        if chosen.get("task") == "b":
            chosen["held_out_fold"] = fold
        rows: list[Example] = []
        for split in splits:
            options = ShapeWorldOptions(**chosen, sentences=_SENTENCES[split])
            held_out = options.held_out_pairs
            rng = Random(f"sentences {seed} {split}")
            narrator = PlainNarrator(
                options, rng, about=held_out if strict and split == "test" else ()
            )
            for name, entities in _pool(split, self.quick).items():
                shows = any((entity.color, entity.shape) in held_out for entity in entities)
                if not held_out or shows == (split == "test"):
                    scene = self._scene(name, entities)
                    said = narrator.narrate(World(entities)) or ()
                    rows += (Example(scene, split=split, **row) for row in said)
        return rows

    def scene(self, stimulus: Stimulus) -> Scene:
        return self._scene(_stimulus_names()[stimulus], [thing.entity() for thing in stimulus])

    def _scene(self, name: str, entities: Sequence[Entity]) -> Scene:
        return Scene(image=self.folder / name, boxes=_boxes(entities))

    def _everything(self) -> Iterator[tuple[str, Sequence[Entity]]]:
        for split in _SCENES:
            yield from _pool(split, self.quick).items()
        for stimulus, name in _stimulus_names().items():
            yield name, [thing.entity() for thing in stimulus]


@cache
def _pool(split: str, quick: bool) -> dict[str, list[Entity]]:
    sampler = SceneSampler(_OPTIONS, Random(f"pictures {split}"), show_held_out=False)
    count = (_QUICK_SCENES if quick else _SCENES)[split]
    return {f"{split}-{index}.png": sampler.sample() for index in range(count)}


@cache
def _stimulus_names() -> dict[Stimulus, str]:
    return {stimulus: f"probe-{index}.png" for index, stimulus in enumerate(every_stimulus())}


def _boxes(entities: Sequence[Entity]) -> list[tuple[float, ...]]:
    return [pixel_box(entity, _OPTIONS.size) for entity in entities]


def _picture(entities: Sequence[Entity]) -> Boxed:
    return Image.fromarray(draw(entities, _OPTIONS.size)), _boxes(entities)


def _own_sources(data: Path | None) -> tuple[Path | None, Path | None]:
    if data is None:
        return None, None
    resnet, vectors = data.resolve() / _OWN_RESNET, data.resolve() / VECTORS
    if not (resnet.is_dir() or vectors.is_file()):
        raise GroundlingError(
            f"{data} holds neither a folder {_OWN_RESNET}/ nor a file {VECTORS}; put your ResNet "
            "or your word vectors there, or leave --data out"
        )
    return resnet if resnet.is_dir() else None, vectors if vectors.is_file() else None


def _write_features(pictures: dict[str, Boxed], conv4: Conv4, path: Path) -> None:
    listed = list(pictures.values())
    starts = tracked(range(0, len(listed), _PICTURES_AT_ONCE), "Encoding")
    features = [conv4.of(listed[start : start + _PICTURES_AT_ONCE]) for start in starts]
    np.savez(
        path,
        names=[name for name, (_, boxes) in pictures.items() for _ in boxes],
        boxes=np.concatenate([boxes for _, boxes in listed]),
        features=np.concatenate(features),
    )


def _word_table(source: Path | None) -> str:
    """The vectors as text, turned into 64 columns with every length and angle kept.

    So few words span no more, and wider vectors would only slow the LSTMs.
    """
    directions = " ".join(one.words for one in RELATIONS if one.family == "directions").split()
    words = sorted({*SHAPES, *COLORS, *FUNCTION_WORDS, *directions, "an", "."})
    found = read_word_vectors(source, words) if source else read_hub_vectors(WORD_MODEL, words)
    words = [word for word in words if word in found]
    left, lengths, _ = np.linalg.svd([found[word] for word in words], full_matrices=False)
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(_WORD_SIZE, len(lengths))))[0]
    rows = zip(words, left * lengths @ axes.T, strict=True)
    return "".join(f"{word} {' '.join(f'{x:.5f}' for x in row)}\n" for word, row in rows)
