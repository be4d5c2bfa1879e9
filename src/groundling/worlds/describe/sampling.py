"""Claims about a scene: true ones, and false ones that miss by a word."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from random import Random

from groundling.worlds.describe.balance import Balance
from groundling.worlds.describe.lexicon import ANYTHING
from groundling.worlds.describe.meaning import Claim, NounPhrase, Relation
from groundling.worlds.describe.truth import SceneTruth

_CANDIDATES = 4
_ATTEMPTS = 30


class Sampler:
    def __init__(self, truth: SceneTruth, relations: Sequence[Relation], rng: Random) -> None:
        self.truth = truth
        self.relations = relations
        self.rng = rng
        # Drawing a name and then a box keeps the commonest class from taking most sentences.
        counts = {name: truth.names.count(name) for name in truth.names}
        self._weights = [1 / counts[name] for name in truth.names]

    def true_claim(
        self, relational: bool, wanted: Callable[[Claim], bool], balance: Balance
    ) -> Claim | None:
        """Of a few `wanted` true claims, the one that has been false the most."""
        candidates = islice(filter(wanted, self._true_claims(relational)), _CANDIDATES)
        return min(candidates, key=balance.lean, default=None)

    def pair(
        self,
        relational: bool,
        wanted_true: Callable[[Claim], bool],
        wanted_false: Callable[[Claim], bool],
        balance: Balance,
    ) -> tuple[Claim, Claim] | None:
        """Of a few true claims, each with a false near miss, the pair that best evens things."""
        # Settled first, or the easy misses that name something absent would crowd out the rest.
        miss_by_relation = relational and self.rng.random() < 0.5

        def pairs() -> Iterator[tuple[Claim, Claim]]:
            for claim in filter(wanted_true, self._true_claims(relational)):
                misses = [
                    miss
                    for miss in self._near_misses(claim, miss_by_relation)
                    if self.truth.referents(miss) == [] and wanted_false(miss)
                ]
                if misses:
                    yield claim, max(misses, key=balance.lean)

        return min(
            islice(pairs(), _CANDIDATES),
            key=lambda pair: balance.lean(pair[0]) - balance.lean(pair[1]),
            default=None,
        )

    def _true_claims(self, relational: bool) -> Iterator[Claim]:
        for _ in range(_ATTEMPTS):
            region = self.region(range(len(self._weights)))
            subject = self._noun_phrase(region, may_be_bare=relational)
            if subject is None:
                continue
            if not relational:
                yield Claim(subject)
                continue
            relation = self.rng.choice(self.relations)
            others = self.truth.neighbours(region, relation)
            if others and (landmark := self._noun_phrase(self.region(others), may_be_bare=False)):
                yield Claim(subject, relation, landmark)

    def region(self, among: Sequence[int]) -> int:
        return self.rng.choices(among, [self._weights[region] for region in among])[0]

    def _noun_phrase(self, region: int, *, may_be_bare: bool) -> NounPhrase | None:
        name = self.truth.names[region]
        if name is None:
            return None
        phrases = self.truth.lexicon.describing(name) + ([ANYTHING] if may_be_bare else [])
        if not phrases:
            return None
        # With many rival attributes, negated phrases would otherwise outnumber the rest.
        negated = sum(phrase.negated for phrase in phrases)
        weights = [
            (1 if phrase.noun is None else 4) * (0.5 / negated if phrase.negated else 1)
            + (4 if phrase == name else 0)
            for phrase in phrases
        ]
        return self.rng.choices(phrases, weights)[0]

    def _near_misses(self, claim: Claim, by_relation: bool) -> list[Claim]:
        subject, relation, landmark = claim
        if landmark is not None and by_relation:
            misses = [Claim(subject, other, landmark) for other in self.relations]
            return misses if subject == ANYTHING else [*misses, Claim(landmark, relation, subject)]
        misses = [Claim(other, relation, landmark) for other in self._changed(subject)]
        if landmark is not None:
            misses += [Claim(subject, relation, other) for other in self._changed(landmark)]
        return misses

    def _changed(self, phrase: NounPhrase) -> list[NounPhrase]:
        options = self.truth.lexicon.near_misses(phrase)
        return self.rng.sample(options, min(len(options), _CANDIDATES))
