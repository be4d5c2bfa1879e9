"""How strongly each of a listener's priors counts in training."""

from typing import NamedTuple


class Settings(NamedTuple):
    target_fits: float  # the weight of a word's fit to its own target
    relativity: float  # a word pays for a standard that moves, or "red" is false among reds
    ridge: float
    doubt: float  # the spread of the noise on a new word's weights
    word_rate: float  # as a multiple of the learning rate


FOR_THINGS = Settings(target_fits=0.07, relativity=0.006, ridge=0.28, doubt=1.1, word_rate=10.0)
FOR_HOLDERS = Settings(target_fits=0.03, relativity=0.01, ridge=0.25, doubt=0.0, word_rate=7.0)
"""A word must single out one of many held things, and so needs sharper weights."""
