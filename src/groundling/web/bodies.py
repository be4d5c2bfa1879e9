"""What the HTTP API takes and returns, and how much of it."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from groundling.data.kinds import BoxSource
from groundling.files.limits import MAX_REGIONS
from groundling.inference.questions import Question
from groundling.runtime.doubt import Doubt
from groundling.runtime.explanation import Alternative, Exists, Predicate, Step

MAX_BODY_BYTES = 32 * 2**20
MAX_BODY_VALUES = 2_500_000
MAX_PIXELS = 50_000_000
MAX_TEXT_LENGTH = 500
MAX_NAME_LENGTH = 200

_Corners = Annotated[list[float], Field(min_length=4, max_length=4)]


class SceneBody(BaseModel):
    """One `image`, with or without `boxes`; several `images`; or `objects`."""

    model_config = ConfigDict(extra="forbid", strict=True)

    image: str | None = Field(None, description="A picture file as base64 or as a data URL.")
    boxes: list[_Corners] | None = Field(
        None, max_length=MAX_REGIONS, description="x0, y0, x1, y1 in pixels, after EXIF rotation."
    )
    images: list[str] | None = Field(
        None, max_length=MAX_REGIONS, description="One candidate per picture."
    )
    objects: list[dict[str, Any]] | None = Field(None, max_length=MAX_REGIONS)
    parents: list[int | None] | None = Field(
        None, max_length=MAX_REGIONS, description="For each region, the one that holds it, or null."
    )
    names: list[Annotated[str, Field(max_length=MAX_NAME_LENGTH)]] | None = Field(
        None, max_length=MAX_REGIONS, description="A class name for each region, for `english`."
    )
    scores: list[float] | None = Field(
        None, max_length=MAX_REGIONS, description="A detector's confidence in each, from 0 to 1."
    )


class QuestionBody(SceneBody):
    """A sentence, and either a scene or the id of one that the server holds."""

    text: str = Field(max_length=MAX_TEXT_LENGTH)
    scene: str | None = Field(
        None,
        max_length=64,
        description="From an earlier reply. `boxes` and the like replace its own.",
    )


class ExplanationReply(BaseModel):
    version: int
    text: str
    logical_form: str
    tree: Exists
    alternatives: list[Alternative]
    failing_word: int | None
    boxes: list[_Corners] | None


class StepsReply(ExplanationReply):
    """Version 2, for a formula beyond "exists" over "and"."""

    tree: Step  # type: ignore[assignment]
    formula: dict[str, Any]
    words: list[Predicate]


class AnswerReply(BaseModel):
    """A field that the model cannot support is null."""

    scene: str
    verdict: bool | None
    probability: float | None
    referent: int | None
    candidate_probabilities: list[float] | None
    candidate_fits: list[float] | None
    referents: list[int] | None
    unknown_words: list[str]
    box_source: BoxSource | None
    answer: int | str | None
    answer_probability: float | None
    doubts: list[Doubt]
    boxes: list[_Corners] | None = Field(None, description="Of a picture: given, or found.")
    names: list[str] | None = Field(None, description="Of those boxes, if they have any.")
    explanation: ExplanationReply | StepsReply | None = None


class AskReply(AnswerReply):
    question: Question = Field(description="Whether the text was verified, found or answered.")


class Sentence(BaseModel):
    text: str
    question: Question


class SceneReply(BaseModel):
    scene: str
    size: tuple[int, int] | None = Field(description="The width and height of an `image`.")
    boxes: list[_Corners] | None = Field(description="Null if none were given or could be found.")
    box_source: BoxSource | None
    names: list[str] | None = Field(description="Null unless the model reads names.")
    sentences: list[Sentence] = Field(description="What the served data says of this scene.")


class HealthReply(BaseModel):
    status: Literal["ok"]
    model: str
    input_kind: str
    reads_names: bool = Field(description="Whether `names` and `scores` are input to the model.")
    questions: list[Question]
    scenes: int = Field(description="The served data's scenes have the ids 0 to scenes - 1.")
    words: list[str]
    utterances: list[str] = Field(description="A few of the commonest training texts.")


class Problem(BaseModel):
    detail: str
