from dataclasses import replace

import pytest

from groundling import Example, Grounder, GroundlingError
from tests.small_world import ENGLISH, scene_of, statements

SYNONYMS = ENGLISH | {"hues": ["red", "green", "navy"], "kinds": ["mug", "bowl", "plate"]}


def test_new_words_are_learned_and_nothing_else_moves(cups_model, tmp_path):
    before = Grounder.load(cups_model)
    Grounder.train(statements(25, SYNONYMS, seed=1), start_from=before).save(tmp_path / "after")
    after = Grounder.load(tmp_path / "after")
    new, old = list(statements(100, SYNONYMS, seed=2)), list(statements(30, seed=3))
    assert after.evaluate(new).accuracy > 0.97 > before.evaluate(new).accuracy
    assert not after.verify(scene_of((0, 2)), "there is a navy mug").doubts
    earlier, later = ([one.probability for one in model.predict(old)] for model in (before, after))
    assert later == pytest.approx(earlier, abs=1e-6)
    assert "navy" not in before.words


def test_known_words_with_new_meanings_train_every_weight(cups_model, caplog):
    swapped = ENGLISH | {"hues": ["green", "red", "blue"]}
    config = {"steps": 300, "batch_size": 32, "learning_rate": 0.01}
    after = Grounder.train(statements(200, swapped), start_from=cups_model, config=config)
    rows = list(statements(100, swapped, seed=2))
    assert after.evaluate(rows).accuracy > Grounder.load(cups_model).evaluate(rows).accuracy + 0.1
    assert "what the model knew may change" in caplog.text


def test_what_the_earlier_model_settles_is_refused(cups_model):
    rows = list(statements(10))
    with pytest.raises(GroundlingError, match="`variables` is settled"):
        Grounder.train(rows, start_from=cups_model, config={"variables": 3})
    with pytest.raises(GroundlingError, match="is nes, and not mac"):
        Grounder.train(rows, start_from=cups_model, model="mac")
    questions = [replace(row, label=None, answer=1) for row in rows]
    with pytest.raises(GroundlingError, match="answers no questions"):
        Grounder.train([*rows, *questions], start_from=cups_model)


def test_the_logic_learns_a_word_too():
    config = {"semantics": "logic", "steps": 20, "attempts": 1}
    before = Grounder.train(statements(40), config=config)
    after = Grounder.train(statements(10, SYNONYMS), start_from=before, config={"steps": 5})
    [answer] = after.predict([Example(scene_of((0, 2)), "there is a navy mug")])
    assert answer.unknown_words == [] and after.info.semantics == "logic"
