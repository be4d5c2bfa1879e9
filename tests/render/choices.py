"""A tiny model of objects that has seen only forced choices."""

from functools import cache

from groundling import Example, Grounder, Scene

KINDS = ("fincan", "kase", "kaşık")


@cache
def choice_model():
    examples = [
        Example(
            Scene(objects=[{"tür": kind} for kind in KINDS]), f"bir {KINDS[n % 3]}", target=n % 3
        )
        for n in range(60)
    ]
    return Grounder.train(examples, config={"steps": 40, "semantics": "conjunctive"}), examples
