"""An NES answer as predicates over numbered objects."""

from groundling.errors import GroundlingError
from groundling.inference.answer import Answer
from groundling.runtime.explanation import Exists
from groundling.worlds.microworld.intention import Predicate


def as_predicates(answer: Answer) -> list[Predicate]:
    """One predicate for each word that reads a variable, in the sentence's order.

    The first variable stands for all of the answer's referents. Each other one stands for the
    object that the best assignment binds to it.
    """
    explanation = answer.explanation
    if explanation is None:
        raise GroundlingError("this model does not explain its answers, so it has no predicates")
    if not isinstance(explanation.tree, Exists):
        raise GroundlingError(
            f"the model reads this text as {explanation.logical_form!r}, which a list of "
            "predicates cannot express; `groundling find` shows each of its steps"
        )
    bindings = explanation.tree.bindings
    sets: dict[str, tuple[int, ...]] = {
        variable: () if index is None else (index,) for variable, index in bindings.items()
    }
    if bindings and answer.referents is not None:
        sets[next(iter(bindings))] = tuple(answer.referents)
    return [
        Predicate("¬" * word.negated + word.word, tuple(sets[name] for name in word.arguments))
        for word in explanation.words
        if word.arguments
    ]
