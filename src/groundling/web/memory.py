"""What keeps the server's memory bounded, however many requests come at once."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")

_picture_thread = ThreadPoolExecutor(1, "pictures")


def in_turn(work: Callable[[], Result]) -> Result:
    """Work on a whole picture, which takes several copies of it. It must not call this again.

    A lock would not do: the allocator keeps what each thread has freed for that thread alone.
    """
    return _picture_thread.submit(work).result()
