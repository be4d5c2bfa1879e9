"""The supervised loss of `nes`, with three more terms."""

from dataclasses import replace

from torch.nn import functional

from groundling.models.nes.conjunctive.training import contrast
from groundling.models.nes.conjunctive.training.corrections import Corrections
from groundling.runtime.batching import Indices
from groundling.runtime.network import Batch, Network
from groundling.training.loop import Run
from groundling.training.objective import Loss, Objective, TrainingBatch, supervised_loss
from groundling.training.supervision import CHOICE

_TARGET_FITS = 0.02


class NesObjective(Objective):
    def __init__(self, run: Run, *, contrasts: bool, corrections: Corrections | None) -> None:
        super().__init__(run.task, run.open_text)
        self._contrasts = contrasts and contrast.is_possible(run.task)
        self._corrections = corrections

    def batch(self, network: Network, rows: Indices) -> Batch:
        extra = contrast.extra_scenes(self.task, rows) if self._contrasts_now(network) else []
        return self.task.corpus.batch(rows, extra)

    def loss(self, network: Network, batch: TrainingBatch) -> Loss:
        truth = batch.supervision
        if self._contrasts_now(network):
            output = contrast.with_contrast(network, batch.inputs, truth.holds())
        else:
            output = network.run(batch.inputs)
        loss = supervised_loss(output, batch)
        total = loss.total
        if self._corrections:
            total = total + self._corrections.penalty(network, batch.inputs, batch.table_rows)
        if (chosen := truth.kind == CHOICE).any():
            # A choice fixes only the ratios of scores, which could otherwise all sink to 0.
            logits = output.candidate_logits
            targets = logits[truth.referents[:, : logits.shape[1]] & chosen[:, None]]
            total = total + _TARGET_FITS * functional.softplus(-targets).sum() / len(chosen)
        return replace(loss, total=total)

    def _contrasts_now(self, network: Network) -> bool:
        return self._contrasts and network.model.progress < contrast.UNTIL
