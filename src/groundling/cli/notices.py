"""Progress and warnings, ours and the libraries', as plain lines on standard error."""

import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

logger = logging.getLogger("groundling")

_FOR_PROGRAMMERS = (DeprecationWarning, PendingDeprecationWarning, FutureWarning)


class _Notices(logging.Handler):
    """Writes to whatever standard error is now, so that a progress bar can redirect it."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr)


@contextmanager
def notices_on_standard_error() -> Iterator[None]:
    """With -W or PYTHONWARNINGS, Python's warnings are left as they are."""
    logger.handlers = [_Notices()]
    logger.setLevel(logging.INFO)
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    earlier = warnings.showwarning
    if not sys.warnoptions:
        warnings.showwarning = _show_plainly
    try:
        yield
    finally:
        warnings.showwarning = earlier


def _show_plainly(
    message: Warning | str,
    category: type[Warning],
    filename: str,
    lineno: int,
    file: object = None,
    line: str | None = None,
) -> None:
    # A picture's size is checked against a limit of our own.
    if not issubclass(category, _FOR_PROGRAMMERS) and "DecompressionBomb" not in category.__name__:
        logger.warning("a library reports: %s", str(message).strip().partition("\n")[0])
