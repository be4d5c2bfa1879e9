import json
import re
from dataclasses import replace

import pytest

from groundling.errors import GroundlingError
from groundling.inference.predicates import as_predicates
from groundling.render import steps
from groundling.render.display import displayable
from groundling.render.marks import region_marks
from groundling.render.page import answer_page
from groundling.render.scene_art import SceneArt
from groundling.render.search_sheet import hit_reason, search_sheet
from groundling.render.summary import VARIABLE_COLOURS
from groundling.render.terminal import answer_text
from groundling.retrieval.index import Entry
from groundling.retrieval.scoring import Scorer
from groundling.retrieval.search import Hit
from tests.render.answers import make_answer, scenes
from tests.render.markup import Parsed
from tests.render.test_answers import HOSTILE, printed, views
from tests.render.worked import (
    CIRCLES,
    EVERY,
    HOW_MANY,
    RED,
    SECOND,
    SHAPES,
    TWO,
    sentence,
    things,
    trays,
    word,
    worked_answer,
)

MOST = replace(EVERY, label="> 1/2", score=0.9)
MORE = sentence("counts-compared", ">", 0.1, RED, CIRCLES)
EITHER = sentence("connected", "∨", 0.97, EVERY, TWO)
WHICH = sentence("which", "blue", 0.9, CIRCLES)
CLOSER = things("compared", "closer", [2], RED, CIRCLES)


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (things("anything", "", [0, 1, 2]), "everything"),
        (things("not", "¬", [1, 2], RED), "not in A"),
        (things("and", "∧", [], RED, CIRCLES), "in A and B"),
        (things("or", "∨", [0, 1], RED, CIRCLES), "in A or B"),
        (things("related", "left of ≥ 2", [], RED), "related by left of to at least 2 of A"),
        (things("related", "? ≥ 2", [], RED), "related in an unnamed way to at least 2 of A"),
        (things("related", "? ≥ 2", [], RED, words=(0,)), "related by ? to at least 2 of A"),
        (things("ranked", "?⁻¹ #2", [], RED), "2nd of A, ranked in an unnamed order"),
        (
            things("compared", "?", [], RED, CIRCLES),
            "further on an unnamed scale than one of B, measured from one of A",
        ),
        (things("related", "holds = 0", [], RED), "holding none of A"),
        (CLOSER, "closer than one of B, measured from one of A"),
        (SECOND, "2nd of A, ranked by leftmost"),
        (
            things("ranked", "nearest #11", [], RED, CIRCLES),
            "11th of A, ranked by nearest, measured from one of B",
        ),
        (EVERY, "all of A are in C"),
        (MOST, "more than half of A are in C"),
        (replace(EVERY, label="< 1/3"), "less than 1/3 of A are in C"),
        (replace(EVERY, label="≠ 1/1"), "not all of A are in C"),
        (replace(TWO, label="= 1"), "there is exactly 1 in B"),
        (replace(TWO, label="= 0"), "there are none in B"),
        (MORE, "there are more in A than in B"),
        (EITHER, "D or E is true"),
        (replace(EITHER, label="←"), "if E is true, so is D"),
        (replace(EITHER, label="<0110>"), "<0110> of D and E"),
        (HOW_MANY, "how many are in B"),
        (WHICH, "the word for the one in A"),
    ],
)
def test_each_operator_in_plain_words(step, expected):
    assert "".join(piece.text for piece in steps.lines(step)[-1].wording) == expected
    assert expected in re.sub("[“”]", "", answer_text(worked_answer(step), "verify"))


@views
@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (EVERY, "Counted 2 of 3: regions 0, 2. Counter-example: region 1."),
        (replace(EVERY, members=(), counterexamples=()), "nothing of that kind to check"),
        (replace(TWO, members=()), "Counted 0."),
        (replace(HOW_MANY, members=()), "Counted 2: regions 0, 2."),
        (SECOND, "In 2nd place: region 1. Rivals: regions 0, 2."),
        (MORE, "Counted 1 against 1."),
        (EITHER, "The second part is true. Counted 2: regions 0, 2."),
        (replace(WHICH, operands=(SHAPES,)), "fits regions 0, 1, 2, not just one"),
        (replace(RED, scores=(0.9, 0.45, 0.0)), "unsure of"),
        (replace(RED, scores=(0.02, 0.1, 0.0), members=()), "nearest"),
    ],
)
def test_what_decided_the_answer_is_said(view, step, expected):
    assert expected in " ".join(view(worked_answer(step), "verify").split())


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (EVERY, {0: "counted", 1: "counter-example", 2: "counted"}),
        (MOST, {0: "counted", 1: "not counted", 2: "counted"}),
        (TWO, {0: "counted", 1: "in A", 2: "counted"}),
        (SECOND, {0: "rival", 1: "2nd", 2: "rival"}),
        (MORE, {0: "in A", 1: "in B"}),
        (CLOSER, {0: "in A", 1: "rival"}),
        (EITHER, {0: "counted for E", 1: "counter-example", 2: "counted for E"}),
    ],
)
def test_the_roles_of_regions(step, expected):
    marks = region_marks(worked_answer(step).explanation)
    assert {region: mark.label for region, mark in marks.items()} == expected


@pytest.mark.parametrize("scene", [*scenes().values(), trays()])
def test_every_kind_of_scene_is_marked_in_the_page_and_the_terminal(scene):
    answer = worked_answer(scene=scene)
    page = Parsed(displayable(answer, "verify")._repr_html_())
    page.assert_inert()
    assert "counter-example #1" in page.text
    assert "counted #2" in page.text
    coloured = printed(answer, force_terminal=True, color_system="truecolor")
    assert ("▀" in coloured) == (scene.objects is None)
    narrow = printed(answer, encoding="ascii", width=40)
    assert "counter-example: region 1" in narrow
    assert max(map(len, narrow.splitlines())) <= 40


@views
def test_users_words_stay_text(view):
    hostile = HOSTILE + "{0}\x1b[2J\u202e"
    inner = things("related", f"{hostile} ≥ 1", [0], word(hostile, 1))
    tree = sentence("which", hostile, 0.9, things("ranked", f"{hostile} #1", [0], inner))
    answer = replace(worked_answer(tree, text=hostile), answer=hostile, answer_probability=0.9)
    text = " ".join(view(answer, "ask").split())
    assert HOSTILE + r"{0}\x1b[2J\u202e the answer" in text
    assert not re.search("[\x1b\u202e]", text)
    Parsed(answer_page(answer, "ask")).assert_inert()


@views
def test_a_question_is_headed_by_its_answer_even_if_that_is_zero(view):
    answer = replace(worked_answer(HOW_MANY), answer=0, answer_probability=0.9)
    text = " ".join(view(answer, "ask").split())
    assert "→ 0 the answer, with probability 0.90" in text
    assert "candidate" not in text.lower()
    assert "No answer" in view(worked_answer(), "ask")


def test_each_holder_has_a_map_of_its_own_things():
    art = SceneArt(trays())
    assert [(holder.region, holder.things) for holder in art.holders] == [(1, [0, 2]), (3, [4])]
    assert art.holders[0].places[0] == art.holders[1].places[4]
    assert (art.positions, art.loose) == ({}, [5])
    page = Parsed(answer_page(make_answer(trays()), "verify"))
    assert len(page.with_class("gl-map")) == 2
    assert "#3 tray holds 1" in page.text


@pytest.mark.parametrize("scene", [*scenes().values(), trays()])
def test_a_search_sheet_marks_an_explained_hit(scene):
    second = Hit(0.9, Entry(1, None, scene), 0)
    first = replace(second, explanation=worked_answer(scene=scene).explanation)
    assert "Counter-example: region 1" in hit_reason(first)
    pink = tuple(bytes.fromhex(VARIABLE_COLOURS[3][1:]))
    for one, is_marked in ((first, True), (second, False)):
        assert (pink in {colour for _, colour in search_sheet([one]).getcolors(10**6)}) == is_marked


def test_search_says_why_of_a_text_that_is_read_as_steps(cli, pixel_model, pixel_data, monkeypatch):
    monkeypatch.setattr(Scorer, "explanation", lambda *_: worked_answer().explanation)
    search = ("search", pixel_model, pixel_data, "a red square", "--top", 2)
    assert cli(*search).out.count("Counter-example") == 2
    result = json.loads(cli(*search, "--json").out)["results"][0]
    assert (result["region"], result["explanation"]["version"]) == (None, 2)


def test_parse_says_why_steps_are_not_predicates():
    with pytest.raises(GroundlingError, match="a list of predicates cannot express"):
        as_predicates(worked_answer())


def test_a_superlative_is_explained_by_its_ranking_and_not_as_a_count_of_one():
    tree = sentence("quantified", "≥ 1", 0.98, SECOND, members=(1,))
    assert steps.reason(tree) == "In 2nd place: region 1. Rivals: regions 0, 2."
    assert region_marks(worked_answer(tree).explanation)[1].label == "2nd"
