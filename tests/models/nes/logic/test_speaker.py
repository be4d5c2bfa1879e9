"""Readings judged by the words that a speaker would have used for them."""

import numpy as np
import pytest

from groundling.models.nes.logic.lexicon import PLACES
from groundling.models.nes.logic.moves import Move
from groundling.models.nes.logic.training.choices import CHOICES
from groundling.models.nes.logic.training.readings import Readings
from groundling.models.nes.logic.training.speaker import Speaker, parts_of

SIDES = {"under": 0b001, "exactly": 0b010, "over": 0b100}
NUMERALS = {"one": 1, "two": 2, "three": 3, "four": 4, "five": 5}
WORDS = [*SIDES, *NUMERALS, "is", "are", "and", "if"]
TRUE = {
    f"{side} {numeral} {verb}": {"sides": SIDES[side], "numeral": NUMERALS[numeral]}
    for side in SIDES
    for numeral in NUMERALS
    for verb in ("is", "are")
}
STAND_IN = {"sides": SIDES["over"], "numeral": 1}
MISREAD = ["exactly two is", "exactly two are"]


def readings_of(*by_pattern):
    """Each pattern's readings, as the choices of one operator, and perhaps a `move`."""
    readings = Readings.undecided(np.zeros((len(by_pattern), len(by_pattern[0]), 4), np.int64))
    for cell in np.ndindex(readings.moves.shape[:2]):
        made = dict(by_pattern[cell[0]][cell[1]])
        readings.moves[cell][1] = made.pop("move", Move.NONE)
        for name, outcome in made.items():
            readings.choices[cell][0, CHOICES.index(name)] = outcome
    return readings


def speaker_of(read_as, rows=None):
    said = np.array([[text.split().count(word) for word in WORDS] for text in read_as], float)
    parts = parts_of(readings_of(*([one] for one in read_as.values())))[:, 0]
    right_rows = np.array([(rows or {}).get(text, 48) for text in read_as])
    return Speaker.fitted(said, parts, right_rows), parts


def costs_for(text, read_as, *readings, rows=None):
    speaker = speaker_of(read_as, rows)[0].of(np.array([[*read_as].index(text)]))
    return speaker.costs(readings_of(readings))[0]


def test_a_stand_in_loses_to_the_reading_that_its_words_have_elsewhere():
    read_as = TRUE | dict.fromkeys(MISREAD, STAND_IN)
    true, stand_in = costs_for(MISREAD[0], read_as, TRUE[MISREAD[0]], STAND_IN)
    assert stand_in > true + 5


def test_only_the_misread_patterns_want_something_and_the_words_suggest_it():
    read_as = TRUE | dict.fromkeys(MISREAD, STAND_IN)
    speaker, parts = speaker_of(read_as)
    regrets = speaker.regrets(parts)
    assert [text for text, own in zip(read_as, regrets, strict=True) if own > 1] == MISREAD
    suggested = speaker.suggestions()
    for name in ("sides", "numeral"):
        assert suggested[name].argmax(1).tolist() == [one[name] for one in TRUE.values()]


def test_rewordings_do_not_vouch_for_their_own_made_up_reading():
    made_up = {"move": Move.SHARE_BACK, "sides": 0b101, "fraction": 5}
    read_as = TRUE | dict.fromkeys(MISREAD, made_up)
    true, own = costs_for(MISREAD[0], read_as, TRUE[MISREAD[0]], made_up)
    assert own > true + 1


@pytest.mark.parametrize("misread", [None, "is and", "is if and if"])
def test_a_meaning_that_only_one_kind_of_reading_has_keeps_its_words(misread):
    both, alike = {"connective": 0b1000}, {"connective": 0b1001}
    true = {
        f"{verbs} {words}": reading
        for verbs in ("is", "are", "is are")
        for words, reading in (("and", both), ("if and if", alike))
    }
    read_as = TRUE | true
    if misread:
        read_as[misread] = alike if true[misread] is both else both
    for text, reading in true.items():
        assert (both, alike)[costs_for(text, read_as, both, alike).argmin()] is reading


def test_readings_that_are_right_on_a_row_or_two_vouch_for_little():
    lucky = [text for text in TRUE if text.startswith("exactly") and text.split()[1] != "one"]
    read_as = TRUE | {text: TRUE[text] | {"sides": 0b101} for text in lucky}
    rivals = TRUE[lucky[0]], read_as[lucky[0]]
    assert costs_for(lucky[0], read_as, *rivals).argmin() == 1
    assert costs_for(lucky[0], read_as, *rivals, rows=dict.fromkeys(lucky, 1)).argmin() == 0


def test_an_inner_place_costs_more_than_either_end():
    places = ({"place": place} for place in (0, PLACES, 1, PLACES + 1))
    first, last, second, last_but_one = costs_for("over one is", TRUE, *places)
    assert first == last < second == last_but_one


@pytest.mark.filterwarnings("error")
def test_with_no_right_reading_to_learn_from_every_wording_costs_alike():
    one, other = costs_for(
        MISREAD[0], TRUE, TRUE[MISREAD[0]], STAND_IN, rows=dict.fromkeys(TRUE, 0)
    )
    assert np.isfinite(one) and one == other
