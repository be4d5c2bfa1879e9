"""The routes of the playground and the JSON API."""

import json
import threading
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from PIL import Image

from groundling.data.schema import Example, Scene
from groundling.errors import GroundlingError
from groundling.grounder import Grounder
from groundling.inference.questions import Question, question_of
from groundling.render.display import shown_as
from groundling.render.page import answer_card, scene_figure
from groundling.render.templating import stylesheet
from groundling.web.bodies import (
    MAX_TEXT_LENGTH,
    AnswerReply,
    AskReply,
    HealthReply,
    Problem,
    QuestionBody,
    SceneBody,
    SceneReply,
)
from groundling.web.guard import Guard
from groundling.web.scenes import HeldScene, SceneStore, UnknownScene

_STATIC = Path(__file__).parent / "static"
_SHOWN_SENTENCES = 4
# A job holds its picture even after the cache drops it, and a crowded search takes as much again.
_JOBS_AT_ONCE = 2

# Private to the playground, which shows the same markup as a saved explanation.
WithHtml = Annotated[bool, Query(include_in_schema=False)]


def create_app(
    grounder: Grounder,
    examples: Iterable[Example] = (),
    *,
    host: str = "127.0.0.1",
    detector: str | None = None,
) -> FastAPI:
    store = SceneStore(examples, lambda scene: grounder.prepare(scene, detector=detector))
    _check_fit(grounder, store, detector)
    app = FastAPI(
        title="Groundling",
        version=version("groundling"),
        # These pages load their scripts from the internet.
        docs_url=None,
        redoc_url=None,
        responses={"4XX": {"model": Problem, "description": "The cause and the remedy."}},
        exception_handlers={GroundlingError: _mistake, RequestValidationError: _malformed},
    )
    app.add_middleware(Guard, host=host)
    turn = threading.BoundedSemaphore(_JOBS_AT_ONCE)

    def answer(question: Question, body: QuestionBody, html: bool) -> Response:
        held = store.asked_about(body)
        prepared = held.prepared(body.boxes, body.parents, body.names, body.scores)
        result = getattr(grounder, question)(prepared, body.text)
        reply = {"scene": held.key, **result.to_dict()}
        reply.pop("image", None)  # A path on the server is no client's business.
        if question == "ask":
            reply["question"] = shown_as(result)
        if html:
            # A detector may have looked again, for the things that this text names.
            seen = result.explanation.scene if result.explanation else prepared.scene
            reply["html"] = answer_card(result, shown_as(result), held.art(seen))
        return _json(reply)

    @app.post("/verify", response_model=AnswerReply)
    def verify(body: QuestionBody, html: WithHtml = False) -> Response:
        """Whether the sentence is true of the scene, and why."""
        with turn:
            return answer("verify", body, html)

    @app.post("/find", response_model=AnswerReply)
    def find(body: QuestionBody, html: WithHtml = False) -> Response:
        """The regions that the phrase refers to, and why."""
        with turn:
            return answer("find", body, html)

    @app.post("/ask", response_model=AskReply)
    def ask(body: QuestionBody, html: WithHtml = False) -> Response:
        """The answer to a question, and why. A statement is verified, and a phrase found."""
        with turn:
            return answer("ask", body, html)

    @app.post("/scenes", response_model=SceneReply)
    def add_scene(body: SceneBody, html: WithHtml = False) -> Response:
        """Encode a scene ahead of the questions about it."""
        with turn:
            return _json(_scene_reply(grounder, store.add(body), [], html))

    @app.get("/scenes/{scene}", response_model=SceneReply)
    def get_scene(scene: str, html: WithHtml = False) -> Response:
        """A scene of the served data, by its number, or one that was sent earlier."""
        with turn:
            examples = store.examples.get(scene, [])
            return _json(_scene_reply(grounder, store.get(scene), examples, html))

    @app.get("/health")
    async def health() -> HealthReply:
        """What is being served."""
        return HealthReply(
            status="ok",
            model=grounder.info.model,
            input_kind=grounder.info.input_kind,
            reads_names=grounder.info.reads_names,
            questions=_questions(grounder),
            scenes=len(store.examples),
            words=grounder.words,
            utterances=_varied(grounder.info.utterances),
        )

    @app.get("/", include_in_schema=False)
    def playground() -> Response:
        return FileResponse(_STATIC / "index.html")

    @app.get("/static/explanation.css", include_in_schema=False)
    def explanation_styles() -> Response:
        return Response(stylesheet(), media_type="text/css")

    app.mount("/static", StaticFiles(directory=_STATIC))
    return app


def _questions(grounder: Grounder) -> list[Question]:
    card = grounder.info
    able: dict[Question, bool] = {
        "verify": card.has_verdicts,
        "find": card.has_referents,
        "ask": card.has_answers,
    }
    return [question for question in able if able[question]]


def _varied(utterances: Iterable[str]) -> list[str]:
    """A few, from the shortest to the longest."""
    by_length = sorted((text for text in utterances if len(text) <= MAX_TEXT_LENGTH), key=len)
    count = min(_SHOWN_SENTENCES, len(by_length))
    return [by_length[place * (len(by_length) - 1) // max(count - 1, 1)] for place in range(count)]


def _check_fit(grounder: Grounder, store: SceneStore, detector: str | None) -> None:
    """A wrong detector, or data of the wrong kind, should fail now and not in the browser."""
    if detector is not None:
        grounder.prepare(Scene(image=Image.new("RGB", (64, 64))), detector=detector)
    if store.examples:
        _scene_reply(grounder, store.get("0"), [], html=False)


def _scene_reply(
    grounder: Grounder, held: HeldScene, examples: list[Example], html: bool
) -> dict[str, Any]:
    is_picture = held.scene.image is not None
    try:
        prepared = held.prepared()
        scene, box_source = prepared.scene, prepared.box_source
    except GroundlingError:
        if held.scene.region_count is not None:
            raise
        # No regions can be found, as in a photograph: the boxes can come with each question.
        scene, box_source = held.scene, None
    art = held.art(scene)
    reply = {
        "scene": held.key,
        "size": art.size if is_picture else None,
        "boxes": scene.boxes,
        "box_source": box_source,
        "names": scene.names if grounder.info.reads_names else None,
        "sentences": [
            {"text": example.text, "question": question_of(example) or "verify"}
            for example in examples
            if example.text is not None
        ][:_SHOWN_SENTENCES],
    }
    if html:
        reply["html"] = scene_figure(art)
    return reply


def _json(content: object, status: int = 200) -> Response:
    # Escaped to ASCII, because JSON can carry a lone surrogate and UTF-8 cannot.
    return Response(json.dumps(content), status, media_type="application/json")


async def _mistake(request: Request, error: GroundlingError) -> Response:
    return _json({"detail": str(error)}, 404 if isinstance(error, UnknownScene) else 422)


async def _malformed(request: Request, error: RequestValidationError) -> Response:
    """Unlike FastAPI's own reply, this does not send a whole picture back."""
    first = error.errors()[0]
    field = ".".join(map(str, first["loc"][1:]))
    if first["type"] == "json_invalid" or not field:
        detail = "send a JSON object, with the header Content-Type: application/json"
    else:
        detail = f"`{field:.80}`: {first['msg']}"
    return _json({"detail": detail}, 422)
