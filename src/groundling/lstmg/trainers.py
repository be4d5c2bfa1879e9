"""The two ways to train a listener: the LSTM-g rule, and backpropagation through time."""

from collections.abc import Callable
from typing import Protocol

from groundling.errors import GroundlingError
from groundling.lstmg import kernel
from groundling.lstmg.config import Config
from groundling.lstmg.listener import Listener
from groundling.lstmg.network import Array
from groundling.lstmg.sequences import Feedback, Sequences
from groundling.worlds.microworld.sampling import Trials

TrialSource = Callable[[int, int], Trials]
"""From the number of the first trial and a count, those trials."""


class Trainer(Protocol):
    trials_at_once: int

    def learn(self, sequences: Sequences, learning_rate: float) -> None: ...

    def state(self) -> dict[str, Array]:
        """Whatever resuming needs beside the weights. Writing into the arrays restores it."""


class LocalTrainer:
    # Only the learning rate is shared by these trials: the weights still change at every target.
    trials_at_once = 1000

    def __init__(self, listener: Listener) -> None:
        self.listener = listener

    def learn(self, sequences: Sequences, learning_rate: float) -> None:
        kernel.run(
            self.listener.network,
            sequences,
            learning_rate=learning_rate,
            feedback=training_feedback(self.listener.config),
            defer_paused=self.listener.config.defer_paused,
        )

    def state(self) -> dict[str, Array]:
        return {}


def make_trainer(listener: Listener) -> Trainer:
    if listener.config.trainer == "bptt":
        from groundling.lstmg.bptt import BpttTrainer

        config = listener.config
        return BpttTrainer(listener.network, config.batch_size, training_feedback(config))
    return LocalTrainer(listener)


def training_feedback(config: Config) -> Feedback:
    return "target" if config.teacher_forcing else "output"


def learning_rate(config: Config, trial: int) -> float:
    """Constant, then falling in a straight line to zero over the last `warm_down` of training."""
    left = 1 - trial / config.trials
    return config.learning_rate * (left / config.warm_down if left < config.warm_down else 1)


def train_span(
    listener: Listener, trainer: Trainer, source: TrialSource, first: int, last: int
) -> None:
    for start in range(first, last, trainer.trials_at_once):
        count = min(trainer.trials_at_once, last - start)
        trainer.learn(listener.encode(source(start, count)), learning_rate(listener.config, start))
        if not listener.network.is_finite():
            raise GroundlingError(
                f"the weights became non-finite within the first {start + count:,} trials, so "
                "training stopped; lower `learning_rate` in the configuration and start again"
            )
