import json
import shutil

import numpy as np
import pytest
from PIL import Image
from scipy import stats

from groundling import Example, Grounder, Scene
from groundling.experiments import runs
from groundling.experiments.figures.claims import Claim, alike, beats
from groundling.experiments.figures.controls import shape_first, with_misled_router, without_naming
from groundling.experiments.figures.pictures import VECTORS, Pictures
from groundling.experiments.figures.probes import WORD_HUES, hue_measures
from groundling.experiments.figures.runs import Run, budgets, has_settled
from groundling.experiments.figures.scores import accuracies, half_the_errors
from groundling.experiments.figures.stimuli import HUES
from groundling.experiments.peers.siglip import SentenceJudge, best_threshold
from groundling.experiments.routing.tasks import DEVELOPMENT_FOLD
from groundling.models.registry import BUILT_IN
from groundling.worlds.shapeworld import ShapeWorldOptions
from groundling.worlds.shapeworld.vocabulary import COLORS
from tests import tiny_models


@pytest.fixture
def done(monkeypatch):
    """The runs made so far. They are made in this process, since a worker takes long to start."""
    names = []
    monkeypatch.setattr(runs, "_run_in_workers", lambda jobs, _: names.extend(map(runs._run, jobs)))
    return names


def test_the_six_figures_share_their_runs(cli, done, tmp_path):
    pytest.importorskip("matplotlib")
    out, results = tmp_path / "figures-quick", {}
    for number in range(4, 10):
        finished = cli("reproduce", f"figure-{number}", "--quick", "--out", tmp_path)
        assert finished.code == 0 and f"Figure {number}" in finished.out, finished.err
        Image.open(out / f"figure-{number}.png").verify()
        results[number] = json.loads((out / f"figure-{number}.json").read_text())["data"]
    assert len(done) == len(set(done)) == 37
    records = [record for result in results.values() for record in result["runs"].values()]
    others = {name for name in BUILT_IN if name.startswith(("shapeglot", "nes-plus", "linear"))}
    assert {record["arguments"]["model"] for record in records} == BUILT_IN.keys() - others
    for record in records:
        assert record["arguments"]["fold"] != DEVELOPMENT_FOLD and record["versions"]["torch"]
    assert results[7]["half_the_errors"]["not_run"] == []

    done.clear()
    shutil.rmtree(out / "nes_a_100")
    again = ["--quick", "--out", tmp_path, "--only", "nes", "--seeds", 2]
    assert cli("reproduce", "figure-4", *again).code == 0
    assert done == ["nes_a_100", "nes_a_101"]
    assert "choose from nmn-true" in cli("reproduce", "figure-5", *again).err


def test_the_papers_set_up_trains_on_features_and_takes_both_tests(cli, done, tmp_path):
    pytest.importorskip("matplotlib")
    data, out = tmp_path / "data", tmp_path / "figures-paper-quick"
    data.mkdir()
    command = ["reproduce", "figure-5", "--setup", "paper", "--quick", "--only", "nes-paper-true"]
    command += ["--out", tmp_path, "--data", data]
    assert "neither a folder resnet/" in cli(*command).err
    tiny_models.resnet(data / "resnet")
    given = np.random.default_rng(0).normal(size=(3, 300))
    lines = [
        " ".join(map(str, [w, *v])) for w, v in zip(["blue", "not", "red"], given, strict=True)
    ]
    (data / VECTORS).write_text("\n".join(lines))
    finished = cli(*command)
    assert finished.code == 0 and "stricter" in finished.out, finished.err
    Image.open(out / "figure-5-curves.png").verify()
    kept = np.loadtxt(out / "pictures" / VECTORS, usecols=range(1, 65))
    assert kept @ kept.T == pytest.approx(given @ given.T, abs=0.01)
    card = json.loads((out / "nes-paper-true_b_100" / "model.json").read_text())
    assert card["encoder"]["kind"] == "file" and card["encoder"]["size"] == 16
    assert "only figure-4" in cli("reproduce", "routing", "--setup", "paper").err


def test_task_b_holds_out_scenes_and_the_stricter_one_also_names_their_pairs(tmp_path):
    pictures = Pictures(tmp_path, quick=True)
    pairs = ShapeWorldOptions(task="b", held_out_fold=1).held_out_pairs

    def names_a_pair(row):
        return any({*pair} <= {*row.text.split()} for pair in pairs)

    rows = pictures.examples("b", 0, 1)
    learned = [row for row in rows if row.split != "test"]
    plain = [row for row in learned if "existential" in row.tags and names_a_pair(row)]
    assert plain and not any(row.label for row in plain)
    test = [row for row in rows if row.split == "test"]
    strict = pictures.examples("b", 0, 1, splits=["test"], strict=True)
    assert all(map(names_a_pair, strict)) and not all(map(names_a_pair, test))
    assert {row.scene.image for row in strict} <= {row.scene.image for row in test}


def test_the_control_drops_just_the_sentences_that_say_a_held_out_pair_of_one_thing(tmp_path):
    rows = Pictures(tmp_path, quick=True).examples("b", 0, 1)
    kept = without_naming(rows, 1)
    dropped = [row for row in rows if all(row is not one for one in kept)]
    assert dropped and not any(row.label or row.split == "test" for row in dropped)
    pairs = ShapeWorldOptions(task="b", held_out_fold=1).held_out_pairs
    learned = [row.text for row in kept if row.split != "test"]
    assert not any(f"{colour} {shape}" in text for text in learned for colour, shape in pairs)
    assert any({*pair} <= {*text.split()} for text in learned for pair in pairs)


def test_with_the_shape_first_a_colour_word_only_filters():
    def row(text, *layout):
        return Example(Scene(objects=[]), text, label=True, annotations={"layout": [*layout]})

    both = row("red square above circle", ["find", 0], ["filter", 1], ["find", 3], ["relate", 2])
    (kept,) = shape_first([both, row("red shape", ["find", 0])], 1)
    assert kept.annotations["layout"] == [["find", 1], ["filter", 0], ["find", 3], ["relate", 2]]
    assert both.annotations["layout"][0] == ["find", 0]


def test_a_misled_router_routes_each_colour_as_the_next_and_leaves_the_classifiers(tmp_path):
    scene = Scene(objects=[{"size": 0.1}, {"size": 0.7}])
    rows = [Example(scene, f"not {colour}", label=i % 2 == 0) for i, colour in enumerate(COLORS)]
    config = {"steps": 1, "attempts": 1}
    plain = Grounder.train(rows * 4, model="nes-paper", config=config)
    plain.save(tmp_path / "model")
    first, second = (f"not {colour}" for colour in list(COLORS)[:2])
    misled = with_misled_router(tmp_path / "model").verify(scene, first).explanation.words
    own, following = (plain.verify(scene, text).explanation.words for text in (first, second))

    def routing(words):
        return [weight for word in words for slot in word.routing for weight in slot.values()]

    assert routing(misled) == pytest.approx(routing(following), abs=1e-6)
    assert routing(misled) != pytest.approx(routing(own), abs=1e-6)
    assert misled[1].score != pytest.approx(following[1].score, abs=1e-6)


def test_runs_lengthen_until_they_gain_under_a_point():
    assert budgets(9000) == [1500, 9000, 18_000, 36_000, 72_000]
    assert budgets(1500) == [1500, 3000, 6000, 12_000] and budgets(1)[0] == 1
    assert not has_settled([0.6]) and not has_settled([0.6, 0.9])
    assert has_settled([0.995]) and has_settled([0.6, 0.9, 0.905]) and has_settled([0.9, 0.8])


def runs_of(**seeds):
    return [
        Run(model, "b", seed, None, {"result": {"accuracy": value, "n": 1000}})
        for model, values in seeds.items()
        for seed, value in enumerate(values)
    ]


def scores_of(**seeds):
    return accuracies(runs_of(**seeds))


def test_intervals_and_verdicts():
    values = [0.7, 0.75, 0.8]
    runs = runs_of(nes=[1.0] * 3, mac=values, nmn=[0.9, 1.0, 0.98], lstm=[0.701, 0.75, 0.799])
    scores = accuracies(runs)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert scores["mac"]["b"].interval == pytest.approx(expected)
    assert 0.99 < scores["nes"]["b"].interval[0] < 1
    pairs = [("nes", "mac"), ("mac", "nes"), ("nes", "nmn"), ("nes", "poe")]
    claims = [claim for pair in pairs for claim in beats(runs, *pair, "b")]
    for one, other in (("mac", "lstm"), ("nes", "mac"), ("nes", "nmn")):
        claims += alike("", runs, (one, "b"), (other, "b"))
    assert [claim.verdict() for claim in claims] == ["held", "did not hold", "undecided"] * 2
    assert Claim("", [9]).verdict() == "undecided"
    assert Claim("", [9, 9], settled=False).verdict().startswith("undecided")


@pytest.mark.parametrize(("nes", "holds"), [(0.95, True), (0.94, False)])
def test_half_the_errors_is_judged_against_the_best_baseline(nes, holds):
    scores = scores_of(nes=[nes] * 2, mac=[0.9] * 2, lstm=[0.5] * 2, **{"nes-paper": [1.0] * 2})
    verdict = half_the_errors(scores)
    assert (verdict["holds"], verdict["best_baseline"]) == (holds, "mac")
    assert "Not run: cnn-lstm" in verdict["statement"]
    assert half_the_errors(scores_of(nes=[nes] * 2))["holds"] is None


def test_hue_measures_wrap_round_the_circle():
    ideal = {
        word: (np.cos(np.radians(HUES - hue)) > np.cos(np.radians(30))).astype(float).tolist()
        for word, hue in WORD_HUES.items()
    }
    assert hue_measures(ideal) == {"own": 1, "others": 0, "separated": 1}
    assert hue_measures(ideal | {"red": None}) == pytest.approx(
        {"own": 1, "others": 1 / 6, "separated": 5 / 6}
    )


@pytest.fixture(scope="module")
def tiny_siglip(tmp_path_factory):
    transformers = pytest.importorskip("transformers")
    import tokenizers
    import torch

    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("siglip")
    tower = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    tower["num_attention_heads"] = 2
    words = {word: i for i, word in enumerate(["<unk>", "</s>", "a", "red", "blue", "is"])}
    ends = {"bos_token_id": 1, "eos_token_id": 1}
    config = transformers.SiglipConfig(
        text_config={**tower, **ends, "vocab_size": len(words), "max_position_embeddings": 16},
        vision_config={**tower, "image_size": 32, "patch_size": 16},
    )
    transformers.SiglipModel(config).save_pretrained(folder)
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(words, "<unk>"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def test_siglip_scores_as_its_own_forward_pass_and_encodes_each_thing_once(tiny_siglip):
    import torch

    siglip = SentenceJudge(str(tiny_siglip))
    model, encoded = siglip._encoder.network, []
    scenes = [Scene(image=Image.new("RGB", (32, 32), colour)) for colour in ("red", "blue")]
    output = model(
        input_ids=torch.tensor([[2, word] + [1] * 14 for word in (3, 4)]),
        pixel_values=torch.stack([siglip.checkpoint.pixels(scene.image) for scene in scenes]),
    )
    for tower in (model.text_model, model.vision_model):
        tower.register_forward_hook(lambda _, __, result: encoded.extend(result.pooler_output))
    rows = [Example(scene, text) for scene in scenes for text in ("a red", "a blue")]
    expected = (output.image_embeds @ output.text_embeds.T).flatten().tolist()
    assert siglip.similarities(rows) == pytest.approx(expected, abs=1e-5)
    assert len(encoded) == 4


def test_the_threshold_gets_most_rows_right():
    assert best_threshold(np.array([4.0, 1, 2, 2, 3]), [True, False, False, False, True]) == 2.5
    assert best_threshold(np.array([1.0, 2]), [True, True]) < 1


def test_peers_scores_both_on_the_same_rows(cli, done, tiny_siglip, tmp_path):
    finished = cli("reproduce", "peers", "--quick", "--data", tiny_siglip, "--out", tmp_path)
    assert finished.code == 0 and "Not trained" in finished.out, finished.err
    result = json.loads((tmp_path / "peers-quick" / "peers-100.json").read_text())["result"]
    ours, theirs = result["nes"], result["siglip"]
    assert ours["n"] == theirs["n"] == result["comparison"]["n"]
    assert theirs["weights_bytes"] == (tiny_siglip / "model.safetensors").stat().st_size
