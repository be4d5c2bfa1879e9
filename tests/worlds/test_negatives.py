from dataclasses import replace
from itertools import permutations
from random import Random

from groundling.data.schema import Example, Scene
from groundling.encoders.text.tokens import tokenize
from groundling.worlds.negatives import make_negatives

KINDS = [f"{shade} {form}" for shade in ("zu", "mo", "ki") for form in ("dax", "wug", "fep", "tiv")]


def truths(scene):
    """An invented language, in which "ba" and "be" are synonyms and "lo" and "ro" opposites."""
    return {
        f"{article} {a['kind']} {'lo' if a['x'] < b['x'] else 'ro'} {b['kind']}"
        for a, b in permutations(scene.objects, 2)
        for article in ("ba", "be")
    }


def true_rows(count=120):
    rng = Random(0)
    rows = []
    for index in range(count):
        scene = Scene(objects=[{"kind": kind, "x": rng.random()} for kind in rng.sample(KINDS, 3)])
        split = "train" if index % 4 else "test"
        for text in rng.sample(sorted(truths(scene)), 4):
            rows.append(Example(scene, text, label=True, split=split, group=index))
    return rows


def test_negatives_are_nearly_all_false_and_stay_with_their_scene():
    rows = true_rows()
    made = make_negatives(rows, tokenize, seed=0)
    assert len(made) == len(rows)
    assert sum(row.text in truths(row.scene) for row in made) < 0.02 * len(made)
    homes = {(row.scene, row.split, row.group) for row in rows}
    assert all((row.scene, row.split, row.group) in homes for row in made)
    assert {(row.label, row.tags) for row in made} == {(False, ("made-negative",))}
    assert not {(r.scene, r.text) for r in made} & {(r.scene, r.text) for r in rows}


def test_some_negatives_miss_only_by_the_relation():
    made = make_negatives(true_rows(), tokenize, seed=0)
    assert sum(r.text.replace(" lo ", " ro ") in truths(r.scene) for r in made) > 10


def test_the_test_split_has_no_effect_on_training_rows():
    rows = true_rows()

    def training_texts(examples, seed):
        return [r.text for r in make_negatives(examples, tokenize, seed) if r.split == "train"]

    changed = [replace(r, text=r.text + " x") if r.split == "test" else r for r in rows]
    assert training_texts(rows, 0) == training_texts(changed, 0) != training_texts(rows, 1)


def test_scripts_without_spaces_are_handled():
    texts = ["红色的杯子", "蓝色的杯子", "红色的碗", "蓝色的碗"]
    rows = [Example(Scene(image=f"{i}.png"), text, label=True) for i, text in enumerate(texts)]
    made = make_negatives(rows, tokenize, seed=0)
    assert len(made) == 4
    assert {row.text.replace(" ", "") for row in made} <= set(texts)


def test_one_sentence_gives_nothing_to_work_from():
    assert make_negatives(true_rows(1)[:1], tokenize, seed=0) == []


def test_a_word_that_most_sentences_have_is_not_swapped():
    texts = [f"{'ba' if i % 5 else 'be'} {KINDS[i % 12]}" for i in range(60)]
    rows = [Example(Scene(image=f"{i}.png"), text, label=True) for i, text in enumerate(texts)]
    kind_in = {row.scene: row.text[3:] for row in rows}
    assert all(row.text[3:] != kind_in[row.scene] for row in make_negatives(rows, tokenize, 0))


def test_a_scene_of_which_little_is_said_does_not_draw_all_the_negatives():
    rows = [row for row in true_rows() if row.split == "train"]
    quiet = [Example(Scene(image=f"{i}.png"), "nix", label=True, split="train") for i in range(30)]
    made = make_negatives(rows + quiet, tokenize, seed=0)
    assert sum(row.scene.image is not None for row in made) <= 2 * len(quiet)
