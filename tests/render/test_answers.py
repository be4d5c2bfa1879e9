import base64
import io
import json
import pickle
import re
from dataclasses import replace

import pytest
from PIL import Image
from rich.console import Console

from groundling.data.schema import Scene
from groundling.render.display import displayable
from groundling.render.page import answer_page
from groundling.render.scene_art import SceneArt
from groundling.render.summary import VARIABLE_COLOURS
from groundling.render.templating import stylesheet
from groundling.render.terminal import answer_text, answer_view
from tests.render.answers import BOXES, make_answer, picture, scenes
from tests.render.markup import Parsed

HOSTILE = '"><script>x()</script>[/bold][red]{{7*7}}:smile:'


def page_text(answer, question):
    return Parsed(answer_page(answer, question)).text


def printed(answer, question="verify", encoding="utf-8", **options):
    stream = io.TextIOWrapper(io.BytesIO(), encoding=encoding)
    Console(file=stream, _environ={}, **options).print(answer_view(answer, question))
    return stream.buffer.getvalue().decode(encoding)


views = pytest.mark.parametrize("view", [answer_text, page_text])


@views
@pytest.mark.parametrize("kind", ["image", "images", "objects"])
def test_a_false_sentence_shows_its_form_its_failing_word_and_the_next_assignment(view, kind):
    answer = make_answer(scenes()[kind])
    text = view(answer, "verify")
    assert "False" in text
    assert answer.explanation.logical_form in text
    assert "“green” fails: it scores 0.03 on region 1." in text
    assert "circle 0.01" in text


@views
@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"referents": []}, "None nothing fits; region 0 comes nearest"),
        ({"referents": [1]}, "Region 1 the only one that fits"),
        ({"referents": [0, 2]}, "Several regions 0, 2 fit"),
        ({"referents": None, "candidate_fits": None}, "Region 0 the best choice"),
        ({"box_source": "proposed"}, "Boxes were proposed"),
        ({"box_source": "detected"}, "Boxes were detected"),
        ({"explanation": None}, "no word-by-word explanation"),
        ({"unknown_words": ["green"]}, "Unknown words: green"),
    ],
)
def test_what_find_says(view, changes, expected):
    assert expected in " ".join(view(make_answer(**changes), "find").split())


@views
@pytest.mark.parametrize(
    "scene", [Scene(image=picture(), boxes=[]), Scene(images=[]), Scene(objects=[])]
)
def test_an_empty_scene(view, scene):
    nothing = {"referent": None, "candidate_probabilities": [], "candidate_fits": []}
    text = view(make_answer(scene, bindings={"e1": None, "e2": None}, **nothing), "find")
    assert "the scene has no regions" in text
    assert "no region is left for e2" in text


@views
def test_a_negated_word_and_a_sentence_that_reads_no_variable(view):
    answer = make_answer(words=[("hm", 1.0, ())], bindings={}, failing_word=None)
    assert "⊤" in view(answer, "verify")
    answer = make_answer(words=[("red", 0.1, ("e1",))], bindings={"e1": 0}, failing_word=0)
    object.__setattr__(answer.explanation.words[0], "negated", True)
    assert "∃ e1. ¬red(e1)" in view(answer, "verify")


@views
def test_users_text_stays_text(view):
    word = HOSTILE + "\x1b[2J\u202e\ud800"
    scene = Scene(objects=[{word: word, "x": 0.5, "y": 0.5}], names=[word])
    answer = make_answer(scene, [(word, 0.1, ("e1",))], {"e1": 0}, 0, unknown_words=[word])
    text = view(answer, "verify")
    assert HOSTILE + r"\x1b[2J\u202e\ud800" in text
    assert not re.search("[\x1b\u202e\ud800]", text)
    Parsed(answer_page(answer, "verify")).assert_inert()


@pytest.mark.parametrize("kind", ["image", "images", "objects"])
def test_bound_regions_are_named_as_well_as_coloured(kind):
    page = Parsed(answer_page(make_answer(scenes()[kind], bindings={"e1": 2, "e2": 0}), "verify"))
    page.assert_inert()
    assert "e1 #2" in page.text
    assert "e2 #0" in page.text


def test_a_large_photograph_is_scaled_down_and_its_boxes_stay_in_place():
    boxes = [[1000, 300, 2000, 1500], [3000, -50, 9000, 3000], [0.1, 0.1, 0.2, 0.2]]
    page = Parsed(
        answer_page(make_answer(Scene(image=Image.new("RGB", (4000, 3000)), boxes=boxes)), "verify")
    )
    url = next(attributes["src"] for tag, attributes in page.elements if tag == "img")
    assert Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).size == (1024, 768)
    assert [box["style"] for box in page.with_class("gl-box")[:2]] == [
        "left:25.00%;top:10.00%;width:25.00%;height:40.00%",
        "left:75.00%;top:0.00%;width:25.00%;height:100.00%",
    ]


@pytest.mark.parametrize("scale", [1, 900, -3])
def test_the_map_keeps_the_order_of_positions_at_any_scale(scale):
    objects = [
        {"x": 0.1 * scale, "y": 0.9 * scale},
        {"x": 0.8 * scale, "y": 0.2 * scale},
        {"x": "a"},
    ]
    first, second = SceneArt(Scene(objects=objects)).positions.values()
    assert (first.left < second.left) == (first.top > second.top) == (scale > 0)
    assert all(0 < value < 100 for p in (first, second) for value in (p.left, p.top))


@pytest.mark.parametrize("kind", ["image", "images"])
def test_only_a_terminal_with_colour_gets_the_picture(kind):
    answer = make_answer(scenes()[kind])
    coloured = printed(answer, force_terminal=True, color_system="truecolor")
    assert "▀" in coloured
    assert "2;255;0;0" in coloured
    assert "▀" not in printed(answer)
    assert "▀" not in printed(answer, force_terminal=True, color_system="truecolor", no_color=True)


def test_a_narrow_terminal_and_one_without_unicode():
    assert max(map(len, printed(make_answer(), width=40).splitlines())) <= 40
    assert "E e1 e2. red(e1) & square(e1)" in printed(make_answer(), encoding="ascii")


def test_a_displayable_answer_is_the_same_data_and_shows_itself():
    answer = make_answer(Scene(image=picture(), boxes=BOXES))
    shown = displayable(answer, "find")
    assert json.dumps(shown.to_dict()) == json.dumps(answer.to_dict())
    assert str(shown) == str(shown.explanation) == answer_text(answer, "find")
    assert str(pickle.loads(pickle.dumps(shown))) == str(shown)
    assert "nothing fits" in Parsed(shown.explanation._repr_html_()).text
    assert "False" in displayable(replace(answer, explanation=None), "verify")._repr_html_()


def test_the_styles_are_scoped_and_use_the_terminals_colours():
    rules = re.sub(r"/\*.*?\*/|\([^()]*\)", "", stylesheet())
    selectors = [s.strip() for rule in re.findall(r"([^{}]+)\{", rules) for s in rule.split(",")]
    assert len(selectors) > 50
    assert all(selector.startswith((".gl", "@")) for selector in selectors)
    assert tuple(re.findall(r"--gl-colour: (#\w+)", rules)) == VARIABLE_COLOURS
