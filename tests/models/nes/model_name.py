CONJUNCTIVE = "nes"
"""The registry's name for the model in models/nes/conjunctive/."""
