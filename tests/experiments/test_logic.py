import json
from dataclasses import replace

import pytest

from groundling import Example, Scene
from groundling.experiments.logic.equivalence import are_equivalent, outcomes
from groundling.experiments.logic.grounding import MeaninglessError, formula_of, grounded
from groundling.experiments.logic.outside import ORIGINAL_SETS, find_files
from groundling.experiments.logic.readings import has_true_formula
from groundling.experiments.logic.recipe import tables
from groundling.experiments.logic.tasks import generated
from groundling.inference.answer import Answer
from groundling.logic.formulas import (
    ANYTHING,
    AS_MANY,
    AT_LEAST,
    EVERY,
    MORE,
    NO,
    SOME,
    And,
    Is,
    Not,
    Quantified,
    Quantifier,
    Ranked,
    Related,
    Which,
)
from groundling.logic.notation import from_data, to_data
from groundling.models.nes.logic.steps import REVERSED
from groundling.runtime.explanation import Conjunction, Exists, Explanation, Predicate

GRAY, CROSS, ELLIPSE = Is("gray"), Is("cross"), Is("ellipse")
SCENE = Scene(objects=[])


def counted(sides, number, things):
    return Quantified(Quantifier(sides, number), ANYTHING, things)


def some(*parts):
    return Quantified(SOME, ANYTHING, And(parts))


def explanation(*predicates, formula=None):
    words = [Predicate(word, 0, 1, names.split(), False, (), True) for word, names in predicates]
    return Explanation("", Exists(1, {}, Conjunction(1, tuple(words))), (), None, SCENE, formula)


@pytest.mark.parametrize(
    ("true", "shown", "alike"),
    [
        (Quantified(EVERY, CROSS, GRAY), Quantified(NO, CROSS, Not(GRAY)), True),
        (Quantified(EVERY, CROSS, GRAY), Quantified(EVERY, GRAY, CROSS), False),
        (counted(MORE, 4, And((GRAY, CROSS))), counted(AT_LEAST, 5, And((CROSS, GRAY))), True),
        (counted(AS_MANY, 5, And((GRAY, CROSS))), counted(AT_LEAST, 5, And((GRAY, CROSS))), False),
        (counted(AS_MANY, 5, GRAY), counted(AS_MANY, 5, Is("red")), False),
        (counted(AT_LEAST, 0, GRAY), counted(AT_LEAST, 0, ANYTHING), True),
        (some(CROSS, Related("left", SOME, GRAY)), some(GRAY, Related("right", SOME, CROSS)), True),
        (
            some(CROSS, Related("left", SOME, GRAY)),
            some(CROSS, Related("above", SOME, GRAY)),
            False,
        ),
        (
            some(CROSS, Related("left", NO, ELLIPSE)),
            Quantified(NO, CROSS, Related("left", SOME, ELLIPSE)),
            False,
        ),
        (
            some(GRAY, Ranked("leftmost", CROSS)),
            some(Ranked("leftmost", And((GRAY, CROSS)))),
            False,
        ),
    ],
)
def test_equivalence_sees_through_wording_and_notices_near_misses(true, shown, alike):
    assert are_equivalent(true, shown) is alike


def test_the_generators_sentences_are_tried_on_scenes_of_both_outcomes():
    rows = generated("all", 0, 0, {"scenes": 0, "validation_scenes": 0, "test_scenes": 8})
    constant = [row for row in rows if len(outcomes(from_data(row.annotations["formula"]))) < 2]
    assert {row.tags[0] for row in rows} >= {"chain", "holder", "count", "which"}
    assert not constant


def test_words_are_grounded_through_the_generators_vocabulary():
    shown = Ranked(f"second leftmost{REVERSED}", Related("the left of", SOME, Is("crosses")), 2)
    assert grounded(shown) == Ranked("rightmost", Related("left", SOME, CROSS), 2)
    assert grounded(Is("shapes")) == grounded(Is("exactly"), idle_words=True) == ANYTHING
    for wrong in (Is("exactly"), Related("?", SOME, GRAY), Ranked("left above", GRAY)):
        with pytest.raises(MeaninglessError):
            grounded(wrong)


def test_a_conjunction_gives_its_formula_whichever_variable_is_first():
    true = some(CROSS, Related("left", SOME, GRAY))
    for subject, other in (("e1", "e2"), ("e2", "e1")):
        words = [("cross", subject), ("is", ""), ("gray", other)]
        right, wrong = (
            grounded(formula_of(explanation(*words, ("left", names))))
            for names in (f"{subject} {other}", f"{other} {subject}")
        )
        assert are_equivalent(true, right) and not are_equivalent(true, wrong)


def test_a_question_must_ask_about_the_right_attribute():
    notes = {"formula": to_data(Which("color", CROSS))}
    example = Example(SCENE, "what color is the cross ?", answer="red", annotations=notes)
    answer = Answer(*[None] * 6, [], explanation=explanation(formula=Which("which", CROSS)))
    assert has_true_formula(example, replace(answer, answer="blue"))
    assert not has_true_formula(example, replace(answer, answer="cross"))


def test_targets_are_judged_by_the_worst_seed_and_nlvr_by_the_mean():
    def runs(*accuracies):
        rest = {"consistency": 0.5, "cpu_seconds": 1, "semantics": "logic"}
        return [{"accuracy": accuracy, **rest} for accuracy in accuracies]

    results = {"ratio": runs(1, 0.985), "nlvr": runs(0.89, 0.93), "mac-ratio": runs(0.6)}
    ratio, nlvr, _ = tables(results)[0].rows
    assert ratio[1:5] == ["98.5", "99 (missed)", "100.0 98.5", "60.0"]
    assert nlvr[2] == "90 as the mean, which is 91.0"


def test_outside_files_are_found_at_any_depth(tmp_path):
    for corpus, row in (("a-corpus", {"text": ""}), ("nlvr/inner", {"structured_rep": []})):
        (tmp_path / corpus).mkdir(parents=True)
        for part in ("train", "dev"):
            (tmp_path / corpus / f"{part}.json").write_text(json.dumps(row))
    folder = tmp_path / "examples" / ORIGINAL_SETS[0]
    folder.mkdir(parents=True)
    (folder / "agreement.txt").touch()
    assert find_files("nlvr", tmp_path)["dev"] == str(tmp_path / "nlvr/inner/dev.json")
    assert find_files("nlvr", tmp_path / "a-corpus") == {}
    for data in (tmp_path, folder):
        assert find_files("shapeworld", data) == {ORIGINAL_SETS[0]: str(folder)}


def test_a_row_runs_with_its_measures_and_absent_data_is_named(cli, tmp_path):
    command = ["reproduce", "logic", "--quick", "--out", tmp_path, "--jobs", 1, "--only"]
    refused = cli(*command, "mac-nlvr")
    assert refused.code == 2 and "--data" in refused.err
    done = json.loads(cli(*command, "how-many", "--json").out)
    (run,) = done["data"]["how-many"]
    assert len(done["tables"]) == 3 and run["semantics"] == "logic"
    assert run["formulas"]["misread"][0]["formula"].startswith("#(") and run["wrong"]
