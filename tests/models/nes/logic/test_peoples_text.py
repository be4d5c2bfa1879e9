"""Statements about boxes as people write them: with stray words, and some wrong labels."""

from random import Random

import pytest

from groundling import Example, Grounder, Scene

HUES = ("lun", "pog", "dar", "vek")


def boxes(*contents):
    things = [{"kind": "item", "hue": hue} for box in contents for hue in box]
    parents = [box for box, hues in enumerate(contents) for _ in hues]
    holders = [{"kind": "box"} for _ in contents]
    return Scene(objects=holders + things, parents=[None] * len(contents) + parents)


def rows(count, seed, mistaken):
    """`ka lun e pog` says that a box has both, and `ka zo lun e pog` that it has nothing else."""
    random = Random(seed)
    for number in range(count):
        hues, only = random.sample(HUES, random.randint(1, 2)), random.random() < 0.4
        label = number % 2 == 0
        near_miss = only and random.random() < 0.6
        while True:
            contents = [random.choices(HUES, k=random.randint(1, 3)) for _ in range(2)]
            has_all = any({*hues} <= {*box} for box in contents)
            truth = any({*hues} == {*box} for box in contents) if only else has_all
            if truth == label and (has_all or not near_miss):
                break
        stray = [f"oh{'h' * (number // 200)}"] * (mistaken > 0 and number % 200 == 0)
        text = " ".join([*stray, "ka", *["zo"] * only, " e ".join(hues)])
        yield Example(boxes(*contents), text, label != (random.random() < mistaken))


@pytest.fixture(scope="module")
def grounder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("people") / "model"
    Grounder.train(rows(1200, 0, 0.05), config={"steps": 400, "batch_size": 64}).save(folder)
    return Grounder.load(folder)


def test_wrong_labels_do_not_hide_what_the_words_mean(grounder):
    assert grounder.evaluate(rows(300, 1, 0)).accuracy > 0.97


@pytest.mark.parametrize(
    ("box", "expected"),
    [(["lun", "pog", "lun"], True), (["lun", "pog", "dar"], False), (["lun", "lun"], False)],
)
def test_only_allows_nothing_but_the_things_listed(grounder, box, expected):
    said = grounder.verify(boxes(box, ["dar"]), "ka zo lun e pog")
    assert said.verdict == expected
    assert "holds[=0](~" in said.explanation.logical_form


def test_the_pieces_of_a_word_give_it_no_meaning():
    strays = [Example(boxes(["pog"]), f"ka pog lun{end}", True) for end in "abcdefghi"]
    grounder = Grounder.train([*rows(40, 0, 0), *strays], config={"steps": 1})
    card, table = grounder.info, grounder._predictor.network.embedding.table.weight.data
    assert "<lun" in card.pieces
    table[1 + len(card.words) :] = 5
    assert grounder.word_scores(boxes(["pog"]), "lun") is None
    table[1 + card.words.index("lun")] = 5
    assert grounder.word_scores(boxes(["pog"]), "lun")


@pytest.mark.parametrize("objects", [[], [{"kind": "item", "hue": "lun"}]])
def test_a_scene_without_holders_is_answered_and_explained(grounder, objects):
    said = grounder.verify(Scene(objects=objects), "ka zo lun e pog")
    assert not said.verdict and "holds[=0](~" in said.explanation.logical_form
