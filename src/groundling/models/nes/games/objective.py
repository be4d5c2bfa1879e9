"""What a listener learns from: the choices, and the words that speakers left out.

A choice says only that the text fits its target better than two or three other things. But a
speaker says a word of a thing the more often the better it fits, so a word that was said of this
target is also evidence about all the targets that it was not said of (McDowell and Goodman,
"Learning from Omission").
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from groundling.models.card import ModelCard
from groundling.models.nes.games.candidates import Candidates
from groundling.models.nes.games.chart import Chart
from groundling.models.nes.games.deniers import find_deniers
from groundling.models.nes.games.evidence import independent_uses
from groundling.models.nes.games.lexicon import GATES, Lexicon, Meanings
from groundling.models.nes.games.model import Listener
from groundling.models.nes.games.readings import Heard
from groundling.models.nes.games.settings import Settings
from groundling.models.nes.settings import ramp
from groundling.runtime.batching import Indices
from groundling.runtime.interface import ModelInput
from groundling.runtime.network import Network
from groundling.training.loop import Run
from groundling.training.objective import Loss, Objective

_OMISSION, _SPARSITY = 0.3, 0.01
_SLIPS = 0.02
"""How often a word is said of what it does not fit, beside what it does."""
_GATE_RIDGE, _RARE_GATE_RIDGE = 0.1, 11.0
_PIECE_RIDGE = 0.5  # as a share of a whole word's
_FEATURE_RIDGE = 2.0
_CERTAINTY_OF_A_USE = 0.3
_NOISE_OF_A_THING, _NOISE_OF_A_SCENE = 0.22, 0.2
_ROWS_AT_MOST_NOISE = 1200
_DENIERS_FROM, _DENIERS_UNTIL = 0.45, 0.55
_APART_UNTIL = 0.3
"""For this share of training, gates learn from one half of the rows and classifiers from the other.

Otherwise the classifiers learn the few rows with a negation by heart before any word negates.
"""


class GameObjective(Objective):
    def __init__(self, run: Run, card: ModelCard, settings: Settings) -> None:
        super().__init__(run.task, open_text=None)
        self._settings = settings
        self._row_count, self._is_after_a_check = run.task.message_count, False
        uses = independent_uses(run.task, card.table_size)
        self._own_ridge = torch.full_like(uses, settings.ridge)
        self._own_ridge[1 + len(card.words) :] *= _PIECE_RIDGE
        # A gate changes a whole phrase, so it would be a rare word's cheapest way to fit its rows.
        self._gate_ridge = _GATE_RIDGE + _RARE_GATE_RIDGE / uses.clamp(min=1)
        self._noise = min(_ROWS_AT_MOST_NOISE / self._row_count, 1) ** 0.25
        certainty = 1 + _CERTAINTY_OF_A_USE * uses.clamp(min=1)
        self._spreads = self._noise * settings.doubt * certainty.rsqrt()

    def after_check(self) -> None:
        self._is_after_a_check = True

    def batches(
        self, network: Network, batch_size: int, random: np.random.Generator, start: int
    ) -> Iterator[Indices]:
        self._is_after_a_check = start > 0
        # Not a generator itself: an attempt that had ended must still use up its random numbers.
        return self._with_deniers(network, super().batches(network, batch_size, random, start))

    def _with_deniers(self, network: Network, batches: Iterator[Indices]) -> Iterator[Indices]:
        for rows in batches:
            if self._is_after_a_check and _DENIERS_FROM < network.model.progress < _DENIERS_UNTIL:
                find_deniers(network, self.task, self._ridge_of_words)
                network.train()
            self._is_after_a_check = False
            yield rows

    def __call__(self, network: Network, rows: Indices) -> Loss:
        plain, model = self.batch(network, rows), network.model
        batch = network.embed(plain)
        assert isinstance(model, Listener)
        lexicon, device = model.lexicon, network.device
        meanings = _in_doubt(
            lexicon.meanings(batch.word_vectors), self._spreads[plain.spellings[:, 0]].to(device)
        )
        features = model.features(_jittered(batch, self._noise / lexicon.scales))
        heard = model.hear(batch, meanings, features)
        of_gates = torch.as_tensor(rows % 2 == 0, device=device)[:, None]
        is_apart = model.progress < _APART_UNTIL
        chart = Chart(_kept_apart(heard, of_gates) if is_apart else heard)
        targets = self.task.supervision[rows].referents.int().argmax(1).to(device)
        chosen = functional.nll_loss(chart.choices(), targets)

        texts, things = _things_of_targets(heard.candidates, targets)
        logits = lexicon.classify(meanings, features[batch.scene_index[texts], things])
        by_word = _said_of_targets(logits.sigmoid(), texts, batch, self._settings)
        affirmed = (1 - chart.denied_words()) * ~(of_gates & is_apart)
        sizes = lexicon.facet_norms(meanings).log1p().sum(1) * ramp(model.progress, 0.2, 0.6)
        costs = _SPARSITY * sizes + self._settings.relativity * meanings.relativity.sigmoid()
        by_word = affirmed * by_word + batch.at_words(costs)
        total = chosen + (by_word * batch.word_mask).sum(1).mean() + self._ridge(network, lexicon)
        return Loss(total.cpu(), chosen.item())

    def _ridge(self, network: Network, lexicon: Lexicon) -> Tensor:
        own = self._ridge_of_words(network.embedding.table.weight[:, lexicon.sizes[0] :])
        shared = 0 if lexicon.shared is None else lexicon.shared.square().sum()
        features = _FEATURE_RIDGE * lexicon.roughness()
        return (own + self._settings.ridge * shared + features) / self._row_count

    def _ridge_of_words(self, weights: Tensor, table_rows: list[int] | None = None) -> Tensor:
        squares, rows = weights.square(), table_rows or slice(None)
        gates = self._gate_ridge[rows].to(squares) @ squares[:, -GATES:].sum(1)
        return self._own_ridge[rows].to(squares) @ squares[:, :-GATES].sum(1) + gates


def omission_loss(own: Tensor, usual: Tensor) -> Tensor:
    """The surprise at a word's being said of its `own` target, given its `usual` fit to targets.

    How often a word is said at all cancels out, so one that fits everything costs nothing.
    """
    return (_SLIPS + usual).log() - (_SLIPS + own).log()


def _in_doubt(meanings: Meanings, spreads: Tensor) -> Meanings:
    """A few uses fix a meaning only roughly, so the other words must not count on its details."""
    if not spreads.any():
        return meanings
    classifier, threshold = meanings.classifier, meanings.threshold
    return meanings._replace(
        classifier=classifier + spreads[:, None] * torch.randn_like(classifier),
        threshold=threshold + spreads * torch.randn_like(threshold),
    )


def _jittered(batch: ModelInput, units: Tensor) -> ModelInput:
    """A scene's things also move together, as people differ in where a word begins to apply."""
    of_scene = _NOISE_OF_A_SCENE * torch.randn_like(batch.events[:, :1])
    of_thing = _NOISE_OF_A_THING * torch.randn_like(batch.events)
    return replace(batch, events=batch.events + units * (of_scene + of_thing))


def _kept_apart(heard: Heard, of_gates: Tensor) -> Heard:
    """The rows `of_gates` [batch, 1] teach only cuts and denials, and the others only fits."""
    return replace(
        heard,
        log_fits=heard.log_fits.where(~of_gates[..., None], heard.log_fits.detach()),
        cuts=heard.cuts.where(of_gates, heard.cuts.detach()),
        denials=heard.denials.where(of_gates, heard.denials.detach()),
        carries=heard.carries.where(of_gates, heard.carries.detach()),
    )


def _things_of_targets(candidates: Candidates, targets: Tensor) -> tuple[Tensor, ...]:
    """[thing] its text, and [thing] its region."""
    owners = candidates.owners
    owners = torch.arange(candidates.mask.shape[1]).to(targets) if owners is None else owners
    return ((owners == targets[:, None]) & candidates.things).nonzero().unbind(1)


def _said_of_targets(fits: Tensor, texts: Tensor, batch: ModelInput, settings: Settings) -> Tensor:
    """[batch, word]: a loss, from the fit [spelling, thing] to the targets' things."""
    shares = functional.normalize(functional.one_hot(texts, len(batch.word_mask)).to(fits), 1, 0)
    means = fits @ shares  # [spelling, target]
    unsaid = omission_loss(means.T.gather(1, batch.word_index), batch.at_words(means.mean(1)))
    each = fits.T.gather(1, batch.word_index[texts])  # [thing, word]
    best = torch.zeros_like(unsaid).scatter_reduce(0, texts[:, None].expand_as(each), each, "amax")
    # A choice fixes only the ratios of scores, which could otherwise all sink to 0.
    return _OMISSION * unsaid - settings.target_fits * (_SLIPS + best).log()
