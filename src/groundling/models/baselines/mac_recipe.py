"""MAC with the parts that its data calls for: answers to questions, and holders."""

import torch
from torch.nn import functional

from groundling.models.baselines.mac import Mac
from groundling.models.card import ModelCard
from groundling.models.recipe import Recipe
from groundling.runtime.interface import Model, Sizes
from groundling.runtime.network import Network
from groundling.training.loop import Run
from groundling.training.objective import Loss, Objective, TrainingBatch, supervised_loss
from groundling.training.supervision import ANSWER, LABEL


class MacRecipe(Recipe):
    def build(self, card: ModelCard, sizes: Sizes) -> Model:
        return Mac(sizes, answers=card.has_answers, holders=card.holders)

    def objective(self, run: Run, card: ModelCard) -> Objective:
        return _WithKinds(run.task, run.open_text)


class _WithKinds(Objective):
    """A row's kind of supervision also teaches which kind of text it is."""

    def loss(self, network: Network, batch: TrainingBatch) -> Loss:
        output = network.run(batch.inputs)
        loss, kind = supervised_loss(output, batch), batch.supervision.kind
        if output.kind_logits is None:
            return loss
        columns = torch.where(kind == ANSWER, 2, (kind != LABEL).long())
        total = loss.total + functional.cross_entropy(output.kind_logits, columns)
        return Loss(total, loss.supervised)
