"""`verify`, `find` and `ask`: one answer, with its explanation."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from groundling.cli.loading import load_model
from groundling.cli.options import Detector, Device, Force, Json, Model, Pragmatic, TrustCode
from groundling.cli.pages import staged_page
from groundling.cli.printing import console, print_json
from groundling.data.reading import parse_boxes, read_scene
from groundling.data.schema import Scene, check_text
from groundling.errors import GroundlingError
from groundling.files.reading import located

commands = typer.Typer()
logger = logging.getLogger(__name__)

Image = Annotated[Path, typer.Argument(help="A picture, or a .json scene.")]
Text = Annotated[str, typer.Argument(help="The sentence, phrase or question, in quotes.")]
Boxes = Annotated[
    str | None, typer.Option(help="A JSON list of x0, y0, x1, y1 lists, inline or in a file.")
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
        pragmatic: Pragmatic = None,
        device: Device = "cpu",
        trust_code: TrustCode = False,
        force: Force = False,
    ) -> None:
        check_text(text)
        scene = _scene(image, boxes, detector)
        with staged_page(html, force=force) as page:
            from groundling.render.display import shown_as
            from groundling.render.page import answer_page
            from groundling.render.terminal import answer_view

            grounder = load_model(model, device, trust_code, pragmatic)
            with located(image):
                prepared = grounder.prepare(scene, detector=detector)
            answer = getattr(grounder, question)(prepared, text)
            if page is not None:
                page.write_text(answer_page(answer, shown_as(answer)), encoding="utf-8")
        if question == "ask" and not grounder.info.has_answers:
            logger.info(f"The model was trained on no questions, so this is `{shown_as(answer)}`")
        if answer.unknown_words:
            logger.warning(f"the model never saw: {', '.join(answer.unknown_words)}")
        if as_json:
            print_json(answer.to_dict())
        else:
            console().print(answer_view(answer, shown_as(answer)))


def _scene(path: Path, boxes: str | None, detector: str | None) -> Scene:
    scene = read_scene(path) if path.suffix.lower() == ".json" else Scene(image=path)
    if boxes is not None:
        scene = replace(scene, boxes=parse_boxes(boxes), names=None, parents=None, scores=None)
    if detector is not None and scene.region_count is not None:
        raise GroundlingError("this scene's regions are given, so --detector has none to find")
    return scene


_register("verify", "Say whether a sentence is true of a scene, and why.")
_register("find", "Find what a phrase refers to (nothing, one thing or several), and say why.")
_register("ask", "Answer a question, and say why. A statement is verified, and a phrase found.")
