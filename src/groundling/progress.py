"""Progress bars on standard error, shown only to a person at a terminal."""

import logging
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from operator import length_hint
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

Item = TypeVar("Item")

_shown = threading.local()


def bars_are_wanted() -> bool:
    return sys.stderr.isatty() and logging.getLogger("groundling").isEnabledFor(logging.INFO)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Work inside other work joins its display, since two would draw over each other."""
    if (outer := getattr(_shown, "bars", None)) is not None:
        earlier = set(outer.task_ids)
        try:
            yield outer
        finally:
            for task in set(outer.task_ids) - earlier:
                outer.remove_task(task)
        return
    bars = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=not bars_are_wanted(),
    )
    _shown.bars = None if bars.disable else bars
    try:
        with bars:
            yield bars
    finally:
        _shown.bars = None


def tracked(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """The items, with a bar while they are taken. The time left needs a length or a `total`."""
    if not bars_are_wanted():
        yield from items
        return
    with progress_bars() as bars:
        yield from bars.track(items, total or length_hint(items) or None, description=description)


@contextmanager
def working(description: str) -> Iterator[None]:
    """A bar that only moves, for work whose size is not known in advance."""
    with progress_bars() as bars:
        bars.add_task(description, total=None)
        yield


def duration(seconds: float) -> str:
    """As a person would say it, and no more exactly."""
    if seconds < 90:
        count = max(round(seconds), 1)
        return f"{count} second{'s' * (count > 1)}"
    return f"{seconds / 60:.0f} minutes" if seconds < 5400 else f"{seconds / 3600:.1f} hours"
