from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from groundling import Example, Grounder, Scene
from groundling.render.charts import round_ticks
from groundling.render.lexicon import MAX_WORDS, error_words, lexicon
from groundling.render.report import report_page
from tests.inference.trays import HOLDING, mixed_rows, trays
from tests.render.choices import choice_model
from tests.render.markup import Parsed


def test_the_report_of_a_pixel_model(pixel_model, pixel_data):
    grounder = Grounder.load(pixel_model)
    evaluation = grounder.evaluate(pixel_data)
    page = Parsed(report_page(grounder, evaluation))
    page.assert_inert()
    assert f"Accuracy{evaluation.accuracy:.1%}" in page.text
    assert evaluation.by_tag
    for tag, score in evaluation.by_tag.items():
        assert f"{tag}{score.n:,}{score.accuracy:.1%}" in page.text
    assert len(page.with_class("chart")) == 3
    worst = max((o for o in evaluation.outcomes if not o.correct), key=lambda o: o.confidence)
    assert worst.example.text in page.text.split("Should be")[1]
    assert page.with_class("entry")


def test_the_report_of_forced_choices_keeps_users_text_as_text():
    grounder, examples = choice_model()
    hostile = "<script>x()</script>"
    rows = [
        replace(examples[0], text=hostile, target=n, tags=[hostile], id=f"{hostile}{n}")
        for n in range(3)
    ]
    page = Parsed(report_page(grounder, grounder.evaluate(rows)))
    page.assert_inert()
    assert page.text.count(hostile) == 3
    assert page.text.count("Should be region") == 1


def test_a_report_without_mistakes_or_tags():
    grounder, examples = choice_model()
    row = replace(examples[0], target=grounder.find(examples[0].scene, examples[0].text).referent)
    text = Parsed(report_page(grounder, grounder.evaluate([row]))).text
    assert "made no mistakes" in text
    assert "have no tags" in text


def test_a_word_that_is_often_wrong_outranks_one_unlucky_row():
    rows = [({"a", "hard"}, n < 6) for n in range(20)] + [({"a", "easy"}, True)] * 50
    ranked = error_words([*rows, ({"a", "rare"}, False)])
    assert [(w.word, w.rows, w.errors) for w in ranked] == [("hard", 20, 14), ("rare", 1, 1)]


def prepare(scene):
    return SimpleNamespace(scene=scene)


def test_best_and_worst_regions_are_ranked_across_scenes():
    def word_scores(prepared, word):
        return [item["n"] / 10 for item in prepared.scene.objects] if word == "big" else None

    scenes = [Scene(objects=[{"n": n}, {"n": 9 - n}]) for n in range(5)] + [Scene(objects=[])]
    found = lexicon(["big", "near"], scenes, prepare, word_scores)
    (entry,) = found.entries
    shown = [s.art.scene.objects[s.region]["n"] for s in entry.best + entry.worst]
    assert shown == [9, 8, 7, 6, 5, 2, 1, 0]
    assert found.without_regions == ["near"]


def test_the_lexicons_work_does_not_grow_with_the_data():
    word_scores = Mock(return_value=[0.5])
    scenes = [Scene(objects=[{}]) for _ in range(15_000)]
    assert len(lexicon([*map(str, range(MAX_WORDS))], scenes, prepare, word_scores).entries) == 150
    assert word_scores.call_count <= 3000


@given(st.floats(0, 1e30))
def test_ticks_cover_the_data(highest):
    ticks = round_ticks(highest)
    assert 2 <= len(ticks) <= 6
    assert ticks[-1] >= highest or ticks[-1] == pytest.approx(highest)


def test_the_worst_mistakes_come_from_different_scenes():
    grounder, examples = choice_model()
    first, second = examples[:2]
    second = replace(second, scene=Scene(objects=first.scene.objects[::-1]))
    rows = [replace(first, text=f"{first.text} {n}") for n in range(8)] + [second]
    evaluation = grounder.evaluate(rows)
    outcomes = [
        replace(outcome, correct=False, confidence=1 - n / 100)
        for n, outcome in enumerate(evaluation.outcomes)
    ]
    text = Parsed(report_page(grounder, replace(evaluation, outcomes=outcomes))).text
    mistakes = text.split("Should be")[1:]
    assert len(mistakes) == 6
    assert second.text in mistakes[1]


def test_the_report_of_questions():
    rows = list(mixed_rows(12))
    grounder = Grounder.train(rows, model=HOLDING, config={"steps": 2})
    asked = [Example(trays(1, 2), "how many ?", answer=answer) for answer in (3, 0, 0, 2)]
    text = Parsed(report_page(grounder, grounder.evaluate(asked))).text
    assert "25.0% of 4 answered rightly" in text
    assert "Rows 032231" in text
    assert "Best guess: 3 (the answer" in text.split("Should be 0 how many ?")[1]
