"""Runs in worker processes that resume where they stopped, and the shape of their results."""

import json
import logging
import multiprocessing
import os
import platform
import signal
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from groundling.data.outputs import staged_file
from groundling.errors import GroundlingError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    out: Path
    quick: bool = False
    seeds: int | None = None
    jobs: int = 1
    data: Path | None = None
    only: tuple[str, ...] = ()

    def chosen(self, rows: Collection[str]) -> list[str]:
        if unknown := [name for name in self.only if name not in rows]:
            raise GroundlingError(f"there is no row {unknown[0]!r}; choose from {', '.join(rows)}")
        return [name for name in rows if name in self.only or not self.only]


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]


@dataclass(frozen=True)
class Result:
    tables: list[Table]
    data: dict[str, Any]


Run = Callable[..., dict[str, Any]]


def run_all(
    function: Run, runs: Mapping[str, Mapping[str, Any]], settings: Settings
) -> dict[str, dict[str, Any]]:
    """Each run's result, by name. One recorded in `settings.out` with these arguments is reused."""
    paths = {name: settings.out / f"{name}.json" for name in runs}
    pending = [
        (function, dict(arguments), paths[name])
        for name, arguments in runs.items()
        if _recorded(paths[name]).get("arguments") != json.loads(json.dumps(arguments, default=str))
    ]
    if pending:
        logger.info(f"{len(pending)} of {len(runs)} runs to do, {settings.jobs} at a time")
        context = multiprocessing.get_context("spawn")
        with context.Pool(min(settings.jobs, len(pending)), _start_worker) as pool:
            for done, name in enumerate(pool.imap_unordered(_run, pending), start=1):
                logger.info(f"Finished {name} ({done} of {len(pending)})")
    return {name: _recorded(path)["result"] for name, path in paths.items()}


def _recorded(path: Path) -> dict[str, Any]:
    try:
        record: dict[str, Any] = json.loads(path.read_text(encoding="utf-8"))
    except (FileNotFoundError, ValueError):
        return {}
    return record


def _start_worker() -> None:
    import torch

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends its workers on Ctrl-C.
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)


def _run(job: tuple[Run, dict[str, Any], Path]) -> str:
    function, arguments, path = job
    start = time.process_time()
    result = function(**arguments)
    record = {
        "arguments": arguments,
        "cpu_seconds": time.process_time() - start,
        "versions": {name: version(name) for name in ("groundling", "torch", "numpy")}
        | {"python": platform.python_version()},
        "result": result,
    }
    with staged_file(path, force=True) as staged:
        staged.write_text(json.dumps(record, indent=1, default=str) + "\n", encoding="utf-8")
    return path.stem
