"""The time that doubts add to an answer: python -m benchmarks.doubts [MODEL DATA]

By default a briefly trained model of `objects`, whose own answers are the cheapest. Each case is
timed in CPU seconds on one thread, with and without the doubter in turn, and the best of five
counts. The doubter forgets its texts before each round. The few measures of a picture that an
encoder takes as it reads are in both times.
"""

import argparse
import time
from contextlib import nullcontext
from unittest import mock

import torch

from groundling import Example, Grounder
from groundling.data.reading import read_examples
from groundling.inference.doubts import Doubter
from groundling.worlds.shapeworld import ShapeWorldOptions, generate

ROUNDS, SINGLE_ANSWERS, ROWS = 5, 100, 2000


def seconds(grounder, work, *, with_doubts):
    grounder._predictor.doubter._texts.doubts.cache_clear()
    silent = mock.patch.object(Doubter, "doubted", lambda _, answers, *rest: list(answers))
    with nullcontext() if with_doubts else silent:
        start = time.process_time()
        work()
        return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", metavar="MODEL DATA")
    paths = parser.parse_args().paths
    torch.set_num_threads(1)
    if paths:
        grounder, rows = Grounder.load(paths[0]), read_examples(paths[1])[:ROWS]
    else:
        options = ShapeWorldOptions(
            input="objects", scenes=500, validation_scenes=50, test_scenes=0
        )
        rows = list(generate(options))[:ROWS]
        grounder = Grounder.train(rows, config={"steps": 100, "attempts": 1})
    few = [(grounder.prepare(row.scene), row.text) for row in rows[:SINGLE_ANSWERS]]
    strange = [Example(row.scene, f"purple {row.text}") for row in rows]
    cases = {
        "ask, on a prepared scene": (lambda: [grounder.ask(*one) for one in few], len(few)),
        "the same, with an unknown word": (
            lambda: [grounder.ask(scene, f"purple {text}") for scene, text in few],
            len(few),
        ),
        "predict": (lambda: list(grounder.predict(rows)), len(rows)),
        "predict, with an unknown word": (lambda: list(grounder.predict(strange)), len(rows)),
    }
    for name, (work, count) in cases.items():
        rounds = [
            [seconds(grounder, work, with_doubts=wanted) for wanted in (False, True)]
            for _ in range(ROUNDS)
        ]
        without, with_doubts = (min(times) for times in zip(*rounds, strict=True))
        each = 1000 * without / count
        print(
            f"{name:32} {each:6.3f} ms an answer, and {with_doubts / without - 1:+.1%} with doubts"
        )


if __name__ == "__main__":
    main()
