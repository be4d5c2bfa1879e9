"""First meanings, from statistics across scenes and before any reading is tried.

Words have no use until a sentence's structure is known, and the structure none until words are.
But the things that a true sentence names are mostly present, whatever it says of them.
"""

import logging
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from groundling.encoders.regions.held import CONTACT, PLACE, SPECIMEN
from groundling.encoders.regions.objects import ObjectEncoder
from groundling.models.nes.exemplars import FirstMeanings
from groundling.models.nes.logic.model import LogicNes
from groundling.models.nes.logic.training.sampling import pattern_sizes
from groundling.models.nes.logic.training.search import search_for
from groundling.models.nes.settings import ramp
from groundling.runtime.batching import Indices
from groundling.runtime.interface import ModelInput
from groundling.runtime.network import Network
from groundling.training.clock import Clock
from groundling.training.supervision import LABEL
from groundling.training.task import Task

logger = logging.getLogger(__name__)

_SHARE_OF_BUDGET = 1 / 3
_SPATIAL = ("x, y", "position", CONTACT.name, PLACE.name, SPECIMEN)
_ROWS = 128
_BATCHES_SORTED_TOGETHER = 4
_WORD_RATE, _FEATURE_RATE, _TOPIC_RATE = 0.01, 0.003, 0.03
_START_LOWER = 6.0
"""Here a word starts out true of few things, so that its presence has a gradient."""
_SURE_LOGIT = 4.0
_PRESENCE, _SPARSITY = 0.01, 0.01
_BATCHES_TESTED = 48
_LEAST_DEVIATIONS = 3.5
_MOST_LACKING = 0.6
"""A word's scenes must lack its things at most this often, as a share of what others do."""
_EXEMPLAR_STEPS = 100
_TOPIC_FIRST, _THRESHOLD_PACE = 0.25, 0.1
"""In people's text: the share of the steps for the topic alone, and how fast thresholds then move.

Their words follow the topic closely, and a common one would at once be made true of everything.
"""


class _Topic(nn.Module):
    """One direction in which both words and scenes vary, such as towers against scatters.

    It takes up what would otherwise give every word of a topic the same false meaning.
    """

    def __init__(self, table_size: int, event_size: int) -> None:
        super().__init__()
        self.of_word = nn.Parameter(torch.zeros(table_size))
        self.of_scene = nn.Linear(event_size + 1, 1)

    def forward(self, batch: ModelInput, uses: Tensor, table_rows: Tensor) -> Tensor:
        """[batch, scene]"""
        sizes = batch.region_mask.sum(1, keepdim=True).clamp(min=1)
        means = batch.events.detach().sum(1) / sizes
        scenes: Tensor = self.of_scene(torch.cat([means, sizes.log() - 2], dim=1)).tanh()
        return (uses @ self.of_word[table_rows])[:, None] * scenes.T


def find_foothold(
    network: Network, task: Task, steps: int, random: np.random.Generator, clock: Clock
) -> Tensor:
    """Teach the classifiers to tell a sentence's own scene from others, and keep the sure ones.

    They only half fit their things. Returns what would `lift` each row of the embedding table.
    """
    model, truth, corpus = network.model, task.supervision, task.corpus
    assert isinstance(model, LogicNes)
    # A count of zero, like a false sentence, names things that may well be absent.
    present = (truth.label | (truth.kind != LABEL)) & (truth.answer != model.answer_word_count)
    rows = task.training_rows[present[task.training_rows].numpy()]
    table = network.embedding.table.weight
    topic = _Topic(len(table), sum(model.lexicon.facet_sizes)).to(network.device)
    groups: list[dict[str, Any]] = [
        {"params": [table], "lr": _WORD_RATE},
        {"params": [*model.lexicon.parameters(), *network.encoder.parameters()]},
        {"params": topic.parameters(), "lr": _TOPIC_RATE},
    ]
    optimiser = torch.optim.Adam(groups, _FEATURE_RATE, (0.9, 0.98), fused=True)
    cooling = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda at: min(1, 2.5 * (1 - at / steps))
    )
    # A rare word's gradient is mostly noise, so its penalty falls more slowly than its frequency.
    costs = (task.word_frequencies(len(table)) ** 0.4 * 0.1**0.6).to(table)

    # That some place is taken says more about a scene's layout than about what is named.
    lexicon, facets = model.lexicon, network.encoder.facets
    counted = table.new_tensor(
        [[facet.name not in _SPATIAL or len(facets) == 1] for facet in facets]
    )

    def read() -> tuple[ModelInput, Tensor, Tensor, Tensor]:
        """A batch, [batch, spelling] its words, their table rows, and their logits."""
        plain = corpus.batch(_like_sized(task, rows, random))
        batch = network.embed(plain)
        uses = batch.events.new_zeros(len(batch.word_mask), len(batch.word_vectors))
        uses = uses.scatter_add(1, batch.word_index, batch.word_mask.to(uses)).clamp(max=1)
        meanings, features = lexicon.meanings(batch.word_vectors), lexicon.features(batch.events)
        logits = lexicon.classify(meanings, features._replace(hidden=features.hidden * counted))
        return batch, uses, plain.spellings[:, 0].to(network.device), logits - _START_LOWER

    thresholds = lexicon.columns("threshold").to(network.device)
    network.train()
    is_late = clock.timer(_SHARE_OF_BUDGET)
    for step in range(steps):
        if is_late():
            logger.warning(f"the time allowed {step} of the {steps} steps that find first meanings")
            break
        batch, uses, table_rows, logits = read()
        hazard = (functional.softplus(logits) * batch.region_mask[:, None]).sum(-1)
        found = (1e-3 - torch.expm1(-hazard)).log()  # [scene, spelling]
        fits = uses @ found.T
        loss = functional.cross_entropy(fits + topic(batch, uses, table_rows), batch.scene_index)
        loss = loss - _PRESENCE * fits.gather(1, batch.scene_index[:, None]).mean()
        classifiers = model.lexicon.meanings(batch.word_vectors).classifier
        sizes = model.lexicon.facet_norms(classifiers).log1p().sum(1)
        loss = loss + _SPARSITY * ramp(step / steps, 0, 0.5) * sizes @ costs[table_rows]
        optimiser.zero_grad()
        loss.backward()
        if task.has_peoples_text:
            if step < _TOPIC_FIRST * steps:
                table.grad = None
            before = table.data[:, thresholds]
            optimiser.step()
            table.data[:, thresholds] = before.lerp(table.data[:, thresholds], _THRESHOLD_PACE)
        else:
            optimiser.step()
        cooling.step()

    network.eval()
    with torch.no_grad():
        expected, observed, lifts = table.new_zeros(3, len(table))
        for _ in range(min(_BATCHES_TESTED, 1 + len(rows) // _ROWS)):
            batch, uses, table_rows, logits = read()
            best, middle = _best_and_middle(logits, batch.region_mask)
            lacking = (best < middle).to(logits)[batch.scene_index]
            lifts[table_rows] = (-middle).minimum(_SURE_LOGIT - best.amax(0)).clamp(min=0)
            usual = _among_peers(lacking, batch.region_mask.sum(1)[batch.scene_index])
            expected.index_add_(0, table_rows, (uses * usual).sum(0))
            observed.index_add_(0, table_rows, (uses * lacking).sum(0))
        deviations = (expected - observed) / (expected + 1).sqrt()
        sure = (deviations > _LEAST_DEVIATIONS) & (observed < _MOST_LACKING * expected)
    # In varied text a word that is missed here is seldom learned later.
    content = sure.cpu().numpy()[corpus.spellings[:, 0]]
    has_regions = corpus.region_counts[corpus.scene_of_row[rows]].any()
    has_attributes = has_regions and isinstance(network.encoder, ObjectEncoder)
    if has_attributes and search_for(task, pattern_sizes(task, content)).varied:
        sure[_teach(network, FirstMeanings.of(network, task, rows, _SPATIAL), counted)] = True
    _keep_only(network, sure)
    return torch.where(sure, lifts, 0)


@torch.no_grad()
def lift(network: Network, lifts: Tensor) -> None:
    """Make the first meanings clearly true of their things."""
    assert isinstance(network.model, LogicNes)
    table = network.embedding.table.weight
    table[1:] = network.model.lexicon.lowered(table[1:], -lifts[1:])


def _teach(network: Network, first: FirstMeanings, counted: Tensor) -> Tensor:
    """Give the sure words their first meanings, and return their rows of the embedding table."""
    assert isinstance(network.model, LogicNes)
    lexicon, spellings = network.model.lexicon, first.spellings[first.sure]
    features = lexicon.features(first.events[None])
    features = features._replace(hidden=features.hidden.detach() * counted)
    optimiser = torch.optim.Adam([network.embedding.table.weight], _WORD_RATE)
    for _ in range(_EXEMPLAR_STEPS if len(spellings) else 0):
        meanings = lexicon.meanings(network.embedding(spellings))
        logits = lexicon.classify(meanings, features)[0] - _START_LOWER
        loss = functional.binary_cross_entropy_with_logits(logits, first.fits[first.sure])
        sizes = lexicon.facet_norms(meanings.classifier).log1p().sum(1)
        optimiser.zero_grad()
        (loss + _SPARSITY * sizes.mean()).backward()
        optimiser.step()
    return spellings[:, 0]


def _like_sized(task: Task, rows: Indices, random: np.random.Generator) -> Indices:
    """Rows about scenes of like size, since a larger scene has more of everything."""
    pool = random.choice(rows, _ROWS * _BATCHES_SORTED_TOGETHER)
    sizes = task.corpus.region_counts[task.corpus.scene_of_row[pool]]
    batches = np.split(pool[np.argsort(sizes, kind="stable")], _BATCHES_SORTED_TOGETHER)
    return batches[random.integers(len(batches))]


def _among_peers(values: Tensor, sizes: Tensor) -> Tensor:
    """[row, spelling]: the mean over the other rows with scenes of the same size, or else over all.

    "Second" is never said of a scene of one thing, and must not come to mean "in a full scene".
    """
    peers = (sizes[:, None] == sizes).to(values).add(1e-6).fill_diagonal_(0)
    return peers @ values / peers.sum(1, keepdim=True)


def _best_and_middle(logits: Tensor, region_mask: Tensor) -> tuple[Tensor, Tensor]:
    """[scene, spelling] the highest logit, and [spelling] the middle of the word's range."""
    mask = region_mask[:, None]
    best = logits.masked_fill(~mask, -torch.inf).amax(-1)
    worst = logits.masked_fill(~mask, torch.inf).amin(-1)
    return best, (best.amax(0) + worst.amin(0)) / 2


@torch.no_grad()
def _keep_only(network: Network, sure: Tensor) -> None:
    """Only the sure words keep their meanings."""
    assert isinstance(network.model, LogicNes)
    lexicon, table = network.model.lexicon, network.embedding.table.weight
    lowered = lexicon.lowered(table, _START_LOWER)[:, lexicon.sizes[0] :]
    table[1:, lexicon.sizes[0] :] = lowered.where(sure[:, None], 0)[1:]
