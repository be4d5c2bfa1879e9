"""Evaluates each reading on its own, from the leaves up. No table spans more than two regions."""

from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from groundling.models.nes.logic.counting import (
    FRACTIONS,
    accepted_counts,
    count_is_accepted,
    independent_counts,
    sides_of_fractions,
)
from groundling.models.nes.logic.cues import (
    CUES,
    EXHAUSTIVE_PRIOR,
    FRACTION_PRIOR,
    PLACE_PRIOR,
    Prior,
    cue_columns,
    numeral_prior,
)
from groundling.models.nes.logic.decisions import Decisions
from groundling.models.nes.logic.forest import Forest
from groundling.models.nes.logic.leftovers import Leftovers
from groundling.models.nes.logic.lexicon import PLACES
from groundling.models.nes.logic.moves import Operator
from groundling.models.nes.logic.phrases import Phrases, Terms
from groundling.models.nes.logic.scenes import Scenes
from groundling.runtime.batching import Indices

_HALF = FRACTIONS.index((1, 2))
_SHARPNESS = 3.0


@dataclass
class Run:
    """Nodes of one operator that are evaluated together. Tensors are [node, ...].

    `found` keeps what the operator decided and computed, which an explanation then shows.
    """

    operator: Operator
    nodes: Indices
    reading: Tensor
    scene: Tensor
    things: Tensor  # [node, region]: the node's own set
    order: Tensor
    terms: Terms
    found: dict[str, Tensor] = field(default_factory=dict)

    def cues(self, choice: str) -> tuple[Tensor, Prior]:
        """What context says of one of the operator's choices, and its prior."""
        of = None if choice == "connective" else self.operator
        return self.terms.cues[:, cue_columns(of, choice)], CUES[of][choice]


class Execution:
    """`truths` is [reading], and `referents` [reading, region] the first clause's things."""

    def __init__(
        self, forest: Forest, rows: Indices, phrases: Phrases, scenes: Scenes, decide: Decisions
    ) -> None:
        self.forest, self._phrases, self._scenes, self._decide = forest, phrases, scenes, decide
        self._row = self._index(rows[forest.reading])
        self._scene = scenes.index[self._row]
        self._log_fits = phrases.log_fits
        self._leftovers: Leftovers | None = None
        self.runs: list[Run] = []
        sizes = forest.run_sizes
        for operator, nodes, order, terms in zip(
            forest.run_operators,
            np.split(np.arange(len(forest)), np.cumsum(sizes)[:-1]),
            phrases.order.split(sizes),
            phrases.terms.split(sizes),
            strict=True,
        ):
            if operator == Operator.ARGUMENT:
                continue
            reading, scene = self._index(forest.reading[nodes]), self._scene[self._index(nodes)]
            own = Terms(*terms.split(phrases.term_sizes, dim=1))
            run = Run(operator, nodes, reading, scene, self.things(nodes), order, own)
            if operator < Operator.ARGUMENT:
                run.found["fits"] = fits = self._narrowing(run).clamp(min=0)
                parents = self._index(forest.parent[nodes])
                self._log_fits = self._log_fits.index_add(0, parents, (fits + 1e-6).log())
            else:
                run.found["truth"] = self._clause(run)
            self.runs.append(run)
        self.truths, self.referents = self._connected(len(rows))

    def things(self, nodes: Indices) -> Tensor:
        """[node, region]: how well each region fits the node's words and children."""
        index = self._index(nodes)
        fits, scene = self._log_fits.index_select(0, index).clamp(max=0).exp(), self._scene[index]
        if self._leftovers:
            fits = fits * (1 - self._leftovers.objections(index, self._scenes.parents[scene]))
        return fits * self._scenes.present[scene]

    def leftovers(self, nodes: Indices) -> tuple[Tensor, Tensor]:
        """[node, region]: what none of the node's `HOLDS` phrases fits, and who holds any such."""
        assert self._leftovers
        index = self._index(nodes)
        parents = self._scenes.parents[self._scene[index]]
        return self._leftovers.unlisted(index), self._leftovers.objections(index, parents)

    def _narrowing(self, run: Run) -> Tensor:
        """[node, region]: which regions the node allows its parent to be."""
        match run.operator:
            case Operator.UNION | Operator.ALTERNATIVE:
                return 1 - run.things  # De Morgan: a union is not (not one and not the other)
            case Operator.RELATE:
                return self._related(run)
            case Operator.HOLDS:
                return self._holding(run)
            case Operator.WITHIN:
                holder = self._scenes.parents[run.scene]
                return run.things.gather(1, holder.clamp(min=0)) * (holder >= 0)
            case Operator.OUTDO:
                return self._outdoing(run)
            case Operator.ALIKE:
                return self._alike(run)
            case Operator.RANK | Operator.RANK_FROM:
                return self._ranked(run)
        return run.things

    def _relation(self, run: Run) -> Tensor:
        """[node, subject, object]"""
        scenes = self._scenes
        key, likeness, offsets = self._relation_terms(run)
        margin, nearness, across_holders = offsets[..., None].unbind(1)
        margin = 3 * margin.tanh()
        if self._decide.plain is not None:
            # A margin so wide that every pair passes would leave the key nothing to learn from.
            margin = margin.where(~self._decide.plain[run.reading, None], margin.clamp(max=0))
        ahead = (key + 1.5 + margin)[:, :, None] - key[:, None]
        alike = scenes.likeness(likeness, run.scene) + 2 + 2 * nearness[..., None]
        related = ahead.sigmoid() * alike.sigmoid() * scenes.distinct
        if scenes.has_holders:
            across = (across_holders[..., None] - 3).sigmoid()
            related = related * torch.where(scenes.siblings[run.scene], 1.0, across)
        return related

    def _related(self, run: Run) -> Tensor:
        scenes = self._scenes
        run.found["related"] = related = self._relation(run)
        both = related * run.things[:, None]
        unrelated = (run.things[:, None] * scenes.distinct - both).max(-1).values
        others = (related * scenes.present[run.scene][:, None] - both).max(-1).values
        return self._quantified(run, both, unrelated, others)

    def _holding(self, run: Run) -> Tensor:
        items, row = (table[run.scene] for table in self._scenes.holdings)
        held = (items >= 0).to(run.things)
        both = held * run.things.gather(1, items.clamp(min=0).flatten(1)).view_as(held)
        others = (held - both).amax(-1)
        fits = self._quantified(run, both, torch.zeros_like(others), others).gather(1, row)
        run.found["exhaustive"] = run.found["counted"][:, 1] * self._decide.exhaustive
        if self._decide.exhaustive:
            self._leftovers = self._leftovers or Leftovers(self._log_fits)
            holders = self._index(self.forest.parent[run.nodes])
            self._leftovers.add(holders, run.things, run.found["exhaustive"])
        return torch.where(row > 0, fits, self._decide.empty_holders * fits)

    def _quantified(self, run: Run, both: Tensor, unrelated: Tensor, others: Tensor) -> Tensor:
        """[node, subject]. A link's quantifier looks at one of three sets.

        It counts the things that are related and fit (`both`); or asks whether any fit but are
        `unrelated`, as "every" does; or whether `others` are related but unfit, as "only" does.
        For an `exhaustive` holder, the second choice counts too, and allows no leftovers.
        """
        decide, trial = self._decide, (run.reading, run.operator)
        may_try = trial if run.operator == Operator.RELATE else None
        may_exhaust = run.operator == Operator.HOLDS and decide.exhaustive
        logits, prior = run.cues("counted")
        counted = decide.one_of(logits, EXHAUSTIVE_PRIOR if may_exhaust else prior, may_try)
        counted = run.found["counted"] = decide.unless_plain(run.reading, counted, (1, 0, 0))
        exceptions = run.found["exceptions"] = decide.any_of(*run.cues("exceptions"), trial)
        accepted = count_is_accepted(both, self._accepted(run))
        verdicts = [
            accepted,
            accepted if may_exhaust else exceptions[:, 0:1].lerp(exceptions[:, 1:2], unrelated),
            torch.lerp(exceptions[:, 2:3], exceptions[:, 3:4], others),
        ]
        return (torch.stack(verdicts, dim=1) * counted[..., None]).sum(1)

    def _alike(self, run: Run) -> Tensor:
        """Each region that is like one of the node's things, in what the whole sentence names."""
        assert self._phrases.compared is not None
        weights = self._phrases.compared.index_select(0, self._row[self._index(run.nodes)])
        alike = self._scenes.likeness(weights, run.scene).sigmoid() * self._scenes.distinct
        run.found["related"] = alike
        return (alike * run.things[:, None]).max(-1).values

    def _outdoing(self, run: Run) -> Tensor:
        """Each region that is more like some landmark than the rival is."""
        likeness = self._scenes.likeness(self._relation_terms(run)[1], run.scene)
        rival, exists = self._the_argument(run)
        lead = _SHARPNESS * (likeness - rival[:, None] @ likeness)
        allowed = (1 - rival)[:, :, None] * (1 - rival)[:, None] * self._scenes.distinct
        run.found["related"] = related = lead.sigmoid() * allowed
        return (related * run.things[:, None]).max(-1).values * exists

    def _ranked(self, run: Run) -> Tensor:
        key = run.order[:, : -2 * PLACES]
        ranked = fits = run.things
        if run.operator == Operator.RANK_FROM:
            landmark, exists = self._the_argument(run)
            likeness = self._scenes.likeness(run.terms.likeness, run.scene)
            key = _SHARPNESS * (likeness * landmark[:, None]).sum(-1)
            ranked = ranked * (1 - landmark)
            fits = ranked * exists
        return fits * self._placed(run, key, ranked)

    def _placed(self, run: Run, key: Tensor, ranked: Tensor) -> Tensor:
        """[node, region]: whether each region has the node's place among the `ranked`."""
        trial = (run.reading, run.operator)
        place = self._decide.one_of(run.order[:, -2 * PLACES :], PLACE_PRIOR, trial)
        run.found |= {"key": key, "place": place, "ranked": ranked}
        others = ranked[:, None] * self._scenes.distinct
        ahead = (key[:, None] - key[:, :, None]).sigmoid() * others
        # Counting from either end, "second" can be learned whichever way the key first points.
        if self._decide.independent_rivals:
            # By rank, rivals that are each as likely ahead as behind leave no place but the ends.
            rivals = independent_counts(torch.stack([ahead, others - ahead], dim=2), PLACES)
            return (rivals.flatten(2) * place[:, None]).sum(-1)
        from_front, from_back = (functional.pad(one, (0, 1)) for one in place.split(PLACES, dim=1))
        return count_is_accepted(ahead, from_front) + count_is_accepted(others - ahead, from_back)

    def _clause(self, run: Run) -> Tensor:
        """[node]: whether the clause is true."""
        decide, first = self._decide, run.things
        run.found["referents"] = first
        if run.operator == Operator.COUNT:
            return count_is_accepted(first[:, None], self._accepted(run))[:, 0]
        second = self.things(self.forest.argument[run.nodes])
        if run.operator == Operator.COMPARE:
            run.found["sides"] = sides = decide.sides_of_counts(*run.cues("sides"), run.reading)
            return (sides_of_fractions(first, second)[:, _HALF] * sides).sum(1)
        restrictor = first if run.operator == Operator.SHARE else second
        run.found["referents"] = inside = first * second
        return self._shared(run, inside, restrictor - inside)

    def _shared(self, run: Run, inside: Tensor, outside: Tensor) -> Tensor:
        """[node]: the share that is inside against a fraction, or else whether any is outside."""
        decide, trial = self._decide, (run.reading, run.operator)
        run.found["sides"] = sides = decide.any_of(*run.cues("sides"))
        run.found["fraction"] = fraction = decide.one_of(run.terms.fraction, FRACTION_PRIOR)
        run.found["counted"] = counted = decide.one_of(*run.cues("counted"), trial)
        run.found["exceptions"] = exceptions = decide.any_of(*run.cues("exceptions"), trial)
        outcomes = sides_of_fractions(inside, outside) * fraction[:, :, None] * sides[:, None]
        without = torch.lerp(exceptions[:, 0], exceptions[:, 1], outside.max(-1).values)
        return counted[:, 0] * outcomes.sum((1, 2)) + counted[:, 1] * without

    def _connected(self, readings: int) -> tuple[Tensor, Tensor]:
        """Join each reading's clauses from left to right, by a learned truth table."""
        roots = [run for run in self.runs if run.operator > Operator.ARGUMENT]
        for run in roots:
            run.found["connective"] = self._decide.any_of(*run.cues("connective"))
        truth, referents, table = (
            torch.cat([run.found[name] for run in roots])
            for name in ("truth", "referents", "connective")
        )
        nodes = np.concatenate([run.nodes for run in roots])
        place, reading = self.forest.clause[nodes], self.forest.reading[nodes]
        first = np.zeros(readings, np.int64)
        first[reading[place == 0]] = np.flatnonzero(place == 0)
        whole = truth[self._index(first)]
        for number in range(1, place.max() + 1):
            clauses = self._index(np.flatnonzero(place == number))
            own = self._index(reading[place == number])
            p, q = whole[own], truth[clauses]
            cases = torch.stack([(1 - p) * (1 - q), (1 - p) * q, p * (1 - q), p * q], dim=1)
            whole = whole.index_copy(0, own, (cases * table[clauses]).sum(1))
        return whole.clamp(0, 1), referents.index_select(0, self._index(first))

    def _accepted(self, run: Run) -> Tensor:
        """[node, count]. Context says which sides are allowed, and the words give the numeral."""
        values = run.terms.numeral.shape[1]
        decide, one = self._decide, [value == 1 for value in range(values)]
        sides = decide.any_of(*run.cues("sides"), (run.reading, run.operator))
        numeral = decide.one_of(run.terms.numeral, numeral_prior(values))
        run.found["sides"] = decide.unless_plain(run.reading, sides, (0, 1, 1))
        run.found["numeral"] = decide.unless_plain(run.reading, numeral, one)
        return accepted_counts(run.found["sides"], run.found["numeral"])

    def _relation_terms(self, run: Run) -> list[Tensor]:
        """A clause has no relation of its own, so its words also name those of its children."""
        sizes = self._phrases.term_sizes[:3]
        above, is_clause = map(self._index, self.forest.lenders(run.nodes))
        lent = self._phrases.terms[:, : sum(sizes)].index_select(0, above) * is_clause[:, None]
        return [own + more for own, more in zip(run.terms, lent.split(sizes, 1), strict=False)]

    def _the_argument(self, run: Run) -> tuple[Tensor, Tensor]:
        """[node, region] the one thing that the second set names, and [node, 1] that it exists."""
        things = self.things(self.forest.argument[run.nodes])
        run.found["argument"] = the_one(things, outright=self._decide.outright)
        return run.found["argument"], things.amax(-1, keepdim=True)

    def _index(self, values: np.ndarray) -> Tensor:
        return torch.as_tensor(values, device=self._scenes.present.device)


def the_one(things: Tensor, *, outright: bool) -> Tensor:
    """[..., region], summing to 1: the best fit or, in training, each in proportion to its fit."""
    if outright:
        return functional.one_hot(things.argmax(-1), things.shape[-1]).to(things)
    return things / (things.sum(-1, keepdim=True) + 1e-4)
