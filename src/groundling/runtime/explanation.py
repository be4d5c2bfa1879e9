"""An explanation: a tree of operators with their words, bindings and scores."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from groundling.data.schema import Scene
from groundling.logic.formulas import Formula
from groundling.logic.notation import to_data, to_text

Parts = dict[str, tuple[float, float, float, float]]
"""For a variable bound to a cell of its region: x0, y0, x1, y1 as fractions of that region."""


@dataclass(frozen=True)
class Asked:
    """What a model must know, beyond its tensors, to explain an answer."""

    text: str
    words: Sequence[str]
    unknown_words: Sequence[str]
    scene: Scene
    fails: bool = False  # the calibrated verdict is "false"
    grid: int = 0  # the side of each region's grid of cells
    referent: int | None = None  # the subject to show, if it may not be the model's own best
    answer: int | str | None = None  # what was answered, if the text was taken as a question


@dataclass(frozen=True)
class Predicate:
    """One word as a classifier.

    `arguments` are the variables that it reads: none for a word that only guides the routing.
    `routing` has, for each argument slot, the weight of each variable and of "background".
    `score` is the word's factor in the conjunction, after any negation.
    """

    word: str
    position: int
    score: float
    arguments: tuple[str, ...]
    negated: bool
    routing: tuple[dict[str, float], ...]
    known: bool
    operator: Literal["predicate"] = "predicate"


@dataclass(frozen=True)
class Conjunction:
    score: float
    operands: tuple[Predicate, ...]
    operator: Literal["and"] = "and"


@dataclass(frozen=True)
class Exists:
    """The best assignment. A variable is bound to None if the scene has no region left for it."""

    score: float
    bindings: dict[str, int | None]
    body: Conjunction
    parts: Parts = field(default_factory=dict)
    operator: Literal["exists"] = "exists"


@dataclass(frozen=True)
class Alternative:
    """Another assignment, with each word's score under it."""

    score: float
    bindings: dict[str, int | None]
    word_scores: tuple[float, ...]
    parts: Parts = field(default_factory=dict)


Operator = Literal[
    "anything",
    "predicate",
    "not",
    "and",
    "or",
    "related",
    "compared",
    "ranked",
    "quantified",
    "counts-compared",
    "connected",
    "how-many",
    "which",
]


@dataclass(frozen=True)
class Step:
    """One operator of a formula, with what it gave in this scene.

    A step for a set has `scores`, one for each region, and its `members` are those above 0.5.
    A step for a sentence has a `score`, and its `members` are what it counted.
    """

    operator: Operator
    label: str  # a word, a relation, or a quantifier in symbols
    words: tuple[int, ...] = ()  # the positions of the words that give the step its meaning
    score: float | None = None
    scores: tuple[float, ...] | None = None
    members: tuple[int, ...] = ()
    counterexamples: tuple[int, ...] = ()  # of a fraction: in the restrictor, but not the scope
    rivals: tuple[int, ...] = ()  # of a ranking: the others that were ranked, in order
    operands: tuple["Step", ...] = ()

    def walk(self) -> Iterator["Step"]:
        """This step and all beneath it, parents first."""
        yield self
        for operand in self.operands:
            yield from operand.walk()


@dataclass(frozen=True)
class Explanation:
    """The computation behind an answer. Its scores are the model's own, before calibration.

    `failing_word` is the position of the word to blame if the text is false or fits nothing.
    `scene` holds the regions that the bindings point to, given or found.
    The tree is an `Exists` for "exists" over "and" (version 1), and otherwise a `Step` (version 2).
    `formula` is the text's meaning with its own words as names, where the model has one.
    """

    text: str
    tree: Exists | Step
    alternatives: tuple[Alternative, ...]
    failing_word: int | None
    scene: Scene = field(repr=False, compare=False)
    formula: Formula | None = None
    step_words: tuple[Predicate, ...] = field(default=(), repr=False)

    @property
    def words(self) -> tuple[Predicate, ...]:
        return self.tree.body.operands if isinstance(self.tree, Exists) else self.step_words

    @property
    def logical_form(self) -> str:
        """For example `∃ e1 e2. red(e1) ∧ above(e1, e2) ∧ ¬square(e2)`."""
        if isinstance(self.tree, Step):
            assert self.formula is not None
            return to_text(self.formula)
        terms = [
            f"{'¬' * word.negated}{word.word}({', '.join(word.arguments)})"
            for word in self.words
            if word.arguments
        ]
        body = " ∧ ".join(terms) or "⊤"
        return f"∃ {' '.join(self.tree.bindings)}. {body}" if self.tree.bindings else body

    def to_dict(self) -> dict[str, Any]:
        data = {
            "version": 1,
            "text": self.text,
            "logical_form": self.logical_form,
            "tree": asdict(self.tree),
            "alternatives": [asdict(alternative) for alternative in self.alternatives],
            "failing_word": self.failing_word,
            "boxes": self.scene.boxes,
        }
        if isinstance(self.tree, Step):
            assert self.formula is not None
            words = [asdict(word) for word in self.words]
            return data | {"version": 2, "formula": to_data(self.formula), "words": words}
        return data
