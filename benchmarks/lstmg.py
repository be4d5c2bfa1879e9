"""LSTM-g's training trials per CPU-second on one core: python benchmarks/lstmg.py"""

import os

for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[name] = "1"

import itertools  # noqa: E402
import time  # noqa: E402

import numpy as np  # noqa: E402

from groundling.lstmg import stepwise  # noqa: E402
from groundling.lstmg.config import configure  # noqa: E402
from groundling.lstmg.listener import Listener  # noqa: E402
from groundling.lstmg.network import Memory  # noqa: E402
from groundling.lstmg.trainers import make_trainer, train_span  # noqa: E402
from groundling.lstmg.training.run import fresh_source  # noqa: E402
from groundling.worlds.microworld.world import World  # noqa: E402

SECONDS = 2.0
WORLD = World()
SOURCE = fresh_source(WORLD, seed=0)


def rate(work, amount):
    """`amount` per CPU-second, after a first call that compiles."""
    work(0)
    started = time.process_time()
    for calls in itertools.count(1):
        work(calls)
        if (spent := time.process_time() - started) > SECONDS:
            return calls * amount / spent


def trainer_rate(**settings):
    listener = Listener.untrained(WORLD, configure(settings), seed=0)
    trainer = make_trainer(listener)
    count = trainer.trials_at_once
    return rate(lambda n: train_span(listener, trainer, SOURCE, n * count, (n + 1) * count), count)


def multiply_adds(listener):
    """A trial's dense arithmetic: a forward and a trace product for each firing, and an update
    with its passing of error at each target, or once for a paused layer."""
    network, sequences = listener.network, listener.encode(SOURCE(0, 1000))
    count = 0.0
    for layer in network.trainable:
        size = sum(w.size for key, w in network.weights.items() if key.startswith(f"{layer.name}."))
        fires = sequences.firing & network.firing(layer.name) > 0
        updates = max((fires & sequences.has_target).sum(), 1000)
        count += size * (fires.sum() * (2 if isinstance(layer, Memory) else 1) + 2 * updates) / 1000
    return count


def main():
    listener = Listener.untrained(WORLD, configure(), seed=0)

    def step_by_step(call):
        sequences = listener.encode(SOURCE(10 * call, 10))
        stepwise.run(listener.network, sequences, learning_rate=0.01, feedback="target")

    square = np.ones((512, 512), np.float32)
    peak, work = rate(lambda _: square @ square, 512**3), multiply_adds(listener)
    rates = {
        "LSTM-g kernel, with trial generation": trainer_rate(),
        "  changing paused layers at every target": trainer_rate(defer_paused=False),
        "  with every layer firing at every step": trainer_rate(schedule="continuous"),
        "The same rule, step by step in NumPy": rate(step_by_step, 10),
        "Backpropagation through time, PyTorch": trainer_rate(trainer="bptt"),
        "Generating and encoding trials alone": rate(
            lambda call: listener.encode(SOURCE(1000 * call, 1000)), 1000
        ),
        "Ceiling at the matrix-product rate": peak / work,
    }
    print(
        f"{listener.network.weight_count:,} weights; {work / 1e6:.2f} million multiply-adds a trial"
    )
    print(f"Matrix products: {peak / 1e9:.1f} billion multiply-adds per CPU-second")
    for label, value in rates.items():
        print(f"{label:<44}{value:>10,.0f} trials per CPU-second")


if __name__ == "__main__":
    main()
