"""The LSTM-g paper's levels of systematicity."""
