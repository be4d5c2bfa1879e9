"""Equations 3 to 8 of Buch, Fei-Fei and Goodman (2021), to the letter."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from groundling.models.nes.conjunctive.assignments import Domain, at, spread
from groundling.models.nes.conjunctive.fused import pairwise_relu_dot
from groundling.models.nes.conjunctive.pruning import FactorGraphs, groups
from groundling.models.nes.conjunctive.reading import Conjunctions
from groundling.models.nes.conjunctive.search import Factor
from groundling.models.nes.conjunctive.semantics import EventSemantics
from groundling.models.nes.context import ContextEncoder, distinct_sentences
from groundling.models.nes.paper_training.penalties import routing_penalty
from groundling.models.nes.settings import Settings, ramp
from groundling.runtime.interface import ModelInput, Sizes
from groundling.runtime.probabilities import VACANCY

_ROUTER_SIZE = 64
_WIDEST = 256
_WORD_SPREAD = 0.375
_INITIAL_LOGIT = 2.0
_MIXED_AT_ONCE = 2**17


class PaperNes(EventSemantics):
    """The classifier's first layer is linear and routing is a weighted sum, so the two commute.

    Each region is therefore projected once for each slot, and the projections are mixed.
    """

    steps = 1500
    learning_rate = 5e-3
    weight_decay = 0.05

    def __init__(self, sizes: Sizes, settings: Settings, hidden_size: int = 256) -> None:
        super().__init__(settings)
        self.sizes = sizes
        self.draw_weights(_ROUTER_SIZE, hidden_size)
        self.register_load_state_dict_pre_hook(PaperNes._take_saved_widths)  # type: ignore[no-untyped-call]

    @torch.no_grad()
    def draw_weights(self, router_size: int, hidden_size: int) -> None:
        """Make every layer anew, at these widths."""
        sizes, slots = self.sizes, self.settings.slots
        self.context = ContextEncoder(sizes.word, router_size)
        self.route = nn.Sequential(
            nn.Linear(router_size, router_size),
            nn.ReLU(),
            nn.Linear(router_size, slots * (self.variable_count + 1)),
        )
        # Together, the first layer of equation 5's MLP.
        self.from_slots = nn.Linear(sizes.event, slots * hidden_size, bias=False)
        self.from_word = nn.Linear(sizes.word, hidden_size)
        self.output = nn.Linear(hidden_size, 1)
        # A word is only added to the events, so it can mean something only by switching hidden
        # units on and off. It starts with enough weight to do so, and with most of them off.
        self.from_word.weight.normal_(std=_WORD_SPREAD)
        self.from_word.bias.fill_(-1)
        self.from_slots.weight.normal_(std=sizes.event**-0.5)
        self.output.weight.normal_(std=hidden_size**-0.5)
        self.output.bias.fill_(_INITIAL_LOGIT)

    def _take_saved_widths(self, weights: Mapping[str, Tensor], prefix: str, *_: object) -> None:
        """A card does not give the widths, which differ between releases."""
        widths = [len(weights[f"{prefix}{name}.bias"]) for name in ("context.join", "from_word")]
        if widths != [self.context.join.out_features, self.from_word.out_features]:
            if max(widths) > _WIDEST:
                raise RuntimeError(f"no release made layers of the widths {widths}")
            self.draw_weights(*widths)

    def routing(self, batch: ModelInput) -> Tensor:
        """Equation 4: [batch, word, slot, variable], with the background event last."""
        words, word_mask, rows = distinct_sentences(batch)
        logits: Tensor = self.route(self.context(words, word_mask))
        return logits.view(*word_mask.shape, self.settings.slots, -1).softmax(-1)[rows]

    def conjoin(self, batch: ModelInput, domain: Domain) -> Conjunctions:
        routing = self.routing(batch) * batch.word_mask[..., None, None]
        projections = self._projections(domain)
        mask = spread(batch.word_mask, [], self.variable_count)
        word_log_scores = (
            nn.functional.logsigmoid(self._logits(batch, projections, routing[..., :-1])) * mask
        )
        lengths = mask.sum(1, keepdim=True)
        if domain.has_vacancies:
            word_log_scores = word_log_scores + lengths * self._vacancies(batch, domain, routing)
        return Conjunctions(
            log_scores=(word_log_scores / lengths).sum(1),  # equation 6
            word_log_scores=lambda row, assignment: at(word_log_scores[row], assignment),
            routing=lambda: routing,
            penalty=routing_penalty(routing, batch.word_mask, self.progress, self.settings.ablate),
        )

    def factorise(self, batch: ModelInput, domain: Domain) -> FactorGraphs:
        routing = self.routing(batch) * batch.word_mask[..., None, None]
        projections = self._projections(domain)
        reads = routing[..., :-1].amax(2) > self.settings.thresholds.negligible_routing
        # A word that reads only the background still has a score.
        reads[..., 0] |= batch.word_mask & ~reads.any(-1)
        lengths = batch.word_mask.sum(1)
        graphs: list[list[Factor]] = [[] for _ in lengths]
        for group in groups(reads, domain.real.shape[1]):
            own = routing[group.sentences, group.words]
            kept = own.take_along_dim(group.variables[:, None], dim=2)
            logits = self._logits(group.as_sentences(batch), projections, kept[:, None])[:, 0]
            group.add_to_graphs(nn.functional.logsigmoid(logits), graphs)
        return FactorGraphs(graphs, routing, divisors=lengths.tolist())

    def word_scores(self, word_vector: Tensor, events: Tensor) -> Tensor | None:
        """The word with each region in the slots that it fills, or else the one it fills most."""
        first = events.new_zeros(1, 1, dtype=torch.long)
        mask = events.new_ones(1, len(events), dtype=torch.bool)
        alone = ModelInput(word_vector[None], first, first == 0, events[None], mask, first[0])
        background = self.routing(alone)[0, 0, :, -1]
        filled = background < 0.5
        filled[background.argmin()] = True
        projections = self.from_slots(events).unflatten(-1, (self.settings.slots, -1))[:, filled]
        logits: Tensor = self.output((projections.sum(1) + self.from_word(word_vector)).relu())
        return logits[:, 0].sigmoid()

    def _projections(self, domain: Domain) -> Tensor:
        """[scene, slot, region, hidden]"""
        projections: Tensor = self.from_slots(domain.events)
        return torch.unflatten(projections, -1, (self.settings.slots, -1)).transpose(1, 2)

    def _logits(self, batch: ModelInput, projections: Tensor, routing: Tensor) -> Tensor:
        """Equation 5 before its sigmoid: [batch, word, region, ..., region].

        `routing` leaves out the background event, which is zero and adds nothing to a slot.
        """
        sentences, words, _, variables = routing.shape
        regions, hidden = projections.shape[2:]
        inputs = (
            routing,
            projections.flatten(2).index_select(0, batch.scene_index),
            batch.at_words(self.from_word(batch.word_vectors)),
        )
        # A whole batch's mixtures would leave the cache, and be paged in anew at every step.
        step = max(_MIXED_AT_ONCE // (words * regions * hidden), 1) if routing.is_cpu else sentences
        parts = zip(*(tensor.split(step) for tensor in inputs), strict=True)
        logits = torch.cat([self._mix_and_score(*part) for part in parts]) + self.output.bias
        return logits.view(sentences, words, *[regions] * variables)

    def _mix_and_score(self, routing: Tensor, projections: Tensor, words: Tensor) -> Tensor:
        """With projections [batch, slot, region * hidden] and words [batch, word, hidden]."""
        left = words.flatten(0, 1)[:, None]
        *earlier, last = (
            torch.bmm(weights, projections).view(len(left), -1, left.shape[-1])
            for weights in routing.unbind(-1)
        )
        for mixed in earlier:
            left = (left[:, :, None] + mixed[:, None]).flatten(1, 2)
        return pairwise_relu_dot(left, last, self.output.weight[0])

    def _vacancies(self, batch: ModelInput, domain: Domain, routing: Tensor) -> Tensor:
        """The paper is silent on scenes with too few regions. A used variable needs one.

        Training brings the rule in late, since early on it drives all words to one variable.
        """
        use = routing[..., :-1].amax(2)  # [batch, word, variable]
        if self.training:
            cost = ramp(self.progress, 0.2, 0.4) * torch.log(1 + 1e-3 - use).clamp(max=0)
        else:
            cost = VACANCY * (use > 0.5).to(use)
        vacant = ~domain.real[batch.scene_index, None]
        total = use.new_zeros(())
        for variable, of_variable in enumerate(cost.unbind(-1)):
            total = total + spread(of_variable[..., None] * vacant, [variable], self.variable_count)
        return total
