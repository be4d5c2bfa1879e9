import json
import re
from collections import Counter, defaultdict
from functools import cache
from itertools import groupby

import numpy as np
import pytest
from scipy.sparse import csr_array

from groundling.data.reading import read_examples
from groundling.worlds.shapeworld import ShapeWorldOptions, generate, invented_words
from tests.worlds import shapeworld_judge as judge

SMALL = {"scenes": 250, "validation_scenes": 30, "test_scenes": 100, "input": "objects"}
TASKS = {
    "default": {},
    "negation": {"negation": True, "hue_jitter": True},
    "b": {"task": "b"},
    "b-negation": {"task": "b", "negation": True},
    "relations": {"relations": "all", "kinds": "relational"},
    "chains": {"kinds": "chain"},
    "referring": {"kinds": "referring"},
    "everything": {"kinds": "all", "relations": "all", "negation": True, "task": "b"},
    "invented": {"kinds": "all", "relations": "all", "negation": True, "language": "invented"},
}


@cache
def rows(task, **changes):
    return list(generate(ShapeWorldOptions(**SMALL | TASKS[task] | changes)))


def all_present(example):
    phrases = judge.parse(example.text).phrases
    return all(any(judge.fits(p, name) for name in example.scene.names) for p in phrases)


def pairs_named(text):
    """The colour and shape of each noun phrase that has both, unless it is negated."""
    for phrase in judge.parse(text).phrases:
        words = [re.search(rf"\b{kind}\b", phrase) for kind in (judge.COLOR, judge.SHAPE)]
        if all(words) and "not" not in phrase:
            yield " ".join(word[0] for word in words)


def held_out(**options):
    return {" ".join(pair) for pair in ShapeWorldOptions(task="b", **options).held_out_pairs}


@pytest.mark.parametrize("task", TASKS)
def test_an_independent_reading_agrees_with_every_row(task):
    lexicon = invented_words(0)
    for example in rows(task):
        text = example.text
        parsed = judge.parse_invented(text, lexicon) if task == "invented" else judge.parse(text)
        for strict in (True, False):
            found = judge.subjects(parsed, example.scene, strict=strict)
            if example.target is None:
                assert bool(found) == example.label, (text, example.scene.objects)
            else:
                assert found == set(example.target), (text, example.scene.objects)


def test_the_default_has_the_originals_patterns_and_scenes():
    examples = rows("default")
    patterns = {
        re.sub(rf"\b{judge.SHAPE}", "S", re.sub(judge.COLOR, "C", e.text)).replace("an ", "a ")
        for e in examples
        if "existential" in e.tags
    }
    assert patterns == {
        *("there is a C S .", "there is a S .", "there is a C shape ."),
        *("a shape is a C S .", "a shape is a S .", "a shape is C ."),
        *("a S is C .", "a C shape is a S ."),
    }
    relations = {r for e in examples for r in judge.parse(e.text).relations}
    assert relations == {"to the left of", "to the right of", "above", "below"}
    assert {e.scene.region_count for e in examples} == set(range(1, 9))
    assert not any(re.search(r"\bnot\b|\ba ellipse|\ban [^e]", e.text) for e in examples)
    twice = [e for e in examples if re.fullmatch(rf"(.*) is (?:{judge.RELATION}) \1 \.", e.text)]
    assert {e.label for e in twice} == {True, False}


def test_sentences_about_a_scene_are_adjacent_and_distinct():
    groups = [list(group) for _, group in groupby(rows("default"), key=lambda e: e.scene)]
    assert len(groups) == 380
    assert all(len({e.text for e in group}) == len(group) <= 8 for group in groups)
    assert np.mean([len(group) for group in groups]) > 7.5


def test_negation_has_each_wording():
    texts = "\n".join(e.text for e in rows("negation"))
    for pattern in ("a shape that is not C", "a not C S", "^a S is not C", "above a not C"):
        assert re.search(pattern.replace("C", judge.COLOR).replace("S", judge.SHAPE), texts, re.M)
    assert all(("negation" in e.tags) == (" not " in e.text) for e in rows("negation"))


def test_relations_are_equally_common_and_each_is_balanced():
    labels = defaultdict(list)
    for example in rows("relations"):
        labels[example.tags[1]].append(example.label)
    counts = [len(of_one) for of_one in labels.values()]
    assert len(counts) == 16
    assert min(counts) > 0.8 * max(counts)
    assert all(np.mean(of_one) == 0.5 for of_one in labels.values())


@pytest.mark.parametrize("task", ["default", "negation", "b", "relations", "chains"])
@pytest.mark.parametrize("split", ["train", "test"])
def test_relations_matter(task, split):
    false = [e for e in rows(task) if e.label is False and e.split == split]
    assert np.mean([all_present(e) for e in false if "existential" not in e.tags]) > 0.6


def test_false_existentials_are_often_binding_near_misses():
    near = [
        all(word in " ".join(e.scene.names).split() for word in pair.split())
        for e in rows("default")
        if "existential" in e.tags and not e.label
        for pair in pairs_named(e.text)
    ]
    assert np.mean(near) > 0.4


def text_only_accuracy(examples):
    """Logistic regression on 1- to 3-grams, the length, and how many words repeat."""
    columns, cells = {}, []
    for row, example in enumerate(examples):
        words = example.text.split()
        grams = {tuple(words[i : i + n]) for n in (1, 2, 3) for i in range(len(words))}
        for feature in (*grams, (len(words), len(set(words)))):
            cells.append((row, columns.setdefault(feature, len(columns))))
    features = csr_array((np.ones(len(cells)), tuple(zip(*cells, strict=True))))
    labels = np.array([e.label for e in examples])
    is_training = np.array([e.split == "train" for e in examples])
    training, weights = features[is_training], np.zeros(len(columns))
    for _ in range(300):
        errors = labels[is_training] - 1 / (1 + np.exp(-(training @ weights)))
        weights += training.T @ errors / len(errors)
    return np.mean((features[~is_training] @ weights > 0) == labels[~is_training])


@pytest.mark.parametrize("task", ["default", "negation"])
def test_the_text_alone_does_not_give_the_label(task):
    examples = rows(task, scenes=800, test_scenes=300)
    assert abs(text_only_accuracy(examples) - 0.5) < 0.04
    # The probe does find a bias when there is one.
    assert text_only_accuracy([e for e in examples if e.label == (" is a " in e.text)]) > 0.9


@pytest.mark.parametrize("task", ["b", "b-negation", "everything"])
def test_held_out_objects_are_only_in_test_scenes(task):
    pairs = held_out()
    for example in rows(task):
        assert bool(pairs & set(example.scene.names)) == (example.split == "test")


def test_training_names_held_out_pairs_only_in_false_sentences():
    pairs = held_out()
    naming = [e for e in rows("b") if e.split != "test" and pairs & set(pairs_named(e.text))]
    assert {pair for e in naming for pair in pairs_named(e.text)} >= pairs
    assert not any(e.label for e in naming)


@pytest.mark.parametrize("task", ["b", "b-negation"])
def test_test_sentences_are_about_a_held_out_pair(task):
    pairs = held_out()
    test = [e for e in rows(task) if e.split == "test"]
    assert np.mean([e.label for e in test]) == 0.5
    for example in test:
        present = pairs & set(example.scene.names)
        may_be_absent = "existential" in example.tags and not example.label
        in_full = set(pairs_named(example.text)) & (pairs if may_be_absent else present)
        negated = [p.split() for p in judge.parse(example.text).phrases if "not" in p]
        assert in_full or any(name.split()[1] in p for name in present for p in negated)


def test_folds_are_disjoint_and_cover_each_colour_with_distinct_shapes():
    folds = [held_out(held_out_seed=3, held_out_fold=fold) for fold in range(8)]
    assert len(set().union(*folds)) == 56
    assert all(len({word for pair in fold for word in pair.split()}) == 14 for fold in folds)
    assert held_out(held_out_seed=3) != held_out()
    assert len(held_out(held_out_count=2)) == 2
    assert held_out(held_out="red square, blue cross") == {"red square", "blue cross"}


def test_one_held_out_pair_is_enough():
    examples = rows("b", scenes=0, validation_scenes=0, held_out=("red square",))
    assert all("red square" in e.scene.names for e in examples)
    assert np.mean([e.label for e in examples]) == 0.5


def test_no_scene_is_in_two_splits():
    splits = defaultdict(set)
    for example in rows("default"):
        for thing in example.scene.objects:
            splits[thing["x"], thing["y"]].add(example.split)
    assert all(len(found) == 1 for found in splits.values())


def test_referring_phrases_have_none_one_and_several_referents():
    counts = Counter((len(e.tags) > 2, min(len(e.target), 2)) for e in rows("referring"))
    assert len(counts) == 6
    assert min(counts.values()) > 0.03 * counts.total()


def test_routing_gives_each_word_its_noun_phrase_or_relation():
    for example in rows("everything"):
        words, routing = example.text.split(), example.annotations["routing"]
        parsed = judge.parse(example.text)
        taken = defaultdict(list)
        for word, variables in zip(words, routing, strict=True):
            taken[tuple(variables)].append(word)
        for variable, phrase in enumerate(parsed.phrases):
            content = re.findall(rf"\b(?:not|{judge.COLOR}|{judge.SHAPE})\b", phrase)
            assert taken.pop((variable,)) == content
        for place, relation in enumerate(parsed.relations):
            three = relation in ("closer to", "farther from")
            (head,) = taken.pop((0, 1, 2) if three else (place, place + 1))
            assert head in set(relation.split()) - {"to", "the", "of", "than", "a", "in"}
        assert set(taken) == {()}


@pytest.mark.parametrize("task", ["everything", "invented"])
def test_a_layout_run_on_the_true_meanings_gives_the_answer(task):
    english = {word: meaning for meaning, word in invented_words(0).items()}
    for example in rows(task):
        words = [english.get(word, word) for word in example.text.split()]
        names = [set(name.split()) for name in example.scene.names]
        if task == "invented":
            parsed = judge.parse_invented(example.text, invented_words(0))
        else:
            parsed = judge.parse(example.text)
        stack, relations = [], list(parsed.relations)
        for module, index in example.annotations["layout"]:
            fitting = {thing for thing, name in enumerate(names) if words[index] in name}
            if module == "find":
                stack.append(fitting)
            elif words[index] == "not":
                stack.append(set(range(len(names))) - stack.pop())
            elif module == "filter":
                stack.append(stack.pop() & fitting)
            else:
                relation, places = relations.pop(), 2 if module == "relate" else 3
                assert words[index] in relation.split()
                stack[-places:] = [
                    judge.related([relation], stack[-places:], example.scene, strict=True)
                ]
        (found,) = stack
        if example.target is not None:
            assert found == set(example.target)
        else:
            assert bool(found) == example.label


def test_attribute_words_are_the_colours_and_shapes():
    for example in rows("everything"):
        marked = [example.text.split()[i] for i in example.annotations["attribute_words"]]
        assert marked == re.findall(rf"\b(?:{judge.COLOR}|{judge.SHAPE})\b", example.text)


def test_invented_words_keep_the_meanings_and_routings():
    lexicon = invented_words(0)
    assert len(set(lexicon.values()) - set(lexicon)) == len(lexicon)
    assert lexicon != invented_words(1)
    for invented, english in zip(
        rows("invented"), rows("invented", language="english"), strict=True
    ):
        expected = [lexicon.get("a" if w == "an" else w, w) for w in english.text.split()]
        assert sorted(zip(invented.text.split(), invented.annotations["routing"], strict=True)) == (
            sorted(zip(expected, english.annotations["routing"], strict=True))
        )


def test_boxes_frame_objects_of_the_named_colour():
    channels = {"red": "100", "green": "010", "blue": "001", "yellow": "110", "magenta": "101"}
    channels |= {"cyan": "011", "gray": "111"}
    options = ShapeWorldOptions(
        scenes=60, validation_scenes=0, test_scenes=0, max_objects=1, kinds="existential"
    )
    for example in generate(options):
        image, (box,), (name,) = example.scene.image, example.scene.boxes, example.scene.names
        assert image.shape == (100, 100, 3)
        ys, xs = np.nonzero(image.any(axis=2))
        if min(box) > 0 and max(box) < 100:
            assert [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1] == pytest.approx(box, abs=2.5)
        color = image.max(axis=(0, 1))
        assert "".join(str(int(c == color.max())) for c in color) == channels[name.split()[0]]


def test_hue_varies_only_with_jitter():
    def spread(task):
        things = (p for e in rows(task) for p in zip(e.scene.names, e.scene.objects, strict=True))
        return np.std([o["rgb"][1] - o["rgb"][2] for name, o in things if name.startswith("red")])

    assert spread("default") < 0.04 < 0.08 < spread("negation")


@pytest.mark.parametrize("kind", ["pixels", "objects"])
def test_the_command_writes_the_same_bytes_for_a_seed(cli, tmp_path, kind):
    def files(name, seed):
        out = tmp_path / name
        flags = "--scenes 6 --validation-scenes 2 --test-scenes 2 --task b --relations all "
        flags += f"--kinds chain,referring --kinds relational --input {kind} --seed {seed}"
        assert cli("generate", "shapeworld", "--out", out, *flags.split()).code == 0
        return {p.relative_to(out): p.read_bytes() for p in out.rglob("*") if p.is_file()}

    assert files("first", 1) == files("again", 1) != files("other", 2)
    header = json.loads((tmp_path / "first" / "dataset.json").read_text())
    remade = generate(ShapeWorldOptions(**header["options"]))
    assert [e.text for e in remade] == [e.text for e in read_examples(tmp_path / "first")]
    assert set(header["held_out_pairs"]) == held_out()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--relations", "near"], "--relations cannot be 'near'"),
        (["--scenes", "-1"], "--scenes"),
        (["--min-objects", "9"], "more than max_objects"),
        (["--max-objects", "1"], "at least 2"),
        (["--held-out-fold", "1"], "only in task b"),
        (["--task", "b", "--held-out", "pink square"], "is not a colour"),
        (["--kinds", "chain", "--relations", "proximity"], "two-place"),
    ],
)
def test_bad_options_are_named(cli, tmp_path, flags, cause):
    finished = cli("generate", "shapeworld", "--out", tmp_path / "data", *flags)
    assert finished.code == 2
    assert cause in finished.err
    assert not (tmp_path / "data").exists()
