"""`serve`: the playground and the JSON API."""

import contextlib
import logging
from pathlib import Path
from typing import Annotated

import typer

from groundling.cli.loading import load_model
from groundling.cli.options import Device, Model, TrustCode
from groundling.errors import require

commands = typer.Typer()
logger = logging.getLogger(__name__)


@commands.command()
def serve(
    model: Model,
    data: Annotated[Path | None, typer.Option(help="A dataset to pick scenes from.")] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    detector: Annotated[
        str | None, typer.Option(help="Finds the boxes in a picture that has none.")
    ] = None,
    device: Device = "cpu",
    trust_code: TrustCode = False,
) -> None:
    """Serve the playground and a JSON API."""
    for module in ("fastapi", "uvicorn", "cachetools"):
        require(module, "serve")
    from groundling.data.reading import read_examples
    from groundling.web.app import create_app
    from groundling.web.guard import is_loopback
    from groundling.web.server import address, listen, server_for

    with listen(host, port) as listener:
        grounder = load_model(model, device, trust_code)
        examples = [] if data is None else read_examples(data)
        app = create_app(grounder, examples, host=host, detector=detector)
        if not is_loopback(host):
            logger.warning("there is no password: anyone who can reach %s can use the server", host)
        print(address(listener), flush=True)
        logger.info("Open that address in a browser. Ctrl-C stops the server.")
        with contextlib.suppress(KeyboardInterrupt):
            server_for(app).run([listener])
