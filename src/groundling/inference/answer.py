"""What a model says of one sentence and one scene."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any

from groundling.data.kinds import BoxSource
from groundling.data.schema import Box
from groundling.runtime.doubt import Doubt
from groundling.runtime.explanation import Explanation


@dataclass(frozen=True)
class Answer:
    """A field that the model cannot support is None.

    `probability` is that the sentence is true of the scene, and `referent` is the best candidate.
    `candidate_probabilities` sums to 1. `candidate_fits` has each candidate's independent
    probability of fitting the text, and `referents` lists those above 0.5.
    `image` is the picture's path, `boxes` and `names` are what the indices point to, and
    `box_source` says where they came from.
    A question has an `answer`, a count or a word, in place of a verdict and referents.
    `doubts` lists the reasons to distrust the answer; the other fields keep their values.
    """

    verdict: bool | None
    probability: float | None
    referent: int | None
    candidate_probabilities: list[float] | None
    candidate_fits: list[float] | None
    referents: list[int] | None
    unknown_words: list[str]
    box_source: BoxSource | None = None
    id: str | int | None = None
    explanation: Explanation | None = field(default=None, repr=False)
    answer: int | str | None = None
    answer_probability: float | None = None
    doubts: list[Doubt] = field(default_factory=list)
    image: str | None = field(default=None, compare=False)
    boxes: list[Box] | None = field(default=None, repr=False)
    names: list[str] | None = field(default=None, repr=False, compare=False)
    _answer_probabilities: dict[int | str, float] | None = field(
        default=None, repr=False, compare=False
    )
    """Of every answer that the model could give, for the log-loss."""

    def to_dict(self) -> dict[str, Any]:
        """The answer as JSON data. The explanation and the input's own fields appear if present."""
        row = {item.name: getattr(self, item.name) for item in fields(self)}
        row["doubts"] = [asdict(doubt) for doubt in self.doubts]
        row["boxes"] = self.boxes and [list(box) for box in self.boxes]
        for name in ("id", "image", "boxes", "names"):
            if row[name] is None:
                del row[name]
        del row["explanation"], row["_answer_probabilities"]
        if self.explanation is not None:
            row["explanation"] = self.explanation.to_dict()
        return row
