"""The plots of Figures 4 to 9."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter

from groundling.experiments.figures.probes import WORD_HUES, Reading
from groundling.experiments.figures.runs import Run, task_title
from groundling.experiments.figures.scores import Accuracies, Estimate
from groundling.experiments.figures.stimuli import HUES
from groundling.worlds.shapeworld.vocabulary import COLORS

_MARKERS = "osD^vP"


def accuracy(title: str, scores: Accuracies) -> Figure:
    figure = _figure(title, max(6.5, 1.25 * len(scores) + 1), 4.2)
    _accuracy_panel(figure, scores)
    return figure


def negation(title: str, scores: Accuracies, readings: Sequence[Reading]) -> Figure:
    if not readings:
        return accuracy(title, scores)
    figure = _figure(title, 9, 7.5)
    above, below = figure.subfigures(2, 1, height_ratios=(3, 4), squeeze=False)[:, 0]
    for axes, one in zip(above.subplots(1, len(readings), squeeze=False)[0], readings, strict=True):
        _routing_panel(axes, one)
    _accuracy_panel(below, scores)
    return figure


def assignments(
    title: str, words: Sequence[str], scores: Mapping[str, Mapping[str, Sequence[Estimate]]]
) -> Figure:
    figure = _figure(title, 10, 1.7 * len(scores) + 0.6)
    panels = figure.subplots(len(scores), squeeze=False)[:, 0]
    for axes, (model, rows) in zip(panels, scores.items(), strict=True):
        _heatmap(axes, [[one.mean for one in row] for row in rows.values()], list(rows), words)
        axes.axvline(len(words) - 1.5, color="white", linewidth=6)
        axes.set_title(model, loc="left")
    return figure


def routings(title: str, readings: Mapping[str, Sequence[Reading]]) -> Figure:
    seeds = max(map(len, readings.values()))
    figure = _figure(title, 6.2 * len(readings), 2.8 * seeds + 0.4)
    panels = figure.subplots(seeds, len(readings), squeeze=False)
    for column, its in zip(panels.T, readings.values(), strict=True):
        for axes, one in zip(column, its, strict=True):
            _routing_panel(axes, one)
    return figure


def hues(
    title: str, responses: Mapping[str, Sequence[Mapping[str, Sequence[float] | None]]]
) -> Figure:
    figure = _figure(title, 9, 1.6 * len(responses) + 1.4)
    panels = figure.subplots(len(responses), sharex=True, squeeze=False)[:, 0]
    lines = {}
    for axes, (model, seeds) in zip(panels, responses.items(), strict=True):
        for word in WORD_HUES:
            if not (scored := [seed[word] for seed in seeds if seed[word]]):
                continue
            curves = np.array(scored)  # [seed, hue]
            curves /= curves.max(1, keepdims=True).clip(min=1e-30)
            red, green, blue = (0.8 * part for part in COLORS[word])
            colour = (red, green, blue)
            (lines[word],) = axes.plot(HUES, curves.mean(0), color=colour)
            axes.fill_between(HUES, curves.min(0), curves.max(0), color=colour, alpha=0.15, lw=0)
        axes.set(xlim=(0, HUES[-1]), ylim=(-0.03, 1.05))
        axes.set_title(model, loc="left")
    places = sorted((round(hue), word) for word, hue in WORD_HUES.items())
    panels[-1].set_xticks([hue for hue, _ in places], [f"{hue}°\n{word}" for hue, word in places])
    panels[-1].set_xlabel("Hue. Lines are means over seeds, and bands their range")
    figure.supylabel("Score, as a share of the word's highest", fontsize="medium")
    labels = [f'"{word}"' for word in lines]
    figure.legend(lines.values(), labels, loc="outside lower center", ncols=6, frameon=False)
    return figure


def curves(title: str, runs: Sequence[Run]) -> Figure:
    models = list(dict.fromkeys(run.model for run in runs))
    tasks = list(dict.fromkeys(run.task for run in runs))
    figure = _figure(
        f"{title}. Validation, in ever longer runs of each seed", 3.5 * len(tasks) + 2, 4
    )
    panels = figure.subplots(1, len(tasks), sharey=True, squeeze=False)[0]
    lines = {}
    for run in runs:
        axes, colour = panels[tasks.index(run.task)], f"C{models.index(run.model)}"
        for curve in run.result["curves"]:
            steps, accuracies = zip(*curve, strict=True)
            (lines[run.model],) = axes.plot(
                steps, accuracies, "o-", c=colour, lw=0.8, markevery=[-1]
            )
    for axes, task in zip(panels, tasks, strict=True):
        axes.set(title=f"Task {task_title(task)}", xlabel="Steps", xscale="log", ylim=(0.45, 1.02))
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.grid(alpha=0.3)
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=4, frameon=False)
    return figure


def _figure(title: str, width: float, height: float) -> Figure:
    figure = Figure(figsize=(width, height), dpi=130, layout="constrained")
    figure.suptitle(title)
    return figure


def _accuracy_panel(figure: FigureBase, scores: Accuracies) -> None:
    axes = figure.subplots()
    tasks = list(next(iter(scores.values())))
    for index, task in enumerate(tasks):
        places = np.arange(len(scores)) + (index - (len(tasks) - 1) / 2) * 0.7 / len(tasks)
        column = [by_task[task] for by_task in scores.values()]
        means = np.array([one.mean for one in column])
        bars = np.abs(np.array([one.interval for one in column]).T - means)
        label = f"Task {task_title(task)}"
        axes.errorbar(places, means, bars, fmt=_MARKERS[index], capsize=3, label=label)
        axes.plot(
            places + min(0.06, 0.02 * len(scores)),
            [one.values for one in column],
            ".",
            color="grey",
            markersize=3,
        )
    axes.axhline(0.5, color="grey", linestyle=":", linewidth=1)
    lowest = min(min(*one.values, *one.interval) for its in scores.values() for one in its.values())
    axes.set_xticks(range(len(scores)), list(scores))
    axes.set(xlim=(-0.5, len(scores) - 0.5), ylim=(min(lowest, 0.5) - 0.03, 1.02))
    axes.set_ylabel("Test accuracy")
    axes.set_xlabel("Means with 95% intervals. Grey dots are seeds, and the dotted line is chance")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(axis="y", alpha=0.3)
    figure.legend(loc="outside lower center", ncols=min(len(tasks), 4), frameon=False)


def _routing_panel(axes: Axes, reading: Reading) -> None:
    slots = reading.words[0].routing
    rows = [(slot, event) for slot, events in enumerate(slots) for event in events]
    weights = [[word.routing[slot][event] for word in reading.words] for slot, event in rows]
    names = [f"slot {slot + 1}: {event}" for slot, event in rows]
    _heatmap(axes, weights, names, ["¬" * word.negated + word.word for word in reading.words])
    for slot in range(1, len(slots)):
        axes.axhline(slot * len(slots[0]) - 0.5, color="black", linewidth=1)
    axes.set_title(f"{reading.model}, seed {reading.seed}", loc="left")


def _heatmap(
    axes: Axes, values: Sequence[Sequence[float]], rows: Sequence[str], columns: Sequence[str]
) -> None:
    axes.imshow(values, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    axes.set_xticks(range(len(columns)), columns)
    axes.set_yticks(range(len(rows)), rows)
    axes.tick_params(length=0, labelsize=9)
    for (row, column), value in np.ndenumerate(np.array(values)):
        ink = "white" if value > 0.6 else "black"
        axes.text(column, row, f"{value:.2f}", ha="center", va="center", color=ink, fontsize=8)
