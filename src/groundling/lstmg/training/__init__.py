"""Training and scoring an LSTM-g listener."""
