"""Labels, forced choices and sets of referents, each with its own loss."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from groundling.data.kinds import KINDS, kind_of
from groundling.data.schema import Example
from groundling.runtime.batching import Indices
from groundling.runtime.interface import ModelOutput
from groundling.runtime.probabilities import UNCALIBRATED, Calibration

LABEL, CHOICE, SET = (KINDS.index(kind) for kind in ("label", "choice", "set"))


@dataclass(frozen=True)
class RowMetrics:
    loss: Tensor  # [batch]
    correct: Tensor  # [batch]


@dataclass(frozen=True)
class Supervision:
    kind: Tensor  # [row]
    label: Tensor  # [row]
    referents: Tensor  # [row, region]

    @classmethod
    def of(cls, examples: Sequence[Example], region_count: int) -> "Supervision":
        referents = torch.zeros(len(examples), max(region_count, 1), dtype=torch.bool)
        cells = referents.numpy()
        for row, example in enumerate(examples):
            if example.target is not None:
                cells[row, example.target] = True
        kinds = [KINDS.index(kind_of(example)) for example in examples]
        return cls(torch.tensor(kinds), torch.tensor([bool(e.label) for e in examples]), referents)

    def __getitem__(self, rows: Indices) -> "Supervision":
        return Supervision(self.kind[rows], self.label[rows], self.referents[rows])

    def holds(self) -> Tensor:
        """[row]: whether a label or a set of referents says that the text is true of the scene."""
        return self.label | ((self.kind == SET) & self.referents.any(1))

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
        losses = torch.stack([loss, choice_loss, set_loss])
        rights = torch.stack(
            [correct, choices.argmax(1) == target, ((fits > 0) == referents).all(1)]
        )
        return RowMetrics(
            losses.gather(0, self.kind[None])[0], rights.gather(0, self.kind[None])[0]
        )
