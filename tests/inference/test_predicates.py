from groundling.data.schema import Scene
from groundling.inference.answer import Answer
from groundling.inference.predicates import as_predicates
from groundling.runtime.explanation import Conjunction, Exists, Explanation, Predicate


def written(referents):
    words = [("the", (), False), ("red", ("e1",), True), ("on", ("e1", "e2"), False)]
    words.append(("block", ("e2",), False))
    operands = tuple(
        Predicate(word, position, 0.9, arguments, negated, (), True)
        for position, (word, arguments, negated) in enumerate(words)
    )
    tree = Exists(0.9, {"e1": 0, "e2": 3}, Conjunction(0.9, operands))
    explanation = Explanation("", tree, (), None, Scene(objects=[{"x": 0}] * 4))
    answer = Answer(None, None, 0, None, None, referents, [], explanation=explanation)
    return " ".join(map(str, as_predicates(answer)))


def test_the_first_variable_stands_for_every_referent():
    assert written([0, 1]) == "(¬red 1+2) (on 1+2 4) (block 4)"
    assert written([]) == "(¬red none) (on none 4) (block 4)"


def test_a_model_of_forced_choices_gives_its_best_assignment():
    assert written(None) == "(¬red 1) (on 1 4) (block 4)"
