"""The baselines, and the docs' outside model, as a user trains and loads them."""

import json
import re
import shlex
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from groundling import Example, Grounder, GroundlingError, Scene
from groundling.data.writing import write_dataset
from groundling.worlds.shapeworld import ShapeWorldOptions, generate
from tests.models.baselines.random_models import BASELINES
from tests.small_world import references, statements

PAGE = (Path(__file__).parents[3] / "docs" / "baselines.md").read_text(encoding="utf-8")
BRIEF = {"steps": 4, "attempts": 1, "batch_size": 32}
LEARNERS = [n for n in BASELINES if n not in ("lstm", "nmn-true") and not n.startswith("nes")]


@cache
def every_kind_of_row(form):
    kinds = "existential,relational,referring"
    options = ShapeWorldOptions(
        scenes=8, validation_scenes=2, test_scenes=2, max_objects=3, kinds=kinds, input=form
    )
    rows = list(generate(options))
    choices = [replace(row, target=row.target[0]) for row in rows if row.target]
    empty = Scene(objects=[]) if form == "objects" else Scene(image=rows[0].scene.image, boxes=[])
    return [*rows, *choices, replace(rows[0], scene=empty, label=False, target=None)]


def block(language):
    return re.search(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)[1]


@pytest.mark.parametrize(
    ("name", "form"),
    [*((name, "objects") for name in BASELINES), ("mac", "pixels"), ("nmn", "pixels")],
)
def test_a_model_saves_loads_and_answers_alike(name, form, tmp_path):
    rows = every_kind_of_row(form)
    trained = Grounder.train(rows, model=name, config=BRIEF)
    trained.save(tmp_path / "model")
    loaded = Grounder.load(tmp_path / "model")
    answers = [answer.to_dict() for answer in trained.predict(rows)]
    assert [answer.to_dict() for answer in loaded.predict(rows)] == answers
    assert len({answer["probability"] for answer in answers}) > 10
    assert answers[-1]["referent"] is None
    scores = loaded.word_scores(rows[0].scene, "red")
    if name in ("linear", "poe", "nmn", "nmn-true") or name.startswith("nes-paper"):
        assert len(scores) == rows[0].scene.region_count


@pytest.mark.parametrize("name", LEARNERS)
def test_a_model_learns_to_choose_from_the_words(name):
    config = {"steps": 60, "batch_size": 32, "learning_rate": 5e-3}
    grounder = Grounder.train(references(300, forced=True), model=name, config=config)
    assert grounder.evaluate(references(100, forced=True, seed=1)).accuracy > 0.9


def test_given_layouts_teach_relations_from_labels():
    def layout(words):
        if words[0] == "there":
            return [["find", 3], ["filter", 4]]
        return [["find", 1], ["filter", 2], ["find", 7], ["filter", 8], ["relate", 4]]

    def rows(count, seed):
        for row in statements(count, seed=seed):
            yield replace(row, annotations={"layout": layout(row.text.split())})

    grounder = Grounder.train(rows(300, 0), model="nmn-true", config={"steps": 200})
    assert grounder.evaluate(rows(50, 1)).accuracy > 0.95


def test_the_layout_in_the_docs_is_read_and_a_bad_one_is_named_with_its_row(cli, tmp_path):
    good = json.loads(block("json"))
    bad = good | {"annotations": {"layout": [["find", 7]]}}
    rows = [good | {"split": "train"}, bad | {"split": "validation"}]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    done = cli("train", tmp_path / "rows.jsonl", "--model", "nmn", "--out", tmp_path / "model")
    assert done.code == 2
    assert re.search(r"rows\.jsonl\D+2: `annotations.layout` names the word 7", done.err)


def test_a_model_with_true_syntax_refuses_a_row_without_it():
    rows = every_kind_of_row("objects")
    grounder = Grounder.train(rows, model="nmn-true", config=BRIEF)
    with pytest.raises(GroundlingError, match=r"needs `annotations\.layout`"):
        list(grounder.predict([Example(rows[0].scene, "a square")]))


def test_a_diverging_layout_generator_is_reported():
    with pytest.raises(GroundlingError, match="not finite"):
        config = BRIEF | {"learning_rate": 1e30}
        Grounder.train(every_kind_of_row("objects"), model="nmn", config=config)


def test_the_outside_model_in_the_docs(cli, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    request.addfinalizer(lambda: sys.modules.pop("my_package", None))
    assert len(block("py").splitlines()) < 40
    Path("my_package.py").write_text(block("py"))
    Path("brief.json").write_text('{"steps": 60}')
    write_dataset(references(300, forced=True), Path("data"))
    train, evaluate = (shlex.split(line)[1:] for line in block("bash").splitlines())
    assert cli(*train, "--config", "brief.json").code == 0
    assert json.loads(cli(*evaluate, "--json").out)["accuracy"] > 0.9

    del sys.modules["my_package"]
    refused = cli(*(word for word in evaluate if word != "--trust-code"))
    assert refused.code == 2
    assert "--trust-code" in refused.err
    assert "my_package" not in sys.modules
