"""Figure 4 and the learning curves."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from groundling.experiments.systematicity.tables import PAPER, Runs, accuracies, interval
from groundling.worlds.microworld.world import CONDITIONS

_CURVES = {
    "predicates": "Sentences with the right predicates",
    "referents": "Noun phrases with the right referents",
    "accuracy": "Trials wholly right",
}


def draw(rows: Mapping[str, Runs], out: Path) -> None:
    if conditions := {str(row): rows[row] for row in CONDITIONS if row in rows}:
        _figure_4(conditions).savefig(out / "figure4.png", dpi=150)
    if streams := {row: runs for row, runs in rows.items() if "history" in runs[0]}:
        _curves(streams).savefig(out / "learning_curves.png", dpi=150)


def _figure_4(rows: Mapping[str, Runs]) -> Figure:
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes, places = figure.subplots(), np.arange(len(rows))
    means = np.array([np.mean(accuracies(runs)) for runs in rows.values()])
    bars = np.abs(np.array([interval(runs) for runs in rows.values()]).T - means)
    axes.errorbar(places, means, bars, fmt="o", markersize=8, capsize=5, label="Mean, 95% interval")
    dots = [(x - 0.12, y) for x, runs in enumerate(rows.values()) for y in accuracies(runs)]
    axes.plot(*zip(*dots, strict=True), ".", color="grey", label="One network")
    axes.plot(places + 0.12, [PAPER[row] for row in rows], "D", color="C1", label="Paper's mean")
    axes.set_xticks(places, list(rows))
    axes.set(xlim=(-0.5, len(rows) - 0.5), xlabel="Condition", ylabel="Test trials wholly right")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


def _curves(rows: Mapping[str, Runs]) -> Figure:
    figure = Figure(figsize=(11, 4), layout="constrained")
    panels = figure.subplots(1, len(_CURVES), sharey=True)
    for axes, (key, title) in zip(panels, _CURVES.items(), strict=True):
        for row, runs in rows.items():
            trials = [point["trials"] / 1e6 for point in runs[0]["history"]]
            values = np.mean([[point[key] for point in run["history"]] for run in runs], axis=0)
            axes.plot(trials, values, "-" if row in CONDITIONS else "--", label=row)
        axes.set(title=title, xlabel="Millions of training trials", ylim=(0, 1.02))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("Validation trials, mean of the networks")
    panels[-1].legend(loc="lower right")
    return figure
