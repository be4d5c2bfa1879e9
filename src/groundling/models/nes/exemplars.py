"""First meanings, before any reading: a word means "like this thing, in this respect".

A classifier can learn a few dozen scenes by heart. These simple meanings cannot, and are few enough
to try them all. Each is weighed by how well it explains which scenes the word was said of.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from groundling.runtime.batching import Corpus, Indices
from groundling.runtime.interface import ModelInput
from groundling.runtime.network import Network
from groundling.training.supervision import LABEL
from groundling.training.task import Task

_SURE = 5.0  # in nats
_MOST_ROWS, _MOST_PLACES = 20_000, 50_000
_EXEMPLARS, _REGIONS_KEPT = 100, 1000
_RADII = (0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8)
"""As shares of the usual distance between two regions in the facet."""
_SLIPS = 0.25
"""How often a word is said whatever is in the scene, as it is after "not"."""
_WORDS_IMAGINED = 0.3
_PRIOR_ODDS = -2.0
"""In nats: that a word has such a meaning."""
_SIZES_TOLD_APART = 8


@dataclass(frozen=True)
class FirstMeanings:
    spellings: Tensor  # [word, piece]
    evidence: Tensor  # [word]: in nats, that it has such a meaning at all
    events: Tensor  # [region, event_feature]: a sample of the training regions
    fits: Tensor  # [word, region]: if it has one, the chance that it is true of the region

    @property
    def sure(self) -> Tensor:
        """[word]"""
        return self.evidence > _SURE

    @classmethod
    @torch.no_grad()
    def of(
        cls, network: Network, task: Task, rows: Indices, ignored: Collection[str] = ()
    ) -> "FirstMeanings":
        """The scenes must be `objects`, and not all be empty. `ignored` are names of facets."""
        rows = _sample(task.corpus, rows)
        plain, truth = task.corpus.batch(rows), task.supervision[rows]
        batch = network.eval().embed(plain)
        holds = (truth.label | (truth.kind != LABEL)).to(batch.events)
        # False sentences may be near misses that name what is there, or may be no guide.
        accounts = [_Uses.of(batch, heard) for heard in (holds, torch.ones_like(holds))]
        sizes = batch.region_mask.sum(1, keepdim=True)
        events, scenes = batch.events[batch.region_mask], batch.region_mask.nonzero()[:, 0]
        kept = slice(None, None, 1 + len(events) // _REGIONS_KEPT)
        # "Left" is said of no scene with one thing, and that is no sign of a meaning.
        large = sizes > torch.arange(_SIZES_TOLD_APART, device=sizes.device)
        by_size = torch.cat([large, ~large[:, 1:]], dim=1).to(events)
        nulls = [_log_mean_exp(one.evidence(by_size)).clamp(min=0)[:, None] for one in accounts]

        by_facet, fits = [], []
        names, widths = zip(*((one.name, one.size) for one in network.encoder.facets), strict=True)
        for name, values in zip(names, events.split(widths, dim=1), strict=True):
            extensions = _extensions(values * (name not in ignored))
            counts = values.new_zeros(len(sizes), extensions.shape[1])
            shares = counts.index_add(0, scenes, extensions) / sizes
            each = [one.evidence(shares) - null for one, null in zip(accounts, nulls, strict=True)]
            evidence = _log_mean_exp(torch.stack(each, dim=-1))
            by_facet.append(_log_mean_exp(evidence))
            fits.append(evidence.softmax(1) @ extensions[kept].T)
        evidence = _with_shared_facets(torch.stack(by_facet, dim=1))
        mixed = (evidence.softmax(1)[..., None] * torch.stack(fits, dim=1)).sum(1).clamp(0, 1)
        return cls(plain.spellings.to(events.device), evidence.logsumexp(1), events[kept], mixed)


@dataclass(frozen=True)
class _Uses:
    counts: Tensor  # [spelling, scene]: the sentences with the word
    exposure: Tensor  # [scene]: its share of all the sentences

    @classmethod
    def of(cls, batch: ModelInput, heard: Tensor) -> "_Uses":
        """`heard` [batch] is 1 for the sentences that count."""
        said = heard.new_zeros(len(heard), len(batch.word_vectors))
        said = said.scatter_add(1, batch.word_index, batch.word_mask.to(said)).clamp(max=1)
        counts = said.new_zeros(len(batch.events), said.shape[1])
        counts.index_add_(0, batch.scene_index, said * heard[:, None])
        sentences = heard.new_zeros(len(counts)).index_add(0, batch.scene_index, heard)
        return cls(counts.T, functional.normalize(sentences, p=1, dim=0))

    def evidence(self, shares: Tensor) -> Tensor:
        """[spelling, meaning], in nats, if a word is said as often as its things are there.

        `shares` [scene, meaning] are the shares of each scene's regions that fit.
        """
        lift = (shares + 1e-6) / (self.exposure @ shares + 1e-6)
        return self.counts @ (_SLIPS + (1 - _SLIPS) * lift).log()


def _sample(corpus: Corpus, rows: Indices) -> Indices:
    """Few enough rows and scenes to hold at once. Empty scenes say nothing about any word."""
    rows = rows[corpus.region_counts[corpus.scene_of_row[rows]] > 0]
    rows = rows[:: 1 + len(rows) // _MOST_ROWS]
    scenes = np.unique(corpus.scene_of_row[rows])
    stride = 1 + len(scenes) * int(corpus.region_counts[scenes].max()) // _MOST_PLACES
    return np.asarray(rows[np.isin(corpus.scene_of_row[rows], scenes[::stride])])


def _extensions(values: Tensor) -> Tensor:
    """[region, meaning]: 1 if the region is within the meaning's radius of its exemplar."""
    exemplars = values[:: 1 + len(values) // _EXEMPLARS]
    distances = torch.cdist(values, exemplars, compute_mode="donot_use_mm_for_euclid_dist")
    radii = distances.square().mean().sqrt() * values.new_tensor(_RADII)
    return (distances[..., None] <= radii).flatten(1).to(values)


def _with_shared_facets(evidence: Tensor) -> Tensor:
    """[word, facet], plus the log of each facet's prior: words tend to be about the same few."""
    has_meaning = (_log_mean_exp(evidence) + _PRIOR_ODDS).sigmoid()
    words = has_meaning @ evidence.softmax(1) + _WORDS_IMAGINED
    return evidence + (words / words.sum()).log()


def _log_mean_exp(values: Tensor) -> Tensor:
    return values.logsumexp(-1) - math.log(values.shape[-1])
