"""Doubts on models trained without the forms in question, in English and in invented words."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from groundling.data.images import load_image
from groundling.data.schema import Example
from groundling.errors import GroundlingError
from groundling.experiments.doubts import probes
from groundling.experiments.routing.tasks import FIRST_SEED, QUICK_SIZES, reported_fold
from groundling.experiments.runs import Result, Settings, Table, run_all
from groundling.grounder import Grounder
from groundling.worlds.shapeworld import ShapeWorldOptions, generate

_TASK_B = {"task": "b", "hue_jitter": True, "max_objects": 6, "validation_scenes": 400}
_PIXELS = _TASK_B | {"scenes": 12_000}
_LOGIC = _TASK_B | {
    "input": "objects",
    "kinds": "existential,relational,count,connective",
    "scenes": 4000,
}
ROWS: dict[str, dict[str, Any]] = {
    "pixels": _PIXELS,
    "pixels-invented": _PIXELS | {"language": "invented"},
    "logic": _LOGIC,
    "logic-invented": _LOGIC | {"language": "invented"},
}
_CONFIGS = {"pixels": {"attempts": 1, "steps": 2000}, "objects": {"semantics": "logic"}}
_TEST_SCENES, _PROBE_SCENES, _MOST_PHOTOS = 500, 50, 300

Counts = Mapping[str, int]


def run(settings: Settings) -> Result:
    runs = {
        f"{row}-{seed}": {
            "row": row,
            "seed": FIRST_SEED + seed,
            "quick": settings.quick,
            "photos": [str(path) for path in _photos(settings.data)],
        }
        for row in settings.chosen(ROWS)
        for seed in range(settings.seeds or 1)
    }
    results = run_all(train_and_probe, runs, settings)
    return Result(tables(results), results)


def _photos(folder: Path | None) -> list[Path]:
    if folder is None:
        return []
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
    if not paths:
        raise GroundlingError(f"{folder} has no JPEG file; give --data a folder of photographs")
    return paths[:_MOST_PHOTOS]


def train_and_probe(row: str, seed: int, quick: bool, photos: Sequence[str]) -> dict[str, Any]:
    sizes = QUICK_SIZES if quick else {"test_scenes": _TEST_SCENES}
    options = ShapeWorldOptions(**ROWS[row] | sizes, seed=seed, held_out_fold=reported_fold(seed))
    examples = list(generate(options))
    config = _CONFIGS[options.input] | ({"steps": 4, "attempts": 1} if quick else {})
    grounder = Grounder.train(examples, seed=seed, config=config)
    test = [example for example in examples if example.split == "test"]
    pictures = [load_image(path) for path in photos if options.input == "pixels"]
    return probe(grounder, options, test, pictures, 2 if quick else _PROBE_SCENES)


def probe(
    grounder: Grounder,
    options: ShapeWorldOptions,
    test: Sequence[Example],
    photos: Sequence[Image.Image],
    scenes: int,
) -> dict[str, Any]:
    def counted(rows: Sequence[Example]) -> Counts:
        marks = [(o.correct, bool(o.answer.doubts)) for o in grounder.evaluate(rows).outcomes]
        return {
            "n": len(marks),
            "wrong": sum(not right for right, _ in marks),
            "doubted": sum(doubted for _, doubted in marks),
            "silently_wrong": marks.count((False, False)),
        }

    known, forms = set(grounder.words), {}
    for name, rows in probes.unlearned_sentences(options, test, scenes).items():
        is_known = [known.issuperset(grounder.tokenize(row.text or "")) for row in rows]
        for words, wanted in (("known", True), ("unknown", False)):
            if own := [row for row, has in zip(rows, is_known, strict=True) if has is wanted]:
                forms[f"{name}, {words} words"] = counted(own)
    others = {}
    familiar = list(dict.fromkeys(row.scene for row in test))[: 2 * scenes]
    for name, strange in probes.other_scenes(familiar, photos).items():
        answers = grounder.predict(Example(scene, test[0].text) for scene in strange)
        kinds = [{doubt.kind for doubt in answer.doubts} for answer in answers]
        others[name] = {"n": len(kinds), "doubted": sum("unfamiliar-scene" in k for k in kinds)}
    worn = probes.worn_rows(test) if options.input == "pixels" else {}
    return {
        "familiar": counted(test),
        "forms": forms,
        "scenes": others,
        "worn": {name: counted(rows) for name, rows in worn.items()},
    }


def tables(results: Mapping[str, Mapping[str, Any]]) -> list[Table]:
    runs = list(results.values())
    headline = {
        ("Unknown words or unlearned forms: wrong with no doubt", "at most 2"): [
            _share(one["forms"].values(), "silently_wrong") for one in runs
        ],
        ("The same, of those with only known words", ""): [
            _share((v for k, v in one["forms"].items() if ", known" in k), "silently_wrong")
            for one in runs
        ],
        ("Unknown words or unlearned forms: wrong", ""): [
            _share(one["forms"].values(), "wrong") for one in runs
        ],
        ("Familiar sentences on unseen pairs: doubted", "at most 1"): [
            _share([one["familiar"]], "doubted") for one in runs
        ],
        ("Familiar sentences on unseen pairs: wrong", ""): [
            _share([one["familiar"]], "wrong") for one in runs
        ],
        ("Scenes of another kind: doubted", "99"): [
            _share(one["scenes"].values(), "doubted") for one in runs
        ],
    }
    rows = [[*start, *cells] for start, cells in headline.items()]
    made = [Table("Doubts, %", ["Measure", "Target", *results], rows)]
    if drawn := {name: one for name, one in results.items() if one["worn"]}:
        changes = next(iter(drawn.values()))["worn"]
        rows = [[change, *(_loss(one, change) for one in drawn.values())] for change in changes]
        title = "Points of accuracy lost (target: at most 2), and rows doubted"
        made.append(Table(title, ["Change", *drawn], rows))
    return made


def _share(groups: Iterable[Counts], name: str) -> str:
    groups = list(groups)
    total = sum(group["n"] for group in groups)
    return f"{100 * sum(group[name] for group in groups) / total:.1f} of {total:,}" if total else ""


def _loss(result: Mapping[str, Any], change: str) -> str:
    given, worn = result["familiar"], result["worn"][change]
    lost = 100 * (worn["wrong"] - given["wrong"]) / given["n"]
    return f"{lost:.1f} ({worn['doubted'] / worn['n']:.1%} doubted)"
