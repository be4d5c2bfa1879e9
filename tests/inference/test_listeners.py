"""Reference games: pragmatics, and words unseen in training."""

import numpy as np
import pytest
import torch

from groundling import Example, Grounder, GroundlingError, Scene
from groundling.encoders.text.hub_vectors import read_hub_vectors

GLASSES, BOTH, NEITHER = ({"glasses": g, "hat": h} for g, h in [(1, 0), (1, 1), (0, 0)])
HAT = {"glasses": 0, "hat": 1}
FACES = Scene(objects=[NEITHER, BOTH, GLASSES])


@pytest.fixture(scope="module")
def literal(tmp_path_factory):
    vectors = tmp_path_factory.mktemp("vectors") / "vectors.txt"
    vectors.write_text("glasses 1 0 0 0\nhat 0 1 0 0\ncap 0.2 1 0.3 0\nzebra 0 0 0 1\n")
    things = [GLASSES, BOTH, NEITHER, HAT]
    rows = [
        Example(
            Scene(objects=[one, other]),
            word,
            target=[i for i, t in enumerate((one, other)) if t[word]],
            group=group,
        )
        for group in range(5)
        for one in things
        for other in things
        for word in ("glasses", "hat")
    ]
    config = {
        "steps": 150,
        "attempts": 1,
        "variables": 1,
        "word_vectors": vectors,
        "learning_rate": 0.02,
    }
    Grounder.train(rows, config=config).save(vectors.with_name("model"))
    vectors.unlink()
    return Grounder.load(vectors.with_name("model"))


@pytest.mark.parametrize("rationality", [1, 3.5])
def test_the_pragmatic_listener_is_bayes_rule_over_a_speaker(literal, rationality):
    said = [*literal.info.utterances.items(), ("glasses", 1)]
    heard = np.array([literal.find(FACES, text).candidate_probabilities for text, _ in said])
    speaker = heard**rationality * np.array([[count] for _, count in said])
    expected = (speaker / speaker.sum(0))[-1]
    listener = literal.pragmatic(rationality)
    other = Example(Scene(objects=[HAT]), "hat")
    _, batched = listener.predict([other, Example(FACES, "glasses")])
    for answer in (batched, listener.find(FACES, "glasses")):
        assert answer.candidate_probabilities == pytest.approx(expected / expected.sum(), abs=1e-4)


def test_glasses_implies_no_hat_to_a_pragmatic_listener_only(literal):
    scene = Scene(objects=[BOTH, GLASSES])
    assert literal.find(scene, "glasses").candidate_probabilities[1] == pytest.approx(0.5, abs=0.05)
    answer = literal.pragmatic(3).find(scene, "glasses")
    assert answer.candidate_probabilities[1] > 0.8
    assert answer.referents == [0, 1]
    assert answer.explanation.tree.bindings == {"e1": 1}
    with pytest.raises(GroundlingError, match="rationality"):
        literal.pragmatic(float("nan"))


def test_an_unseen_word_takes_the_meaning_of_a_near_neighbour(literal):
    assert literal.info.borrowed == {"cap": "hat"}
    answer = literal.find(FACES, "cap")
    assert (answer.referents, answer.unknown_words) == ([1], ["cap"])


def test_word_vectors_come_from_a_text_models_subwords(tmp_path):
    transformers, tokenizers = (
        pytest.importorskip("transformers"),
        pytest.importorskip("tokenizers"),
    )
    entries = ["[UNK]", "red", "##dish", "blue"]
    pieces = tokenizers.models.WordPiece({t: i for i, t in enumerate(entries)}, unk_token="[UNK]")
    tokenizer = tokenizers.Tokenizer(pieces)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    sizes = {"hidden_size": 4, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = transformers.BertModel(
        transformers.BertConfig(vocab_size=4, intermediate_size=4, **sizes)
    )
    model.save_pretrained(tmp_path)
    table = model.get_input_embeddings().weight.detach()
    vectors = read_hub_vectors(str(tmp_path), ["reddish", "mavi"])
    assert set(vectors) == {"reddish", "red", "blue"}
    torch.testing.assert_close(torch.tensor(vectors["reddish"]), table[1:3].mean(0) - table.mean(0))
    with pytest.raises(GroundlingError, match="none of the training words"):
        read_hub_vectors(str(tmp_path), ["mavi"])
