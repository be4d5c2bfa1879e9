"""A word's wrong value is mended in all of its patterns, though few of their rows show it."""

import numpy as np
import pytest

from groundling.models.nes.logic.counting import FRACTIONS
from groundling.models.nes.logic.training.choices import CHOICES, OPEN
from groundling.models.nes.logic.training.readings import Readings
from groundling.models.nes.logic.training.swaps import swapped

SIDES, FRACTION = CHOICES.index("sides"), CHOICES.index("fraction")
UNDER, AT_LEAST, OVER = 0b001, 0b110, 0b100
THIRDS, QUARTERS = FRACTIONS.index((2, 3)), FRACTIONS.index((3, 4))
WORDS = ["under", "least", "over", "thirds", "quarters"]
TRUE = {
    f"{side} {part}": (sides, fraction)
    for side, sides in zip(WORDS, (UNDER, AT_LEAST, OVER), strict=False)
    for part, fraction in (("thirds", THIRDS), ("quarters", QUARTERS))
}
AS_THIRDS = {text: (sides, THIRDS) for text, (sides, _) in TRUE.items()}
PLAIN = [(0, 3), (1, 3), (1, 2), (4, 5), (3, 3)]
TELLING = {"under quarters": [(2, 3), (4, 6)], "least thirds": [(2, 3)], "over thirds": [(3, 4)]}


def holds(sides, fraction, inside, things):
    part, whole = FRACTIONS[fraction]
    return sides >> (1 + np.sign(inside * whole - part * things)) & 1


def after_swaps(read_as, telling):
    """`telling` has scenes of some patterns beside the plain ones, as counts inside and in all."""
    texts = [*read_as]

    def judge(patterns, tables):
        errors = np.zeros(tables.shape[:2])
        for place, reading in np.ndindex(errors.shape):
            text, made = texts[patterns[place]], tables[place, reading, 0, [SIDES, FRACTION]]
            scenes = PLAIN + telling.get(text, [])
            errors[place, reading] = sum(holds(*made, *s) != holds(*TRUE[text], *s) for s in scenes)
        return errors

    table = Readings.undecided(np.zeros((len(texts), 1, 3), np.int64)).choices[:, 0]
    table[:, 0, [SIDES, FRACTION]] = [*read_as.values()]
    failing = np.flatnonzero(judge(np.arange(len(texts)), table[:, None]))
    said = np.array([[word in text.split() for word in WORDS] for text in texts])
    new = swapped(table, failing, said, 7, judge)
    assert np.array_equal(new == OPEN, table == OPEN)
    return dict(zip(texts, map(tuple, new[:, 0, [SIDES, FRACTION]].tolist()), strict=True))


def test_errors_in_some_patterns_mend_the_others_with_that_word_and_no_more():
    assert after_swaps(AS_THIRDS, TELLING | {"over quarters": [(3, 4)]}) == TRUE


def test_sides_that_made_up_for_the_wrong_value_are_changed_with_it():
    read_as = AS_THIRDS | {"least quarters": (OVER, THIRDS)}
    telling = TELLING | {"over quarters": [(3, 4)], "least quarters": [(2, 3), (3, 4)]}
    assert after_swaps(read_as, telling) == TRUE


@pytest.mark.parametrize(
    ("read_as", "telling"), [(TRUE, TELLING), (AS_THIRDS, {"under quarters": [(2, 3)]})]
)
def test_nothing_is_swapped_for_one_error_or_none(read_as, telling):
    assert after_swaps(read_as, telling) == read_as


def test_a_swap_that_spoils_as_much_as_it_mends_is_not_made():
    telling = {"under quarters": [(2, 3), (4, 6)], "under thirds": [(2, 3), (4, 6)]}
    # "Under" has two patterns and "quarters" three, so the errors are first blamed on "under".
    read_as = {
        text: one for text, one in AS_THIRDS.items() if {"under", "quarters"} & {*text.split()}
    }
    assert after_swaps(read_as, telling)["under thirds"] == TRUE["under thirds"]
