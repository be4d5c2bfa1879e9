"""`verify`, `find` and `ask`: one answer, with its explanation."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from groundling.cli.loading import load_model
from groundling.cli.options import (
    DOUBTED,
    Coco,
    Detector,
    Device,
    Draw,
    Force,
    Json,
    Model,
    Pragmatic,
    Strict,
    TrustCode,
)
from groundling.cli.pages import staged_page
from groundling.cli.printing import console, print_json
from groundling.cli.referents import referent_files, referents_of
from groundling.data.reading import read_scene
from groundling.data.schema import Scene, check_text
from groundling.errors import GroundlingError
from groundling.files.reading import located

commands = typer.Typer()
logger = logging.getLogger(__name__)

Image = Annotated[Path, typer.Argument(help="A picture, or a .json scene.")]
Text = Annotated[str, typer.Argument(help="The sentence, phrase or question, in quotes.")]
Boxes = Annotated[
    str | None,
    typer.Option(
        help="A VOC, YOLO, LabelMe, COCO, CVAT or Label Studio file, or a JSON list of "
        "x0, y0, x1, y1 lists, inline or in a file."
    ),
]
Html = Annotated[Path | None, typer.Option(help="Also write the explanation as one HTML file.")]


def _register(question: Literal["verify", "find", "ask"], summary: str) -> None:
    @commands.command(question, help=summary)
    def ask(
        model: Model,
        image: Image,
        text: Text,
        boxes: Boxes = None,
        detector: Detector = None,
        as_json: Json = False,
        html: Html = None,
        coco: Coco = None,
        draw: Draw = None,
        strict: Strict = False,
        pragmatic: Pragmatic = None,
        device: Device = "cpu",
        trust_code: TrustCode = False,
        force: Force = False,
    ) -> None:
        check_text(text)
        scene = _scene(image, boxes, detector)
        picture = None if scene.image is None else str(scene.image)
        with (
            staged_page(html, force=force) as page,
            referent_files(image, coco, draw, force=force) as files,
        ):
            from groundling.render.display import shown_as
            from groundling.render.page import answer_page
            from groundling.render.terminal import answer_view

            grounder = load_model(model, device, trust_code, pragmatic)
            with located(image), _naming_the_flags():
                prepared = grounder.prepare(scene, detector=detector)
            answer = getattr(grounder, question)(prepared, text)
            files.add(scene.image, picture, text, row := answer.to_dict())
            if page is not None:
                page.write_text(answer_page(answer, shown_as(answer)), encoding="utf-8")
        if question == "ask" and not grounder.info.has_answers:
            logger.info(f"The model was trained on no questions, so this is `{shown_as(answer)}`")
        if as_json:
            for doubt in answer.doubts:
                logger.warning("can't tell: %s", doubt.message)
            print_json(row)
        else:
            console().print(answer_view(answer, shown_as(answer)))
            if picture is not None:
                _print_referents(picture, row)
        if strict and answer.doubts:
            raise typer.Exit(DOUBTED)


def _scene(path: Path, boxes: str | None, detector: str | None) -> Scene:
    scene = read_scene(path) if path.suffix.lower() == ".json" else Scene(image=path)
    if boxes is not None:
        from groundling.formats.boxes_file import scene_with_boxes

        if not isinstance(scene.image, Path):
            raise GroundlingError(f"{path}: `boxes` needs an `image`")
        scene = scene_with_boxes(scene.image, boxes)
    if detector is not None and scene.region_count is not None:
        raise GroundlingError("this scene's regions are given, so --detector has none to find")
    return scene


@contextmanager
def _naming_the_flags() -> Iterator[None]:
    from groundling.encoders.boxes.detectors import DETR
    from groundling.encoders.boxes.proposals import NeedsBoxesError

    try:
        yield
    except NeedsBoxesError as error:
        raise GroundlingError(f"{error}; add --boxes FILE, or --detector {DETR}") from error


def _print_referents(picture: str, answer: dict[str, Any]) -> None:
    from groundling.render.summary import printable

    print(f"\nPicture: {printable(picture)}")
    for one in referents_of(answer) or ():
        name = f" ({printable(one.name)})" if one.name else ""
        print(f"Region {one.region}{name}: [{', '.join(f'{corner:g}' for corner in one.box)}]")


_register("verify", "Say whether a sentence is true of a scene, and why.")
_register("find", "Find what a phrase refers to (nothing, one thing or several), and say why.")
_register("ask", "Answer a question, and say why. A statement is verified, and a phrase found.")
