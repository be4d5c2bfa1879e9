"""What is in a dataset, and what is wrong with it."""

import os
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from groundling.data.audit.combinations import (
    WITHHOLD_DESCRIPTIONS,
    WITHHOLD_OBJECTS,
    Combination,
    HoldOut,
    Tokenize,
)
from groundling.data.audit.duplicates import Picture, near_duplicates, thumbnail
from groundling.data.audit.trainability import (
    AttributeSurvey,
    mixed_scenes,
    nothing_to_learn,
    past_limits,
)
from groundling.data.images import load_image, part_inside
from groundling.data.kinds import kind_of
from groundling.data.reading import SceneCache, numbered_rows, rows_file
from groundling.data.rows import canonical_row, example_from_row
from groundling.data.schema import SPLITS, SUPERVISION_FIELDS, Example, ImageSource, Scene
from groundling.errors import GroundlingError
from groundling.progress import tracked

NO_SPLIT = "none"
_MOST_CASES = 20
_FEW_BOXES = 3

Severity = Literal["error", "warning"]


@dataclass(frozen=True)
class Finding:
    """One kind of fault, with the first few of its `count` cases. `train` refuses an error."""

    kind: str
    severity: Severity
    message: str
    count: int
    cases: list[str]


@dataclass(frozen=True)
class Counts:
    rows: int
    scenes: int
    regions: int
    groups: int
    true: int
    false: int
    choices: int
    referent_sets: int
    answers: int


@dataclass(frozen=True)
class Inspection:
    """`vocabulary`, `names`, `tags` and `answers` map to their counts, the commonest first."""

    total: Counts
    splits: dict[str, Counts]
    vocabulary: dict[str, int]
    names: dict[str, int]
    tags: dict[str, int]
    answers: dict[str, int]
    problems: list[Finding]
    leaks: list[Finding]
    hold_out: HoldOut | None


def read_leniently(data: Path) -> tuple[list[Example], list[str]]:
    """The rows that can be read, and what is wrong with the others."""
    path = rows_file(data)
    scenes = SceneCache(path.parent, remember=True)
    examples: list[Example] = []
    errors = []
    try:
        for number, written in numbered_rows(path):
            source = f"{path}, row {number}"
            try:
                row = canonical_row(written)
                examples.append(example_from_row(row, scenes.scene_of(row), source))
            except GroundlingError as error:
                errors.append(f"{source}: {error}")
    except GroundlingError as error:
        errors.append(f"{error} (reading stopped here)")
    if not examples:
        raise GroundlingError(errors[0] if errors else f"{path} has no rows")
    return examples, errors


def inspect_examples(
    examples: Sequence[Example],
    tokenize: Tokenize,
    bad_rows: Sequence[str] = (),
    hold_out: HoldOut | None = None,
    needs_boxes: Iterable[str] = (),
    too_little: Iterable[str] = (),
) -> Inspection:
    """`needs_boxes` and `too_little` are cases that only the layers above this one can find."""
    by_split: dict[str, list[Example]] = {name: [] for name in (*SPLITS, NO_SPLIT)}
    for example in examples:
        by_split[example.split or NO_SPLIT].append(example)
    words = {split: _words(rows, tokenize) for split, rows in by_split.items()}
    names = Counter(name for scene in _scenes(examples) for name in scene.names or ())
    pictures = _Pictures(examples)
    training = [row for row in examples if row.supervised and _use(row) == "train"]
    attributes = AttributeSurvey(examples)
    problems = [
        _finding("bad-rows", "rows that cannot be read", bad_rows, "error"),
        _finding("bad-pictures", "pictures that cannot be read", pictures.errors, "error"),
        _finding("repeated-ids", "ids on more than one row", _repeated_ids(examples), "error"),
        _finding("past-limits", "rows past a limit", past_limits(examples, tokenize), "error"),
        _finding("mixed-scenes", "pictures among objects", mixed_scenes(examples), "error"),
        _finding("bad-attributes", "unusable attributes", attributes.conflicts(training), "error"),
        _finding(
            "untrainable",
            "training rows that `train` would refuse",
            nothing_to_learn(training),
            "error",
        ),
        _finding("needs-boxes", "pictures in which no regions are found", needs_boxes, "error"),
        _finding("too-little", "too little data so far, which `train` would refuse", too_little),
        _finding(
            "no-training-rows",
            "every row is held out, so the data can be scored but not trained on; its splits",
            () if training else sorted({str(row.split) for row in examples if row.supervised}),
        ),
        _finding(
            "numbers-as-text",
            "attributes whose numbers are text, so each is a category; remove the quotes",
            attributes.numbers_as_text(),
        ),
        _finding(
            "two-spellings",
            "categories that differ only in case, spaces or coding, and count as two",
            attributes.spelt_two_ways(),
        ),
        _finding(
            "outliers",
            "values far from the rest, perhaps in other units or a code for none",
            attributes.outliers(),
        ),
        _finding(
            "contradictions",
            "sentences with two different answers for one scene",
            _contradictions(examples),
        ),
        _finding("clipped-boxes", "boxes partly outside, which are clipped", pictures.clipped),
        _finding(
            "rare-names",
            f"names on fewer than {_FEW_BOXES} boxes, perhaps misspelt",
            [name for name, count in names.items() if count < _FEW_BOXES],
        ),
        _finding("unseen-words", "words that no training row has", _unseen_words(words)),
        _one_sided(examples),
    ]
    leaks = [
        _finding(
            "shared-groups",
            "groups in more than one split; keep each in one",
            _crossing((f"group {e.group}", _use(e)) for e in examples if e.group is not None),
            "error",
        ),
        _finding("shared-scenes", "scenes in more than one split", _shared_scenes(examples)),
        _finding(
            "near-duplicates",
            "pictures with a near duplicate in another split, which flatters accuracy; "
            "split by a `group` that holds both",
            [
                f"{one.label} ({one.split}) and {other.label} ({other.split})"
                for one, other in near_duplicates(pictures.readable)
            ],
        ),
        *(_held_out_leaks(examples, hold_out, tokenize) if hold_out else ()),
    ]
    return Inspection(
        total=_counts(examples),
        splits={split: _counts(rows) for split, rows in by_split.items() if rows},
        vocabulary=dict(sum(words.values(), Counter()).most_common()),
        names=dict(names.most_common()),
        tags=dict(Counter(tag for example in examples for tag in example.tags).most_common()),
        answers=dict(
            Counter(str(e.answer) for e in examples if e.answer is not None).most_common()
        ),
        problems=[finding for finding in problems if finding.count],
        leaks=[finding for finding in leaks if finding.count],
        hold_out=hold_out,
    )


def _finding(
    kind: str, message: str, cases: Iterable[str], severity: Severity = "warning"
) -> Finding:
    listed = list(cases)
    return Finding(kind, severity, message, len(listed), listed[:_MOST_CASES])


def _scenes(examples: Iterable[Example]) -> list[Scene]:
    return list(dict.fromkeys(example.scene for example in examples))


def _counts(examples: Sequence[Example]) -> Counts:
    scenes = _scenes(examples)
    return Counts(
        rows=len(examples),
        scenes=len(scenes),
        regions=sum(scene.region_count or 0 for scene in scenes),
        groups=len({str(example.group) for example in examples if example.group is not None}),
        true=sum(example.label is True for example in examples),
        false=sum(example.label is False for example in examples),
        choices=sum(isinstance(example.target, int) for example in examples),
        referent_sets=sum(isinstance(example.target, tuple) for example in examples),
        answers=sum(example.answer is not None for example in examples),
    )


def _words(examples: Iterable[Example], tokenize: Tokenize) -> Counter[str]:
    return Counter(word for example in examples if example.text for word in tokenize(example.text))


def _unseen_words(words: dict[str, Counter[str]]) -> list[str]:
    trained = words["train"] + words[NO_SPLIT]
    tested = (words["validation"] + words["test"]).most_common()
    return [word for word, _ in tested if word not in trained] if trained else []


def _one_sided(examples: Sequence[Example]) -> Finding:
    supervised = [example for example in examples if example.supervised]
    labels = {example.label for example in supervised}
    if labels == {True}:
        message = "sentences, all of them true, so `train` will make its own negatives"
    else:
        message = "sentences, all of them false, from which no word can be learned"
    count = len(supervised) if labels in ({True}, {False}) else 0
    return Finding("one-label", "warning", message, count, [])


def _repeated_ids(examples: Iterable[Example]) -> list[str]:
    uses = Counter(str(example.id) for example in examples if example.id is not None)
    return [key for key, count in uses.items() if count > 1]


def _contradictions(examples: Iterable[Example]) -> list[str]:
    first: dict[Hashable, Example] = {}
    cases = []
    for example in examples:
        # Listeners may disagree over a forced choice without anyone being at fault.
        if example.supervised and not isinstance(example.target, int):
            earlier = first.setdefault((example.scene, example.text, kind_of(example)), example)
            if any(getattr(earlier, f) != getattr(example, f) for f in SUPERVISION_FIELDS):
                cases.append(f"{example.text!r} at {earlier.source} and {example.source}")
    return cases


def _held_out_leaks(
    examples: Sequence[Example], hold_out: HoldOut, tokenize: Tokenize
) -> Iterator[Finding]:
    """Validation rows count, since they choose the weights that are kept."""
    combinations = [Combination(one, examples, tokenize) for one in hold_out.combinations]
    rows = [example for example in examples if example.split != "test"]
    if hold_out.level in WITHHOLD_OBJECTS:
        yield _finding(
            "held-out-objects",
            "rows outside the test split whose scene has a held-out object",
            [
                f"{one.written!r} at {row.source}"
                for row in rows
                for one in combinations
                if one.regions(row.scene)
            ],
        )
    if hold_out.level in WITHHOLD_DESCRIPTIONS:
        yield _finding(
            "held-out-descriptions",
            "sentences outside the test split that have a held-out description",
            [
                f"{row.text!r} at {row.source}"
                for row in rows
                if any(one.describes(row.text or "") for one in combinations)
            ],
        )


def _use(example: Example) -> str | None:
    """A supervised row without a split is trained on."""
    return example.split or ("train" if example.supervised else None)


def _crossing(uses: Iterable[tuple[str, str | None]]) -> list[str]:
    splits: dict[str, set[str]] = defaultdict(set)
    for name, split in uses:
        if split is not None:
            splits[name].add(split)
    return [f"{name} ({', '.join(sorted(its))})" for name, its in splits.items() if len(its) > 1]


def _shared_scenes(examples: Sequence[Example]) -> list[str]:
    """One picture is one scene, whatever its boxes."""
    names: dict[Scene, str] = {}
    for example in examples:
        if (scene := example.scene) not in names:
            alone = scene.image is not None
            names[scene] = _label(scene.image) if alone else f"the scene at {example.source}"
    return _crossing((names[example.scene], _use(example)) for example in examples)


def _label(image: ImageSource | None) -> str:
    if isinstance(image, str | os.PathLike):
        return os.path.normpath(image)
    return f"picture {id(image)} in memory"


class _Pictures:
    """Decodes each picture once, since a header does not show that a file is cut short."""

    def __init__(self, examples: Iterable[Example]) -> None:
        self.readable: list[Picture] = []
        self.errors: list[str] = []
        self.clipped: list[str] = []
        seen = set()
        uses = dict.fromkeys((example.scene, example.split) for example in examples)
        for scene, split in tracked(uses, "Checking pictures"):
            for source in [scene.image] if scene.image is not None else scene.images or ():
                if (label := _label(source)) not in seen:
                    seen.add(label)
                    self._read(source, label, scene, split or NO_SPLIT)

    def _read(self, source: ImageSource, label: str, scene: Scene, split: str) -> None:
        try:
            image = load_image(source)
        except GroundlingError as error:
            self.errors.append(str(error))
            return
        names = scene.names if scene.image is not None else None
        self.readable.append(Picture(label, split, names or (), thumbnail(image)))
        self.clipped += [
            f"box {index} of {label}"
            for index, box in enumerate(scene.boxes or ())
            if part_inside(box, image.size) != tuple(box)
        ]
