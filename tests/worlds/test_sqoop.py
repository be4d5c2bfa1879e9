from collections import Counter

import numpy as np
import pytest

from groundling.worlds.sqoop import SqoopOptions, generate


@pytest.fixture(scope="module")
def examples():
    return list(generate(SqoopOptions(k=2, scenes=800, validation_scenes=100, test_scenes=400)))


def holds(scene, subject, relation, reference):
    (ax, ay), (bx, by) = (
        np.reshape(scene.boxes[scene.names.index(name)], (2, 2)).mean(axis=0)
        for name in (subject, reference)
    )
    return {"left": ax < bx, "right": ax > bx, "above": ay < by, "below": ay > by}[relation]


def test_labels_follow_the_centres_and_false_ones_have_decoys(examples):
    for example in examples:
        scene, (x, relation, *_, y) = example.scene, example.text.split()
        assert holds(scene, x, relation, y) == example.label
        if not example.label:
            others = set(scene.names) - {x, y}
            assert any(holds(scene, x, relation, other) for other in others)
            assert any(holds(scene, other, relation, y) for other in others)
        assert len(example.annotations["routing"]) == len(example.text.split())
    assert np.mean([example.label for example in examples]) == 0.5


def test_the_test_asks_only_about_pairs_that_training_does_not(examples):
    def pairs(split):
        return {(e.text[0], e.text[-1]) for e in examples if e.split == split}

    assert list(Counter(x for x, _ in pairs("train")).values()) == [2] * 36
    assert pairs("validation") <= pairs("train")
    assert not pairs("test") & pairs("train")
    assert len(pairs("test")) > 300


def test_five_green_glyphs_lie_apart_in_their_boxes(examples):
    for example in examples[:100]:
        image, covered = example.scene.image, np.zeros((64, 64), dtype=int)
        assert len(set(example.scene.names)) == 5
        for left, top, right, bottom in np.array(example.scene.boxes, dtype=int):
            assert image[top:bottom, left:right, 1].max() > 128
            covered[top:bottom, left:right] += 1
        assert covered.max() == 1
        assert not image[covered == 0].any()
        assert not image[..., [0, 2]].any()


def test_the_order_of_boxes_does_not_give_the_subject_away(examples):
    places = Counter(e.scene.names.index(e.text[0]) for e in examples)
    assert max(places.values()) < 0.25 * len(examples)


def test_the_command_writes_the_same_bytes_for_a_seed(cli, tmp_path):
    def files(name, seed):
        out, flags = tmp_path / name, "--scenes 6 --validation-scenes 2 --test-scenes 2 --k 3"
        assert cli("generate", "sqoop", "--out", out, "--seed", seed, *flags.split()).code == 0
        return {p.relative_to(out): p.read_bytes() for p in out.rglob("*") if p.is_file()}

    assert files("first", 1) == files("again", 1) != files("other", 2)
    refused = cli("generate", "sqoop", "--out", tmp_path / "all", "--k", 35)
    assert refused.code == 2
    assert "--k" in refused.err
