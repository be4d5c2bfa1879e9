"""What the ready model knows of its language besides its weights. It is part of the card."""

from pydantic import Field

from groundling.records import Record


class Nouns(Record):
    """A kind of thing goes by its usual noun."""

    kinds: dict[str, tuple[str, ...]]
    """The kinds that each noun can mean."""
    broader: dict[str, tuple[str, ...]]
    passes_for: dict[str, tuple[str, ...]]
    """The broader kinds that pass for a kind without a look at the picture."""
    singulars: dict[str, str]
    endings: tuple[tuple[str, str], ...]
    """A plural's ending, and what the singular has in its place."""
    denials: tuple[str, ...]
    """In a class name, these deny the rest."""
    blanks: tuple[str, ...]
    """Class names that say nothing of the kind."""


class Looks(Record):
    encoder: str
    revision: str | None = Field(default=None, pattern="^[0-9a-f]{40}$")
    groups: dict[str, tuple[str, ...]]
    """Words that are weighed against each other."""
    nouns: tuple[str, ...]
    """The rivals of a noun, where boxes have no names."""
    prompt: str
    """What the encoder is given, with {} for the description."""
    anything: str
    """The noun of a description that has none."""
    weight: float
    """The logit that a unit of cosine is worth."""
    salience: float
    """Among equally good candidates, a choice goes by this power of the area."""
    benefit: float = 1.0
    """A description leads its rivals by this logit, since someone thought it worth saying."""
    phrase_weight: float = 45.0
    """In a choice, the logit that a unit of the whole phrase's cosine is worth."""
    least_sureness: float = 0.7
    """An answer that rests on looks is doubted below this probability."""
    least_lead: float = 0.55
    """The same, for a choice among candidates."""


class Meaning(Record):
    """Of a word that a user taught. Without `reads_as` it is a noun."""

    reads_as: tuple[str, ...] | None = None
    """The known words that the reader is given in its place."""
    names: tuple[str, ...] = ()
    """The classes that a noun stands for."""
    look: tuple[float, ...] = ()
    """The weights of a classifier of crops, and then its bias."""
    grading: tuple[float, float] = (0.0, 1.0)
    """For a word read as a place or a size: a shift of that logit, and then a factor."""


class Glossary(Record):
    options: dict[str, tuple[str, ...]]
    """For each of the reader's decisions, what it chooses among."""
    three_place: tuple[str, ...]
    """The relations that take a third thing."""
    taught: tuple[str, ...]
    """The words that were taught for more than naming things and looks."""
    wordings: tuple[str, ...] = ()
    """What a new word is tried as."""
    learned: dict[str, Meaning] = Field(default_factory=dict)
    nouns: Nouns
    looks: Looks
    nothing: str
    """The answer to a question about a thing that is absent."""
