"""The micro-world, checked from its exported rows with a parser of Figure 1's grammar."""

import json
import re
from collections import Counter

import numpy as np
import pytest

from groundling.data.reading import read_examples
from groundling.worlds.microworld.export import generate
from groundling.worlds.microworld.phonemes import ARPABET
from groundling.worlds.microworld.positions import holds
from groundling.worlds.microworld.reading import read_trials
from groundling.worlds.microworld.sampling import sample
from groundling.worlds.microworld.world import CONDITIONS, World

SIZE, COLOR, RELATIONS = "small|medium|large", "red|blue|green", ["on", "under", "near"]
PHRASE = f"the ((?:(?:{SIZE}) )?(?:(?:{COLOR}) )?(?:things|(?:pyramid|block|cylinder)s?))"
SENTENCE = re.compile(f"{PHRASE} (is|are) (?:({SIZE}|{COLOR})|(on|under|near) {PHRASE})")
NOVEL = {"large", "red", "pyramid"}


def attributes(phrase):
    return [word.removesuffix("s") for word in (phrase or "").split() if word != "things"]


def fitting(example, words):
    return [i for i, one in enumerate(example.scene.objects) if set(words) <= set(one.values())]


def rows(split, count, **options):
    if options.get("condition", "weak") != "weak":
        options["held_out"] = "large red pyramid"
    return list(generate(World(**options), {split: count}))


@pytest.mark.parametrize("options", [{}, {"max_objects": 6}, {"narrowing": True}])
def test_every_sentence_is_grammatical_and_true_and_means_its_predicates(options):
    examples = rows("train", 1500, **options)
    for example in examples:
        subject, copula, stated, relation, landmark = SENTENCE.fullmatch(example.text).groups()
        points = [(one["x"], one["y"]) for one in example.scene.objects]
        first, second = fitting(example, attributes(subject)), []
        if relation:
            second, kind = fitting(example, attributes(landmark)), RELATIONS.index(relation)
            assert not set(first) & set(second)
            assert landmark.endswith("s") == (len(second) > 1)
            related = [i for i in first if any(holds(kind, points[i], points[j]) for j in second)]
            assert (related != first) == ("narrowed" in example.tags)
            first = related
            assert all(holds(kind, points[i], points[j]) for i in first for j in second)
        else:
            assert fitting(example, [*attributes(subject), stated]) == first
        assert list(example.target) == first != []
        assert subject.endswith("s") == (copula == "are") == (len(first) > 1)

        one, two = ("+".join(str(i + 1) for i in own) for own in (first, second))
        meaning = [f"({word} {one})" for word in attributes(subject)]
        meaning.append(f"({relation} {one} {two})" if relation else f"({stated} {one})")
        meaning += [f"({word} {two})" for word in attributes(landmark)]
        assert example.annotations["intention"] == meaning

    assert {len(example.annotations["intention"]) for example in examples} == set(range(2, 8))
    sizes = Counter(len(example.scene.objects) for example in examples)
    assert set(sizes) == set(range(2, options.get("max_objects", 4) + 1))
    assert max(sizes.values()) < 1.3 * min(sizes.values())
    assert any("things" in example.text for example in examples)
    assert any("narrowed" in example.tags for example in examples) == ("narrowing" in options)
    assert len({tuple(e.annotations["order"]) for e in examples if len(e.scene.objects) == 3}) == 6


def test_the_relations_mean_what_they_say():
    above, below = (0.5, 0.4), (0.5, 0.6)
    assert [holds(kind, above, below) for kind in range(3)] == [True, False, True]
    assert [holds(kind, below, above) for kind in range(3)] == [False, True, True]
    assert not any(holds(kind, (0.1, 0.4), below) for kind in range(3))


def novelty(example):
    subject, _, stated, _, landmark = SENTENCE.fullmatch(example.text).groups()
    phrases = [attributes(phrase) for phrase in (subject, landmark) if phrase]
    present = fitting(example, NOVEL)
    return {
        "present": bool(present),
        "meant": any(set(present) & set(fitting(example, phrase)) for phrase in phrases),
        "named": NOVEL in map(set, phrases),
        "hinted": {*phrases[0], stated} >= NOVEL,
    }


@pytest.mark.parametrize("narrowing", [False, True])
@pytest.mark.parametrize("condition", CONDITIONS[1:])
def test_nothing_held_out_reaches_training_or_validation(condition, narrowing):
    options = {"condition": condition, "narrowing": narrowing}
    seen = [*map(novelty, rows("train", 1500, **options) + rows("validation", 1000, **options))]
    assert not any(one["named"] or one["hinted"] for one in seen)
    assert any(one["present"] for one in seen) == (condition == "descriptive")
    for one in map(novelty, rows("test", 200, **options)):
        assert one["present"] and one["meant"]
        assert one["named"] == (condition != "categorical")
        assert one["named"] or not one["hinted"]


def test_the_weak_condition_reserves_pairs_however_their_objects_are_numbered():
    def pairs(split, count, world_seed=0):
        trials = sample(World(max_objects=2, seed=world_seed), split, count, seed=5)
        scenes = np.sort(trials.objects @ [9, 3, 1], axis=1)
        return [row.tobytes() for row in np.hstack([scenes, trials.words])]

    test = set(pairs("test", 100_000))
    assert not test & {*pairs("train", 100_000), *pairs("validation", 20_000)}
    assert 0.08 < np.mean([pair in test for pair in pairs("train", 20_000, world_seed=1)]) < 0.12


def test_a_stream_can_be_entered_anywhere_and_rows_read_back_as_it():
    world = World(condition="strong", seed=3)
    whole = sample(world, "train", 50, seed=3)
    np.testing.assert_equal(sample(world, "train", 20, seed=3, first=30), whole.take(slice(30, 50)))
    np.testing.assert_equal(read_trials(list(generate(world, {"train": 50})), world), whole)


def test_no_two_phonemes_sound_alike():
    assert len(set(map(frozenset, ARPABET.values()))) == len(ARPABET)


SMALL = ("--scenes", 60, "--validation-scenes", 5, "--test-scenes", 5)


def test_the_same_options_give_the_same_bytes(cli, tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        assert (
            cli("generate", "microworld", "--out", tmp_path / name, "--seed", seed, *SMALL).code
            == 0
        )
    a, b, c = ((tmp_path / name / "examples.jsonl").read_bytes() for name in "abc")
    assert a == b != c


def test_users_bring_their_own_words_and_sounds(cli, tmp_path):
    words = {
        "colors": ["rot", "grün"],
        "pronunciations": {"rot": "R OW T", "grün": "G R UE N"},
        "phonemes": {"UE": ["vowel", "voiced", "high", "front", "round"]},
    }
    (tmp_path / "words.json").write_text(json.dumps(words))
    flags = ("--words", tmp_path / "words.json", "--condition", "strong", *SMALL)
    assert cli("generate", "microworld", "--out", tmp_path / "data", *flags).code == 0
    examples = read_examples(tmp_path / "data")
    assert {one["color"] for e in examples for one in e.scene.objects} == {"rot", "grün"}
    for example in examples:
        named = {"rot", "grün"} & set(re.split(" is | are ", example.text)[0].split())
        assert all(named <= {example.scene.objects[i]["color"]} for i in example.target)


@pytest.mark.parametrize(
    ("words", "flags", "message"),
    [
        ({"colors": ["red", "mauve"]}, (), "'mauve' has no pronunciation"),
        ({"pronunciations": {"red": "R EH1 D"}}, (), "unknown phoneme 'EH1'"),
        ({"colors": ["red", "small"]}, (), "'small' has two meanings"),
        ({"colours": []}, (), "`colours`"),
        ({}, ("--condition", "hard"), "`condition`"),
        ({}, ("--condition", "strong", "--held-out", "red cup"), "cannot read the object"),
        ({}, ("--held-out", "large red block"), "holds out no object"),
        ({}, ("--narrowing", "--max-objects", 2), "3 or more"),
    ],
)
def test_mistakes_are_named(cli, tmp_path, words, flags, message):
    (tmp_path / "words.json").write_text(json.dumps(words))
    flags = ("--out", tmp_path / "data", "--words", tmp_path / "words.json", *flags)
    finished = cli("generate", "microworld", *flags)
    assert finished.code == 2
    assert message in finished.err
    assert not (tmp_path / "data").exists()
