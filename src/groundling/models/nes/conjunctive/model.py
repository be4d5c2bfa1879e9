"""The default model: neural event semantics that routes scores where the paper routes inputs.

docs/how-it-works.md lists each departure from the paper, and what it is worth.
"""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from groundling.models.nes.conjunctive.assignments import Domain, at, spread
from groundling.models.nes.conjunctive.fragments import fragment_loss
from groundling.models.nes.conjunctive.lexicon import Classifier, Lexicon
from groundling.models.nes.conjunctive.pruning import FactorGraphs, Group, groups
from groundling.models.nes.conjunctive.reading import Conjunctions, arguments
from groundling.models.nes.conjunctive.router import Router, Routes
from groundling.models.nes.conjunctive.search import Factor
from groundling.models.nes.conjunctive.semantics import EventSemantics
from groundling.models.nes.context import distinct_sentences
from groundling.models.nes.settings import Settings, ramp
from groundling.runtime.interface import ModelInput, Sizes

_SPARSITY = 4e-3
_SPARSITY_BY_PLACES = (1, 2, 4)
_PLASTICITY = 4e-4
_FRAGMENTS = 0.03
_FLOOR = 1e-6


class Nes(EventSemantics):
    """A word's score is the product of its classifiers of one, two and three places.

    Each is routed on its own, so a relation never has to win its second slot from its first.
    """

    steps = 1000
    weight_decay = 0.5

    def __init__(self, sizes: Sizes, settings: Settings) -> None:
        super().__init__(settings)
        self.lexicon = Lexicon(sizes, settings.slots)
        self.router = Router(sizes, settings)

    def late_parameters(self) -> list[nn.Parameter]:
        """Words get one-place meanings before the router commits or a relation can pose as one."""
        return [*self.router.parameters(), *self.lexicon.weights[1:].parameters()]

    def routes(self, batch: ModelInput) -> Routes:
        if self.training:
            return self.router.forward(batch.words, batch.word_mask)
        words, word_mask, rows = distinct_sentences(batch)
        return self.router.forward(words, word_mask)[rows]

    def conjoin(self, batch: ModelInput, domain: Domain) -> Conjunctions:
        routes = self.routes(batch)
        classifiers = self.lexicon(batch, domain, routes.polarity, routes.facet_gates)
        meaningful = self._meaningful([classifier.reliance for classifier in classifiers])
        weights = routes.weights
        if not self.training:
            weights = [w * marks[..., None] for w, marks in zip(weights, meaningful, strict=True)]

        one_place = _one_place_log_scores(classifiers[0].logits, weights[0])
        relations = [functional.logsigmoid(classifier.logits) for classifier in classifiers[1:]]
        log_scores = one_place.sum(1)
        for table, weight, roles in zip(relations, weights[1:], self.router.roles[1:], strict=True):
            # Mixed as logs, the words add up before any table has to span all the variables.
            factors = torch.bmm(weight.transpose(1, 2), table.flatten(2))
            for role, factor in zip(roles, factors.unbind(1), strict=True):
                factor = factor.view(len(table), *table.shape[2:])
                log_scores = log_scores + spread(factor, role, self.variable_count)

        penalty = self._penalty(batch, routes, classifiers)
        if self.training and self.progress > 0.5 and "fragments" not in self.settings.ablate:
            loss = fragment_loss(self.router, batch.words, batch.word_mask, routes, meaningful)
            penalty = penalty + _FRAGMENTS * loss
        return Conjunctions(
            log_scores=log_scores,
            word_log_scores=partial(self._word_log_scores, one_place, relations, weights),
            routing=partial(self._routing, weights),
            negated=(routes.polarity < 0) & meaningful[0],
            penalty=penalty,
        )

    def factorise(self, batch: ModelInput, domain: Domain) -> FactorGraphs:
        routes, lexicon, region_count = self.routes(batch), self.lexicon, domain.real.shape[1]
        weights, meaningful = self._after_training(batch, routes)
        negligible = self.settings.thresholds.negligible_routing
        graphs: list[list[Factor]] = [[] for _ in batch.word_mask]

        logits = lexicon.classify(
            1, batch, domain, None, routes.polarity, routes.facet_gates
        ).logits
        reads = weights[0] > negligible
        kept = weights[0] / (1 - (weights[0] * ~reads).sum(-1, keepdim=True))
        for group in groups(reads, region_count):
            cells = group.sentences, group.words
            mixed = _one_place_log_scores(logits[cells], kept[cells].gather(1, group.variables))
            group.add_to_graphs(mixed, graphs)

        pairs = None
        for weight, roles in zip(weights[1:], self.router.roles[1:], strict=True):
            sentences, words, chosen = (weight > negligible).nonzero().unbind(1)
            if not len(chosen):
                continue
            group = Group(sentences, words, chosen.new_tensor(roles)[chosen])
            group.check_size(region_count)
            if pairs is None:
                # A crowded scene's pairs fit the processor's cache only one scene at a time.
                pairs = torch.cat([*map(lexicon.features.of_pairs, domain.events.split(1))])
            context = (
                routes.polarity[sentences, words, None],
                routes.facet_gates[sentences, words, None],
            )
            places = len(roles[0])
            relation = lexicon.classify(places, group.as_sentences(batch), domain, pairs, *context)
            shares = spread(weight[sentences, words, chosen], [], places)
            group.add_to_graphs(shares * functional.logsigmoid(relation.logits[:, 0]), graphs)
        return FactorGraphs(graphs, self._routing(weights), (routes.polarity < 0) & meaningful[0])

    def idle(self, word_vectors: Tensor) -> Tensor:
        """[word]: whether it reads nothing, at any number of places."""
        return self.lexicon.sizes(word_vectors).amax(0) <= self.settings.thresholds.least_reliance

    def arguments(self, batch: ModelInput) -> Tensor:
        """[batch, word, slot]: the variable that an explanation shows, or -1."""
        weights, _ = self._after_training(batch, self.routes(batch))
        return arguments(self._routing(weights))

    def word_scores(self, word_vector: Tensor, events: Tensor) -> Tensor | None:
        classifier = self.lexicon.alone(word_vector[None], events)
        (reads,) = self._meaningful([classifier.reliance])
        return classifier.logits[0, 0].sigmoid() if reads else None

    def _meaningful(self, reliances: list[Tensor]) -> list[Tensor]:
        """For each classifier, the [batch, word] for which it reads anything to speak of."""
        limits = self.settings.thresholds
        norms = torch.stack([reliance.detach().norm(dim=-1) for reliance in reliances])
        return list(norms > (limits.least_share * norms.amax(0)).clamp(min=limits.least_reliance))

    def _after_training(
        self, batch: ModelInput, routes: Routes
    ) -> tuple[list[Tensor], list[Tensor]]:
        """The routing weights of the classifiers that read anything, and which those are."""
        meaningful = self._meaningful(self.lexicon.reliances(batch, routes.facet_gates))
        weights = [w * m[..., None] for w, m in zip(routes.weights, meaningful, strict=True)]
        return weights, meaningful

    def _penalty(self, batch: ModelInput, routes: Routes, classifiers: list[Classifier]) -> Tensor:
        by_word = torch.zeros_like(routes.sharpness)
        if "plasticity" not in self.settings.ablate:
            # A saturated softmax has no gradient, so the router could never change its mind.
            by_word = _PLASTICITY * (1 - ramp(self.progress, 0.5, 0.8)) * routes.sharpness
        if "sparsity" not in self.settings.ablate:
            strength = _SPARSITY * ramp(self.progress, 0.1, 0.5)
            for classifier, cost in zip(classifiers, _SPARSITY_BY_PLACES, strict=False):
                by_word = by_word + strength * cost * classifier.norms.log1p().sum(-1)
        return (by_word * batch.word_mask).sum(1).mean()

    def _word_log_scores(
        self,
        one_place: Tensor,
        relations: list[Tensor],
        weights: list[Tensor],
        sentence: int,
        assignment: tuple[int, ...],
    ) -> Tensor:
        total = at(one_place[sentence], assignment)
        for table, weight, roles in zip(relations, weights[1:], self.router.roles[1:], strict=True):
            for index, role in enumerate(roles):
                regions = [assignment[variable] for variable in role]
                total = total + weight[sentence, :, index] * at(table[sentence], regions)
        return total

    def _routing(self, weights: list[Tensor]) -> Tensor:
        """The routing of each word's classifiers, the one of most places first.

        A classifier of fewer places adds a slot only if it takes a variable not yet listed.
        """
        slots = torch.cat(
            [self.router.slots(weights[n - 1], n) for n in range(len(weights), 0, -1)], dim=2
        )
        variables = functional.one_hot(slots.argmax(-1), self.variable_count)
        variables = variables * (slots.sum(-1, keepdim=True) > 0.5)
        is_new = ((variables.cumsum(2) == 1) & (variables == 1)).any(-1)
        order = (~is_new).int().argsort(dim=2, stable=True)[..., : self.variable_count]
        slots = (slots * is_new[..., None]).take_along_dim(order[..., None], dim=2)
        return torch.cat([slots, (1 - slots.sum(-1, keepdim=True)).clamp(min=0)], dim=-1)


class NesPlus(Nes):
    """Variables after the first can also bind the cells of the first one's feature grid."""

    reads_cells = True


def _one_place_log_scores(logits: Tensor, weights: Tensor) -> Tensor:
    """[..., region] and [..., variable] -> [..., region, ..., region]. The background is true.

    Mixed as probabilities, a word that is unsure of its variable is true if it fits either.
    """
    variable_count = weights.shape[-1]
    scores = logits.sigmoid() * (1 - _FLOOR) + _FLOOR
    mixed = spread((1 - weights.sum(-1)).clamp(min=0), [], variable_count)
    for variable, weight in enumerate(weights.unbind(-1)):
        mixed = mixed + spread(weight[..., None] * scores, [variable], variable_count)
    return mixed.log()
