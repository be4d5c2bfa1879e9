"""The templates file, which turns claims into sentences."""

import re
import tomllib
from importlib.resources import files
from pathlib import Path
from random import Random
from string import Formatter
from typing import Annotated, Any, Literal, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
)

from groundling.errors import GroundlingError
from groundling.files.reading import read_toml
from groundling.worlds.describe.meaning import Claim, NounPhrase, Order, Relation


def _check_slots(template: str, slots: tuple[str, ...], optional: tuple[str, ...] = ()) -> str:
    found = {
        (name, spec, conversion)
        for _, name, spec, conversion in Formatter().parse(template)
        if name is not None
    } - {(slot, "", None) for slot in optional}
    if found != {(slot, "", None) for slot in slots}:
        wanted = ", ".join(f"{{{slot}}}" for slot in slots)
        raise ValueError(f"{template!r} must have {wanted} and no other placeholder")
    return template


def _filling(*slots: str, optional: tuple[str, ...] = ()) -> AfterValidator:
    return AfterValidator(lambda template: _check_slots(template, slots, optional))


def _check_rules(rules: dict[str, str]) -> dict[str, str]:
    for pattern, replacement in rules.items():
        try:
            re.sub(pattern, replacement, "")
        except (re.error, IndexError) as error:
            raise ValueError(f"{pattern!r} is not a valid rule ({error})") from error
    return rules


_Rules = Annotated[dict[str, str], AfterValidator(_check_rules)]
_SOME = Field(min_length=1)
_Words = Annotated[
    list[Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]], _SOME
]
_Simple = Annotated[list[Annotated[str, _filling("subject")]], _SOME]
_Relational = Annotated[list[Annotated[str, _filling("subject", "relation", "object")]], _SOME]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class _NounPhrases(_Section):
    plain: Annotated[list[Annotated[str, _filling("attributes", "noun")]], _SOME]
    negated: list[Annotated[str, _filling("attribute", "noun")]] = []


class _Sentences(_Section):
    statement: _Simple
    relational_statement: _Relational
    phrase: _Simple
    relational_phrase: _Relational


def _one_noun(template: str) -> str:
    return _check_slots(template, ("nouns" if "{nouns}" in template else "noun",))


def _proper_fraction(written: str) -> str:
    match = re.fullmatch(r"([1-9])/([2-9]|10)", written)
    if not match or int(match[1]) >= int(match[2]):
        raise ValueError(f"{written!r} must be a fraction below one, such as 2/3")
    return written


def _form(*slots: str) -> AfterValidator:
    return _filling(*slots, optional=get_args(_Verb))


_Verb = Literal["is", "holds"]
_Determiner = Annotated[list[Annotated[str, AfterValidator(_one_noun)]], _SOME]
_Counting = Annotated[list[Annotated[str, _filling("number", "noun")]], _SOME]
_OfSubject = Annotated[list[Annotated[str, _form("subject")]], _SOME]
_OfPredicate = Annotated[list[Annotated[str, _form("subject", "predicate")]], _SOME]
_OfTwo = Annotated[list[Annotated[str, _form("first", "second")]], _SOME]


class _Determiners(_Section):
    some: _Determiner
    no: _Determiner
    every: _Determiner
    not_every: _Determiner
    most: _Determiner
    exactly: _Counting
    at_least: _Counting
    at_most: _Counting
    more_than: _Counting
    fewer_than: _Counting


class _Forms(_Section):
    there_is: _OfSubject
    clause: _OfPredicate
    only: _OfPredicate
    holding: Annotated[list[Annotated[str, _form("subject", "object")]], _SOME]
    related: Annotated[list[Annotated[str, _form("relation", "object")]], _SOME]
    negated: Annotated[list[Annotated[str, _form("predicate")]], _SOME]
    either: _OfTwo
    more: _OfTwo
    fewer: _OfTwo
    as_many: _OfTwo
    both: _OfTwo
    one_or_both: _OfTwo
    equivalent: _OfTwo
    definite: Annotated[list[Annotated[str, _form("noun")]], _SOME]
    narrowed: Annotated[list[Annotated[str, _form("noun", "predicate")]], _SOME]
    ranked: Annotated[list[Annotated[str, _form("order", "noun")]], _SOME]
    ranked_from: Annotated[list[Annotated[str, _form("order", "noun", "object")]], _SOME]
    ordinal: Annotated[list[Annotated[str, _form("ordinal", "order")]], _SOME]
    how_many: _OfSubject
    how_many_are: _OfPredicate
    which_noun: _OfSubject
    which_attribute: _OfSubject


class LogicTemplates(_Section):
    numerals: _Words
    ordinals: list[str] = []
    verbs: Annotated[dict[_Verb, tuple[str, str]], Field(min_length=len(get_args(_Verb)))]
    plurals: _Rules = {}
    fractions: dict[Annotated[str, AfterValidator(_proper_fraction)], str] = {}
    determiners: _Determiners
    orders: dict[Order, _Words] = {}
    forms: _Forms


class Templates(_Section):
    """The contents of a templates file. The default one explains each key."""

    noun_position: Literal["first", "last"] = "last"
    attributes: list[str] = Field(default_factory=lambda: _defaults()["attributes"])
    negations: list[str] = Field(default_factory=lambda: _defaults()["negations"])
    things: _Words
    attribute_separator: str = " "
    noun_phrases: _NounPhrases
    sentences: _Sentences
    relations: dict[Relation, _Words]
    spelling: _Rules = {}
    names: dict[str, _Words] = {}
    logic: LogicTemplates | None = None

    def reserving(self, words: set[str]) -> "Templates":
        """These templates without the `things` that the dataset uses in a narrower sense."""
        things = [thing for thing in self.things if thing not in words]
        if not things:
            raise GroundlingError(
                f"each of the templates' `things` {self.things} is also in a class name; "
                "add a noun that is not, and pass the file as --templates"
            )
        return self.model_copy(update={"things": things})

    def wording(self, claim: Claim, *, referring: bool, rng: Random) -> str:
        slots = {"subject": self.noun_phrase(claim.subject, rng)}
        sentences = self.sentences
        if claim.relation is None or claim.object is None:
            choices = sentences.phrase if referring else sentences.statement
        else:
            choices = sentences.relational_phrase if referring else sentences.relational_statement
            slots["relation"] = rng.choice(self.relations[claim.relation])
            slots["object"] = self.noun_phrase(claim.object, rng)
        return self.spelt(rng.choice(choices).format(**slots))

    def spelt(self, text: str) -> str:
        for pattern, replacement in self.spelling.items():
            text = re.sub(pattern, replacement, text)
        return text

    def noun_phrase(self, phrase: NounPhrase, rng: Random) -> str:
        noun = phrase.noun or rng.choice(self.things)
        if not phrase.attributes:
            return noun
        attributes = self.attribute_separator.join(phrase.attributes)
        if phrase.negated:
            return rng.choice(self.noun_phrases.negated).format(noun=noun, attribute=attributes)
        return rng.choice(self.noun_phrases.plain).format(noun=noun, attributes=attributes)


def default_templates_text() -> str:
    return files("groundling.worlds.describe").joinpath("templates.toml").read_text("utf-8")


def _defaults() -> dict[str, Any]:
    return tomllib.loads(default_templates_text())


def read_templates(path: Path | None = None) -> Templates:
    """The templates in a TOML file, or the English ones."""
    remedy = "start from the output of `groundling describe --print-templates`"
    values = _defaults() if path is None else read_toml(path)
    try:
        return Templates.model_validate(values)
    except ValidationError as error:
        problems = "; ".join(map(_problem, error.errors()))
        raise GroundlingError(f"{path}: {problems}; {remedy}") from error


def _problem(error: Any) -> str:
    place = ".".join(part for part in error["loc"] if isinstance(part, str) and part != "[key]")
    cause = "unknown key" if error["type"] == "extra_forbidden" else error["msg"]
    return f"`{place}`: {cause.removeprefix('Value error, ')}"
