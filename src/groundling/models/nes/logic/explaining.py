"""Reads an explanation off the pass that gave the answer."""

from collections.abc import Iterator

from groundling.logic.formulas import AT_LEAST, MORE, NOT_AS_MANY, Quantifier
from groundling.models.nes.logic.moves import Operator
from groundling.models.nes.logic.steps import Steps
from groundling.models.nes.logic.trace import Trace
from groundling.runtime.explanation import (
    Alternative,
    Asked,
    Conjunction,
    Exists,
    Explanation,
    Predicate,
)

_ALTERNATIVES = 3
_EXISTS = (Quantifier(AT_LEAST, 1), Quantifier(MORE, 0), Quantifier(NOT_AS_MANY, 0))
_LINKS = (Operator.RELATE, Operator.OUTDO, Operator.ALIKE)
_OWN_VARIABLE = (*_LINKS, Operator.HOLDS, Operator.WITHIN)


def explain(trace: Trace, asked: Asked) -> Explanation:
    """As an assignment of regions if the reading is "exists" over "and", and else as steps."""
    steps, variables = Steps(trace, asked), _Variables(trace)
    formula, tree = steps.whole()
    count = asked.scene.region_count or 0
    if asked.answer is not None or not count or not _is_existential(trace, steps):
        scores = [
            float(trace.fits(word)[:count].max()) if count and trace.reads(word) else 1.0
            for word in range(len(asked.words))
        ]
        words = variables.predicates(asked, scores, with_routing=False)
        return Explanation(asked.text, tree, (), None, asked.scene, formula, words)

    fits = trace.things(trace.clauses[0])[:count]
    subjects = fits.argsort(descending=True, stable=True).tolist()[: 1 + _ALTERNATIVES]
    subjects = subjects if asked.referent is None else [asked.referent]
    best, *others = (variables.assignment(one, float(fits[one]), count) for one in subjects)
    words = variables.predicates(asked, list(best.word_scores), with_routing=True)
    exists = Exists(best.score, best.bindings, Conjunction(best.score, words))
    failing = best.word_scores.index(min(best.word_scores)) if asked.fails else None
    return Explanation(asked.text, exists, tuple(others), failing, asked.scene, formula)


def _is_existential(trace: Trace, steps: Steps) -> bool:
    def is_plain(node: int) -> bool:
        operator = trace.operator(node)
        if operator in (Operator.COUNT, Operator.RELATE):
            quantifier, counts_others = steps.quantifier(node)
            if counts_others or quantifier not in _EXISTS:
                return False
        elif operator not in (*_LINKS, Operator.ARGUMENT) or trace.is_denied(node):
            return False
        has_name = operator not in _LINKS or bool(trace.naming_words(node))
        return has_name and all(len(words) == 1 for words in trace.descriptions(node))

    return len(trace.clauses) == 1 and all(map(is_plain, range(len(trace.execution.forest))))


class _Variables:
    """A variable for each thing that the reading speaks of, the subject's first."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._names: dict[int, str] = {}
        self._parents: dict[int, int] = {}
        for clause in trace.clauses:
            self._name(clause, None)

    def predicates(
        self, asked: Asked, scores: list[float], *, with_routing: bool
    ) -> tuple[Predicate, ...]:
        trace, everyone = self._trace, [*dict.fromkeys(self._names.values()), "background"]
        taken = {
            word: [self._names[node]]
            for word, node in enumerate(trace.node_of_word)
            if trace.reads(word)
        }
        for node in self._names:
            if trace.operator(node) in (*_LINKS, Operator.RANK, Operator.RANK_FROM):
                nodes = [self._parents[node], node, trace.argument(node)]
                names = list(dict.fromkeys(self._names[one] for one in nodes))
                taken |= dict.fromkeys(trace.naming_words(node)[:1], names)
        slots = max(map(len, taken.values()), default=1) * with_routing

        def routing(names: list[str]) -> tuple[dict[str, float], ...]:
            filled = [*names, *["background"] * slots][:slots]
            return tuple({name: float(name == own) for name in everyone} for own in filled)

        return tuple(
            Predicate(
                word=word,
                position=position,
                score=scores[position],
                arguments=tuple(taken.get(position, ())),
                negated=trace.is_negated(position),
                routing=routing(taken.get(position, [])),
                known=word not in asked.unknown_words,
            )
            for position, word in enumerate(asked.words)
        )

    def assignment(self, subject: int, score: float, region_count: int) -> Alternative:
        """The regions that gave this subject its score."""
        trace = self._trace
        regions = dict(self._bound(trace.clauses[0], subject, region_count))
        scores = [
            float(trace.fits(word)[regions[node]]) if trace.reads(word) else 1.0
            for word, node in enumerate(trace.node_of_word)
        ]
        for node, region in regions.items():
            if trace.operator(node) in _LINKS:
                related = trace.found(node, "related")[regions[self._parents[node]], region]
                scores[trace.naming_words(node)[0]] *= float(related)
        # In a scene of one thing, a second variable has nothing left to bind.
        bindings = {
            self._names[node]: region if region_count > 1 or node not in self._parents else None
            for node, region in regions.items()
        }
        return Alternative(score, bindings, tuple(scores))

    def _bound(self, node: int, region: int, region_count: int) -> Iterator[tuple[int, int]]:
        trace = self._trace
        yield node, region
        for child in trace.children(node):
            fits = (trace.found(child, "related")[region] + 1e-9) * trace.things(child)
            fits = fits.index_fill(0, fits.new_tensor(region).long(), -1)[:region_count]
            yield from self._bound(child, int(fits.argmax()), region_count)
        if trace.operator(node) == Operator.OUTDO:
            rival = int(trace.found(node, "argument").argmax())
            yield from self._bound(trace.argument(node), rival, region_count)

    def _name(self, node: int, shared: str | None) -> None:
        trace = self._trace
        name = self._names[node] = shared or f"e{len(set(self._names.values())) + 1}"
        for child in trace.children(node):
            self._parents[child] = node
            self._name(child, None if trace.operator(child) in _OWN_VARIABLE else name)
        if (argument := trace.argument(node)) != node:
            self._parents[argument] = node
            is_scope = trace.operator(node) in (Operator.SHARE, Operator.SHARE_BACK)
            self._name(argument, name if is_scope else None)
