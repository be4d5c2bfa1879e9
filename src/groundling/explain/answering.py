"""From a model's logits to calibrated answers."""

import torch
from torch.nn import functional

from groundling.explain.answer import Answer
from groundling.interface import ModelOutput
from groundling.models.card import ModelCard
from groundling.models.inputs import PreparedScene


def answers_from(
    output: ModelOutput, card: ModelCard, scenes: list[PreparedScene], unknown: list[list[str]]
) -> list[Answer]:
    """One answer for each sentence of a batch, given its scene and its unknown words."""
    calibration = card.calibration
    logits = output.candidate_logits.double()
    counts = torch.tensor([scene.region_count for scene in scenes])
    padding = torch.arange(logits.shape[1]) >= counts[:, None]
    fit_logits = calibration.of_truth(logits)
    if "choice" in card.supervision:
        choice_logits = calibration.of_choice(logits)
    else:
        choice_logits = functional.logsigmoid(fit_logits)
    choices = choice_logits.masked_fill(padding, -1e30).softmax(1).tolist()
    best = logits.masked_fill(padding, -1e30).argmax(1).tolist()
    fits = fit_logits.sigmoid().tolist()
    truths = calibration.of_truth(output.sentence_logits.double()).sigmoid().tolist()

    answers = []
    for row, scene in enumerate(scenes):
        count, judges = scene.region_count, card.has_verdicts
        own_fits = fits[row][:count]
        answers.append(
            Answer(
                verdict=truths[row] > 0.5 if judges else None,
                probability=truths[row] if judges else None,
                referent=best[row] if count else None,
                candidate_probabilities=choices[row][:count],
                candidate_fits=own_fits if judges else None,
                referents=[i for i, fit in enumerate(own_fits) if fit > 0.5] if judges else None,
                unknown_words=unknown[row],
                box_source=scene.box_source,
            )
        )
    return answers
