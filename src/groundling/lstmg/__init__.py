"""LSTM-g (Monner and Reggia 2012): networks, their learning rule, and the grounding task."""

from groundling.errors import require

require("numba", "lstmg")
