import json
from dataclasses import replace
from itertools import product
from random import Random

import pytest
from scipy import stats

from groundling.data.writing import write_dataset
from groundling.evaluation.comparison import paired_difference, sign_flip_p_value
from tests.small_world import references, statements

SCENE = [{"x": 0.1}, {"x": 0.9}]
ROWS = [
    {"id": 1, "text": "a", "label": True, "split": "train"},
    {"id": 2, "text": "b", "label": False, "split": "test", "tags": ["t"]},
    {"id": 3, "text": "c", "target": 1, "split": "test"},
    {"id": 4, "text": "d", "target": [], "split": "test"},
]
DECISIONS = [{"verdict": True}, {"referent": 1}, {"referents": []}]


@pytest.fixture
def score(cli, tmp_path):
    def run(answers, *options, name="answers.jsonl"):
        lines = [json.dumps({"objects": SCENE} | row) for row in ROWS]
        (tmp_path / "examples.jsonl").write_text("\n".join(lines))
        text = answers if isinstance(answers, str) else "\n".join(map(json.dumps, answers))
        (tmp_path / name).write_text(text)
        return cli("evaluate", tmp_path, "--predictions", tmp_path / name, *options)

    return run


def test_a_models_own_answers_score_as_it_does(cli, cups_model, tmp_path):
    rows = [*statements(6, seed=1), *references(9, True), *references(9, False)]
    rows = [
        replace(row, tags=[f"t{i % 2}"], split="test" if i % 3 else None)
        for i, row in enumerate(rows)
    ]
    data, lines, table = tmp_path / "data", tmp_path / "a.jsonl", tmp_path / "a.csv"
    write_dataset(rows, data)
    lines.write_text(cli("predict", cups_model, data).out)
    cli("predict", cups_model, data, "--csv", table)
    own = json.loads(cli("evaluate", cups_model, data, "--json").out)
    for file in (lines, table):
        scored = json.loads(cli("evaluate", data, "--predictions", file, "--json").out)
        for name in ("split", "n", "accuracy", "interval", "by_kind", "by_tag"):
            assert scored[name] == own[name]
        assert scored["calibration_error"] == pytest.approx(own["calibration_error"], abs=1e-4)

    (tmp_path / "no.jsonl").write_text('{"verdict": 0, "referent": 0, "referents": []}\n' * 36)
    both = ["evaluate", cups_model, data, "--predictions", tmp_path / "no.jsonl"]
    compared = json.loads(cli(*both, "--json").out)
    first, second = (system["accuracy"] for system in compared["systems"])
    assert first == own["accuracy"] > second
    assert compared["comparison"]["difference"] == pytest.approx(first - second)
    assert "First less second: +" in cli(*both).out


@pytest.mark.parametrize(
    ("name", "answers"),
    [
        ("a.jsonl", DECISIONS),
        ("a.jsonl", [{}, *DECISIONS]),
        ("a.jsonl", [DECISIONS[i - 2] | {"id": key} for i, key in ((4, "4"), (2, 2.0), (3, 3))]),
        ("a.csv", "ID;Verdict;Referent;Referents;ms\n3;;1;;9\n2;WAHR;;;9\n4;;;[];9\n"),
    ],
)
def test_bare_decisions_are_joined_by_id_or_in_order(score, name, answers):
    scored = json.loads(score(answers, "--json", name=name).out)
    kinds = {kind: one["accuracy"] for kind, one in scored["by_kind"].items()}
    assert kinds == {"label": 0, "choice": 1, "set": 1} and scored["calibration_error"] is None
    assert score(answers, name=name).out.startswith("Accuracy 66.7% on the test split")


def test_probabilities_decide_unless_there_is_a_decision(score):
    answers = [
        {"probability": 0.2},
        {"candidate_probabilities": [0.2, 0.8]},
        {"candidate_fits": [0.2, 0]},
    ]
    scored = json.loads(score(answers, "--json").out)
    assert scored["accuracy"] == 1 and scored["calibration_error"] == pytest.approx(0.2)
    answers[0]["verdict"] = True
    assert json.loads(score(answers, "--json").out)["by_tag"]["t"]["accuracy"] == 0


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ("", "has no rows"),
        ("true\nfalse\ntrue", "row 1: expected one JSON object"),
        (DECISIONS[:2], "has 2 answers, but the data has 4 rows, of which 3"),
        ([{"id": 2, "verdict": True}], "no answer for 2 of the 3"),
        ([{"id": 9}], "row 1: no row of the data has the id 9"),
        ([{"id": 2}, {"id": "2"}], "row 2: the id '2' is repeated"),
        ([{"text": "c", "verdict": True}, *DECISIONS[1:]], "row 1: its `text` is 'c'"),
        ([{"label": True}, *DECISIONS[1:]], "neither `verdict` nor `probability`"),
        ([{"verdict": "maybe"}, *DECISIONS[1:]], "`verdict` must be true or false"),
        ([{"probability": 80}, *DECISIONS[1:]], "from 0 to 1"),
        ([DECISIONS[0], {"referent": 2}, DECISIONS[2]], "row 2: `referent` must be one index"),
        ([DECISIONS[0], {"referent": [1]}, DECISIONS[2]], "`referent` must be one index"),
        ([*DECISIONS[:2], {"referents": 0}], "must be a list"),
        ([*DECISIONS[:2], {"candidate_fits": [0.1]}], "has 1 entries"),
    ],
)
def test_bad_answers_are_named(score, answers, message):
    done = score(answers)
    assert done.code == 2 and message in done.err


def test_it_takes_one_system_or_two(score, cli, tmp_path):
    again = ["--predictions", tmp_path / "answers.jsonl"]
    assert "+0.0 points" in score(DECISIONS, *again).out
    assert "give MODEL DATA" in score(DECISIONS, *again, *again).err
    assert "give MODEL DATA" in cli("evaluate", tmp_path).err
    assert "need a MODEL" in score(DECISIONS, "--report", tmp_path / "report.html").err


def test_the_p_value_is_that_of_trying_every_sign():
    totals = [3, -1, 0, 2, 2, -4, 1, 5]
    sums = [sum(signed) for signed in product(*((total, -total) for total in totals))]
    expected = sum(abs(one) >= sum(totals) for one in sums) / len(sums)
    assert sign_flip_p_value(totals) == pytest.approx(expected)
    assert sign_flip_p_value([0, 0]) == 1
    for size in (1, 50):  # The second is past the limit of the exact sum.
        p_value = sign_flip_p_value([size] * 530 + [-size] * 470)
        assert p_value == pytest.approx(stats.binomtest(530, 1000).pvalue, rel=0.1)


def test_copies_of_a_row_in_one_scene_add_no_evidence():
    gains = Random(0).choices([1, 0, -1], [3, 5, 2], k=60)
    once = paired_difference(gains, range(60))
    copied = paired_difference(gains * 8, [*range(60)] * 8)
    assert once.interval == pytest.approx(stats.ttest_1samp(gains, 0).confidence_interval())
    assert (copied.p_value, *copied.interval) == pytest.approx((once.p_value, *once.interval))
    assert paired_difference(gains * 8, range(480)).p_value < once.p_value / 10
