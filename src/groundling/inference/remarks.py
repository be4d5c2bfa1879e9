"""What the ready model's remarks add to an answer."""

from dataclasses import replace

from groundling.encoders.boxes.detectors import DETR
from groundling.inference.answer import Answer
from groundling.inference.questions import Question
from groundling.inference.withholding import withheld
from groundling.models.english.glossary import Looks
from groundling.runtime.doubt import Doubt
from groundling.runtime.sources import Remarks

_NO_BOXES = Doubt(
    "unfamiliar-scene",
    f"the picture has no boxes; give some, or a detector such as {DETR} to find them",
)
_CLOSE_CALL = Doubt("weak-model", "this rests on how things look, and the picture leaves it open")


def remarked(answer: Answer, remarks: Remarks, question: Question, looks: Looks) -> Answer:
    if answer.box_source == "proposed" and not answer.boxes:
        return replace(withheld(answer), image=answer.image, doubts=[_NO_BOXES])
    is_close = remarks.looked and _sureness(answer, question) < looks.least_sureness
    doubts = [*remarks.doubts, *[_CLOSE_CALL] * is_close]
    return replace(answer, unknown_words=list(remarks.unknown_words), doubts=doubts)


def _sureness(answer: Answer, question: Question) -> float:
    if answer.answer_probability is not None:
        return answer.answer_probability
    truth = answer.probability or 0.0
    if question == "verify":
        return max(truth, 1 - truth)
    # A set is sure if each thing is clearly in or out. One thing is also sure if it leads well.
    clearest = min((max(fit, 1 - fit) for fit in answer.candidate_fits or ()), default=1.0)
    lead = max(answer.candidate_probabilities or [0.0])
    return lead if len(answer.referents or ()) == 1 else clearest
