"""Reads an explanation off the pass that gave the answer."""

import math
from collections.abc import Iterator, Sequence

from groundling.logic import formulas
from groundling.logic.formulas import FIT, Things
from groundling.models.nes.games.candidates import denied, shares_of_fit
from groundling.models.nes.games.readings import Reading
from groundling.models.nes.shown import SetSteps, Shown
from groundling.runtime.explanation import (
    Alternative,
    Asked,
    Conjunction,
    Exists,
    Explanation,
    Predicate,
)

_ALTERNATIVES = 3
_SUBJECT = "e1"


def explain(reading: Reading, asked: Asked) -> Explanation:
    """As an assignment if every word is simply said of the candidate, and else as steps."""
    if reading.heard.candidates.owners is None and not reading.is_denied.any():
        return _as_assignment(reading, asked)
    steps = _Steps(reading, asked)
    formula, tree = steps.whole()
    scores = (reading.heard.log_fits[0].exp() * reading.heard.candidates.things).amax(1)
    words = _predicates(reading, asked, scores.where(reading.heard.reads[0], 1).tolist())
    return Explanation(asked.text, tree, (), None, asked.scene, formula, words)


def _as_assignment(reading: Reading, asked: Asked) -> Explanation:
    fits = reading.log_fits[0, : asked.scene.region_count or 0].exp()
    ranked = fits.argsort(descending=True, stable=True).tolist()[: 1 + _ALTERNATIVES]
    by_region = reading.heard.log_fits[0].exp().T
    assignments = [
        Alternative(float(fits[one]), {_SUBJECT: one}, tuple(by_region[one].tolist()))
        for one in (ranked if asked.referent is None else [asked.referent])
    ]
    vacant = Alternative(0.0, {_SUBJECT: None}, tuple((~reading.heard.reads[0]).float().tolist()))
    best, *others = assignments or [vacant]
    words = _predicates(reading, asked, best.word_scores)
    tree = Exists(best.score, best.bindings, Conjunction(best.score, words))
    return Explanation(asked.text, tree, tuple(others), None, asked.scene)


def _predicates(reading: Reading, asked: Asked, scores: Sequence[float]) -> tuple[Predicate, ...]:
    """Each phrase about a held thing has a variable of its own."""
    reads, phrases = reading.heard.reads[0].tolist(), reading.phrase[0].tolist()
    used = sorted({phrase for phrase, is_read in zip(phrases, reads, strict=True) if is_read})
    holds = reading.heard.candidates.owners is not None
    names = {phrase: f"e{at}" if holds else _SUBJECT for at, phrase in enumerate(used, start=2)}
    everyone = dict.fromkeys([_SUBJECT, *names.values(), "background"])

    def predicate(position: int, word: str) -> Predicate:
        own = names[phrases[position]] if reads[position] else "background"
        return Predicate(
            word=word,
            position=position,
            score=scores[position],
            arguments=(own,) * reads[position],
            negated=reads[position] and bool(reading.is_denied[0, phrases[position]]),
            routing=({name: float(name == own) for name in everyone},),
            known=word not in asked.unknown_words,
        )

    return tuple(predicate(position, word) for position, word in enumerate(asked.words))


class _Steps(SetSteps):
    def __init__(self, reading: Reading, asked: Asked) -> None:
        super().__init__(asked)
        self._reading, self._things = reading, reading.heard.candidates.things[0]

    def whole(self) -> Shown[Things]:
        return self._joined("and", [*self._phrases()], self._reading.log_fits[0].exp())

    def _phrases(self) -> Iterator[Shown[Things]]:
        reading = self._reading
        for phrase in reading.phrase[0, reading.heard.reads[0]].unique().tolist():
            words = (
                ((reading.phrase[0] == phrase) & reading.heard.reads[0]).nonzero()[:, 0].tolist()
            )
            fits, said = reading.of_things[0, phrase].exp() * self._things, reading.said[0, phrase]
            shown = self._joined("and", [*map(self._word, words)], fits)
            if reading.heard.candidates.owners is not None:
                step = self._step("related", f"{formulas.HOLDS} ≥ 1", said.exp(), shown)
                shown = Shown(formulas.Related(formulas.HOLDS, formulas.SOME, shown.formula), step)
            if reading.is_denied[0, phrase]:
                best = self._step("ranked", f"{FIT} #1", shares_of_fit(said), shown)
                ranked: Shown[Things] = Shown(formulas.Ranked(FIT, shown.formula), best)
                others = denied(said).exp() * reading.heard.candidates.mask[0]
                shown = self._complement(ranked, others, self._deniers(phrase))
            yield shown

    def _deniers(self, phrase: int) -> list[int]:
        """The words that deny it or carry the last denial on, or else the likeliest to."""
        reading, logits = self._reading, self._reading.heard.denials[0]
        if phrase and reading.is_denied[0, phrase - 1]:
            logits = logits.maximum(reading.heard.carries[0])
        logits = logits.where(reading.phrase[0] == phrase, -math.inf)
        return (logits >= logits.max().clamp(max=0)).nonzero()[:, 0].tolist()

    def _word(self, word: int) -> Shown[Things]:
        return self._predicate(word, self._reading.heard.log_fits[0, word].exp() * self._things)
