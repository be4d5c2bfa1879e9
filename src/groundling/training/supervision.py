"""Labels, forced choices, sets of referents and answers, each with its own loss."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from groundling.data.kinds import KINDS, kind_of
from groundling.data.schema import Example
from groundling.encoders.text.tokens import answer_token
from groundling.errors import GroundlingError
from groundling.runtime.batching import Indices
from groundling.runtime.interface import ModelOutput
from groundling.runtime.probabilities import RULED_OUT, UNCALIBRATED, Calibration

LABEL, CHOICE, SET, ANSWER = (KINDS.index(kind) for kind in ("label", "choice", "set", "answer"))
NO_COLUMN = -1
_LOSS_OUT_OF_REACH = 10.0
"""For a right answer that the model cannot give. Its true loss would drown all the others."""


@dataclass(frozen=True)
class RowMetrics:
    loss: Tensor  # [batch]
    correct: Tensor  # [batch]


@dataclass(frozen=True)
class Supervision:
    kind: Tensor  # [row]
    label: Tensor  # [row]
    referents: Tensor  # [row, region]
    answer: Tensor  # [row]: the column of the answer logits; -1 for an unseen word or no answer

    @classmethod
    def of(
        cls, examples: Sequence[Example], region_count: int, answer_words: Sequence[str] = ()
    ) -> "Supervision":
        referents = torch.zeros(len(examples), max(region_count, 1), dtype=torch.bool)
        cells = referents.numpy()
        for row, example in enumerate(examples):
            if example.target is not None:
                cells[row, example.target] = True
        kinds = [KINDS.index(kind_of(example)) for example in examples]
        labels = torch.tensor([bool(example.label) for example in examples])
        return cls(torch.tensor(kinds), labels, referents, _columns(examples, answer_words))

    def __getitem__(self, rows: Indices) -> "Supervision":
        return Supervision(
            self.kind[rows], self.label[rows], self.referents[rows], self.answer[rows]
        )

    def holds(self) -> Tensor:
        """[row]: whether a label or a set of referents says that the text is true of the scene."""
        return self.label | ((self.kind == SET) & self.referents.any(1))

    def within_reach(self, output: ModelOutput, candidate_mask: Tensor) -> Tensor:
        """[row]: whether its targets are candidates, or its answer one that the model can give."""
        targets = self.referents[:, : candidate_mask.shape[1]]
        reached = ~(targets & ~candidate_mask).any(1)
        if not (asked := self.kind == ANSWER).any():
            return reached
        logits = _answer_logits(output)
        columns = self.answer.clamp(0, logits.shape[1] - 1)
        ruled_out = logits.gather(1, columns[:, None])[:, 0] <= RULED_OUT
        return torch.where(asked, (columns == self.answer) & ~ruled_out, reached)

    def metrics(
        self, output: ModelOutput, candidate_mask: Tensor, calibration: Calibration = UNCALIBRATED
    ) -> RowMetrics:
        """Each row's loss, by its own kind of supervision, and whether it is answered right."""
        sentence = calibration.of_truth(output.sentence_logits)
        loss = functional.binary_cross_entropy_with_logits(
            sentence, self.label.to(sentence.dtype), reduction="none"
        )
        correct = (sentence > 0) == self.label
        if not self.kind.any():
            return RowMetrics(loss, correct)

        fits = calibration.of_truth(output.candidate_logits).masked_fill(~candidate_mask, -1e9)
        choices = calibration.of_choice(output.candidate_logits, candidate_mask)
        referents = self.referents[:, : fits.shape[1]]
        target = referents.int().argmax(1)
        choice_loss = functional.nll_loss(choices, target, reduction="none")
        set_loss = functional.binary_cross_entropy_with_logits(
            fits, referents.to(fits.dtype), reduction="none"
        ).sum(1)
        losses = [loss, choice_loss, set_loss]
        rights = [correct, choices.argmax(1) == target, ((fits > 0) == referents).all(1)]
        if (self.kind == ANSWER).any():
            answers = calibration.of_answer(_answer_logits(output))
            columns = self.answer.clamp(0, answers.shape[1] - 1)
            losses.append(functional.nll_loss(answers, columns, reduction="none"))
            rights.append(answers.argmax(1) == self.answer)
        loss, correct = (torch.stack(by).gather(0, self.kind[None])[0] for by in (losses, rights))
        reached = self.within_reach(output, candidate_mask)
        return RowMetrics(loss.masked_fill(~reached, _LOSS_OUT_OF_REACH), correct & reached)


def _columns(examples: Sequence[Example], answer_words: Sequence[str]) -> Tensor:
    of_token = {answer_token(word): column for column, word in enumerate(answer_words)}

    def column(answer: int | str | None) -> int:
        if isinstance(answer, str):
            return of_token.get(answer_token(answer), NO_COLUMN)
        return NO_COLUMN if answer is None else len(answer_words) + answer

    columns = {answer: column(answer) for answer in {example.answer for example in examples}}
    return torch.tensor([columns[example.answer] for example in examples], dtype=torch.long)


def _answer_logits(output: ModelOutput) -> Tensor:
    if output.answer_logits is None:
        raise GroundlingError(
            "some rows have an `answer`, but this model answers no questions (it gives no "
            "`answer_logits`); use the model nes or mac, or leave those rows out"
        )
    return output.answer_logits
