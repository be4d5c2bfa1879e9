"""Files as other libraries write them."""

import gzip
import importlib.util
import json
import shutil

import pytest
import torch
from PIL import Image

from groundling.compiling import compile_cached
from groundling.data.schema import Example, Scene
from groundling.encoders.boxes.detectors import OwlVit
from groundling.encoders.hub import HubModel
from groundling.encoders.regions.base import Facet, Standardiser
from groundling.encoders.regions.specs import build_encoder
from groundling.encoders.text.hub_vectors import read_hub_vectors
from groundling.encoders.text.vectors import read_word_vectors
from groundling.errors import GroundlingError
from groundling.training.encoder_choice import choose_encoder
from tests import tiny_models


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GROUNDLING_CACHE", str(tmp_path / "cache"))


@pytest.mark.parametrize("order", [1, -1])
def test_the_lower_case_vector_wins_in_a_gzipped_file(tmp_path, order):
    lines = ["Red 1 1 ", "red 2 2 ", "RED 3 3 "][::order]
    text = "\n".join(["5 2", *lines, "Paris 4 4", "PARIS 5 5"])
    (path := tmp_path / "cc.vec.gz").write_bytes(gzip.compress(text.encode()))
    vectors = read_word_vectors(path, ["red", "paris"])
    assert {word: one[0] for word, one in vectors.items()} == {"red": 2, "paris": 4}


def test_a_text_model_needs_no_pooler(tmp_path):
    transformers, tokenizers = map(pytest.importorskip, ("transformers", "tokenizers"))
    sizes = {"hidden_size": 4, "intermediate_size": 4, "num_attention_heads": 1}
    config = transformers.RobertaConfig(vocab_size=3, num_hidden_layers=1, **sizes)
    (model := transformers.RobertaForMaskedLM(config)).save_pretrained(tmp_path)
    words = tokenizers.models.WordLevel({"<unk>": 0, "cup": 1, "red": 2}, "<unk>")
    tokenizer = tokenizers.Tokenizer(words)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    table = model.get_input_embeddings().weight.detach()
    found = read_hub_vectors(str(tmp_path), ["red"])["red"]
    assert found == pytest.approx((table[2] - table.mean(0)).numpy())


def test_a_tokenizer_saved_only_for_sentencepiece_gets_a_remedy(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "spiece.model").touch()
    with pytest.raises(GroundlingError, match="copy it from the model's files on the hub"):
        read_hub_vectors(str(tmp_path), ["red"])


def test_owl_vit_saved_with_its_processor_reads_as_the_hubs_layout(tmp_path):
    transformers = pytest.importorskip("transformers")
    old, new = tiny_models.owl_vit(tmp_path / "old"), tmp_path / "new"
    settings = {"image_mean": [0.1, 0.2, 0.3], "image_std": [0.9, 0.8, 0.7]}
    (old / "preprocessor_config.json").write_text(json.dumps(settings))
    HubModel(old).load("OwlViTForObjectDetection").save_pretrained(new)
    transformers.OwlViTProcessor(
        transformers.OwlViTImageProcessor(**settings),
        transformers.CLIPTokenizer.from_pretrained(old),
    ).save_pretrained(new)
    picture = Image.new("RGB", (50, 40), "red")
    models = [OwlVit(HubModel(folder)) for folder in (old, new)]
    assert torch.equal(*(one.logits(one.encode(picture)[0], "a cup") for one in models))


def test_a_later_upload_does_not_change_a_saved_encoder(tmp_path, monkeypatch):
    hub = pytest.importorskip("huggingface_hub")
    monkeypatch.setattr(hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(hub, "hf_hub_download", None)
    repository = tmp_path / "models--maker--net"
    (repository / "refs").mkdir(parents=True)
    network = tiny_models.resnet(tmp_path / "network")

    def upload(commit, mean):
        folder = shutil.copytree(network, repository / "snapshots" / commit)
        (folder / "preprocessor_config.json").write_text(json.dumps({"image_mean": [mean] * 3}))
        (repository / "refs" / "main").write_text(commit)

    upload("a" * 40, 0.5)
    scene = Scene(image=Image.new("RGB", (20, 20), "red"), boxes=[[0, 0, 9, 9]])
    pinned = choose_encoder([Example(scene, "red", label=True)], "maker/net", 0)
    unpinned = pinned.updated(revision=None)
    assert pinned.revision == "a" * 40
    before = build_encoder(unpinned).read(scene)["values"]
    upload("b" * 40, 0.1)
    assert (build_encoder(pinned).read(scene)["values"] == before).all()
    with pytest.raises(GroundlingError, match="restore those weights"):
        build_encoder(unpinned).read(scene)


@pytest.mark.parametrize("name", ["CNN", " cnn ", "ｃｎｎ", "Auto"])
def test_a_keyword_as_people_type_it_is_not_taken_for_a_hub_name(name, monkeypatch):
    monkeypatch.setattr(HubModel, "_download", None)
    row = Example(Scene(image=Image.new("RGB", (20, 20))), "red", label=True)
    assert choose_encoder([row], name, 0).kind == "cnn"


def test_statistics_need_no_float64_on_the_values_device():
    class OnMps(torch.Tensor):
        def double(self):
            raise TypeError("the MPS framework doesn't support float64")

        def cpu(self):
            return self.as_subclass(torch.Tensor)

    standardise = Standardiser((Facet("size", 1),))
    standardise.adapt(torch.tensor([[1.0], [3.0]]).as_subclass(OnMps))
    assert standardise.mean.tolist() == [2]


def test_numba_compiles_where_no_cache_is_writable(tmp_path, monkeypatch):
    numba = pytest.importorskip("numba")
    (source := tmp_path / "kernel.py").write_text("def twice(x):\n    return 2 * x\n")
    # A file in a folder's place stops even root.
    (blocked := tmp_path / "__pycache__").touch()
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(blocked))
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    spec = importlib.util.spec_from_file_location("kernel", source)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    with pytest.raises(RuntimeError, match="no locator"):
        numba.njit(cache=True)(module.twice)
    assert compile_cached(module.twice)(4) == 8
