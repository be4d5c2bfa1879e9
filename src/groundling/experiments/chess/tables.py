"""The chess recipe's results as tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from groundling.data.schema import Example
from groundling.experiments.chess.scores import MEASURES, Marks, Score, names_only, score
from groundling.experiments.runs import Result, Table

_Results = Mapping[str, dict[str, Any]]
_Scores = dict[str, dict[str, Score | None]]
"""By measure, then by column."""


def report(rows: Sequence[Example], results: _Results, *, stand_in: bool) -> Result:
    nes, held_out = _runs(results, "nes"), _runs(results, "held-out")
    systems = {
        "NES": nes,
        "Names only": [names_only(rows)],
        "OWL-ViT zero-shot": _runs(results, "owl-vit"),
        "NES, detected boxes": _runs(results, "detected"),
    }
    accuracy: _Scores = {
        m.title: {name: score(rows, runs, m) for name, runs in systems.items() if runs}
        for m in MEASURES
    }
    photographs = len({row.scene for row in rows})
    subject = "drawn stand-ins" if stand_in else "test photographs"
    title = (
        f"Template-generated sentences on {photographs} {subject} with three or more pieces "
        "(%, with 95% intervals over pictures; boxes are given unless said)"
    )
    tables = [_score_table(title, accuracy)]
    data: dict[str, Any] = {"stand_in": stand_in, "photographs": photographs, "accuracy": accuracy}
    if nes:
        data["by_group"] = _by_group(rows, nes)
        data["by_seed"] = {
            m.title: {f"Seed {seed}": score(rows, [run], m) for seed, run in enumerate(nes)}
            for m in MEASURES
        }
        tables.append(_score_table("NES in each group of similar positions", data["by_group"]))
        if len(nes) > 1:
            tables.append(_score_table("NES with each seed", data["by_seed"]))
    if held_out:
        data["held_out"] = _held_out(rows, nes, held_out)
        tables.append(_held_out_table(data["held_out"]))
    data["runs"] = {
        name: {key: value for key, value in result.items() if key != "marks"}
        for name, result in results.items()
    }
    others = [_training_times, _query_times, _detections, _probes]
    return Result(tables + [table for make in others if (table := make(results)).rows], data)


def _runs(results: _Results, prefix: str) -> list[Marks]:
    names = sorted((name for name in results if name.startswith(prefix)), key=lambda n: (len(n), n))
    return [results[name]["marks"] for name in names]


def _by_group(rows: Sequence[Example], nes: list[Marks]) -> _Scores:
    scores: _Scores = {measure.title: {} for measure in MEASURES}
    for group in sorted({str(row.group) for row in rows}):
        members = {row for row in rows if str(row.group) == group}
        column = f"Group {group} ({len({row.scene for row in members})} pictures)"
        for measure in MEASURES:
            scores[measure.title][column] = score(rows, nes, measure, members.__contains__)
    return scores


def _held_out(rows: Sequence[Example], nes: list[Marks], held_out: list[Marks]) -> _Scores:
    tagged = {row for row in rows if "held-out" in row.tags}
    return {
        measure.title: {
            "seen": score(rows, nes, measure, tagged.__contains__),
            "unseen": score(rows, held_out, measure, tagged.__contains__),
            "others": score(rows, held_out, measure, lambda row: row not in tagged),
        }
        for measure in MEASURES
    }


def _percent(result: Score | None) -> str:
    if result is None:
        return "-"
    low, high = result["interval"]
    return f"{100 * result['accuracy']:.1f} ({100 * low:.1f} to {100 * high:.1f})"


def _score_table(title: str, scores: _Scores) -> Table:
    columns = list(next(iter(scores.values())))
    lines = []
    for measure, by_column in scores.items():
        counts = dict.fromkeys(str(result["n"]) for result in by_column.values() if result)
        lines.append([measure, " / ".join(counts), *map(_percent, by_column.values())])
    return Table(title, ["Measure", "n", *columns], lines)


def _held_out_table(scores: _Scores) -> Table:
    lines = []
    for measure, results in scores.items():
        seen, unseen = results["seen"], results["unseen"]
        if seen and unseen:
            loss = f"{100 * (seen['accuracy'] - unseen['accuracy']):.1f}"
            cells = [_percent(seen), _percent(unseen), loss, _percent(results["others"])]
            lines.append([measure, str(seen["n"]), *cells])
    return Table(
        'Test sentences that combine "white" with "queen" or "black" with "knight"',
        [
            "Measure",
            "n",
            "Trained with them",
            "Trained without",
            "Points lost",
            "Without: the rest",
        ],
        lines,
    )


def _training_times(results: _Results) -> Table:
    lines = []
    if "nes-0" in results:
        seconds = results["nes-0"]["seconds"]
        lines.append([f"{time:.0f}" for time in (*_in_order(seconds), sum(seconds.values()))])
    return Table(
        "Seconds from export to trained model, on one thread, with an empty feature cache",
        ["Import", "Describe", "Train", "Total"],
        lines,
    )


def _in_order(seconds: Mapping[str, float]) -> list[float]:
    return [seconds[step] for step in ("import", "describe", "train")]


def _query_times(results: _Results) -> Table:
    return Table(
        "Median milliseconds on one thread: a picture is encoded once, then queried many times",
        ["System", "Encoding a picture", "Each query"],
        [
            [
                title,
                *(f"{1000 * results[name][f'{k}_seconds']:.0f}" for k in ("photograph", "query")),
            ]
            for name, title in (("nes-0", "NES"), ("owl-vit", "OWL-ViT"))
            if name in results
        ],
    )


def _detections(results: _Results) -> Table:
    found = results.get("detected")
    return Table(
        "OWL-ViT as a detector of any class (a match overlaps by half)",
        ["Pieces", "Pieces found", "Boxes detected"],
        [[str(found[key]) for key in ("given", "found", "detected")]] if found else [],
    )


def _probes(results: _Results) -> Table:
    def share(right: int, n: int) -> str:
        return f"{100 * right / n:.1f} ({right} of {n})"

    return Table(
        "Pieces named rightly by a linear classifier on frozen features (%, no test picture)",
        ["Encoder", "Features", "Train to validation", "Across groups, 3 folds"],
        [
            [
                name.removeprefix("probe-"),
                str(probe["features"]),
                share(**probe["validation"]),
                share(**probe["across_groups"]),
            ]
            for name, probe in results.items()
            if name.startswith("probe-")
        ],
    )
