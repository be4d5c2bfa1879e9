"""Making and reading data, in CPU time on one thread: python -m benchmarks.data"""

import time

import numpy as np
import torch

from groundling.models.building import build_network
from groundling.models.config import Config
from groundling.models.preparation import prepare_task
from groundling.progress import progress_bars
from groundling.runtime.processes import SINGLE_PROCESS
from groundling.training.gradients import Gradients
from groundling.training.objective import Objective
from groundling.training.sampling import shuffled_batches
from groundling.worlds.shapeworld import ShapeWorldOptions, generate

ORIGINAL_SCENES_PER_SECOND = 14
SCENES, STEPS = 2000, 100


def main():
    torch.set_num_threads(1)
    for kind in ("pixels", "objects"):
        sizes = {"scenes": SCENES - 100, "validation_scenes": 100, "test_scenes": 0}
        options = ShapeWorldOptions(input=kind, min_objects=4, max_objects=10, **sizes)
        start = time.process_time()
        examples = list(generate(options))
        rate = SCENES / (time.process_time() - start)
        print(
            f"{kind}: {rate:,.0f} scenes of 4 to 10 objects a second, with their sentences: "
            f"{rate / ORIGINAL_SCENES_PER_SECOND:.0f}x the original generator's"
        )
        reading, learning = step_times(examples)
        print(
            f"{kind}: reading a batch takes {1e3 * reading:.2f} ms, "
            f"{reading / learning:.1%} of the {1e3 * learning:.1f} ms to its gradient"
        )


def step_times(examples):
    task, card = prepare_task(examples, "nes", 0, Config(), torch.device("cpu"), progress_bars())
    network = build_network(card)
    network.encoder.adapt(task.corpus.sample_regions(task.training_rows))
    gradients = Gradients(network, Objective(task, open_text=None), SINGLE_PROCESS, passes=1)
    network.model.progress = 0.5

    def mean_seconds(work):
        batches = shuffled_batches(task.corpus, task.training_rows, 128, np.random.default_rng(0))
        start = time.process_time()
        for _ in range(STEPS):
            work(next(batches))
        return (time.process_time() - start) / STEPS

    def read(rows):
        for chunk in task.corpus.in_batches(rows, network.cost, 8_000_000):
            task.corpus.batch(chunk), task.supervision[chunk]

    return mean_seconds(read), mean_seconds(gradients.accumulate)


if __name__ == "__main__":
    main()
