import json
import shutil

import numpy as np
import pytest
from PIL import Image
from scipy import stats

from groundling import Example, Scene
from groundling.experiments import runs
from groundling.experiments.figures.probes import HUES, WORD_HUES, hue_measures
from groundling.experiments.figures.runs import Run
from groundling.experiments.figures.scores import accuracies, claims_table, half_the_errors
from groundling.experiments.peers.siglip import Siglip, best_threshold
from groundling.experiments.routing.tasks import DEVELOPMENT_FOLD
from groundling.models.registry import BUILT_IN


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
    assert len(done) == len(set(done)) == 34
    records = [record for result in results.values() for record in result["runs"].values()]
    others = {name for name in BUILT_IN if name.startswith(("shapeglot", "nes-plus"))}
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


def scores_of(**seeds):
    return accuracies(
        [
            Run(model, "b", seed, None, {"result": {"accuracy": value, "n": 1000}})
            for model, values in seeds.items()
            for seed, value in enumerate(values)
        ]
    )


def test_intervals_and_verdicts():
    values = [0.7, 0.75, 0.8]
    scores = scores_of(nes=[1.0] * 3, mac=values, nmn=[0.9, 1.0, 0.98])
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert scores["mac"]["b"].interval == pytest.approx(expected)
    assert 0.99 < scores["nes"]["b"].interval[0] < 1
    pairs = [("nes", "mac"), ("mac", "nes"), ("nes", "nmn"), ("nes", "poe")]
    (table,) = claims_table(scores, [(*pair, "b") for pair in pairs])
    assert [row[-1][:9] for row in table.rows] == ["held", "reversed", "not shown"]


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

    siglip = Siglip(str(tiny_siglip))
    model, encoded = siglip._model, []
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
