"""From a trained network and its task to what the card says is familiar."""

from groundling.models.card import ModelCard
from groundling.models.familiarity.forms import Forms
from groundling.models.familiarity.record import Familiarity
from groundling.runtime.network import Network
from groundling.training.task import Task


def learn_familiarity(card: ModelCard, network: Network, task: Task) -> Familiarity:
    """The card must have its calibration by now."""
    return Familiarity(forms=Forms(longest=int(task.corpus.lengths[task.training_rows].max())))
