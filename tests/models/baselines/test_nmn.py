from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from groundling import GroundlingError
from groundling.models.baselines.annotations import MODULES, chain, read_layout
from tests.models.baselines.random_models import random_batch, random_model

LENGTHS = [1, 2, 3, 4, 5, 6]


def written(model, batch):
    return model.eval().generator(batch, [None] * len(batch.word_mask)).layouts


def pretrained(batch):
    model = random_model("nmn").train()
    model.progress = 0.0
    optimiser = torch.optim.Adam(model.parameters(), 0.02)
    for _ in range(25):
        optimiser.zero_grad()
        model(batch).penalty.backward()
        optimiser.step()
    return model


def test_the_generator_learns_to_write_the_given_layouts():
    batch = random_batch([3], LENGTHS)
    expected = list(map(read_layout, batch.annotations["layout"], LENGTHS))
    assert written(random_model("nmn"), batch) != expected
    assert written(pretrained(batch), batch) == expected


def test_without_layouts_it_learns_chains():
    batch = replace(random_batch([3], LENGTHS), annotations={"layout": [None] * 6})
    assert written(pretrained(batch), batch) == [chain(length) for length in LENGTHS]


def test_a_few_layouts_are_not_drowned_in_chains():
    model, batch = random_model("nmn").train(), random_batch([3], [3, 5])
    model.progress = 0.0
    first = batch.annotations["layout"][0]
    output = model(replace(batch, annotations={"layout": [first, None]}))
    copied = model.generator(batch, [read_layout(first, 3), None])
    assert_close(output.penalty, -copied.log_probabilities[0])
    assert model(replace(batch, annotations={"layout": [None, None]})).penalty == 0


def test_after_pretraining_it_samples_for_reinforce_and_reads_no_layout():
    model = random_model("nmn").train()
    model.progress = 0.5
    output = model(replace(random_batch([3], LENGTHS), annotations={}))
    output.sample_log_probabilities.sum().backward()
    moved = [name for name, one in model.named_parameters() if one.grad is not None]
    assert any("decoder" in name for name in moved)
    assert all(name.startswith("generator.") and name.endswith(".change") for name in moved)


def test_samples_are_valid_and_as_frequent_as_their_probabilities():
    model, batch = random_model("nmn").train(), random_batch([3], [3] * 2000)
    with torch.no_grad():
        model.generator.parametrizations.by_distance.original.zero_()
        batch = replace(batch, word_index=batch.word_index[:1].expand(2000, -1))
        layouts, log_probabilities = model.generator(batch, [None] * 2000)
    chances = dict(zip(map(tuple, layouts), log_probabilities.exp().tolist(), strict=True))
    assert 0.95 < sum(chances.values()) < 1 + 1e-9
    for layout, chance in chances.items():
        assert read_layout([[MODULES[inputs], word] for inputs, word in layout], 3)
        assert layouts.count(list(layout)) / 2000 == pytest.approx(chance, abs=0.04)


def test_a_region_is_not_its_own_landmark():
    model = random_model("nmn-true")
    assert model(random_batch([1], [3])).sentence_logits < -11
    assert model(random_batch([2], [3])).sentence_logits > -8


@pytest.mark.parametrize("name", ["nmn-true", "poe"])
def test_a_word_alone_scores_as_in_a_sentence_of_one_word(name):
    model, batch = random_model(name), random_batch([5], [1])
    scores = model.word_scores(batch.words[0, 0], batch.events[0])
    logits = model(batch).candidate_logits[0]
    if name == "poe":
        assert (logits - scores.log()).std() < 1e-9 < scores.std()
    else:
        assert_close(scores, logits.sigmoid())


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        ("find 0", "give steps"),
        ([], "give steps"),
        (["find", 0], "'find' as step 1"),
        ([["seek", 0]], "find, filter, relate, compare"),
        ([["find", "cup"]], "names the word 'cup'"),
        ([["find", True]], "names the word True"),
        ([["find", -1]], "from 0 to 2"),
        ([["find", 3]], "from 0 to 2"),
        ([["find", 0], ["relate", 1]], "step 2, with 1 of the 2"),
        ([["find", 0], ["filter", 0]], "word 0 twice"),
        ([["find", 0], ["find", 1]], "leaves 2 results"),
    ],
)
def test_a_bad_layout_is_explained(layout, cause):
    with pytest.raises(GroundlingError, match=cause):
        read_layout(layout, 3)
