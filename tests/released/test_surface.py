"""Names, arguments, commands, flags, routes and keys may be added, but not removed or changed."""

import json

import pytest

from tests.released import surface
from tests.released.answers import SAVED
from tests.released.compare import departures

RELEASED = json.loads((SAVED / "recorded" / "surface.json").read_text(encoding="utf-8"))


def breaks(released, today):
    return [*departures(released, today), *surface.new_requirements(released, today)]


@pytest.mark.parametrize("part", RELEASED)
def test_all_that_was_released_is_still_there(part):
    assert breaks(RELEASED[part], surface.PARTS[part]()) == []


@pytest.mark.parametrize(
    ("today", "is_compatible"),
    [
        (lambda a, b=1, new=2, *, c=3, newer=4: None, True),
        (lambda a=0, b=1, c=3: None, True),
        (lambda a, new=2, b=1, *, c=3: None, False),
        (lambda a, b=1, *, c=3, new: None, False),
        (lambda a, *, b=1, c=3: None, False),
        (lambda a, /, b=1, *, c=3: None, False),
        (lambda a, b, *, c=3: None, False),
        (lambda a, b=2, *, c=3: None, False),
        (lambda a, b=1: None, False),
    ],
)
def test_only_additions_to_a_signature_pass(today, is_compatible):
    released = surface.described(lambda a, b=1, *, c=3: None)
    assert (breaks(released, surface.described(today)) == []) == is_compatible


@pytest.mark.parametrize("today", [[0.501, True], [0.5, 1], [0.5], [0.5, True, 0], [None, True]])
def test_another_answer_does_not_pass(today):
    assert [*departures([0.5, True], today)]
    assert not [*departures([0.5, True], [0.50001, True])]
