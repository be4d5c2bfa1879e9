"""`train`: from a dataset to a saved model."""

from pathlib import Path
from typing import Annotated, Any

import typer

from groundling.cli.options import Data, Force, Out, Seed
from groundling.data.files import located, read_json, read_toml
from groundling.data.outputs import staged_folder
from groundling.errors import GroundlingError
from groundling.models.config import configure
from groundling.models.registry import BUILT_IN, check_name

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
        bool, typer.Option("--resume", help="Go on with an interrupted lstmg run.")
    ] = False,
    force: Force = False,
) -> None:
    """Learn from labelled sentences or referring phrases, and save the model."""
    if model != "lstmg":
        check_name(model)
    settings = {} if config is None else _read_config(config, model)
    if model == "lstmg":
        from groundling.training.lstmg import train_lstmg

        train_lstmg(data, out, seed=seed, config=settings, force=force, resume=resume)
    elif resume:
        raise GroundlingError("only `--model lstmg` keeps checkpoints to --resume from")
    else:
        with staged_folder(out, marker="model.json", force=force) as folder:
            from groundling.grounder import Grounder

            Grounder.train(data, model=model, seed=seed, config=settings).save(folder)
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
