"""One run of the systematicity experiment. The world's seed also seeds the model."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from groundling.experiments.provenance import code_digest
from groundling.experiments.runs import CONJUNCTIVE
from groundling.files.outputs import staged_folder
from groundling.lstmg.config import configure
from groundling.lstmg.listener import Listener
from groundling.lstmg.network import Array
from groundling.lstmg.storage import CARD, write_lstmg
from groundling.lstmg.training.loop import fit
from groundling.lstmg.training.run import fresh_source
from groundling.lstmg.training.scores import score
from groundling.worlds.microworld.export import generate
from groundling.worlds.microworld.sampling import sample
from groundling.worlds.microworld.world import World

_TRAINING_ROWS_PER_TEST_TRIAL = 20


def train_and_test(
    row: str,
    model: str,
    options: dict[str, Any],
    config: dict[str, Any],
    test_trials: int,
    out: str,
) -> dict[str, Any]:
    """Train a model, save it in `out`, and count what it gets right, as [right, of]."""
    world = World(**options)
    function = _lstmg if model == "lstmg" else _nes
    return {"row": row, "seed": world.seed, **function(world, config, test_trials, Path(out))}


def _lstmg(world: World, config: dict[str, Any], test_trials: int, out: Path) -> dict[str, Any]:
    # With the code in its name, a checkpoint that other code left is never resumed.
    seed, checkpoint = world.seed, out.with_name(f"{out.name}.{code_digest()}.safetensors")
    listener = Listener.untrained(world, configure(config), seed)
    validation = sample(world, "validation", test_trials, seed=seed)
    history = fit(listener, fresh_source(world, seed), validation, checkpoint, {"seed": seed})
    with staged_folder(out, marker=CARD, force=True) as folder:
        write_lstmg(listener, folder, {"seed": seed, "fresh_trials": True, "history": history})
    result: dict[str, Any] = _tested(listener, world, test_trials)
    if world.condition == "strong":
        categorical = world.model_copy(update={"condition": "categorical"})
        result["categorical"] = _tested(listener, categorical, test_trials)
    for unfinished in out.parent.glob(f"{out.name}.*.safetensors"):
        unfinished.unlink()
    return result | {
        "weights": listener.network.weight_count,
        "cpu_seconds": history[-1]["cpu_seconds"],
        "history": history,
    }


def _tested(listener: Listener, world: World, test_trials: int) -> dict[str, Any]:
    scores = score(listener, sample(world, "test", test_trials, seed=world.seed))
    return {
        "correct": _count(scores.correct),
        "predicates": _count(scores.predicates_right),
        "referents": _count(scores.phrase_right),
        "by_objects": _count_by(scores.phrase_right, scores.phrase_objects),
        "by_referents": _count_by(scores.phrase_right, scores.phrase_referents),
    }


def _nes(world: World, config: dict[str, Any], test_trials: int, out: Path) -> dict[str, Any]:
    from groundling.grounder import Grounder

    counts = {"train": _TRAINING_ROWS_PER_TEST_TRIAL * test_trials, "validation": test_trials}
    started = time.process_time()
    examples = list(generate(world, counts))
    grounder = Grounder.train(examples, seed=world.seed, config=config | CONJUNCTIVE)
    cpu_seconds = round(time.process_time() - started, 1)
    grounder.save(out, force=True)
    test = list(generate(world, {"test": test_trials}))
    answers = zip(grounder.predict(test), test, strict=True)
    correct = np.array([tuple(answer.referents or ()) == one.target for answer, one in answers])
    tags = sorted({tag for one in test for tag in one.tags})
    return {
        "correct": _count(correct),
        "by_tag": {tag: _count(correct[[tag in one.tags for one in test]]) for tag in tags},
        "cpu_seconds": cpu_seconds,
    }


def _count(right: Array) -> list[int]:
    return [int(right.sum()), len(right)]


def _count_by(right: Array, keys: Array) -> dict[str, list[int]]:
    return {str(key): _count(right[keys == key]) for key in np.unique(keys)}
