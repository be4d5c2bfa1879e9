"""The templates file, which turns claims into sentences."""

import re
import tomllib
from importlib.resources import files
from pathlib import Path
from random import Random
from string import Formatter
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    field_validator,
)

from groundling.errors import GroundlingError
from groundling.files.reading import read_toml
from groundling.worlds.describe.meaning import Claim, NounPhrase, Relation


def _filling(*slots: str) -> AfterValidator:
    def check(template: str) -> str:
        found = {
            (name, spec, conversion)
            for _, name, spec, conversion in Formatter().parse(template)
            if name is not None
        }
        if found != {(slot, "", None) for slot in slots}:
            wanted = ", ".join(f"{{{slot}}}" for slot in slots)
            raise ValueError(f"{template!r} must have {wanted} and no other placeholder")
        return template

    return AfterValidator(check)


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


class Templates(_Section):
    """The contents of a templates file. The default one explains each key."""

    noun_position: Literal["first", "last"] = "last"
    things: _Words
    attribute_separator: str = " "
    noun_phrases: _NounPhrases
    sentences: _Sentences
    relations: dict[Relation, _Words]
    spelling: dict[str, str] = {}
    names: dict[str, _Words] = {}

    @field_validator("spelling")
    @classmethod
    def _check_spelling(cls, rules: dict[str, str]) -> dict[str, str]:
        for pattern, replacement in rules.items():
            try:
                re.sub(pattern, replacement, "")
            except (re.error, IndexError) as error:
                raise ValueError(f"{pattern!r} is not a valid rule ({error})") from error
        return rules

    def parse_name(self, name: str) -> NounPhrase | None:
        """The noun and attributes in a class name, or None if it has no word."""
        parts = self.names.get(name) or re.findall(r"[^\s_\-‐‑–]+", name.lower())
        if not parts:
            return None
        noun, *attributes = parts if self.noun_position == "first" else [parts[-1], *parts[:-1]]
        return NounPhrase(noun, tuple(dict.fromkeys(attributes)))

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
        slots = {"subject": self._noun_phrase(claim.subject, rng)}
        sentences = self.sentences
        if claim.relation is None or claim.object is None:
            choices = sentences.phrase if referring else sentences.statement
        else:
            choices = sentences.relational_phrase if referring else sentences.relational_statement
            slots["relation"] = rng.choice(self.relations[claim.relation])
            slots["object"] = self._noun_phrase(claim.object, rng)
        text = rng.choice(choices).format(**slots)
        for pattern, replacement in self.spelling.items():
            text = re.sub(pattern, replacement, text)
        return text

    def _noun_phrase(self, phrase: NounPhrase, rng: Random) -> str:
        noun = phrase.noun or rng.choice(self.things)
        if not phrase.attributes:
            return noun
        attributes = self.attribute_separator.join(phrase.attributes)
        if phrase.negated:
            return rng.choice(self.noun_phrases.negated).format(noun=noun, attribute=attributes)
        return rng.choice(self.noun_phrases.plain).format(noun=noun, attributes=attributes)


def default_templates_text() -> str:
    return files("groundling.worlds.describe").joinpath("templates.toml").read_text("utf-8")


def read_templates(path: Path | None = None) -> Templates:
    """The templates in a TOML file, or the English ones."""
    remedy = "start from the output of `groundling describe --print-templates`"
    values = tomllib.loads(default_templates_text()) if path is None else read_toml(path)
    try:
        return Templates.model_validate(values)
    except ValidationError as error:
        problems = "; ".join(map(_problem, error.errors()))
        raise GroundlingError(f"{path}: {problems}; {remedy}") from error


def _problem(error: Any) -> str:
    place = ".".join(part for part in error["loc"] if isinstance(part, str) and part != "[key]")
    cause = "unknown key" if error["type"] == "extra_forbidden" else error["msg"]
    return f"`{place}`: {cause.removeprefix('Value error, ')}"
