"""The contrast loss: a true sentence should fit its own scene better than another."""

from dataclasses import replace
from random import Random

import pytest
import torch
from torch.nn.functional import softplus

from groundling import Example, Grounder, Scene
from groundling.models.nes.conjunctive.training.contrast import with_contrast
from groundling.runtime.network import Network
from groundling.training.supervision import Supervision
from tests.models.nes.batches import alone, random_batch, random_model
from tests.models.nes.model_name import CONJUNCTIVE

KINDS = 16


@pytest.mark.parametrize("holds", [[1, 0, 1, 1, 0], [0, 0, 0, 0, 1], [0, 0, 0, 0, 0]])
def test_each_true_sentence_is_set_against_the_next_scene(holds):
    model = random_model("nes", 0)
    network = Network(torch.nn.Identity(), torch.nn.Identity(), model, None)
    batch = random_batch(0, region_counts=[3, 2, 4], lengths=[3, 5, 2, 4, 5])
    elsewhere = replace(batch, scene_index=torch.tensor([1, 2, 0, 1, 2]))
    margins = [
        model(alone(batch, row)).sentence_logits - model(alone(elsewhere, row)).sentence_logits
        for row in range(5)
        if holds[row]
    ]
    plain, output = model(batch), with_contrast(network, batch, torch.tensor(holds).bool())
    torch.testing.assert_close(output.sentence_logits, plain.sentence_logits)
    torch.testing.assert_close(output.candidate_logits, plain.candidate_logits)

    # The model's own penalty is a mean over the sentences, of which the true ones are run twice.
    rows = [*range(5), *(row for row in range(5) if holds[row])]
    own = sum(model(alone(batch, row)).penalty for row in rows) / len(rows)
    loss = softplus(-torch.cat(margins)).mean() if margins else 0
    torch.testing.assert_close(output.penalty, own + loss)


def scene_of(kinds):
    return Scene(objects=[{"kind": f"k{kind}", "x": (i + 0.5) / 4} for i, kind in enumerate(kinds)])


def test_only_a_text_known_to_be_true_of_its_scene_is_contrasted():
    answers = [{"label": True}, {"target": [1]}, {"label": False}, {"target": []}, {"target": 1}]
    rows = [Example(scene_of([0, 1]), "w0", **answer) for answer in answers]
    assert Supervision.of(rows, 2).holds().tolist() == [True, True, False, False, False]


def orders(count):
    """Both words of every sentence are in its scene, so a label says nothing of either alone."""
    random = Random(0)
    for _ in range(count):
        kinds = random.sample(range(KINDS), 4)
        one, other = random.sample(range(4), 2)
        yield Example(scene_of(kinds), f"w{kinds[one]} before w{kinds[other]}", label=one < other)


def test_it_grounds_words_before_the_labels_can():
    def words_grounded(ablate):
        config = {"steps": 40, "batch_size": 64, "learning_rate": 0.02, "attempts": 1}
        grounder = Grounder.train(
            orders(600), model=CONJUNCTIVE, config=config | {"ablate": ablate}
        )
        everything = Scene(objects=[{"kind": f"k{kind}", "x": 0.5} for kind in range(KINDS)])
        scores = [grounder.word_scores(everything, f"w{kind}") for kind in range(KINDS)]
        return sum(one is not None and one[kind] == max(one) for kind, one in enumerate(scores))

    assert words_grounded([]) >= KINDS - 2 and words_grounded(["contrast"]) <= KINDS / 2
