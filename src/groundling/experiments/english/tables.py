"""The examination's marks, as tables beside their targets."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from groundling.evaluation.statistics import clustered_interval
from groundling.experiments.english.new_words import read_words
from groundling.experiments.runs import Table

Marks = Sequence[Mapping[str, Any]]

DEVELOPMENT = "development-"
PHOTO_ROWS = {
    "names": "Phrases, boxes with names",
    "found": "The same through `find`, which may answer none",
    "no-names": "Phrases, boxes without names",
    "detected": "Phrases, DETR's boxes, IoU 0.5",
    "owlvit": "Phrases, OWL-ViT alone, IoU 0.5",
    "statements": "Spatial statements",
}
_TARGETS = {"names": 0.72, "no-names": 0.68, "statements": 0.62}
_EXACT_TARGET = _NEW_WORDS_TARGET = 0.95
_MOST_LOSS, _LEAST_GAIN, _LEAST_KEPT = 0.01, 0.08, 0.6


def tables(results: Mapping[str, Marks]) -> list[Table]:
    photos = {row: own for row, own in results.items() if _measure(row) in PHOTO_ROWS and own}
    phrases = {row: own for row, own in photos.items() if _measure(row) != "statements"}
    corpora = sorted({mark["tag"] for own in phrases.values() for mark in own})
    parts = ["Rows in each", "Development", "Test"]
    every_table = [
        Table(
            "Exact questions on named boxes, in model-written wordings, %",
            ["Kind", *parts, "Target"],
            list(_exact(results, "kind")),
        ),
        Table("The same, by their nouns, %", ["Nouns", *parts], list(_exact(results, "nouns"))),
        Table(
            "People's sentences, %. The baseline is the largest box, or always true",
            ["Measure", "Half", "Rows", "Right", "Target", "Baseline"],
            [_photo_row(row, photos) for row in photos],
        ),
        Table(
            "People's phrases, by corpus, %",
            ["Measure", "Half", *corpora],
            [
                [*_title(row), *(_percent(_where(own, "tag", tag)) for tag in corpora)]
                for row, own in phrases.items()
            ],
        ),
        Table(
            "Rows without a doubt, against all, %",
            ["Measure", "Half", "All", "Undoubted", "Kept", "Target"],
            [_doubt_row(row, own) for row, own in photos.items() if _measure(row) != "owlvit"],
        ),
        Table(
            "Ten new words from 20 sentences each, %",
            ["Word", "Means", "Before", "After", "In an untaught frame", "Target"],
            list(_new_words(results.get("new-words", ()))),
        ),
    ]
    return [table for table in every_table if table.rows]


def _exact(results: Mapping[str, Marks], by: str) -> Iterator[list[Any]]:
    development, test = results.get(DEVELOPMENT + "exact", ()), results.get("exact", ())
    for value in dict.fromkeys(mark[by] for mark in (*development, *test)):
        own = [_where(marks, by, value) for marks in (development, test)]
        sizes = " and ".join(dict.fromkeys(str(len(marks)) for marks in own if marks))
        row = [value, sizes, *(_with_interval(marks, "wording") for marks in own)]
        yield [*row, _aim(own[1], _EXACT_TARGET)] if by == "kind" else row
    if by == "kind" and (development or test):
        scores = (_with_interval(marks, "wording") for marks in (development, test))
        yield ["all", str(len(development or test)), *scores, ""]


def _photo_row(row: str, photos: Mapping[str, Marks]) -> list[Any]:
    marks, measure, aim = photos[row], _measure(row), ""
    if measure in _TARGETS:
        aim = _aim(marks, _TARGETS[measure])
    elif measure == "detected":
        peer = photos.get(row.replace(measure, "owlvit"))
        verdict = _missed(_share(marks) <= _share(peer)) if peer else " (not run)"
        aim = f"above OWL-ViT{verdict}"
    baseline = "" if measure == "owlvit" else _percent(marks, "baseline")
    return [*_title(row), len(marks), _with_interval(marks, "group"), aim, baseline]


def _doubt_row(row: str, marks: Marks) -> list[str]:
    sure, aim = _where(marks, "doubted", False), ""
    kept = len(sure) / len(marks)
    if _measure(row) == "names":
        is_met = kept >= _LEAST_KEPT and _share(sure) - _share(marks) >= _LEAST_GAIN
        aim = f"{100 * _LEAST_GAIN:+.0f}, keeping {100 * _LEAST_KEPT:.0f}{_missed(not is_met)}"
    return [*_title(row), _percent(marks), _percent(sure), f"{100 * kept:.1f}", aim]


def _new_words(marks: Marks) -> Iterator[list[str]]:
    def scores(own: Marks) -> list[str]:
        return [_percent(own, "before"), _percent(own), _percent(_where(own, "new_frame", True))]

    if not marks:
        return
    words, exact = ([m for m in marks if ("word" in m) is has] for has in (True, False))
    for word, entry in read_words().items():
        yield [word, entry["means"], *scores(_where(words, "word", word)), ""]
    yield ["all", "", *scores(words), _aim(words, _NEW_WORDS_TARGET)]
    lost = _share(exact, "before") - _share(exact) > _MOST_LOSS
    aim = f"at most {100 * _MOST_LOSS:.0f} lost{_missed(lost)}"
    yield ["", "the exact questions", _percent(exact, "before"), _percent(exact), "", aim]


def _measure(row: str) -> str:
    return row.removeprefix(DEVELOPMENT)


def _title(row: str) -> list[str]:
    return [PHOTO_ROWS[_measure(row)], "development" if row.startswith(DEVELOPMENT) else "test"]


def _where(marks: Marks, key: str, value: object) -> Marks:
    return [mark for mark in marks if mark[key] == value]


def _share(marks: Marks, key: str = "right") -> float:
    return fmean(mark[key] for mark in marks)


def _percent(marks: Marks, key: str = "right") -> str:
    return f"{100 * _share(marks, key):.1f}" if marks else ""


def _with_interval(marks: Marks, cluster: str) -> str:
    low, high = clustered_interval([m["right"] for m in marks], [m[cluster] for m in marks])
    return f"{_percent(marks)} ({100 * low:.0f} to {100 * high:.0f})" if marks else ""


def _aim(marks: Marks, target: float) -> str:
    return f"{100 * target:.0f}{_missed(bool(marks) and _share(marks) < target)}"


def _missed(is_missed: bool) -> str:
    return " (missed)" * is_missed
