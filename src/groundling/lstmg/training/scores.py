"""How well a listener recovers intention streams."""

from typing import NamedTuple

import numpy as np

from groundling.lstmg.listener import Listener
from groundling.lstmg.network import Array
from groundling.worlds.microworld.sampling import NONE, Trials


class Scores(NamedTuple):
    """A unit is right if it is on its target's side of 0.5, which a NaN never is."""

    correct: Array  # [trial]: every unit of every predicate is right, and the stream ends there
    predicates_right: Array  # [trial]: the same, ignoring the referents
    phrase_right: Array  # [noun phrase]: its set is right in every predicate that names it
    phrase_referents: Array  # [noun phrase]: the size of that set
    phrase_objects: Array  # [noun phrase]: the size of its scene


def score(listener: Listener, trials: Trials) -> Scores:
    parts = [
        _score(listener, trials.take(slice(start, start + 2000)))
        for start in range(0, len(trials.order), 2000)
    ]
    return Scores(*map(np.concatenate, zip(*parts, strict=True)))


def _score(listener: Listener, trials: Trials) -> Scores:
    sequences = listener.encode(trials)
    outputs, targets = listener.respond(sequences), sequences.targets[sequences.has_target]
    return compare(outputs, targets, trials)


def compare(outputs: Array, targets: Array, trials: Trials) -> Scores:
    """Scores from outputs and targets, [step with a target, output unit]."""
    count, identifiers = trials.order.shape
    lengths = (trials.predicates[..., 0] != NONE).sum(axis=1) + 1
    answered = np.arange(trials.predicates.shape[1] + 1) < lengths[:, None]
    wrong = np.zeros((*answered.shape, targets.shape[1]), bool)  # [trial, position, unit]
    wrong[answered] = ~np.where(targets > 0.5, outputs > 0.5, outputs < 0.5)

    arguments = wrong[:, :-1, -2 * identifiers :].reshape(count, -1, 2, identifiers)
    by_argument = np.asarray(arguments.any(axis=3))
    sets = trials.predicates[..., 1:]  # [trial, position, argument]
    # The subject's set is named first, and the other phrase's as the relation's second argument.
    phrases = np.stack([sets[:, 0, 0], sets[..., 1].max(axis=1)], axis=1)
    missed = ((sets[:, None] == phrases[..., None, None]) & by_argument[:, None]).any(axis=(2, 3))
    exists = phrases > 0
    return Scores(
        correct=np.logical_not(wrong.any(axis=(1, 2))),
        predicates_right=np.logical_not(wrong[..., : -2 * identifiers].any(axis=(1, 2))),
        phrase_right=~missed[exists],
        phrase_referents=np.bitwise_count(phrases[exists]),
        phrase_objects=np.repeat((trials.order != NONE).sum(axis=1), exists.sum(axis=1)),
    )
