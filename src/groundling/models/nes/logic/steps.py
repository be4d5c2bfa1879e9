"""A trace as a formula over the sentence's own words, and as the steps that evaluated it."""

from functools import reduce

import numpy as np
from torch import Tensor

from groundling.logic import formulas
from groundling.logic.formulas import (
    REVERSED,
    UNNAMED,
    Quantifier,
    Sentence,
    Sides,
    Things,
    TruthTable,
)
from groundling.logic.notation import connective_sign, sides_sign
from groundling.models.nes.logic.counting import FRACTIONS
from groundling.models.nes.logic.lexicon import PLACES
from groundling.models.nes.logic.moves import Operator
from groundling.models.nes.logic.trace import Trace
from groundling.models.nes.shown import SetSteps, Shown
from groundling.runtime.explanation import Asked, Step

_SYMBOLS = {"<=": "≤", ">=": "≥", "!=": "≠", "&": "∧", "|": "∨", "<->": "↔", "->": "→", "<-": "←"}


class Steps(SetSteps):
    def __init__(self, trace: Trace, asked: Asked) -> None:
        super().__init__(asked)
        self._trace = trace

    def whole(self) -> Shown[formulas.Formula]:
        trace, answer = self._trace, self._asked.answer
        first, *others = trace.clauses
        if answer is not None:
            formula, step = self._referents(first)
            if isinstance(answer, int):
                counted = Step("how-many", str(answer), members=step.members, operands=(step,))
                return Shown(formulas.HowMany(formula), counted)
            best = (int(trace.found(first, "referents").argmax()),)[: self._region_count]
            named = Step("which", answer, members=best, operands=(step,))
            return Shown(formulas.Which("which", formula), named)
        return reduce(self._connected, others, self._clause(first))

    def quantifier(self, node: int) -> tuple[Quantifier, bool]:
        """The node's quantifier, and whether it counts the things that do not fit."""
        trace = self._trace
        counted = trace.operator(node) != Operator.COUNT and self._choice(node, "counted")
        if not counted and trace.operator(node) in (Operator.SHARE, Operator.SHARE_BACK):
            return Quantifier(self._sides(node), *FRACTIONS[self._choice(node, "fraction")]), False
        if not counted or self._is_exhaustive(node):
            return Quantifier(self._sides(node), self._choice(node, "numeral")), False
        if_none, if_some = map(bool, trace.found(node, "exceptions").view(-1, 2)[counted - 1])
        if counted == 1:
            return Quantifier(Sides(if_some, if_none, False), 1, 1), False
        return Quantifier(Sides(False, if_none, if_some), 0), True

    def _connected(self, earlier: Shown[Sentence], node: int) -> Shown[Sentence]:
        later = self._clause(node)
        table = TruthTable(*map(bool, self._trace.found(node, "connective")))
        p, q = earlier.step.score or 0.0, later.step.score or 0.0
        cases = ((1 - p) * (1 - q), (1 - p) * q, p * (1 - q), p * q)
        score = sum(case for case, holds in zip(cases, table, strict=True) if holds)
        sign = connective_sign(table)
        step = Step(
            "connected", _SYMBOLS.get(sign, sign), (), score, operands=(earlier[1], later[1])
        )
        return Shown(formulas.Connected(table, earlier.formula, later.formula), step)

    def _clause(self, node: int) -> Shown[Sentence]:
        trace, first = self._trace, self._things(node)
        operator, score = trace.operator(node), float(trace.found(node, "truth").clamp(0, 1))
        counted = self._members(trace.found(node, "referents"))
        words = tuple(sorted(trace.numeral_words(node)))
        if operator == Operator.COUNT:
            quantifier = self.quantifier(node)[0]
            label, operands = _label(quantifier), (first.step,)
            step = Step("quantified", label, words, score, members=counted, operands=operands)
            return Shown(formulas.Quantified(quantifier, formulas.ANYTHING, first.formula), step)
        second, sides = self._things(trace.argument(node)), self._sides(node)
        if operator == Operator.COMPARE:
            both = (first.step, second.step)
            step = Step("counts-compared", _sign(sides), score=score, operands=both)
            return Shown(formulas.CountsCompared(sides, first.formula, second.formula), step)
        restrictor, scope = (first, second) if operator == Operator.SHARE else (second, first)
        quantifier = self.quantifier(node)[0]
        step = Step(
            "quantified",
            _label(quantifier),
            words,
            score,
            members=counted,
            counterexamples=tuple(one for one in restrictor.step.members if one not in counted),
            operands=(restrictor.step, scope.step),
        )
        return Shown(formulas.Quantified(quantifier, restrictor.formula, scope.formula), step)

    def _referents(self, clause: int) -> Shown[Things]:
        trace = self._trace
        if trace.operator(clause) in (Operator.COUNT, Operator.COMPARE):
            return self._things(clause)
        both = [self._things(clause), self._things(trace.argument(clause))]
        return self._joined("and", both, trace.found(clause, "referents"))

    def _things(self, node: int) -> Shown[Things]:
        trace = self._trace
        parts = [*map(self._either, trace.descriptions(node))]
        children = map(self._narrowing, trace.children(node))
        parts += [child for child in children if child.formula != formulas.ANYTHING]
        if any(map(self._is_exhaustive, trace.children(node))):
            parts.append(self._nothing_else(node))
        return self._joined("and", parts, trace.things(node))

    def _is_exhaustive(self, node: int) -> bool:
        trace = self._trace
        return trace.operator(node) == Operator.HOLDS and bool(trace.found(node, "exhaustive"))

    def _nothing_else(self, holder: int) -> Shown[Things]:
        trace = self._trace
        links = [one for one in trace.children(holder) if trace.operator(one) == Operator.HOLDS]
        [unlisted], [objections] = trace.execution.leftovers(np.array([holder]))
        listed = self._joined("or", [*map(self._things, links)], 1 - unlisted)
        others, none = self._complement(listed, unlisted), Quantifier(formulas.AS_MANY, 0)
        step = self._step("related", f"{formulas.HOLDS} {_label(none)}", 1 - objections, others)
        return Shown(formulas.Related(formulas.HOLDS, none, others.formula), step)

    def _either(self, words: list[int]) -> Shown[Things]:
        scores = reduce(Tensor.maximum, map(self._trace.fits, words))
        return self._joined("or", [*map(self._word, words)], scores)

    def _word(self, word: int) -> Shown[Things]:
        trace = self._trace
        plain = self._predicate(word, trace.fits(word, plain=True))
        return self._complement(plain, trace.fits(word)) if trace.is_negated(word) else plain

    def _narrowing(self, node: int) -> Shown[Things]:
        trace = self._trace
        operator, fits = trace.operator(node), trace.found(node, "fits")
        if operator == Operator.UNION:
            return self._joined("or", [*map(self._things, trace.children(node))], fits)
        things = self._things(node)
        match operator:
            case Operator.RELATE | Operator.HOLDS | Operator.WITHIN | Operator.ALIKE:
                return self._related(node, things)
            case Operator.OUTDO:
                (name, words), rivals = self._name(node), self._things(trace.argument(node))
                holds = 1 - fits if trace.is_denied(node) else fits
                step = self._step("compared", name, holds, things, rivals, words=words)
                formula = formulas.Compared(name, things.formula, rivals.formula)
                plain: Shown[Things] = Shown(formula, step)
                return self._complement(plain, fits) if trace.is_denied(node) else plain
            case Operator.RANK | Operator.RANK_FROM:
                return self._ranked(node, things)
        return things

    def _related(self, node: int, things: Shown[Things]) -> Shown[Things]:
        trace, operator = self._trace, self._trace.operator(node)
        if operator == Operator.WITHIN:
            name, words, quantifier = formulas.HELD_BY, list[int](), formulas.SOME
        elif operator == Operator.ALIKE:
            (name, words), quantifier = self._name(node), formulas.SOME
        else:
            name, words = self._name(node) if operator == Operator.RELATE else (formulas.HOLDS, [])
            quantifier, counts_others = self.quantifier(node)
            if counts_others:
                things = self._complement(things, 1 - trace.things(node))
        label = f"{name} {_label(quantifier)}"
        step = self._step("related", label, trace.found(node, "fits"), things, words=words)
        return Shown(formulas.Related(name, quantifier, things.formula), step)

    def _ranked(self, node: int, things: Shown[Things]) -> Shown[Things]:
        trace, (name, words) = self._trace, self._name(node)
        from_back, before = divmod(self._choice(node, "place"), PLACES)
        name += REVERSED * from_back
        has_landmark = trace.operator(node) == Operator.RANK_FROM
        landmarks = [self._things(trace.argument(node))] if has_landmark else []
        fits, keys = trace.found(node, "fits"), trace.found(node, "key").tolist()
        ranked = self._members(trace.found(node, "ranked"))
        rivals = sorted(set(ranked) - set(self._members(fits)), key=keys.__getitem__)
        label, order = f"{name} #{before + 1}", rivals if from_back else rivals[::-1]
        step = self._step("ranked", label, fits, things, *landmarks, words=words, rivals=order)
        marks = landmarks[0].formula if landmarks else None
        return Shown(formulas.Ranked(name, things.formula, before + 1, marks), step)

    def _name(self, node: int) -> tuple[str, list[int]]:
        words = sorted(self._trace.naming_words(node))
        spoken = " ".join(self._asked.words[word] for word in words)
        return self._trace.sense(node) or spoken or UNNAMED, words

    def _sides(self, node: int) -> Sides:
        return Sides(*map(bool, self._trace.found(node, "sides")))

    def _choice(self, node: int, name: str) -> int:
        return int(self._trace.found(node, name).argmax())


def _sign(sides: Sides) -> str:
    return _SYMBOLS.get(sides_sign(sides), sides_sign(sides))


def _label(quantifier: Quantifier) -> str:
    out_of = "" if quantifier.out_of is None else f"/{quantifier.out_of}"
    return f"{_sign(quantifier.sides)} {quantifier.number}{out_of}"
