import zlib
from itertools import islice

import numpy as np

from groundling import Grounder
from groundling.models.english.training import vectors
from groundling.models.english.training.building import build
from groundling.worlds.english.sentences import sentences


def test_no_mark_is_left_in_a_generated_sentence():
    words = {word.text for sentence in islice(sentences(0), 2000) for word in sentence}
    assert not [word for word in words if len(word) > 1 and set(word) & set("@:()|*^~=!")]
    assert not [word for word in words if word.isupper()]


def test_a_brief_build_gives_a_model_that_loads_and_answers(tmp_path, site, monkeypatch):
    def random_vectors(_, words):
        seeds = {word: zlib.crc32(word.encode()) for word in words}
        return {w: np.random.default_rng(s).random(128, np.float32) for w, s in seeds.items()}

    monkeypatch.setattr(vectors, "read_hub_vectors", random_vectors)
    build(tmp_path / "model", effort=0.006)
    assert Grounder.load(tmp_path / "model").ask(site, "how many people are there?").answer == 3
