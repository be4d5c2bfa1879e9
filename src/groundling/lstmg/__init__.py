"""Generalised LSTM and its local learning rule (Monner and Reggia)."""
