"""Counts and a question in invented words, learned from answers alone."""

import json
import logging
from itertools import product
from random import Random

import numpy as np
import pytest
import torch

from groundling import Example, Grounder, GroundlingError, Scene
from groundling.data.writing import write_dataset
from groundling.models.nes.logic.training import foothold, objective, recipe, resets
from groundling.models.nes.logic.training.choices import CHOICES
from groundling.models.nes.logic.training.lessons import Lessons
from groundling.models.nes.logic.training.race import Field, Race
from groundling.models.nes.logic.training.readings import Readings
from groundling.models.nes.logic.training.search import Search
from groundling.models.preparation import further_task
from groundling.progress import progress_bars
from groundling.training.optimiser import Schedule
from tests.small_world import references, scene_of
from tests.training.test_resuming import interrupted_after

KINDS, HUES = ("tavo", "miru", "seke"), ("lun", "pog", "dar")
NUMERALS = {1: "ika", 2: "bem", 3: "sul"}
CONFIG = {"steps": 400, "batch_size": 64}
SCENE = scene_of((0, 0), (1, 1), (0, 2), (2, 1))


def rows(scene_count, seed=0, questions=True):
    """`tavo bem zo` says that there are exactly two, and `tavo ka` asks how many."""
    random = Random(seed)
    for _ in range(scene_count):
        things = [(random.randrange(3), random.randrange(3)) for _ in range(random.randint(1, 7))]
        scene, kinds = scene_of(*things), [kind for kind, _ in things]
        for kind, hue in (random.choice(things), (random.randrange(3), random.randrange(3))):
            count = kinds.count(kind)
            yield Example(scene, f"{HUES[hue]} {KINDS[kind]} ve", label=(kind, hue) in things)
            # Without many near misses, "at least two" would pass for "exactly two".
            number = min(max(count + random.choice([-1, -1, 0, 0, 1]), 1), 3)
            yield Example(scene, f"{KINDS[kind]} {NUMERALS[number]} zo", label=count == number)
            if questions:
                yield Example(scene, f"{KINDS[kind]} ka", answer=count)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logic") / "model"
    trained = Grounder.train(rows(600), config=CONFIG)
    trained.save(folder)
    test = list(rows(10, seed=1))
    assert list(Grounder.load(folder).predict(test)) == list(trained.predict(test))
    return folder


@pytest.fixture(scope="module")
def grounder(folder):
    return Grounder.load(folder)


def test_counts_and_questions_are_learned(grounder):
    by_kind = grounder.evaluate(rows(100, seed=1)).by_kind
    assert grounder.info.semantics == "logic" and len(by_kind) == 2
    assert min(score.accuracy for score in by_kind.values()) > 0.95


def test_it_counts_further_than_it_was_taught(grounder):
    crowd = Scene(objects=[*SCENE.objects] * 6)
    assert [grounder.ask(crowd, f"{kind} ka").answer for kind in KINDS] == [12, 6, 6]


def test_an_explanation_shows_what_was_counted(grounder):
    """On some seeds "two" is learned as "one with exactly one like it", so this asks for three."""
    three = scene_of((0, 0), (1, 1), (0, 2), (0, 1))
    asked, said = grounder.ask(SCENE, "tavo ka"), grounder.ask(three, "tavo sul zo")
    assert (asked.answer, asked.explanation.tree.members) == (2, (0, 2))
    assert asked.explanation.logical_form.startswith("#(tavo")
    assert said.verdict and said.explanation.logical_form.startswith("[=3](*, tavo")
    assert json.loads(json.dumps(said.to_dict()))["explanation"]["version"] == 2
    assert "[=3](*, tavo" in said.explanation._repr_html_()


def test_find_word_scores_and_search(grounder, folder, cli, tmp_path):
    assert grounder.find(SCENE, "tavo").referents == [0, 2]
    assert [score > 0.5 for score in grounder.word_scores(SCENE, "pog")] == [0, 1, 0, 1]
    scenes = [scene_of(*[(0, 0)] * count) for count in (1, 3, 2)]
    write_dataset(map(Example, scenes), tmp_path / "data")
    found = json.loads(cli("search", folder, tmp_path / "data", "tavo bem zo", "--json").out)
    assert [one["row"] for one in found["results"] if one["score"] > 0.5] == [3]


NEW_FORMS = {
    "tavo zo lun": lambda things: all(hue == 0 for kind, hue in things if kind == 0),
    "miru ve seke": lambda things: (1 in dict(things)) == (2 in dict(things)),
    "ve pog ka dar": lambda things: (
        sum(hue == 1 for _, hue in things) > sum(hue == 2 for _, hue in things)
    ),
}


def test_lifted_first_meanings_are_clearly_true_of_their_things(monkeypatch):
    def scores(share):
        def find(network, task, _, *more):
            return share * foothold.find_foothold(network, task, 100, *more)

        monkeypatch.setattr(recipe, "find_foothold", find)
        trained = Grounder.train(rows(600), config={"steps": 1})
        each = (trained.word_scores(scene_of((0, 0), (1, 1), (2, 2)), word) for word in HUES)
        return np.array([*each])

    lifted = scores(1)
    assert scores(0).diagonal().min() < 0.7 < lifted.diagonal().min()
    assert lifted[~np.eye(3, dtype=bool)].max() < 0.3


def test_a_scene_is_compared_with_others_of_its_size_or_else_with_all():
    lacking, sizes = (
        torch.tensor([[1.0], [1.0], [0.0], [1.0], [0.0]]),
        torch.tensor([1, 1, 5, 5, 9]),
    )
    usual = foothold._among_peers(lacking, sizes)
    assert usual[:, 0].tolist() == pytest.approx([1, 1, 1, 0, 0.75], abs=1e-4)


@pytest.mark.parametrize(
    ("usual", "patterns", "steps", "checks"),
    [(3000, 500, 1500, 12), (3000, 2500, 2000, 16), (3000, 9000, 2375, 19), (400, 9000, 400, 12)],
)
def test_more_patterns_get_more_steps_and_races(usual, patterns, steps, checks):
    schedule = recipe._with_races(Schedule(usual, 96, 1, 0.01, 0.1), patterns)
    assert (schedule.steps, schedule.checks) == (steps, checks)


def test_a_numeral_that_became_a_property_is_found_and_forgotten(folder):
    grounder = Grounder.load(folder)
    network, row_of = grounder._predictor.network, ["", *grounder.info.words].index
    with progress_bars() as bars:
        task, _ = further_task(list(rows(200)), grounder.info, network.encoder, 0, bars)
    table, sizes = network.embedding.table.weight.data, network.model.lexicon.sizes
    footholds = torch.tensor([word in KINDS + HUES for word in ["", *grounder.info.words]])
    assert resets.false_properties(network, task, footholds) == []
    classifier = slice(sizes[0], sum(sizes[:3]))
    table[row_of("bem"), classifier] = table[row_of("lun"), classifier]
    assert resets.false_properties(network, task, footholds) == [row_of("bem")]
    resets.forget_meanings(network, [row_of("bem")])
    assert grounder.word_scores(SCENE, "bem") is None and grounder.word_scores(SCENE, "lun")


def test_a_property_that_no_answer_needs_is_forgotten(folder):
    grounder = Grounder.load(folder)
    network, row_of = grounder._predictor.network, ["", *grounder.info.words].index
    # Every thing that these sentences are about has the first hue.
    data = [
        Example(scene_of(*[(0, 0)] * count, (1, 1)), "tavo ka", answer=count)
        for count in [1, 2, 3, 4] * 40
    ]
    with progress_bars() as bars:
        task, _ = further_task(data, grounder.info, network.encoder, 0, bars)
    table, sizes = network.embedding.table.weight.data, network.model.lexicon.sizes
    classifier = slice(sizes[0], sum(sizes[:3]))
    table[row_of("ka"), classifier] = table[row_of("lun"), classifier]
    resets.forget_needless_properties(network, task, torch.zeros(len(table), dtype=torch.bool))
    # Either "tavo" or "ka" would do, but not neither. "Lun" is not said here, so it is not judged.
    kept = [word for word in ("tavo", "ka") if grounder.word_scores(SCENE, word)]
    assert len(kept) == 1 and grounder.word_scores(SCENE, "lun")


def new_forms(scene_count, seed):
    """ "Every", "if and only if" and "more than", and one sentence that is true at random."""
    random = Random(seed)
    for _ in range(scene_count):
        # Only a scene that lacks both kinds tells "if and only if" from "and", so these are small.
        things = [(random.randrange(3), random.randrange(3)) for _ in range(random.randint(1, 4))]
        for text, truth in {**NEW_FORMS, "seke ka ka": lambda _: random.random() < 0.5}.items():
            yield Example(scene_of(*things), text, label=truth(things))


def test_races_find_new_forms_and_rehearsal_teaches_them_without_a_scene(folder):
    grounder, random = Grounder.load(folder), np.random.default_rng(0)
    network, fresh = grounder._predictor.network, list(new_forms(50, seed=1))

    def accuracies():
        right = [one.correct for one in grounder.evaluate(fresh).outcomes]
        return np.reshape(right, (-1, 4)).mean(0)[:3]

    assert accuracies().max() < 0.9
    torch.manual_seed(0)
    with progress_bars() as bars:
        task, _ = further_task(list(new_forms(60, 0)), grounder.info, network.encoder, 0, bars)
    patterns = [task.training_rows[task.training_rows % 4 == form] for form in range(4)]
    optimiser = torch.optim.Adam(network.model.router.parameters(), 0.01)
    for _ in range(12):  # a few rounds nearly always do, but a race is a random search
        lessons = Lessons(network, task, [*map(random.permutation, patterns)], 1, random, Search())
        for _ in range(25):
            optimiser.zero_grad()
            lessons.loss(network).backward()
            optimiser.step()
        if accuracies().min() == 1:
            break
    assert sorted(lessons.errors)[:3] == [0, 0, 0] and lessons.errors.max() > 5
    assert accuracies().min() > 0.95


def test_a_race_counts_the_errors_of_given_choices(folder):
    grounder, random = Grounder.load(folder), np.random.default_rng(0)
    network = grounder._predictor.network
    hues = [hues for count in (1, 2, 3) for hues in product(range(3), repeat=count)]
    scenes = [scene_of(*((0, hue) for hue in own), (1, 1)) for own in hues]
    data = [Example(one, "tavo bem zo", label=len(one.objects) == 3) for one in scenes]
    with progress_bars() as bars:
        task, _ = further_task(data, grounder.info, network.encoder, 0, bars)
    own = task.training_rows
    counts = task.corpus.region_counts[task.corpus.scene_of_row[own]] - 1
    numerals = [2, 3, 2, 1]
    readings = Readings.undecided(np.zeros((1, len(numerals), 4), np.int64))
    readings.choices[0, :, 0, CHOICES.index("sides")] = 0b010
    readings.choices[0, :, 0, CHOICES.index("numeral")] = numerals
    with torch.no_grad():
        errors = Race(network, task, [own], Field((5, len(own)), 0), random).errors(readings)
    assert errors[0].tolist() == [((counts == one) != (counts == 2)).sum() for one in numerals]


def test_scenes_of_nothing_and_of_one_thing(grounder):
    for scene, count in ((Scene(objects=[]), 0), (scene_of((0, 0)), 1)):
        assert grounder.ask(scene, "tavo ka").answer == count
        assert grounder.find(scene, "tavo").referents == [0] * count
        for text in ("tavo ika zo", "lun tavo ve"):
            answer = grounder.verify(scene, text)
            assert answer.verdict is bool(count) and answer.explanation._repr_html_()


@pytest.mark.parametrize(
    ("text", "unknown"),
    [("zo", []), ("tavo bem zo lun miru ve " * 10, []), ("qq", ["qq"]), ("tavo qq zo", ["qq"])],
)
def test_odd_sentences_get_an_answer_and_an_explanation(grounder, text, unknown):
    answer = grounder.verify(SCENE, text)
    assert 0 <= answer.probability <= 1 and answer.unknown_words == unknown
    assert [word.word for word in answer.explanation.words] == text.split()
    (batched,) = grounder.predict([Example(SCENE, text, label=True)])
    assert batched.probability == pytest.approx(answer.probability, abs=1e-4)


@pytest.mark.parametrize(("semantics", "breaks"), [("logic", (3, 2)), ("auto", (11, 8))])
def test_a_resumed_run_ends_with_the_same_weights(tmp_path, monkeypatch, semantics, breaks):
    """With `auto`, one break is in the conjunctions' restart, and one in the logic's attempt."""
    if semantics == "logic":
        monkeypatch.setattr(objective, "EXACT_STEPS", 40)  # or so short a run would have no races
    data, checkpoint = list(rows(20, questions=False)), tmp_path / "checkpoint"
    config = {"steps": 8, "batch_size": 16, "attempts": 2, "semantics": semantics}
    unbroken = Grounder.train(data, config=config)
    for steps in breaks:
        with interrupted_after(steps), pytest.raises(KeyboardInterrupt):
            Grounder.train(data, config=config, checkpoint=checkpoint)
    resumed = Grounder.train(data, config=config, checkpoint=checkpoint)
    weights = (one._predictor.network.state_dict() for one in (resumed, unbroken))
    torch.testing.assert_close(*weights, atol=0, rtol=0)
    assert resumed.info == unbroken.info


def test_the_logic_is_kept_where_conjunctions_fall_short():
    exactly_one = [row for row in rows(600, questions=False) if NUMERALS[1] in row.text]
    info = Grounder.train(exactly_one, config={"steps": 100, "batch_size": 32, "attempts": 2}).info
    assert info.semantics == "logic" and info.validation.accuracy > 0.9


def test_the_logic_is_not_tried_where_conjunctions_suffice(caplog):
    with caplog.at_level(logging.INFO, "groundling"):
        info = Grounder.train(references(300, forced=True), config=CONFIG | {"steps": 90}).info
    assert info.semantics == "conjunctive" and "logic" not in caplog.text


def test_conjunctions_are_refused_questions():
    with pytest.raises(GroundlingError, match="leave `semantics` out"):
        Grounder.train(rows(20), config={"semantics": "conjunctive"})
