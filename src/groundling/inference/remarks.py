"""What the ready model's remarks add to an answer."""

import logging
from dataclasses import replace
from functools import lru_cache

import numpy as np

from groundling.encoders.boxes.detectors import DETR
from groundling.errors import GroundlingError
from groundling.inference.answer import Answer
from groundling.inference.questions import Question
from groundling.inference.withholding import withheld
from groundling.models.english.glossary import Looks
from groundling.runtime.doubt import Doubt
from groundling.runtime.sources import Remarks

logger = logging.getLogger(__name__)

_TIED, _OUT_OF_PLAY = 0.3, 1e-4
"""As shares of the best candidate's figure."""
_NO_BOXES = Doubt(
    "unfamiliar-scene",
    f"the picture has no boxes; give some, or a detector such as {DETR} to find them",
)
_CLOSE_CALL = Doubt("weak-model", "this rests on how things look, and the picture leaves it open")


def remarked(
    answer: Answer, remarks: Remarks, question: Question, looks: Looks, *, is_forced: bool
) -> Answer:
    """`is_forced` says that exactly one candidate is meant, so even a tie is worth a look."""
    if answer.box_source == "proposed" and not answer.boxes:
        return replace(withheld(answer), image=answer.image, doubts=[_NO_BOXES])
    looked = remarks.looked
    if question == "find" and (looked or (is_forced and _is_tied(answer))):
        answer, looked = _by_likeness(answer, remarks), True
    is_close = looked and not _is_sure(answer, question, looks, is_forced)
    doubts = [*remarks.doubts, *[_CLOSE_CALL] * is_close]
    return replace(answer, unknown_words=list(remarks.unknown_words), doubts=doubts)


def _is_tied(answer: Answer) -> bool:
    fits = sorted(answer.candidate_fits or ())
    return len(fits) > 1 and fits[-2] > _TIED * fits[-1]


def _by_likeness(answer: Answer, remarks: Remarks) -> Answer:
    """The choice, with each likely candidate's likeness to the whole phrase weighed in."""
    chances = np.array(answer.candidate_probabilities or ())
    in_play = np.flatnonzero(chances > _OUT_OF_PLAY * chances.max(initial=0))
    if len(in_play) < 2 or remarks.likeness is None:
        return answer
    try:
        likeness = np.array(remarks.likeness(in_play.tolist()))
    except GroundlingError as error:
        _warn_once(f"ties are left to the boxes' sizes, since the picture cannot decide: {error}")
        return answer
    chances[in_play] *= np.exp(likeness - likeness.min())
    chances /= chances.sum()
    return replace(answer, referent=int(chances.argmax()), candidate_probabilities=chances.tolist())


@lru_cache(maxsize=1)
def _warn_once(message: str) -> None:
    logger.warning(message)


def _is_sure(answer: Answer, question: Question, looks: Looks, is_forced: bool) -> bool:
    if answer.answer_probability is not None:
        return answer.answer_probability >= looks.least_sureness
    if question == "find" and (is_forced or len(answer.referents or ()) == 1):
        return max(answer.candidate_probabilities or [0.0]) >= looks.least_lead
    # A set is sure if each thing is clearly in or out.
    chances = [answer.probability or 0.0] if question == "verify" else answer.candidate_fits
    return all(max(one, 1 - one) >= looks.least_sureness for one in chances or ())
