"""A first search against later ones: python -m benchmarks.search [REGIONS]

Generated pictures with boxes, read by the trained CNN. The model is trained only briefly, which
changes no time. A search is timed in CPU seconds on one thread, from loading the model to the
ranking, without starting Python.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import torch

from groundling import Example, Grounder, Scene
from groundling.data.writing import write_dataset
from groundling.encoders.regions.crops import CropEncoder
from groundling.retrieval.fingerprints import SETTLING_NANOSECONDS
from groundling.retrieval.index import open_index
from groundling.retrieval.scoring import Scorer
from groundling.retrieval.search import rank, searchable
from groundling.worlds.shapeworld import ShapeWorldOptions, generate

REGIONS_IN_A_SCENE, SIDE = 5, 64


def pictures(region_count):
    random = np.random.default_rng(0)
    for start in range(0, region_count, REGIONS_IN_A_SCENE):
        count = min(REGIONS_IN_A_SCENE, region_count - start)
        picture, boxes = np.zeros((SIDE, SIDE, 3), np.uint8), []
        for x, y in random.integers(0, SIDE - 14, (count, 2)).tolist():
            picture[y : y + 14, x : x + 14] = random.integers(64, 256, 3)
            boxes.append([x, y, x + 14, y + 14])
        yield Example(Scene(image=picture, boxes=boxes))


def search(folder, text):
    """Its seconds, and the number of pictures that the encoder read."""
    read, count = CropEncoder.read, 0

    def counted(encoder, scene):
        nonlocal count
        count += 1
        return read(encoder, scene)

    start = time.process_time()
    with mock.patch.object(CropEncoder, "read", counted):
        scorer = Scorer(Grounder.load(folder / "model"))
        rank(scorer, open_index(scorer, folder / "data"), searchable(scorer, text), 12, None)
    return time.process_time() - start, count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("regions", nargs="?", type=int, default=100_000)
    regions = parser.parse_args().regions
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["GROUNDLING_CACHE"] = str(folder / "cache")
        scenes = write_dataset(pictures(regions), folder / "data")
        rows = generate(ShapeWorldOptions(scenes=100, validation_scenes=10, test_scenes=0))
        config = {"steps": 20, "attempts": 1, "batch_size": 32}
        Grounder.train(rows, config=config).save(folder / "model")
        time.sleep(SETTLING_NANOSECONDS / 1e9)  # Pictures any younger are hashed at every search.
        print(f"{regions:,} regions in {scenes:,} pictures")
        print(f"{'':<20}{'CPU seconds':>12}{'pictures encoded':>18}{'ratio':>8}")
        first = None
        for title, text in [
            ("first sentence", "a red square is above a circle"),
            ("a new sentence", "a blue triangle is below a green cross"),
            ("a new word", "yellow"),
        ]:
            seconds, encoded = search(folder, text)
            first = first or seconds
            print(f"{title:<20}{seconds:>12.2f}{encoded:>18,}{first / seconds:>7.0f}x")


if __name__ == "__main__":
    main()
