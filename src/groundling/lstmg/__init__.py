"""LSTM-g (Monner and Reggia 2012): networks, their learning rule, and the grounding task."""
