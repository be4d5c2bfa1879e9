"""Training, resuming, saving, evaluating and parsing, from paths."""

import json
import shutil

import pytest

from groundling.data.writing import write_dataset
from groundling.errors import GroundlingError
from groundling.grounder import Grounder
from groundling.inference.predicates import as_predicates
from groundling.lstmg.storage import is_lstmg, load_lstmg
from groundling.lstmg.training import loop as lstmg_loop
from groundling.lstmg.training.run import evaluate_lstmg, train_lstmg
from groundling.worlds.microworld.export import generate, metadata
from groundling.worlds.microworld.scenes import scene_from_text
from groundling.worlds.microworld.world import World

COUNTS = {"train": 30, "validation": 20, "test": 20}
TINY = {name: {"cells": 8} for name in ("visual", "lexical", "phrasal", "integration")}
BRIEF = TINY | {"trials": 192, "checkpoint_trials": 64}


def dataset(folder, **options):
    world = World(**options)
    write_dataset(generate(world, COUNTS), folder, metadata=metadata(world, COUNTS))
    return folder


def rewrite(data, change):
    rows = map(json.loads, (data / "examples.jsonl").read_text().splitlines())
    (data / "examples.jsonl").write_text("".join(json.dumps(row) + "\n" for row in change([*rows])))


def card(model):
    return json.loads((model / "model.json").read_text())


@pytest.fixture
def data(tmp_path):
    return dataset(tmp_path / "data", condition="strong")


@pytest.fixture(scope="module")
def memorised(tmp_path_factory):
    """A network that has learned four rows by heart, and those rows."""
    folder = tmp_path_factory.mktemp("memorised")
    data = dataset(folder / "data")

    def four_in_order(rows):
        for row in rows[:4]:
            del row["annotations"]["order"]
            yield from (row | {"split": split} for split in ("train", "validation"))

    rewrite(data, four_in_order)
    train_lstmg(data, folder / "model", config={"trials": 4000})
    return folder / "model", data


def test_the_rule_learns_and_the_saved_model_is_scored(memorised):
    report = evaluate_lstmg(*memorised)
    assert (report["split"], report["n"], report["accuracy"]) == ("validation", 4, 1.0)
    assert 0 < report["interval"][0] < 1
    assert sum(v["n"] for tag, v in report["by_tag"].items() if tag.startswith("objects:")) == 4
    assert is_lstmg(memorised[0]) and not is_lstmg(memorised[1])
    with pytest.raises(GroundlingError, match="no test rows"):
        evaluate_lstmg(*memorised, "test")


def test_a_spent_budget_ends_training_at_a_checkpoint(data, tmp_path, caplog):
    train_lstmg(data, tmp_path / "spent", config=BRIEF, minutes=1e-9)
    assert [check["trials"] for check in card(tmp_path / "spent")["history"]] == [64]
    assert "the time allowed 64 of the 192 trials" in caplog.text
    train_lstmg(data, tmp_path / "ample", config=BRIEF, minutes=1000)
    assert card(tmp_path / "ample")["history"][-1]["trials"] == 192


def test_backpropagation_through_time_learns(memorised, tmp_path):
    config = {"trainer": "bptt", "trials": 1200, "batch_size": 8, "learning_rate": 0.03}
    train_lstmg(memorised[1], tmp_path / "model", config=config)
    assert card(tmp_path / "model")["history"][-1]["accuracy"] == 1


def test_another_worlds_test_rows_get_a_warning(memorised, data, caplog):
    assert evaluate_lstmg(memorised[0], data)["accuracy"] < 0.5
    assert "may not be novel" in caplog.text


def test_parse_prints_phonemes_and_predicates(cli, memorised):
    model, data = memorised
    row = json.loads((data / "examples.jsonl").read_text().splitlines()[0])
    scene = ", ".join("{size} {color} {shape}".format(**one) for one in row["objects"])
    phonemes, predicates = cli("parse", model, "--scene", scene, row["text"]).out.splitlines()
    assert phonemes.startswith("phonemes: DH AH ")
    assert predicates == f"predicates: {' '.join(row['annotations']['intention'])}"
    printed = json.loads(cli("parse", model, "--scene", scene, row["text"], "--json").out)
    assert printed["predicates"] == row["annotations"]["intention"]


@pytest.mark.parametrize(
    ("scene", "text", "message"),
    [
        ("small red block", "the teapot is red", "'teapot' has no pronunciation"),
        ("small red cup", "the block is red", "cannot read the object 'small red cup'"),
        ("small red block,", "the block is red", "cannot read the object ''"),
        ("small red block x y", "the block is red", "cannot read the object"),
        (",".join(["small red block"] * 5), "the block is red", "identifiers for 4"),
        ("small red block", " ", "empty"),
    ],
)
def test_parse_names_a_mistake(cli, memorised, scene, text, message):
    finished = cli("parse", memorised[0], "--scene", scene, text)
    assert finished.code == 2
    assert message in finished.err


@pytest.mark.parametrize("extra", [{}, {"fresh_trials": False}, {"trainer": "bptt"}])
def test_a_resumed_run_ends_with_the_same_weights(data, tmp_path, monkeypatch, extra):
    config, spans = BRIEF | extra, []
    train_lstmg(data, tmp_path / "whole", seed=1, config=config)
    train_span = lstmg_loop.train_span

    def interrupted_once(*arguments):
        spans.append(arguments[-2])
        train_span(*arguments)
        if len(spans) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(lstmg_loop, "train_span", interrupted_once)
    out = tmp_path / "broken"
    with pytest.raises(KeyboardInterrupt):
        train_lstmg(data, out, seed=1, config=config)
    assert not out.exists()
    with pytest.raises(GroundlingError, match="--resume"):
        train_lstmg(data, out, seed=1, config=config)
    with pytest.raises(GroundlingError, match="another `seed`"):
        train_lstmg(data, out, seed=2, config=config, resume=True)
    train_lstmg(data, out, seed=1, config=config, resume=True)
    assert spans == [0, 64, 64, 128]
    weights = [
        (tmp_path / name / "weights.safetensors").read_bytes() for name in ("whole", "broken")
    ]
    assert weights[0] == weights[1]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["broken", "data", "whole"]


def test_fresh_trials_are_drawn_only_while_the_rows_are_as_generated(data, tmp_path, caplog):
    train_lstmg(data, tmp_path / "model", config=BRIEF)
    assert card(tmp_path / "model")["fresh_trials"]
    assert "of the validation trials right" in caplog.text
    rewrite(
        data, lambda rows: [rows[0] | {"split": "test"}, *rows[1:-1], rows[-1] | {"split": "train"}]
    )
    with pytest.raises(GroundlingError, match="--force"):
        train_lstmg(data, tmp_path / "model", config=BRIEF)
    train_lstmg(data, tmp_path / "model", config=BRIEF, force=True)
    assert not card(tmp_path / "model")["fresh_trials"]


def test_rows_need_no_metadata_and_no_splits(data, tmp_path):
    (data / "dataset.json").unlink()
    rewrite(data, lambda rows: [row | {"split": None} for row in rows])
    train_lstmg(data, tmp_path / "model", config=BRIEF)
    assert evaluate_lstmg(tmp_path / "model", data)["n"] == 70


@pytest.mark.parametrize(
    ("annotations", "message"),
    [
        ({}, "needs `annotations.intention`"),
        ({"intention": ["red 1"]}, "cannot read the predicate"),
        ({"intention": ["(mauve 1)"]}, "unknown predicate"),
        ({"intention": ["(red 9)"]}, "that the scene lacks"),
        ({"intention": ["(red 1)"], "order": [1, 1]}, "each once"),
    ],
)
def test_a_bad_row_is_named(data, tmp_path, annotations, message):
    rewrite(data, lambda rows: [rows[0], rows[1] | {"annotations": annotations}, *rows[2:]])
    with pytest.raises(GroundlingError, match=f"row 2: .*{message}"):
        train_lstmg(data, tmp_path / "model", config=BRIEF)


def test_a_world_that_needs_positions_is_refused(tmp_path):
    with pytest.raises(GroundlingError, match="positions"):
        train_lstmg(dataset(tmp_path / "data", narrowing=True), tmp_path / "model", config=BRIEF)


@pytest.mark.parametrize("trainer", ["lstmg", "bptt"])
def test_non_finite_weights_stop_training(data, tmp_path, trainer):
    config = BRIEF | {"trainer": trainer, "learning_rate": 1e39}
    with pytest.raises(GroundlingError, match="non-finite"):
        train_lstmg(data, tmp_path / "model", config=config)
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("weights.safetensors", lambda b: b[:-9], "damaged"),
        ("model.json", lambda b: b[:-9], "not valid JSON"),
        ("model.json", lambda b: b.replace(b'version": 1', b'version": 2'), "upgrade"),
        ("model.json", lambda b: b.replace(b'"cells": ', b'"cells": 1'), "shape"),
        ("model.json", lambda b: b.replace(b'"world"', b'"word"'), "damaged"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(memorised, tmp_path, name, change, message):
    model = shutil.copytree(memorised[0], tmp_path / "model")
    (model / name).write_bytes(change((model / name).read_bytes()))
    with pytest.raises(GroundlingError, match=message):
        load_lstmg(model)


def test_parse_gives_an_nes_models_referents_as_predicates(cli, data, tmp_path):
    grounder = Grounder.train(data, config={"steps": 10, "semantics": "conjunctive"})
    grounder.save(tmp_path / "nes")
    scene, text = "small red pyramid 0.5 0.2, large blue block 0.5 0.4", "the red teapot is small"
    finished = cli("parse", tmp_path / "nes", "--scene", scene, text, "--json")
    expected = as_predicates(grounder.find(scene_from_text(scene), text))
    assert json.loads(finished.out) == {"phonemes": None, "predicates": [*map(str, expected)]}
    assert "teapot" in finished.err
