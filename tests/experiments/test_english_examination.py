"""The examination itself: its truth, its balance and its marking. No model takes part."""

import json
from collections import Counter
from dataclasses import replace
from itertools import permutations
from random import Random
from statistics import fmean
from types import SimpleNamespace

import pytest
from PIL import Image

from groundling.errors import GroundlingError
from groundling.experiments.english import new_words, photos, recipe
from groundling.experiments.english.exact import scoring
from groundling.experiments.english.exact.cases import draw_cases, value_of
from groundling.experiments.english.exact.geometry import RELATIONS, Layout, Rect, frame_of
from groundling.experiments.english.exact.meanings import read_meaning
from groundling.experiments.english.exact.wordings import PARTS, Said, Wording, fill, read_wordings
from groundling.experiments.english.tables import tables
from groundling.experiments.runs import Settings
from groundling.inference.answer import Answer
from groundling.logic.evaluation import Evaluator
from groundling.runtime.doubt import Doubt

SILENT = Answer(None, None, None, None, None, None, [])


@pytest.fixture(scope="module")
def cases():
    return scoring.cases_of("development")


class Listener:
    def __init__(self, answer, detections=()):
        self._answer, self._detections = answer, detections

    def predict(self, rows):
        return map(self._answer, rows)

    def prepare(self, scene, detector):
        assert scene.boxes is None and scene.names is None
        return SimpleNamespace(scene=replace(scene, boxes=self._detections), box_source="detected")


def saying(value):
    field = {bool: "verdict", int: "answer", list: "referents"}[type(value)]
    return replace(SILENT, **{field: value})


def test_the_parts_are_even_and_share_no_wording():
    parts = [read_wordings(part) for part in PARTS]
    assert [list(Counter(one.kind for one in part).values()) for part in parts] == [[50] * 7] * 2
    distinct = len({one.template.lower() for part in parts for one in part})
    assert distinct == 700


def test_every_test_wording_can_be_drawn():
    unfilled = sum("{" in next(draw_cases(one, 1)).text for one in read_wordings("test"))
    assert unfilled == 0


def test_answers_are_balanced(cases):
    for kind in {case.wording.kind for case in cases}:
        values = [case.expected for case in cases if case.wording.kind == kind]
        if verdicts := [value for value in values if isinstance(value, bool)]:
            assert fmean(verdicts) == 0.5
    counts = Counter(case.expected for case in cases if type(case.expected) is int)
    assert counts[0] > 15 and len(counts) > 8 and max(counts.values()) < 0.33 * counts.total()
    sets = [case.expected for case in cases if isinstance(case.expected, list)]
    assert 0.05 < fmean(not referents for referents in sets) < 0.2
    assert {len(case.scene.boxes) for case in cases} == set(range(15))
    assert {case.nouns for case in cases} == {"plain", "trap", "invented", "synonym", "typo"}


@pytest.mark.parametrize(
    ("meaning", "expected"),
    [
        ("count(A)", 3),
        ("count(A) > count(B)", True),
        ("count(A) >= n and none(C)", True),
        ("A & ~wears(B)", [1, 2]),
        ("every(A, has(B))", False),
        ("leftmost(A, n)", [1]),
        ("largest(A)", [2]),
        ("A & edge", [2]),
        ("midmost(A)", [1]),
        ("A & between(leftmost(A), rightmost(A))", [1]),
        ("some(leftmost(A) & left(rightmost(A)))", True),
        ("some(b & part_of(A >= 2))", False),
        ("highest(A)", None),
        ("A & left_side", None),
    ],
)
def test_truth_in_a_scene_worked_by_hand(meaning, expected):
    people = [Rect(0.16, 0.4, 0.26, 0.6), Rect(0.45, 0.4, 0.55, 0.6), Rect(0.8, 0.38, 1, 0.7)]
    layout = Layout(frame_of((100, 100)), [*people, Rect(0.18, 0.4, 0.22, 0.44)], "AAAB")
    assert value_of(read_meaning(meaning, 2).formula, Evaluator(layout)) == expected


def test_answers_agree_with_plain_arithmetic_on_the_names_and_pixels():
    wording = Wording("relations", "{as} left of the {b}", "A & left(b)")
    checked = 0
    for case in draw_cases(wording, 120):
        names, boxes = case.scene.names, case.scene.boxes
        if case.classes["B"] in names and case.classes["A"] in names:
            landmark = boxes[names.index(case.classes["B"])]
            own = [box for box, name in enumerate(names) if name == case.classes["A"]]
            by_edges = [box for box in own if boxes[box][2] < landmark[0]]
            by_centres = [box for box in own if sum(boxes[box][::2]) < sum(landmark[::2])]
            assert case.expected == by_edges == by_centres
            checked += 1
    assert checked > 20


def test_opposite_relations_never_both_hold(cases):
    opposites = [("left", "right"), ("above", "below"), ("near", "far"), ("inside", "overlaps")]
    for case in cases[::10]:
        frame = frame_of(case.scene.image.size)
        unit = case.scene.image.width / frame.x1
        boxes = [Rect(*(corner / unit for corner in box)) for box in case.scene.boxes]
        for one, other in permutations(boxes, 2):
            for pair in opposites:
                assert not all(RELATIONS[name](one, other, frame) for name in pair)


def test_slots_get_articles_plurals_and_capitals():
    nouns = {"A": Said("RBC", "RBCs"), "B": Said("knife", "knives")}
    assert fill("{1a}, {1b}, {bs}", nouns, 2, Random(0)) == "an RBC, a knife, knives"
    assert fill("NO {bs}", nouns, 2, Random(0)) == "NO KNIVES"


def test_only_wrong_answers_are_listed_and_the_model_gets_no_hint(cases):
    own = [case for case in cases if case.wording.kind == "count"]
    truths = {(case.text, case.scene.boxes): case.expected for case in own}

    def never_zero(row):
        assert not row.supervised and not row.tags
        return saying(truths[row.text, row.scene.boxes] or 1)

    failures = scoring.development_failures(Listener(never_zero), ["count"])
    assert [one.text for one in failures] == [case.text for case in own if case.expected == 0]
    assert {(one.expected, one.got) for one in failures} == {(0, 1)}


def test_an_answer_of_another_kind_is_wrong():
    assert not scoring.is_right(saying(1), True)
    assert not scoring.is_right(saying(False), 0)
    assert not scoring.is_right(saying([0, 1]), [0])
    assert scoring.is_right(saying([]), [])


def test_new_words_are_tested_on_fresh_sentences():
    lessons, tests = new_words.draw_rows(0, tested=10)
    assert list(Counter(row.tags[0] for row in lessons).values()) == [20] * 10
    assert all(row.tags[0] in row.text and row.supervised for row in lessons + tests)
    assert not {row.text for row in lessons} & {row.text for row in tests}
    pets = [row for row in lessons if row.tags[0] == "fep" and row.target]
    assert {row.scene.names[box] for row in pets for box in row.target} == {"cat", "dog"}
    truths = {row.scene: new_words.expected(row) for row in tests}
    marks = new_words.mark(Listener(lambda row: saying(truths[row.scene])), tests)
    assert all(mark["right"] for mark in marks) and sum(m["new_frame"] for m in marks) == 20


@pytest.fixture
def corpus(tmp_path):
    Image.new("RGB", (100, 100)).save(tmp_path / "a.png")
    scene = {"image": "a.png", "boxes": [[0, 0, 20, 20], [40, 40, 90, 90]], "names": ["a", "b"]}
    rows = [
        scene | {"text": text, "target": target, "group": str(group), "tags": ["game"]}
        for group in range(40)
        for target, text in enumerate(["small", "big"])
    ]
    (tmp_path / photos.PHRASES).write_text("\n".join(map(json.dumps, rows)))
    return tmp_path


def test_photographs_are_halved_by_group(corpus):
    halves = [photos.read_photos(corpus / photos.PHRASES, part) for part in PARTS]
    first, second = ({photo[0].group for photo in half} for half in halves)
    assert not first & second and len(first | second) == 40 and 12 < len(first) < 28


def test_phrases_are_marked_without_their_targets_and_tabled(corpus):
    def first_box(row):
        assert not row.target and row.scene.names is None
        return replace(SILENT, referent=0, doubts=[Doubt("weak-model", "")] * (row.text == "big"))

    photo = photos.read_photos(corpus / photos.PHRASES, "test")[0]
    marks = list(photos.mark_phrases(Listener(first_box), photo, with_names=False))
    assert [(m["right"], m["baseline"]) for m in marks] == [(True, False), (False, True)]
    scores, _, doubts = tables({"names": marks})
    assert scores.rows[0][4:] == ["72 (missed)", "50.0"]
    assert doubts.rows[0][2:] == ["50.0", "100.0", "50.0", "+8, keeping 60 (missed)"]


@pytest.mark.parametrize(
    ("boxes", "right"), [([[0, 0, 20, 11]], True), ([[0, 0, 20, 9]], False), ([], False)]
)
def test_a_detected_box_must_overlap_the_target_by_half(corpus, boxes, right):
    listener = Listener(lambda _: replace(SILENT, referent=0 if boxes else None), boxes)
    photo = photos.read_photos(corpus / photos.PHRASES, "test")[0]
    assert [mark["right"] for mark in photos.mark_detected(listener, photo, "any")] == [
        right,
        False,
    ]


def test_a_row_on_photographs_asks_for_them(tmp_path):
    with pytest.raises(GroundlingError, match="--data FOLDER, with coco_phrases"):
        recipe.run(Settings(tmp_path, only=("names",)))
