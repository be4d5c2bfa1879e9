"""`predict`: an answer for every row, or for every picture."""

import json
import logging
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer

from groundling.cli.loading import load_model
from groundling.cli.options import (
    DOUBTED,
    Coco,
    Detector,
    Device,
    Draw,
    Force,
    Format,
    Images,
    Model,
    Pragmatic,
    Strict,
    TrustCode,
)
from groundling.cli.printing import print_json
from groundling.cli.referents import ReferentFiles, referent_files, referents_of
from groundling.data.checks import picture_fault
from groundling.data.csv_export import export_csv
from groundling.data.metadata import ROWS_FILE
from groundling.data.reading import iter_examples, numbered_rows, rows_file
from groundling.data.schema import check_text
from groundling.errors import GroundlingError
from groundling.files.archives import is_archive
from groundling.files.outputs import recover
from groundling.formats.recognising import DATASET, format_of
from groundling.formats.scenes_in import Listed, scenes_in
from groundling.progress import bars_are_wanted, tracked

if TYPE_CHECKING:
    from groundling.grounder import Grounder

commands = typer.Typer()
logger = logging.getLogger(__name__)

_CSV_OPENING = '"id","text","verdict"'.encode("utf-8-sig")
# Programs may read the columns by their places, so new ones go at the end.
_CSV_COLUMNS = (
    *("id", "text", "verdict", "probability", "referent", "candidate_probabilities"),
    *("candidate_fits", "referents", "unknown_words", "box_source", "group", "split", "tags"),
    *("label", "target", "target_probability", "answer", "answer_probability", "true_answer"),
    *("image", "referent_boxes", "referent_names", "doubts", "error", "boxes"),
)
_ROWS_PER_TURN = 4096
_PICTURES_PER_TURN = 256
_FAULTS_SHOWN = 20
_Row = dict[str, Any]


@commands.command()
def predict(
    model: Model,
    data: Annotated[
        Path,
        typer.Argument(
            help="A .jsonl file, a table, or a folder that holds examples.jsonl. With --text, "
            "also a folder of pictures, or a labelling tool's export: a folder, a file or a zip."
        ),
    ],
    text: Annotated[
        str | None, typer.Option(help="Put this one text to every scene, in place of its own.")
    ] = None,
    format: Format = None,
    images: Images = None,
    detector: Detector = None,
    csv: Annotated[
        Path | None, typer.Option(help="Write a CSV file, with each row's text, instead.")
    ] = None,
    coco: Coco = None,
    draw: Draw = None,
    strict: Strict = False,
    pragmatic: Pragmatic = None,
    device: Device = "cpu",
    trust_code: TrustCode = False,
    force: Force = False,
) -> None:
    """Print one JSON line for each row, in order. Needs no labels."""
    if text is None:
        _check_has_sentences(data, has_options=bool(format or images))
    else:
        check_text(text)
    from groundling.runtime.processes import joined

    with joined(device) as group, ExitStack() as stack:
        grounder = load_model(model, device, trust_code, pragmatic)
        if text is None:
            rows: Iterator[Listed] = map(Listed.of, iter_examples(data, allow_unreadable=True))
        else:
            scratch = Path(stack.enter_context(TemporaryDirectory())) if is_archive(data) else None
            scenes = scenes_in(data, format, images=images, unpack_to=scratch)
            rows = (replace(one, example=replace(one.example, text=text)) for one in scenes)
        answered = _answered(
            grounder, rows, detector, _PICTURES_PER_TURN if text else _ROWS_PER_TURN
        )
        # Answers that scroll past on the same terminal are their own sign of progress.
        if bars_are_wanted() and (csv is not None or not sys.stdout.isatty()):
            total = None if text else sum(1 for _ in numbered_rows(rows_file(data)))
            answered = tracked(answered, "Answering", total)
        if not group.is_main:
            deque(answered, maxlen=0)
            return
        outcome = _Outcome(stack.enter_context(referent_files(data, coco, draw, force=force)))
        finished = ((one, outcome.record(one, answer)) for one, answer in answered)
        if csv is None:
            for _, answer in finished:
                print_json(answer, indent=None)
        else:
            table = (_csv_row(one, answer) for one, answer in finished)
            count = export_csv(table, csv, columns=_CSV_COLUMNS, force=force, opening=_CSV_OPENING)
            print(f"Wrote {count:,} answers to {csv}")
    # A dataset's row names its picture, so there a bad one is still a mistake in the input.
    outcome.conclude(strict=strict, needs_every_picture=text is None)


def _check_has_sentences(data: Path, *, has_options: bool) -> None:
    recover(data)
    is_dataset = (data / ROWS_FILE).exists() if data.is_dir() else format_of(data) == DATASET
    if is_archive(data) or not is_dataset:
        raise GroundlingError(
            f"{data} holds no {ROWS_FILE}; for pictures or a labelling tool's export, say what to "
            'ask of each, as in --text "a dog is on a couch"'
        )
    if has_options:
        raise GroundlingError("--format and --images need --text; give the text to ask")


class _Outcome:
    """Passes each answer to the files, and keeps count of doubts and unreadable pictures."""

    def __init__(self, files: ReferentFiles) -> None:
        from groundling.inference.doubt_summary import DoubtTally

        self._files, self._doubts = files, DoubtTally()
        self._rows = self._faults = 0
        self._is_doubted = False

    def record(self, listed: Listed, answer: _Row) -> _Row:
        from groundling.runtime.doubt import Doubt

        example = listed.example
        self._rows += 1
        if "error" not in answer:
            try:
                self._files.add(example.scene.image, listed.image, example.text or "", answer)
            except GroundlingError:
                # A model that reads only names never decodes the picture.
                if (fault := _fault(listed, decode=True)) is None:
                    raise
                answer = _unanswered(listed, fault)
        if "error" in answer:
            self._faults += 1
            if self._faults <= _FAULTS_SHOWN:
                is_placed = example.source in (None, listed.image, str(example.scene.image))
                logger.warning("%s%s", "" if is_placed else f"{example.source}: ", answer["error"])
        else:
            self._doubts.add([Doubt(**doubt) for doubt in answer["doubts"]])
            self._is_doubted |= bool(answer["doubts"])
        return answer if listed.image is None else answer | {"image": listed.image}

    def conclude(self, *, strict: bool, needs_every_picture: bool) -> None:
        self._doubts.warn()
        if self._faults:
            summary = (
                f"{self._faults:,} of {self._rows:,} rows have no answer, because a picture cannot "
                "be read or needs boxes; each has the cause in its `error`"
            )
            if needs_every_picture or self._faults == self._rows:
                raise GroundlingError(summary)
            logger.warning(summary)
        if strict and (self._is_doubted or self._faults):
            raise typer.Exit(DOUBTED)


def _answered(
    grounder: "Grounder", listed: Iterator[Listed], detector: str | None, per_turn: int
) -> Iterator[tuple[Listed, _Row]]:
    """Each row with its answer. Several processes answer a run of rows each, in turn."""
    from groundling.runtime.processes import SINGLE_PROCESS, current_group, working_as

    def answer(rows: list[Listed]) -> list[_Row]:
        with working_as(SINGLE_PROCESS):
            return _answers(grounder, rows, detector)

    def answer_together(rows: list[Listed]) -> list[_Row]:
        share = -(-len(rows) // group.size)
        own = rows[group.rank * share :][:share]
        replies = group.all_gather(lambda: json.dumps(answer(own)).encode())
        return [one for reply in replies for one in json.loads(reply)]

    group = current_group()
    while rows := list(islice(listed, per_turn * group.size)):
        yield from zip(rows, (answer if group.size == 1 else answer_together)(rows), strict=True)


def _answers(grounder: "Grounder", rows: list[Listed], detector: str | None) -> list[_Row]:
    """Pictures are decoded in advance only once that has failed, so no row is run thrice."""

    def without_the_unreadable(decode: bool) -> list[_Row]:
        by_scene = {one.example.scene: one for one in rows}
        faults = {scene: _fault(one, decode=decode) for scene, one in by_scene.items()}
        if decode and detector is None:
            faults = {scene: fault or _lack(by_scene[scene]) for scene, fault in faults.items()}
        readable = [one.example for one in rows if not faults[one.example.scene]]
        answers = grounder.predict(readable, detector=detector)
        return [
            _unanswered(one, fault)
            if (fault := faults[one.example.scene])
            else next(answers).to_dict()
            for one in rows
        ]

    try:
        return without_the_unreadable(decode=False)
    except GroundlingError:
        return without_the_unreadable(decode=True)  # Any other fault is raised again.


def _fault(listed: Listed, *, decode: bool) -> str | None:
    scene = listed.example.scene
    fault = listed.error or picture_fault(scene, decode=decode)
    return fault.replace(str(scene.image), listed.image) if fault and listed.image else fault


def _lack(listed: Listed) -> str | None:
    """Why a picture that can be read has no regions."""
    from groundling.encoders.boxes.detectors import DETR
    from groundling.encoders.boxes.finding import with_regions

    try:
        with_regions(scene := listed.example.scene, None)
    except GroundlingError as error:
        return f"{listed.image or scene.image}: {error}, as with --detector {DETR}"
    return None


def _unanswered(listed: Listed, fault: str) -> _Row:
    from groundling.inference.answer import Answer

    fields = Answer(None, None, None, None, None, None, [], id=listed.example.id).to_dict()
    row = {name: value if name == "id" else None for name, value in fields.items()}
    return row | {"boxes": None, "names": None, "error": fault}


def _csv_row(listed: Listed, answer: _Row) -> _Row:
    """The answer, and the trial's own fields, for analysis without a join."""
    example, referents = listed.example, referents_of(answer)
    own = ("id", "text", "group", "split", "tags", "label", "target")
    row = {name: answer.get(name) for name in _CSV_COLUMNS}
    row |= {name: getattr(example, name) for name in own} | {"true_answer": example.answer}
    if (chances := answer["candidate_probabilities"]) and isinstance(example.target, int):
        row["target_probability"] = chances[example.target]
    if referents is not None:
        row["referent_boxes"] = [one.box for one in referents]
        row["referent_names"] = " | ".join(one.name for one in referents if one.name)
    row["doubts"] = " | ".join(f"{one['kind']}: {one['message']}" for one in answer["doubts"] or ())
    return row
