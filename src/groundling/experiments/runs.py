"""Runs an experiment's jobs in worker processes, and records each result for reuse."""

import json
import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from groundling.errors import GroundlingError
from groundling.experiments.provenance import code_digest, provenance
from groundling.files.outputs import staged_file
from groundling.progress import duration, tracked

logger = logging.getLogger(__name__)

CONJUNCTIVE: dict[str, Any] = {"semantics": "conjunctive"}
"""For the experiments that are about conjunctions, whatever `nes` would choose."""


@dataclass(frozen=True)
class Settings:
    out: Path
    quick: bool = False
    seeds: int | None = None
    jobs: int = 1
    data: Path | None = None
    only: tuple[str, ...] = ()
    as_in_paper: bool = False
    """Whether the NES paper's figures get its own inputs, its Task B and long training."""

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


@dataclass(frozen=True)
class _Job:
    function: Run
    arguments: dict[str, Any]
    provenance: dict[str, Any]
    record: Path

    @property
    def identity(self) -> dict[str, Any]:
        """As JSON data, without the path of the folder of results, so that the folder can move."""
        text = json.dumps({"arguments": self.arguments, **self.provenance}, default=str)
        folder = json.dumps(str(self.record.parent.resolve()))[1:-1]
        return dict(json.loads(text.replace(folder, "OUT")))


def run_all(
    function: Run, runs: Mapping[str, Mapping[str, Any]], settings: Settings
) -> dict[str, dict[str, Any]]:
    """Each run's result, by name.

    A result recorded in `settings.out` is reused only if it came from the same arguments, code,
    library versions and outside data.
    """
    origin = provenance(settings.data, settings.out)
    jobs = {
        name: _Job(function, dict(arguments), origin, settings.out / f"{name}.json")
        for name, arguments in runs.items()
    }
    pending = [job for job in jobs.values() if not _is_done(job)]
    if outdated := sum(job.record.exists() for job in pending):
        logger.info(
            f"{outdated} run(s) in {settings.out} came from other code, data or settings, "
            "and will be done again"
        )
    if pending:
        logger.info(f"{len(pending)} of {len(runs)} runs to do, {settings.jobs} at a time")
        _run_in_workers(pending, min(settings.jobs, len(pending)))
    return {name: _recorded(job.record)["result"] for name, job in jobs.items()}


def _is_done(job: _Job) -> bool:
    record = _recorded(job.record)
    return all(key in record and record[key] == value for key, value in job.identity.items())


def _run_in_workers(jobs: Sequence[_Job], worker_count: int) -> None:
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(
        worker_count, multiprocessing.get_context("spawn"), _start_worker
    ) as pool:
        futures = [pool.submit(_run, job) for job in jobs]
        try:
            began, finished = time.monotonic(), tracked(as_completed(futures), "Runs", len(jobs))
            for done, future in enumerate(finished, start=1):
                each = (time.monotonic() - began) / max(done, worker_count)
                left = f", about {duration(each * (len(jobs) - done))} left" * (done < len(jobs))
                logger.info(f"Finished {future.result()} ({done} of {len(jobs)}){left}")
        except BaseException as error:
            # Left alone, the pool would finish every run before the error could be seen.
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            if isinstance(error, BrokenProcessPool):
                raise GroundlingError(
                    "a worker process died, perhaps for lack of memory; finished runs are kept, "
                    "so run the command again, with fewer --jobs"
                ) from error
            raise


def _recorded(path: Path) -> dict[str, Any]:
    try:
        record = json.loads(path.read_text(encoding="utf-8"))
    except (FileNotFoundError, ValueError):
        return {}
    return record if isinstance(record, dict) and "result" in record else {}


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends its workers on Ctrl-C.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    import torch

    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)


def _end_with_parent() -> None:
    """A parent that is killed cannot end its workers, so each one watches for that."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _run(job: _Job) -> str:
    start = time.process_time()
    result = job.function(**job.arguments)
    seconds = time.process_time() - start
    record = job.identity | {"cpu_seconds": seconds, "result": result}
    if record["code"] != code_digest():
        # Modules are imported as they are needed, so the run may have used some of each version.
        record["code"] = "edited during the run"
    with staged_file(job.record, force=True) as staged:
        staged.write_text(json.dumps(record, indent=1, default=str) + "\n", encoding="utf-8")
    return job.record.stem
