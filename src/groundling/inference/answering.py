"""From a model's logits to calibrated answers."""

from collections.abc import Sequence

from torch import Tensor

from groundling.data.kinds import BoxSource
from groundling.inference.answer import Answer
from groundling.models.card import ModelCard
from groundling.runtime.interface import ModelOutput


def answers_from(
    output: ModelOutput,
    choices: Tensor,
    card: ModelCard,
    scenes: Sequence[tuple[int, BoxSource | None]],
    unknown: Sequence[list[str]],
) -> list[Answer]:
    """One answer for each sentence of a batch, given its scene's region count and box source.

    `choices` are the [batch, region] log probabilities that each candidate is the one meant.
    """
    calibration, judges = card.calibration, card.has_verdicts
    chances, best = choices.exp().tolist(), choices.argmax(1).tolist()
    fits = calibration.of_truth(output.candidate_logits.double()).sigmoid().tolist()
    truths = calibration.of_truth(output.sentence_logits.double()).sigmoid().tolist()

    answers = []
    for row, (count, box_source) in enumerate(scenes):
        own_fits = fits[row][:count]
        answers.append(
            Answer(
                verdict=truths[row] > 0.5 if judges else None,
                probability=truths[row] if judges else None,
                referent=best[row] if count else None,
                candidate_probabilities=chances[row][:count],
                candidate_fits=own_fits if judges else None,
                referents=[i for i, fit in enumerate(own_fits) if fit > 0.5] if judges else None,
                unknown_words=unknown[row],
                box_source=box_source,
            )
        )
    return answers
