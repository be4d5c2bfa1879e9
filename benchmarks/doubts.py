"""The time that doubts add to an answer: python -m benchmarks.doubts [MODEL DATA]

By default a briefly trained model of `objects`, whose own answers are the cheapest. Each case is
timed in CPU time on one thread, and the best of five rounds counts.
"""

import argparse

import torch

from groundling import Grounder
from groundling.data.reading import read_examples
from groundling.experiments.doubts.timing import time_added
from groundling.worlds.shapeworld import ShapeWorldOptions, generate

ROUNDS, ROWS = 5, 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", metavar="MODEL DATA")
    paths = parser.parse_args().paths
    torch.set_num_threads(1)
    if paths:
        grounder, rows = Grounder.load(paths[0]), read_examples(paths[1])
    else:
        options = ShapeWorldOptions(
            input="objects", scenes=500, validation_scenes=50, test_scenes=0
        )
        rows = list(generate(options))
        grounder = Grounder.train(rows, config={"steps": 100, "attempts": 1})
    for name, times in time_added(grounder, rows[:ROWS], ROUNDS).items():
        added = times["with"] / times["without"] - 1
        print(f"{name:30} {times['without']:6.3f} ms an answer, and {added:+.1%} with doubts")


if __name__ == "__main__":
    main()
