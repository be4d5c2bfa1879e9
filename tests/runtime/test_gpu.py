"""Every kind of model on a GPU, against the CPU. Without a GPU, most run on a pretended one."""

import shlex
from contextlib import nullcontext
from pathlib import Path

import pytest
import torch

from groundling import Example, Grounder
from groundling.data.reading import read_examples
from groundling.encoders.siglip import Siglip
from groundling.models.english import looks
from groundling.models.nes.logic.training import attempts, objective, recipe
from groundling.models.registry import BUILT_IN
from groundling.runtime.devices import choose_device
from groundling.worlds.shapeworld import ShapeWorldOptions, generate
from tests import tiny_models
from tests.models.english.site_photo import drawn, see_colours
from tests.models.english.test_new_words import scenes
from tests.models.nes import test_scarce
from tests.models.nes.games import test_learning as games
from tests.models.nes.logic import test_learning as logic
from tests.models.test_further import SYNONYMS
from tests.released.answers import COMMANDS, SAVED, answers_of, as_json, json_values
from tests.released.compare import departures
from tests.released.test_released_models import MODELS, read
from tests.runtime.pretend_gpu import pretend_gpu
from tests.small_world import statements
from tests.training.test_resuming import interrupted_after

IS_REAL = choose_device("auto").type != "cpu"
GPU = choose_device("auto").type if IS_REAL else "cuda"
needs_gpu = pytest.mark.skipif(not IS_REAL, reason="there is no CUDA or MPS device")
BRIEF = {"steps": 8, "attempts": 1, "batch_size": 32}


@pytest.fixture(autouse=True)
def gpu(monkeypatch, tmp_path):
    monkeypatch.setenv("GROUNDLING_CACHE", str(tmp_path / "cache"))
    with nullcontext() if IS_REAL else pretend_gpu():
        yield


@pytest.fixture
def train(tmp_path):
    """Trains on the GPU, and checks that the saved model says the same on the CPU."""

    def run(rows, **options):
        rows = list(rows)
        trained = Grounder.train(rows, device=GPU, **options)
        assert trained._predictor.network.device.type == GPU
        trained.save(tmp_path / "model", force=True)
        asked = rows[:: 1 + len(rows) // 40]
        on_cpu, on_gpu = (
            [answer.probability for answer in model.predict(asked)]
            for model in (Grounder.load(tmp_path / "model"), trained)
        )
        assert on_gpu == pytest.approx(on_cpu, abs=1e-3)
        return trained

    return run


def shapes(scenes, **options):
    sizes = {"scenes": scenes, "validation_scenes": 10, "test_scenes": 2}
    return generate(ShapeWorldOptions(**sizes, **{"input": "objects"} | options))


def test_tensors_on_two_devices_do_not_mix():
    here, there = torch.ones(2), torch.nn.Linear(2, 2).to(GPU)(torch.ones(2, device=GPU)).detach()
    for mistake in (lambda: here + there, there.numpy, lambda: here[there.argsort()]):
        with pytest.raises((RuntimeError, TypeError)):
            mistake()
    assert (there[here.long()].cpu() + here).device.type == "cpu"


@pytest.mark.parametrize("name", MODELS)
def test_a_released_model_answers_as_on_the_cpu(name, monkeypatch):
    monkeypatch.chdir(SAVED)
    recorded = read(f"recorded/{name}.json")
    grounder = Grounder.load(Path("models", name), device=GPU, trust_code=True)
    answers = answers_of(grounder, Path("datasets", recorded["data"]))
    assert [*departures(recorded["answers"], answers)] == []


@pytest.mark.parametrize("name", [name for name in COMMANDS if "lstmg" not in name])
def test_a_command_prints_the_same(cli, name, monkeypatch):
    monkeypatch.chdir(SAVED)
    done = cli(*shlex.split(COMMANDS[name]), "--device", GPU)
    assert done.code == 0, done.err
    assert [*departures(read("recorded/commands.json")[name], json_values(done.out))] == []


@pytest.mark.parametrize("model", sorted(BUILT_IN.keys() - {"nes-plus"}))
def test_every_model_trains_on_pictures(train, model, pixel_data):
    train(read_examples(pixel_data), model=model, config=BRIEF)


@pytest.mark.parametrize(("model", "config"), [("nes", {}), ("nes-plus", {"grid": 2})])
def test_a_pretrained_encoder(train, model, config, tmp_path):
    encoder = str(tiny_models.resnet(tmp_path / "resnet"))
    train(shapes(20, input="pixels"), model=model, config=BRIEF | config | {"encoder": encoder})


@needs_gpu
def test_conjunctions_are_learned_and_then_new_words(train):
    first = train(statements(1000), config={"steps": 700, "batch_size": 64, "attempts": 1})
    assert first.evaluate(statements(100, seed=1)).accuracy > 0.97
    second = train(statements(25, SYNONYMS, seed=1), start_from=first)
    assert second.evaluate(statements(100, SYNONYMS, seed=2)).accuracy > 0.95


def test_restarts_corrections_and_simple_meanings(train):
    train(shapes(100, kinds="existential,relational,referring"), config={"steps": 30})
    train(test_scarce.rows(30, 0), config=test_scarce.CONFIG | {"steps": 20})


@needs_gpu
def test_the_logic_is_learned(train):
    trained = train(logic.rows(600), config=logic.CONFIG)
    assert trained.evaluate(logic.rows(100, seed=1)).accuracy > 0.9
    assert trained.ask(logic.SCENE, "tavo ka").explanation.tree.members == (0, 2)


@pytest.mark.parametrize("form", ["objects", "pixels"])
def test_every_kind_of_sentence_with_races_and_corrections(train, form, monkeypatch):
    monkeypatch.setattr(objective, "EXACT_STEPS", 100)  # or so short a run would have no races
    monkeypatch.setattr(recipe, "_EPOCHS", 0)
    monkeypatch.setattr(recipe, "_FEWEST_STEPS", 12)
    monkeypatch.setattr(attempts, "_STUCK", 0)
    for rows in (shapes(60, kinds="logic", input=form), shapes(100, kinds="holder", input=form)):
        rows = list(rows)
        trained = train(rows)
        assert all(trained.ask(row.scene, row.text).explanation for row in rows[:20])


def test_varied_text(train):
    rows = [*test_scarce.rows(100, 0)]
    wordy = [
        Example(row.scene, f"{' '.join(f'{number:04o}')} {row.text}", label=row.label)
        for number, row in enumerate(rows)
    ]
    train(wordy, config={"steps": 20, "semantics": "logic"})


@pytest.mark.parametrize("rounds", [games.fruit_rounds, games.grid_rounds])
def test_a_game_is_learned(train, rounds):
    listener = train(rounds(400, 0), config=games.QUICKLY)
    assert listener.info.semantics == "phrases"
    asked = list(rounds(60, 1))
    assert listener.evaluate(asked).accuracy > 0.85
    for one in (listener, listener.pragmatic()):
        assert all(one.find(row.scene, row.text).explanation for row in asked[:10])


def test_a_run_is_resumed(train, tmp_path):
    options = {"config": BRIEF | {"passes": 2}, "checkpoint": tmp_path / "checkpoint"}
    unbroken = train(statements(20), config=options["config"]).info.history
    with interrupted_after(5), pytest.raises(KeyboardInterrupt):
        train(statements(20), **options)
    with interrupted_after(None) as taken:
        resumed = train(statements(20), **options).info.history
    assert taken == [6, 7, 8]
    assert resumed[-1].validation_loss == pytest.approx(unbroken[-1].validation_loss, abs=1e-3)


@needs_gpu
def test_training_leaves_the_callers_random_numbers_alone(train):
    before = torch.get_device_module(GPU).get_rng_state()
    train(statements(10), config=BRIEF)
    assert torch.get_device_module(GPU).get_rng_state().equal(before)


def test_english_looks_at_pictures_on_the_gpu(tmp_path, monkeypatch):
    folder, site = str(tiny_models.siglip(tmp_path / "siglip")), drawn(tmp_path / "site.png")
    monkeypatch.setattr(looks, "Siglip", lambda *_: Siglip(folder, precise=True))
    texts = ["how many people have no helmet?", "is the truck blue?", "the leftmost red person"]
    answers = []
    for device in ("cpu", GPU):
        monkeypatch.setenv("GROUNDLING_CACHE", str(tmp_path / device))
        english = Grounder.load("english", device=device)
        answers.append(as_json([english.ask(site, text).to_dict() for text in texts]))
        assert encoder_of(english).network.device.type == device
    assert [*departures(*answers)] == []


def test_english_learns_a_word_and_keeps_its_device(tmp_path, monkeypatch):
    see_colours(monkeypatch)
    rows = [
        Example(scene, "find the zibbles", target=[i for i in range(5) if things[i][0] == "cup"])
        for scene, things in scenes(tmp_path, 16, 0)
    ]
    taught = Grounder.train(rows, start_from="english", device=GPU)
    assert taught.evaluate(rows).accuracy == 1 and encoder_of(taught).device.type == GPU


def encoder_of(english):
    return english._predictor.network.model.classifiers.judge.encoder
