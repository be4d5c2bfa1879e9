"""One predictor: examples in, answers with their explanations out."""
