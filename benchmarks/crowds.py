"""Crowded scenes: python -m benchmarks.crowds [speed] [agreement] [memory] [training]

Times are CPU time on one thread. Those of `speed` run from events and word vectors to logits.
"""

import resource
import sys
import time
from dataclasses import replace

import numpy as np
import torch

from groundling import Example, Grounder, Scene
from groundling.models.building import build_network
from groundling.models.card import MOST_NUMERALS
from groundling.models.config import Config
from groundling.models.nes.conjunctive.model import Nes
from groundling.models.nes.conjunctive.paper import PaperNes
from groundling.models.nes.conjunctive.training.objective import NesObjective
from groundling.models.nes.logic.training.objective import LogicObjective
from groundling.models.nes.logic.training.search import Search
from groundling.models.nes.settings import Settings
from groundling.models.preparation import prepare_task
from groundling.progress import progress_bars
from groundling.runtime.batching import Corpus
from groundling.runtime.inputs import read_inputs
from groundling.runtime.interface import Facet, ModelInput, Sizes
from groundling.training.loop import Run
from groundling.training.optimiser import Schedule
from groundling.worlds.shapeworld import ShapeWorldOptions, generate

SIZES = Sizes(word=64, facets=(Facet("position", 2), Facet("look", 62)))
REGIONS, VARIABLES, SCENES, SENTENCES = 50, 4, 8, 64
CROWD, TRAINING_ROWS = 100, 32
CHAIN = [(0,), (0,), (0, 1), (1,), (1,), (1, 2), (2,), (2,), (2, 3), (3,), (3,), (0,)]
"""The variables of each word, as in "red cup left-of blue bowl above ..."."""


class ChainNes(Nes):
    """The router still runs, but its routing is replaced by the chain's."""

    def routes(self, batch):
        routes = super().routes(batch)
        given = [
            torch.tensor([[float(role == word) for role in roles] for word in CHAIN])
            for roles in self.router.roles
        ]
        return replace(routes, weights=[g.expand(len(batch.word_mask), -1, -1) for g in given])


class ChainPaperNes(PaperNes):
    def routing(self, batch):
        slots = torch.tensor([(*word, VARIABLES)[:2] for word in CHAIN])
        return torch.eye(VARIABLES + 1)[slots].expand_as(super().routing(batch))


def random_batch(sentences, scenes, regions):
    return ModelInput(
        word_vectors=torch.randn(100, SIZES.word),
        word_index=torch.randint(100, (sentences, len(CHAIN))),
        word_mask=torch.ones(sentences, len(CHAIN), dtype=torch.bool),
        events=torch.randn(scenes, regions, SIZES.event),
        region_mask=torch.ones(scenes, regions, dtype=torch.bool),
        scene_index=torch.arange(sentences) % scenes,
    )


def seconds(work, batch):
    start = time.process_time()
    work(batch)
    return time.process_time() - start


@torch.no_grad()
def speed():
    print(f"{VARIABLES} variables, {REGIONS} regions, {len(CHAIN)} words; milliseconds a sentence")
    print(f"Search scores {SENTENCES} sentences about {SCENES} scenes, and enumeration 1 of them")
    for name, kind, enumerated in (("nes", ChainNes, REGIONS), ("nes-paper", ChainPaperNes, 25)):
        torch.manual_seed(0)
        model = kind(SIZES, Settings(variables=VARIABLES, slots=2)).eval()
        for parameter in model.parameters():  # A new model's words would read nothing.
            parameter.add_(0.05 * torch.randn_like(parameter))
        many, one = random_batch(SENTENCES, SCENES, REGIONS), random_batch(1, 1, enumerated)
        torch.testing.assert_close(
            model.search(one).output.candidate_logits,
            model.enumerate(one).output.candidate_logits,
            atol=1e-3,
            rtol=1e-3,
        )
        share = (enumerated / REGIONS) ** VARIABLES
        # In turn, so that a change in the machine's load falls on both.
        rounds = [(seconds(model.enumerate, one), seconds(model.search, many)) for _ in range(7)]
        slow, fast = np.median(rounds, axis=0) / (share, SENTENCES)
        note = f" (scaled up from {enumerated} regions)" * (share < 1)
        print(
            f"{name}: enumeration {1e3 * slow:,.0f}{note}, search {1e3 * fast:.2f}, "
            f"{slow / fast:,.0f}x"
        )


@torch.no_grad()
def agreement():
    """A model trained on chains of three things, then asked about fuller scenes."""
    world = {"input": "objects", "kinds": "chain", "seed": 100}
    taught = list(
        generate(ShapeWorldOptions(**world, scenes=10_000, validation_scenes=300, test_scenes=0))
    )
    fuller = {"min_objects": 6, "max_objects": 10, "scenes": 0, "validation_scenes": 0}
    rows = list(generate(ShapeWorldOptions(**world, **fuller, test_scenes=1250)))
    labels = torch.tensor([row.label for row in rows])
    config = {"variables": 3, "attempts": 1}
    grounder = Grounder.train(taught, seed=100, config=config)
    network, calibration = grounder._predictor.network, grounder.info.calibration
    with progress_bars() as bars:
        inputs = read_inputs(rows, grounder.prepare, type(network.model), network.cost, bars)
    corpus, verdicts = Corpus(inputs, grounder._predictor.vocabulary), []
    for part in np.array_split(np.arange(len(rows)), 200):
        batch = network.embed(corpus.batch(part))
        readings = network.model.search(batch), network.model.enumerate(batch)
        verdicts.append(
            torch.stack([calibration.of_truth(r.output.sentence_logits) > 0 for r in readings])
        )
    searched, soft = torch.cat(verdicts, dim=1)
    print(
        f"Verdicts agree on {int((searched == soft).sum()):,} of {len(rows):,} "
        f"sentences; {(soft == labels).double().mean():.1%} are right"
    )


def training():
    """A step's loss and gradient on the same rows, with each semantics as it starts out."""
    world = {"input": "objects", "kinds": "chain", "validation_scenes": 0, "test_scenes": 0}
    chains = list(generate(ShapeWorldOptions(**world, min_objects=8, scenes=40)))
    things = [thing for row in chains for thing in row.scene.objects]
    random = np.random.default_rng(0)
    crowds = [
        Scene(objects=[things[i] for i in random.choice(len(things), CROWD)]) for _ in range(12)
    ]
    rows = [Example(crowds[i // 4], row.text, row.label) for i, row in enumerate(chains[:48])]
    with progress_bars() as bars:
        task, card = prepare_task(rows, "nes", 0, Config(variables=3), torch.device("cpu"), bars)
    run = Run(task, None, torch.device("cpu"), None, None, None)
    no_footholds, steps = torch.zeros(card.table_size, dtype=torch.bool), []
    for semantics, objective in (
        ("conjunctive", NesObjective(run, contrasts=True, corrections=None)),
        ("logic", LogicObjective(task, 0, Schedule(1, 1, 1, 0, 0), no_footholds, Search())),
    ):
        torch.manual_seed(0)
        network = build_network(card.updated(semantics=semantics, numerals=MOST_NUMERALS)).train()
        network.model.progress = 0.5
        steps.append(lambda some, o=objective, n=network: o(n, some).total.backward())
    print(f"A training step with {CROWD} regions and three things a sentence; milliseconds a row")
    batch = task.training_rows[:TRAINING_ROWS]
    # Enumeration takes its rows one at a time here, as training must, to fit in memory.
    rounds = [(seconds(steps[0], batch[[row]]), seconds(steps[1], batch)) for row in range(5)]
    slow, fast = np.median(rounds, axis=0) / (1, len(batch))
    print(f"conjunctive {1e3 * slow:,.0f}, logic {1e3 * fast:.1f}, {slow / fast:,.1f}x")


def memory():
    """The peak is the whole process's so far, so run this part first or alone."""
    random = np.random.default_rng(0)
    scenes = [Scene(objects=[{"look": v} for v in random.random((32, 64))]) for _ in range(40)]
    texts = [" ".join(f"w{word}" for word in random.integers(30, size=12)) for _ in range(320)]
    rows = [Example(scenes[i % 40], text, label=i % 3 > 0) for i, text in enumerate(texts)]
    for name in ("nes", "nes-paper"):
        Grounder.train(rows, model=name, config={"variables": 3, "steps": 2, "attempts": 1})
        print(f"{name}, training with 3 variables and 32 regions: peak {peak_gibibytes():.2f} GiB")
    pictures = [random.integers(256, size=(32, 32, 3), dtype=np.uint8) for _ in range(12)]
    scenes = [Scene(images=[pictures[i] for i in random.permutation(12)[:3]]) for _ in texts]
    rows = [
        Example(s, text, target=0, group=i)
        for i, (s, text) in enumerate(zip(scenes, texts, strict=True))
    ]
    Grounder.train(rows, model="nes-plus", config={"grid": 7, "steps": 2, "attempts": 1})
    print(f"nes-plus, training on 3 pictures with 7 by 7 grids: peak {peak_gibibytes():.2f} GiB")


def peak_gibibytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**30


if __name__ == "__main__":
    torch.set_num_threads(1)
    for part in (memory, speed, agreement, training):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
