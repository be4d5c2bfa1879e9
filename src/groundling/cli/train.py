"""`train`: from a dataset to a saved model."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from groundling.cli.options import Data, Device, Force, Out, Seed
from groundling.errors import GroundlingError
from groundling.files.reading import located, read_json, read_toml
from groundling.models.config import configure
from groundling.models.registry import BUILT_IN, check_name
from groundling.training.checkpoint_file import training_output

commands = typer.Typer()


@commands.command()
def train(
    data: Data,
    out: Out,
    model: Annotated[
        str, typer.Option(help=f"{', '.join(BUILT_IN)}, lstmg, or my_package:MyModel.")
    ] = "nes",
    seed: Seed = 0,
    config: Annotated[Path | None, typer.Option(help="A JSON or TOML file of settings.")] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with an interrupted run.")
    ] = False,
    device: Device = "cpu",
    force: Force = False,
    minutes: Annotated[
        float | None, typer.Option(help="Take fewer steps if need be, to end in about this time.")
    ] = None,
    start_from: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="MODEL", help="Teach new words to english or a saved model."
        ),
    ] = None,
) -> None:
    """Learn from labelled sentences or referring phrases, and save the model."""
    if model != "lstmg":
        check_name(model)
    settings = {} if config is None else _read_config(config, model)
    if model == "lstmg":
        if start_from is not None:
            raise GroundlingError("LSTM-g cannot go on from a saved model; leave --from out")
        if device not in ("cpu", "auto") or os.environ.get("WORLD_SIZE", "1") != "1":
            raise GroundlingError("LSTM-g learns online, in one process on the CPU")
        from groundling.lstmg.training.run import train_lstmg

        train_lstmg(
            data, out, seed=seed, config=settings, force=force, resume=resume, minutes=minutes
        )
        print(f"Saved the model to {out}")
        return

    from groundling.grounder import Grounder
    from groundling.runtime.processes import joined

    checkpoint = out.resolve().with_name(f"{out.resolve().name}.checkpoint")
    with joined(device) as group, ExitStack() as outputs:
        folders = []

        def reserve() -> bytes:
            output = training_output(out, checkpoint, resume=resume, force=force)
            folders.append(outputs.enter_context(output))
            return b""

        group.broadcast(reserve)
        grounder = Grounder.train(
            data,
            model=model,
            seed=seed,
            config=settings,
            device=device,
            checkpoint=checkpoint,
            minutes=minutes,
            start_from=start_from,
        )
        for folder in folders:
            grounder.save(folder)
    if group.is_main:
        print(f"Saved the model to {out}")


def _read_config(path: Path, model: str) -> dict[str, Any]:
    """The file's settings, checked here so that an error can name it."""
    settings = read_toml(path) if path.suffix.lower() == ".toml" else read_json(path)
    if not isinstance(settings, dict):
        raise GroundlingError(f'{path} must hold a JSON object, such as {{"steps": 2000}}')
    if model == "lstmg":
        from groundling.lstmg import config as lstmg

        with located(path):
            lstmg.configure(settings)
    else:
        with located(path):
            configure(settings)
    return settings
