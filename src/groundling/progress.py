"""Progress bars on standard error, shown only to a person at a terminal."""

import logging

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn


def progress_bars() -> Progress:
    console = Console(stderr=True)
    wanted = console.is_terminal and logging.getLogger("groundling").isEnabledFor(logging.INFO)
    return Progress(
        TextColumn("{task.description}"),
        BarColumn(),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not wanted,
    )
