"""The pieces of a logical sentence, worded by the `[logic]` part of the templates."""

import re
from random import Random

from groundling.logic import formulas
from groundling.logic.formulas import Quantifier
from groundling.worlds.describe.meaning import NounPhrase, Order, Relation
from groundling.worlds.describe.templates import LogicTemplates, Templates

SIDE_KEYS = {
    formulas.AS_MANY: "exactly",
    formulas.AT_LEAST: "at_least",
    formulas.AT_MOST: "at_most",
    formulas.MORE: "more_than",
    formulas.FEWER: "fewer_than",
}
COMPARISONS = {"more": formulas.MORE, "fewer": formulas.FEWER, "as_many": formulas.AS_MANY}
CONNECTIVES = {
    "both": formulas.BOTH,
    "one_or_both": formulas.EITHER,
    "equivalent": formulas.EQUIVALENT,
}
_DETERMINER_KEYS = {
    formulas.SOME: "some",
    formulas.NO: "no",
    formulas.EVERY: "every",
    formulas.NOT_EVERY: "not_every",
    formulas.MOST: "most",
}


class Wording:
    """`rng` picks among the entries of each list."""

    def __init__(self, templates: Templates, logic: LogicTemplates, rng: Random) -> None:
        self.logic = logic
        self._templates = templates
        self._rng = rng

    def form(self, key: str, plural: bool = False, /, **slots: str) -> str:
        """An entry of `[logic.forms]`, with its verbs agreeing."""
        verbs = {verb: forms[plural] for verb, forms in self.logic.verbs.items()}
        template: str = self._rng.choice(getattr(self.logic.forms, key))
        return template.format(**verbs, **slots)

    def noun(self, phrase: NounPhrase, *, plural: bool = False) -> str:
        noun = phrase.noun or self._rng.choice(self._templates.things)
        for pattern, replacement in self.logic.plurals.items() if plural else ():
            noun, changes = re.subn(pattern, replacement, noun, count=1)
            if changes:
                break
        return self._templates.noun_phrase(phrase._replace(noun=noun), self._rng)

    def quantified(self, quantifier: Quantifier, phrase: NounPhrase) -> tuple[str, bool]:
        """The words, and whether they are plural."""
        logic, number, out_of = self.logic, quantifier.number, quantifier.out_of
        if key := _DETERMINER_KEYS.get(quantifier):
            template: str = self._rng.choice(getattr(logic.determiners, key))
            plural = "{nouns}" in template
            noun = self.noun(phrase, plural=plural)
            return template.format(noun=noun, nouns=noun), plural
        amount = logic.fractions[f"{number}/{out_of}"] if out_of else logic.numerals[number]
        plural = out_of is not None or number != 1
        template = self._rng.choice(getattr(logic.determiners, SIDE_KEYS[quantifier.sides]))
        return template.format(number=amount, noun=self.noun(phrase, plural=plural)), plural

    def related(self, relation: Relation, other: str) -> str:
        words = self._rng.choice(self._templates.relations[relation])
        return self.form("related", relation=words, object=other)

    def order(self, order: Order, place: int) -> str:
        words = self._rng.choice(self.logic.orders[order])
        if place == 1:
            return words
        return self.form("ordinal", ordinal=self.logic.ordinals[place - 2], order=words)

    def spelt(self, text: str) -> str:
        return self._templates.spelt(text)
