"""The micro-world of Monner and Reggia (2011): scenes, spoken sentences and their meanings."""
