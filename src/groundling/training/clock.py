"""How long training will take, and how it keeps within a budget of time."""

import math
from collections.abc import Callable
from numbers import Real
from time import monotonic

from groundling.errors import GroundlingError
from groundling.runtime.processes import current_group

_STEPS_TIMED = 5
_SPARE_SHARE = 0.03


class Clock:
    """One for a whole run. Without `minutes` it never changes what training does."""

    def __init__(self, minutes: float | None = None) -> None:
        if minutes is not None and not (isinstance(minutes, Real) and 0 < minutes < math.inf):
            raise GroundlingError(f"`minutes` must be a number above 0, not {minutes!r:.40}")
        self.is_limited = minutes is not None
        self._deadline = monotonic() + 60 * (minutes or math.inf) * (1 - _SPARE_SHARE)
        self._attempt_began = self._first_step_ended = monotonic()
        self._steps = 0
        self._check_seconds = 0.0

    def begin_attempt(self) -> None:
        self._attempt_began, self._steps = monotonic(), 0

    def count_step(self) -> None:
        self._steps += 1
        if self._steps == 1:  # It is far slower than the rest, so the timing starts after it.
            self._first_step_ended = monotonic()

    def count_check(self, began: float) -> None:
        self._check_seconds = monotonic() - began

    @property
    def has_settled(self) -> bool:
        """Whether enough of this attempt has been timed to tell a person how long it will take."""
        seconds = monotonic() - self._first_step_ended
        return self._steps > _STEPS_TIMED and (seconds > 1 or self._steps > 20 * _STEPS_TIMED)

    def seconds_for(self, steps: float) -> float:
        """At this attempt's pace so far, or the rest of the budget if that is less."""
        return min(steps * self._step_seconds(), max(self._deadline - monotonic(), 0))

    def stride(self, steps_left: float) -> float:
        """How many of the schedule's steps the next one must stand for, to end in time."""
        return float(current_group().agree(self._stride, steps_left)) if self.is_limited else 1

    def allows_another_attempt(self, share: float = 0.5) -> bool:
        """Whether the budget has room for this share of what the last attempt took."""

        def has_room() -> bool:
            return self._seconds_left() > share * (monotonic() - self._attempt_began)

        return not self.is_limited or bool(current_group().agree(has_room))

    def timer(self, share: float) -> Callable[[], bool]:
        """For work outside an attempt: whether this share of the time now left has gone."""
        now = monotonic()
        end = now + share * (self._deadline - now)
        return lambda: self.is_limited and bool(current_group().agree(lambda: monotonic() > end))

    def _stride(self, steps_left: float) -> float:
        if (seconds := self._seconds_left()) <= 0:
            return max(steps_left, 1)
        if self._steps <= _STEPS_TIMED:
            return 1
        return max(steps_left * self._step_seconds() / seconds, 1)

    def _step_seconds(self) -> float:
        """With each step's share of the checks so far."""
        return (monotonic() - self._first_step_ended) / max(self._steps - 1, 1)

    def _seconds_left(self) -> float:
        """Less the time for a last check, and for the calibration after it."""
        return self._deadline - monotonic() - 2 * self._check_seconds
