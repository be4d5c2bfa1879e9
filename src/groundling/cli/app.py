"""The `groundling` command. Commands import PyTorch only when they run."""

import io
import logging
import os
import sys

import typer

from groundling.cli import (
    ask,
    demo,
    describe,
    evaluate,
    generate,
    import_boxes,
    import_corpora,
    inspect,
    microworld,
    predict,
    reproduce,
    search,
    serve,
    split,
    train,
)
from groundling.errors import GroundlingError

app = typer.Typer(
    help="Learn what words mean from scenes and sentences, and see why, word by word.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
worlds = typer.Typer(help="Generate a dataset with exact truth.", no_args_is_help=True)
worlds.add_typer(generate.commands)
worlds.add_typer(microworld.worlds)
formats = typer.Typer(help="Convert outside data to a dataset.", no_args_is_help=True)
formats.add_typer(import_boxes.commands)
formats.add_typer(import_corpora.commands)
app.add_typer(worlds, name="generate")
app.add_typer(formats, name="import")
_DATA_COMMANDS = (describe, inspect, split)
_MODEL_COMMANDS = (train, evaluate, predict, ask, microworld, search, serve)
for module in (demo, *_DATA_COMMANDS, *_MODEL_COMMANDS, reproduce):
    app.add_typer(module.commands)


class _Notices(logging.Handler):
    """Writes to whatever standard error is now, so that a progress bar can redirect it."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    logger = logging.getLogger("groundling")
    logger.handlers = [_Notices()]
    logger.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Users' words may be in a script that the output's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            app(arguments, prog_name="groundling")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        # Otherwise Python complains again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (GroundlingError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(2) from None
