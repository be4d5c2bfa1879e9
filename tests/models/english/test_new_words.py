from random import Random

import pytest

from groundling import Example, Grounder
from groundling.models.english.training import new_words
from tests.models.english.site_photo import COLOURS, drawn, see_colours

_NAMES = ("cup", "fork", "plate", "book")


def scenes(folder, count, seed):
    random = Random(seed)
    for number in range(count):
        lefts = random.sample(range(10, 600, 60), 5)
        things = [
            (random.choice(_NAMES), (x, y, x + 40, y + 40), random.choice([*COLOURS]))
            for x in lefts
            for y in [random.randrange(20, 420)]
        ]
        yield drawn(folder / f"{seed}-{number}.png", things), things


def _class_word(things):
    return "find the zibbles", [i for i, (name, *_) in enumerate(things) if name in _NAMES[:2]]


def _order_word(things):
    return "the snerkest object", [max(range(5), key=lambda i: things[i][1][0])]


def _look_word(things):
    return "find the glorpy objects", [i for i, (*_, hue) in enumerate(things) if hue == "green"]


def with_glossary(meaning, glossary):
    return lambda *arguments, **options: meaning(*arguments[:-1], glossary, **options)


@pytest.mark.parametrize("lesson", [_class_word, _order_word, _look_word])
def test_a_word_is_learned_and_the_rest_is_kept(english, site, tmp_path, monkeypatch, lesson):
    see_colours(monkeypatch)
    # Trying every wording takes most of the time.
    glossary = english.info.glossary
    few = glossary.updated(wordings=(*glossary.wordings[::12], "rightmost"))
    monkeypatch.setattr(new_words, "_meaning", with_glossary(new_words._meaning, few))
    taught, tested = (
        [
            Example(scene, text, target=target)
            for scene, things in scenes(tmp_path, count, seed)
            for text, target in [lesson(things)]
        ]
        for seed, count in enumerate((16, 10))
    )
    Grounder.train(taught, start_from="english").save(tmp_path / "mine")
    mine = Grounder.load(tmp_path / "mine")
    assert mine.evaluate(tested).accuracy == 1 > english.evaluate(tested).accuracy
    assert not mine.find(tested[0].scene, tested[0].text).unknown_words
    text = "how many people have no helmet?"
    assert mine.ask(site, text).answer_probability == english.ask(site, text).answer_probability
