"""A question about named boxes, against SQL written by hand: python -m benchmarks.english [SCENES]

Groundling answers from its index, and DuckDB from a table in its own file. Both are made before
the clock starts. Times are the best of three, in CPU seconds on one thread, without starting
Python or loading the model. It fails unless both give the same scenes.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import numpy as np
import torch
from PIL import Image

from groundling import Grounder
from groundling.retrieval.fingerprints import SETTLING_NANOSECONDS
from groundling.retrieval.index import open_index
from groundling.retrieval.scoring import Scorer
from groundling.retrieval.search import searchable

COLUMNS, ROWS, CELL = 4, 3, 80
CLASSES = ["person", "person", "cone", "cone", "truck", "ladder", "helmet"]
QUESTIONS = {
    "there is a person with no helmet": """
        SELECT DISTINCT scene FROM boxes person WHERE name = 'person' AND NOT EXISTS (
            SELECT 1 FROM boxes helmet WHERE helmet.scene = person.scene AND helmet.name = 'helmet'
            AND helmet.x0 >= person.x0 AND helmet.x1 <= person.x1
            AND helmet.y0 >= person.y0 AND helmet.y1 <= person.y1)""",
    "there are at least three cones": """
        SELECT scene FROM boxes WHERE name = 'cone' GROUP BY scene HAVING count(*) >= 3""",
}


def write_scenes(folder, count):
    """Each thing has a cell to itself, so that no reading of "with" is in doubt."""
    Image.new("RGB", (COLUMNS * CELL, ROWS * CELL), "grey").save(folder / "blank.png")
    random = np.random.default_rng(0)
    with (folder / "examples.jsonl").open("w") as rows:
        for scene in range(count):
            boxes, names = [], []
            for cell in random.permutation(COLUMNS * ROWS)[: random.integers(2, 9)].tolist():
                name = CLASSES[random.integers(len(CLASSES))]
                right, down = random.uniform(8, 24, 2).round(2).tolist()
                x, y = cell % COLUMNS * CELL + right, cell // COLUMNS * CELL + down
                head = [x + 8, y + 1, x + 20, y + 11]
                boxes.append(head if name == "helmet" else [x, y, x + 28, y + 48])
                names.append(name)
                if name == "person" and random.random() < 0.8:
                    boxes.append(head)
                    names.append("helmet")
            row = {"id": scene, "image": "blank.png", "boxes": boxes, "names": names}
            rows.write(json.dumps(row) + "\n")


def write_table(folder):
    with duckdb.connect(folder / "boxes.duckdb") as database:
        database.execute(
            """CREATE TABLE boxes AS
            SELECT scene, name, box[1] AS x0, box[2] AS y0, box[3] AS x1, box[4] AS y1 FROM (
                SELECT id AS scene, unnest(names) AS name, unnest(boxes) AS box
                FROM read_json(?))""",
            [str(folder / "examples.jsonl")],
        )


def by_hand(folder, sql):
    """The scenes, and when the file was open."""
    with duckdb.connect(folder / "boxes.duckdb", read_only=True, config={"threads": 1}) as database:
        opened = time.process_time()
        return database.execute(sql).fetchnumpy()["scene"], opened


def in_english(scorer, folder, text):
    index = open_index(scorer, folder)
    opened = time.process_time()
    return np.flatnonzero(
        scorer.score(searchable(scorer, text), index.regions).scenes > 0.5
    ), opened


def timed(ask, *arguments):
    """The scenes, the seconds for the question alone, and those with opening its file."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        scenes, opened = ask(*arguments)
        end = time.process_time()
        seconds.append((end - opened, end - start))
    return set(scenes.tolist()), np.min(seconds, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="?", type=int, default=100_000)
    parser.add_argument("--model", default="english")
    options = parser.parse_args()
    torch.set_num_threads(1)
    scorer, differing = Scorer(Grounder.load(options.model)), 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["GROUNDLING_CACHE"] = str(folder / "cache")
        write_scenes(folder, options.scenes)
        write_table(folder)
        time.sleep(SETTLING_NANOSECONDS / 1e9)  # Pictures any younger are hashed at every search.
        start = time.process_time()
        counts = open_index(scorer, folder).regions.counts
        seconds = time.process_time() - start
        assert len(counts) == options.scenes, "the index's scenes must be numbered as the rows are"
        print(f"{counts.sum():,} boxes in {len(counts):,} scenes, indexed in {seconds:.1f} seconds")
        for text, sql in QUESTIONS.items():
            ours, our_seconds = timed(in_english, scorer, folder, text)
            theirs, their_seconds = timed(by_hand, folder, sql)
            differing += len(ours ^ theirs)
            print(f"\n{text}: {len(theirs):,} scenes, and {len(ours ^ theirs):,} differ")
            print(f"{'':<22}{'Groundling':>12}{'DuckDB':>10}{'ratio':>9}")
            titles = "the question alone", "with opening the file"
            for title, own, other in zip(titles, our_seconds, their_seconds, strict=True):
                print(f"{title:<22}{own:>12.3f}{other:>10.3f}{own / other:>8.1f}x")
    if differing:
        sys.exit("The two gave different scenes, so their times cannot be compared.")


if __name__ == "__main__":
    main()
