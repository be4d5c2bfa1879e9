"""What every baseline owes the interface, whatever its weights."""

from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from groundling.models.registry import BUILT_IN, model_class
from tests.models.baselines.random_models import NAMES, annotated, random_batch, random_model
from tests.models.nes.batches import alone

SEEING = [name for name in NAMES if name != "lstm"]
REGIONS, LENGTHS = [4, 0, 1, 6, 2], [5, 3, 3, 4, 2, 6, 1, 9, 3, 4]


@pytest.mark.parametrize("name", NAMES)
def test_padding_and_batching_change_nothing(name):
    model, batch = random_model(name), random_batch(REGIONS, LENGTHS)
    together = model(batch)
    for row, scene in enumerate(batch.scene_index):
        single, count = model(annotated(alone(batch, row))), REGIONS[scene]
        assert_close(single.sentence_logits[0], together.sentence_logits[row])
        assert_close(single.candidate_logits[0, :count], together.candidate_logits[row, :count])


@pytest.mark.parametrize("name", SEEING)
def test_candidates_follow_their_regions_into_any_order(name):
    model, batch = random_model(name), random_batch([5, 5], LENGTHS)
    order = [3, 0, 4, 2, 1]
    before, after = model(batch), model(replace(batch, events=batch.events[:, order]))
    assert before.candidate_logits.std(1).max() > 1e-3
    assert_close(after.sentence_logits, before.sentence_logits)
    assert_close(after.candidate_logits, before.candidate_logits[:, order])


@pytest.mark.parametrize("name", SEEING)
def test_a_sentence_is_as_true_as_its_best_candidate(name):
    batch = random_batch([3, 0, 300], [3, 3, 4, 2])
    output = random_model(name)(batch)
    mask = batch.region_mask[batch.scene_index]
    best = output.candidate_logits.masked_fill(~mask, -torch.inf).amax(1)
    assert_close(output.sentence_logits.sigmoid(), best.sigmoid(), atol=1e-4, rtol=0)


def test_the_lstm_sees_no_scene():
    model = random_model("lstm")
    full, empty = model(random_batch([4], LENGTHS)), model(random_batch([0], LENGTHS))
    assert_close(full.sentence_logits, empty.sentence_logits)
    assert (full.candidate_logits == full.sentence_logits[:, None]).all()


@pytest.mark.parametrize("regions", [REGIONS, [0]])
@pytest.mark.parametrize("progress", [0.1, 0.9])
@pytest.mark.parametrize("name", NAMES)
def test_gradients_are_finite(name, progress, regions):
    model, batch = random_model(name).float().train(), random_batch(regions, [*LENGTHS, 120])
    model.progress = progress
    output = model(
        replace(batch, word_vectors=batch.word_vectors.float(), events=batch.events.float())
    )
    (output.sentence_logits.sum() + output.candidate_logits.sum() + output.penalty).backward()
    gradients = [one.grad for one in model.parameters() if one.grad is not None]
    assert gradients
    assert all(one.isfinite().all() for one in gradients)


def test_only_the_models_that_the_paper_gives_syntax_declare_it():
    kinds = {name: model_class(name) for name in BUILT_IN}
    assert {name: kind.needs for name, kind in kinds.items() if kind.needs} == {
        "nes-true": ("routing",),
        "nes-paper-true": ("routing",),
        "nmn-true": ("layout",),
        "nes-restricted": ("attribute_words",),
        "nes-paper-restricted": ("attribute_words",),
    }
    taught = {name: kind.learns_from for name, kind in kinds.items() if kind.learns_from}
    assert taught == {"nmn": ("layout",)}


@pytest.mark.parametrize("name", [name for name in NAMES if not model_class(name).needs])
def test_the_others_answer_alike_without_annotations(name):
    model, batch = random_model(name), random_batch(REGIONS, LENGTHS)
    bare = model(replace(batch, annotations={}))
    assert_close(bare.candidate_logits, model(batch).candidate_logits)
