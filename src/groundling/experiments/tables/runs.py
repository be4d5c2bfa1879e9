"""One listener, trained on an imported chairs release and marked on each held-out trial."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file

from groundling.data.reading import read_examples
from groundling.encoders.hub import WEIGHTS
from groundling.errors import require
from groundling.formats.corpora.chairs.importer import ZERO_SHOT
from groundling.grounder import Grounder

QUICK_CONFIG = {"steps": 3, "attempts": 1, "batch_size": 16}
QUICK_SIZES = {"games": 3, "zero_shot_triplets": 1}


def train_and_mark(
    data: str,
    model: str,
    seed: int,
    config: Mapping[str, Any],
    out: str,
    zero_shot: bool = True,
    pragmatic: bool = False,
    version: str = "",
) -> dict[str, Any]:
    """`marks[listener][part][id]` says whether a trial was answered rightly.

    `version` stands for the content of the input files, so that a run on others is not reused.
    """
    rows = read_examples(data)
    start = time.process_time()
    grounder = Grounder.train(rows, model=model, seed=seed, config=config)
    seconds = time.process_time() - start
    grounder.save(out, force=True)
    parts = {"chairs": rows}
    if zero_shot:
        parts[ZERO_SHOT] = read_examples(Path(data) / ZERO_SHOT)
    listeners = {"literal": grounder} | ({"pragmatic": grounder.pragmatic()} if pragmatic else {})
    marks = {
        name: {
            part: {one.example.id: one.correct for one in listener.evaluate(examples).outcomes}
            for part, examples in parts.items()
        }
        for name, listener in listeners.items()
    }
    return {"cpu_seconds": seconds, "marks": marks}


def prefix(row_id: str) -> str:
    """The game of a trial about chairs, or the class of a zero-shot one."""
    return row_id.rpartition("/")[0]


def mean(values: Sequence[float]) -> float:
    return sum(values) / len(values)


def untrained_resnet(folder: Path) -> str:
    """A tiny network for --quick, which downloads nothing."""
    if not (folder / WEIGHTS).is_file():
        transformers = require("transformers", "photos")
        config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            weights = transformers.ResNetModel(config).state_dict()
        config.save_pretrained(folder)
        save_file(weights, folder / WEIGHTS, {"format": "pt"})
    return str(folder)
