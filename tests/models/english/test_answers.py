import json
from dataclasses import replace
from random import Random

import pytest
from PIL import Image

from groundling import Example, Grounder, GroundlingError, Scene
from groundling.models.storage import READY_FOLDER
from tests.models.english.site_photo import drawn, see_colours


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("how many people have no helmet?", 1),
        ("Count the workers wearing hard hats.", 2),
        ("number of traffic cones on the truck", 1),
        ("how many helmtes are there", 2),
        ("how many dogs?", 0),
        ("how many objects are left of the truck?", 6),
    ],
)
def test_counts(english, site, text, count):
    answer = english.ask(site, text)
    assert (answer.answer, answer.doubts) == (count, [])


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("is everyone wearing a helmet?", False),
        ("every helmet is on a person", True),
        ("there is no dog", True),
        ("there isn't a truck", False),
        ("at least 3 people", True),
        ("more than three people", False),
        ("there are between 2 and 4 people", True),
        ("there are more helmets than trucks", True),
        ("the cone and the truck don't touch", False),
        ("the truck is at the edge of the picture", True),
        ("there is a truck but no helmet", False),
        ("are any two people touching each other?", False),
    ],
)
def test_verdicts(english, site, text, verdict):
    answer = english.ask(site, text)
    assert (answer.verdict, answer.doubts) == (verdict, [])


@pytest.mark.parametrize(
    ("text", "referents"),
    [
        ("the second person from the left", [2]),
        ("people without helmets", [2]),
        ("the person closest to the truck", [3]),
        ("show me the largest thing", [5]),
        ("the helmet on the rightmost person", [4]),
        ("the leftmost bicycle", []),
    ],
)
def test_referents(english, site, text, referents):
    assert english.find(site, text).referents == referents


@pytest.mark.parametrize(
    ("name", "said", "count"),
    [
        ("RBC", "RBCs", 2),
        ("RBC", "red blood cells", 2),
        ("hot dog", "hot dogs", 2),
        ("hot dog", "dogs", 0),
        ("cup_1", "cups", 2),
        ("no-helmet", "no-helmets", 2),
        ("no-helmet", "helmets", 0),
        ("mouse", "mice", 2),
        ("couch", "sofas", 2),
        ("Flurbnik", "flurbniks", 2),
    ],
)
def test_nouns_match_the_users_names(english, tmp_path, name, said, count):
    things = [(name, (50, 50, 150, 150), "red"), (name, (300, 60, 380, 170), "red")]
    scene = drawn(tmp_path / "a.png", [*things, ("tree", (400, 300, 500, 400), "green")])
    assert english.ask(scene, f"how many {said} are there?").answer == count


def test_an_unsure_detection_does_not_count(english, site):
    scene = replace(site, scores=[0.95, 0.9, 0.1, 0.9, 0.9, 0.9, 0.9])
    assert english.ask(scene, "how many people?").answer == 2


def test_looks_come_from_the_picture(site, monkeypatch):
    see_colours(monkeypatch)
    english = Grounder.load("english")
    assert english.find(site, "the blue person").referents == [2]
    assert english.ask(site, "what colour is the truck?").answer == "blue"
    assert english.ask(site, "how many helmets are not red?").answer == 1


@pytest.mark.parametrize(
    ("text", "kind"),
    [("how many snarfs are there?", "unknown-word"), ("how old is the truck?", "unfamiliar-form")],
)
def test_it_says_when_it_cannot_tell(english, site, text, kind):
    assert kind in [doubt.kind for doubt in english.ask(site, text).doubts]


def test_a_photograph_without_boxes_gets_no_verdict(english, tmp_path):
    Image.effect_noise((200, 200), 80).convert("RGB").save(tmp_path / "noise.png")
    try:
        answer = english.verify(Scene(image=tmp_path / "noise.png"), "there is no dog")
    except GroundlingError as error:
        assert "boxes" in str(error)
    else:
        assert answer.verdict is None and "boxes" in answer.doubts[0].message


def test_many_rows_get_the_answers_that_each_gets_alone(english, site):
    empty = replace(site, boxes=[], names=[])
    few = replace(site, boxes=site.boxes[:2], names=site.names[:2])
    texts = ["how many people have no helmet?", "every person has a helmet", "the left person"]
    rows = [Example(scene, text) for scene in (site, empty, few) for text in texts]
    for row, answer in zip(rows, english.predict(rows), strict=True):
        alone = english.ask(row.scene, row.text)
        for field in ("answer", "verdict", "referents"):
            assert getattr(answer, field) == getattr(alone, field)


def test_the_explanation_shows_a_name_as_one_word(english, site):
    explanation = english.ask(site, "how many traffic cones are on the truck?").explanation
    assert "traffic cones" in [word.word for word in explanation.words]


def test_it_is_small_enough_to_ship():
    assert 0 < sum(path.stat().st_size for path in READY_FOLDER.iterdir()) <= 10_000_000


def test_only_a_forced_choice_looks_at_the_picture_to_break_a_tie(english, site, monkeypatch):
    asked = []

    def likeness(_, scene, phrase, regions):
        asked.append(phrase)
        return [9.0 * (region == 3) for region in regions]

    monkeypatch.setattr("groundling.models.english.looks.LookJudge.likeness", likeness)
    found = english.find(site, "the person")
    assert (found.referent, found.referents, asked) == (2, [0, 2, 3], [])
    [chosen] = english.predict([Example(site, "the person", target=0)])
    assert (chosen.referent, chosen.referents, asked) == (3, [0, 2, 3], ["the person"])


def test_a_tie_stands_and_is_doubted_without_the_encoder(english, site, monkeypatch):
    def absent(*_):
        raise GroundlingError("no network")

    monkeypatch.setattr("groundling.encoders.siglip.Siglip.crops", absent)
    [chosen] = english.predict([Example(site, "the person", target=0)])
    assert (chosen.referent, [doubt.kind for doubt in chosen.doubts]) == (2, ["weak-model"])


def test_no_string_of_words_is_an_error(english, site, monkeypatch):
    see_colours(monkeypatch)
    random, words = Random(0), [*english.info.glossary.taught, *["person", "red", "helmet"] * 60]
    texts = [" ".join(random.choices(words, k=random.randint(1, 9))) for _ in range(150)]
    for text in ["what colour", "what is it made of", "?", "not", *texts]:
        answer = english.ask(site, text)
        assert json.dumps(answer.to_dict(), allow_nan=False) and str(answer.explanation), text


def test_an_absent_noun_is_blamed_and_not_its_relation(english, site):
    explanation = english.verify(site, "a person is near a dog").explanation
    assert explanation.words[explanation.failing_word].word == "dog"
