"""Legal input that is far from the usual: each must train, answer and explain."""

import json
import logging
import math
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
import torch

from groundling import Example, Grounder, GroundlingError, Scene
from groundling.models.nes.logic.training import objective, recipe
from groundling.models.nes.logic.training.lessons import Lessons
from groundling.models.nes.logic.training.search import Search
from groundling.training import clock
from tests.small_world import references, scene_of, statements
from tests.training.test_resuming import interrupted_after

CONFIG = {"semantics": "logic", "steps": 2, "batch_size": 8}
NOTHING = Scene(objects=[])


def picture(level):
    pixels = np.zeros((32, 32, 3), np.uint8)
    pixels[8:20, 8:20, level % 3] = 100 + level
    return pixels


def about(scene, text, **truth):
    return Example(scene, text, split="train", **truth)


def validated(rows):
    """The first row again as the only one to validate on."""
    return [*rows, replace(rows[0], split="validation")]


def true_only_of_empty(empty, full):
    return validated([about(full, "void", label=False), about(empty, "void", label=True)])


CUP = scene_of((0, 0), (1, 1))
DATASETS = {
    "one row": lambda: validated([about(CUP, "cup", target=0)]),
    "sets": lambda: references(6, forced=False),
    "images": lambda: validated([about(Scene(images=[picture(0), picture(1)]), "red", target=0)]),
    "one picture of one thing": lambda: validated(
        [about(Scene(image=picture(0), boxes=[[8, 8, 20, 20]]), "red", target=[0])]
    ),
    "counts": lambda: validated([about(CUP, "cups", answer=1), about(NOTHING, "cups", answer=9)]),
    "words": lambda: validated(
        [about(CUP, "hue", answer="red"), about(NOTHING, "hue", answer="x y")]
    ),
    "true only of empty scenes": lambda: true_only_of_empty(NOTHING, CUP),
    "true only of empty pictures": lambda: true_only_of_empty(
        Scene(image=picture(1), boxes=[]), Scene(image=picture(0), boxes=[[8, 8, 20, 20]])
    ),
    "pieces": lambda: validated(
        [about(CUP, " ".join(f"w{row}x{at}" for at in range(20)), target=0) for row in range(16)]
    ),
    "300 words": lambda: validated([about(CUP, "a red cup " * 100, target=0)]),
    "300 regions": lambda: validated([about(scene_of(*[(0, 0), (1, 1)] * 150), "cup", target=[0])]),
}


@pytest.mark.parametrize("name", DATASETS)
def test_it_trains_answers_and_explains(name):
    rows = list(DATASETS[name]())
    grounder = Grounder.train(rows, config=CONFIG)
    assert grounder.info.semantics == "logic"
    assert all(math.isfinite(check.validation_loss) for check in grounder.info.history)
    for row in rows[:2]:
        for text in (row.text, "unheard"):
            answer = grounder.ask(row.scene, text)
            assert json.dumps(answer.to_dict(), allow_nan=False) and answer._repr_html_()
            assert len(answer.explanation.words) == len(text.split())


@pytest.mark.parametrize("name", DATASETS)
def test_its_readings_can_race(name, monkeypatch):
    """So few rows and steps would have no races of their own accord."""
    monkeypatch.setattr(recipe, "search_for", lambda *_: Search())
    monkeypatch.setattr(objective, "EXACT_STEPS", 2)
    raced = []
    monkeypatch.setattr(objective, "Lessons", lambda *how: raced.append(Lessons(*how)) or raced[-1])
    rows = list(DATASETS[name]())
    history = Grounder.train(rows * (1 if "300" in name else 10), config=CONFIG).info.history
    assert raced and all(math.isfinite(check.validation_loss) for check in history)


@pytest.fixture(scope="module")
def listener():
    return Grounder.train(references(20, forced=True), config=CONFIG | {"passes": 2})


def test_a_pragmatic_listener_weighs_the_candidates_anew(listener):
    answer = listener.pragmatic(2.0).find(CUP, "the red cup")
    assert sum(answer.candidate_probabilities) == pytest.approx(1)
    assert (
        answer.candidate_probabilities != listener.find(CUP, "the red cup").candidate_probabilities
    )


def test_precise_word_scores_agree_with_the_usual_ones(listener):
    predictor = listener._predictor
    events = predictor.events([predictor.prepare(CUP)])
    vector = torch.linspace(-1, 1, predictor.word_vectors(["cup"]).shape[1]).cos() / 10
    precise = predictor.word_scores(vector, events, precise=True)
    np.testing.assert_allclose(precise, predictor.word_scores(vector, events), rtol=1e-4)


def test_a_card_without_its_numerals_is_refused(listener, tmp_path):
    listener.save(tmp_path / "model")
    card = tmp_path / "model" / "model.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | {"numerals": 0}))
    with pytest.raises(GroundlingError, match="does not describe"):
        Grounder.load(tmp_path / "model")


def test_pretrained_vectors_are_where_words_start(tmp_path):
    (path := tmp_path / "vectors.txt").write_text("cup 1 0 0\nbowl 0 1 0\n")
    grounder = Grounder.train(statements(6), config=CONFIG | {"word_vectors": path})
    vectors = grounder._predictor.word_vectors(["cup", "bowl"])[:, :3]
    torch.testing.assert_close(vectors, 4 * torch.eye(2, 3), atol=0.1, rtol=0)


def test_only_nes_has_the_logic():
    with pytest.raises(GroundlingError, match="only the model nes"):
        Grounder.train(statements(6), model="nes-plus", config=CONFIG)


def test_a_budget_cuts_the_foothold_short(monkeypatch, caplog):
    """Each look at the clock takes a second."""
    monkeypatch.setattr(clock, "monotonic", count().__next__)
    Grounder.train(statements(6), config=CONFIG | {"steps": 400}, minutes=0.2)
    assert "of the 400 steps that find first meanings" in caplog.text


def test_resuming_in_the_short_and_the_long_attempt(tmp_path, monkeypatch, caplog):
    for name, steps in (("_FOOTHOLD_STEPS", 2), ("_SHORT_STEPS", 2), ("_FEWEST_STEPS", 5)):
        monkeypatch.setattr(recipe, name, steps)
    monkeypatch.setattr(recipe, "_EPOCHS", 0)
    data, config = list(statements(20)), CONFIG | {"steps": None}
    with caplog.at_level(logging.INFO, "groundling"):
        unbroken = Grounder.train(data, config=config)
    assert [line[:9] for line in caplog.messages if "whole logic" in line] == [
        "Attempt 1",
        "Attempt 2",
    ]
    for steps in (1, 3):
        with interrupted_after(steps), pytest.raises(KeyboardInterrupt):
            Grounder.train(data, config=config, checkpoint=tmp_path / "checkpoint")
    assert (
        Grounder.train(data, config=config, checkpoint=tmp_path / "checkpoint").info
        == unbroken.info
    )


def test_only_words_that_are_said_where_things_are_held_may_name_a_holder(monkeypatch):
    found, find = [], objective.words_of_holder_scenes
    monkeypatch.setattr(
        objective, "words_of_holder_scenes", lambda *how: found.append(find(*how)) or found[-1]
    )
    boxed = replace(CUP, parents=[None, 0])
    rows = [about(scene, "a cup", label=True) for scene in (CUP, NOTHING, boxed)]
    rows += [about(boxed, "a box with a cup", label=False)]
    words = Grounder.train(validated(rows), config=CONFIG).info.words
    assert [word for word, may in zip(words, found[0][1:], strict=False) if may] == ["box", "with"]


@pytest.mark.parametrize("has_content", [False, True])
def test_holders_are_named_only_once_some_word_has_a_meaning(monkeypatch, has_content):
    """Or every word comes to mean a holder, and no sentence can be true."""
    calls, misnamed = [], objective.Naming.losses
    monkeypatch.setattr(recipe, "search_for", lambda *_: Search())
    monkeypatch.setattr(
        objective.Naming, "losses", lambda *how: calls.append(how) or misnamed(*how)
    )
    monkeypatch.setattr(
        objective.LogicNes, "is_content", lambda _, words: torch.full((len(words),), has_content)
    )
    boxed = replace(CUP, parents=[None, 0])
    rows = [about(boxed, "a box with a cup", label=True), about(boxed, "no cup", label=False)]
    Grounder.train(validated(rows), config=CONFIG)
    assert bool(calls) is has_content
