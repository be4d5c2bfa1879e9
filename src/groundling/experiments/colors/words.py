"""Whether words that people use as opposites score colours in opposite ways."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from groundling.data.schema import Example
from groundling.experiments.runs import Table
from groundling.grounder import Grounder
from groundling.retrieval.lexicon import correlations, word_scores

PAIRS = (("dark", "light"), ("bright", "dull"))
_ROUNDS = 1000
_SOURCES = {"word": "alone", "text": "in its scene"}


def antonyms(models: Sequence[Grounder], rows: Sequence[Example], plot: Path) -> Table:
    """Every model's correlations, and a plot of the first one's scores with a dot for each chip."""
    rows = rows[:: 1 + len(rows) // _ROUNDS]
    scenes = dict.fromkeys(row.scene for row in rows)
    rgb = np.array([chip["color"] for scene in scenes for chip in scene.objects or ()])[:, :3]
    figure = Figure(figsize=(9, 4.2), layout="constrained")
    table = []
    for pair, axes in zip(PAIRS, figure.subplots(1, len(PAIRS)), strict=True):
        if not all(set(pair) <= set(model.words) for model in models):
            axes.set_axis_off()
            continue
        scored = [word_scores(model, rows, pair) for model in models]
        found = [correlations(words)[0] for words in scored]
        shown = ["-" if one.r is None else f"{one.r:+.2f}" for one in found]
        table.append([", ".join(pair), " ".join(shown), f"{found[0].n:,}"])
        axes.scatter(*(word.scores for word in scored[0]), c=rgb, s=7, linewidths=0)
        labels = [f"Score of “{word.word}”, {_SOURCES[word.source]}" for word in scored[0]]
        axes.set(xlabel=labels[0], ylabel=labels[1], title=f"r = {shown[0]}")
    figure.savefig(plot, dpi=130)
    return Table("Pearson's r over colour chips", ["Words", "By seed", "Chips"], table)
