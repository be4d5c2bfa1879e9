"""The `groundling` command. It imports only the command that is asked for."""

import gc
import importlib
import io
import os
import sys
from collections.abc import Collection

import typer

from groundling.cli.notices import notices_on_standard_error
from groundling.errors import GroundlingError

# A command, its module in cli/, and its line in `groundling --help`.
COMMANDS = {
    "demo": ("demo", "Train from pixels, test on unseen combinations, explain."),
    "generate": ("generate microworld:worlds", "Generate a dataset with exact truth."),
    "import": ("import_boxes import_corpora", "Convert outside data to a dataset."),
    "describe": ("describe", "Write sentences for boxes that have names."),
    "inspect": ("inspect", "Count rows and words, and look for problems and leaks."),
    "split": ("split", "Draw new splits, by group or for systematicity."),
    "train": ("train", "Learn from sentences or phrases, and save the model."),
    "cross-validate": ("cross_validate", "Score every row with a model that never saw its group."),
    "evaluate": ("evaluate", "Score a model or a file of answers."),
    "predict": ("predict", "Print an answer for each row. Needs no labels."),
    "verify": ("ask", "Say whether a sentence is true of a scene, and why."),
    "find": ("ask", "Find what a phrase refers to, and say why."),
    "ask": ("ask", "Answer a question about a scene, and say why."),
    "parse": ("microworld", "Print a sentence's meaning as predicates."),
    "search": ("search", "Rank a dataset's scenes or regions by a text."),
    "lexicon": ("search", "Score words on their own."),
    "serve": ("serve", "Serve the playground and a JSON API."),
    "reproduce": ("reproduce", "Run the experiments behind one table or figure."),
}
_WITH_SUBCOMMANDS = ("generate", "import")
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def application(wanted: Collection[str] = COMMANDS) -> typer.Typer:
    """The `wanted` commands in full. The others have only their lines in the help."""
    app = typer.Typer(
        help="Learn what words mean from scenes and sentences, and see why, word by word.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        # Rich's help takes longer to import than all the rest, and gives each flag a `<bool>`.
        rich_markup_mode=None,
    )
    for name, (modules, summary) in COMMANDS.items():
        if name not in wanted:
            app.command(name, short_help=summary)(lambda: None)
        elif name in _WITH_SUBCOMMANDS:
            group = typer.Typer(help=summary, no_args_is_help=True)
            for module in modules.split():
                group.add_typer(_commands_in(module))
            app.add_typer(group, name=name)
        else:
            app.registered_commands += [
                one
                for one in _commands_in(modules).registered_commands
                if name == (one.name or getattr(one.callback, "__name__", "").replace("_", "-"))
            ]
    return app


def _commands_in(place: str) -> typer.Typer:
    module, _, attribute = place.partition(":")
    commands: typer.Typer = getattr(
        importlib.import_module(f"groundling.cli.{module}"), attribute or "commands"
    )
    for one in commands.registered_commands:  # Left unset, the line would be cut short.
        one.short_help = (one.help or one.callback.__doc__ or "").partition("\n")[0]
    return commands


def main(arguments: list[str] | None = None) -> None:
    if arguments is not None:
        return _run(arguments)
    # Importing PyTorch makes a million objects and no garbage. By default Python would scan them
    # again and again, and once more at exit.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        _run(None)
    finally:
        gc.freeze()


def _run(arguments: list[str] | None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Users' words may be in a script that the output's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    given = sys.argv[1:] if arguments is None else arguments
    words = [word for word in given if not word.startswith("-")]
    try:
        try:
            with notices_on_standard_error():
                application(words[:1])(arguments, prog_name="groundling")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        # Otherwise Python complains again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (GroundlingError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(2) from None
