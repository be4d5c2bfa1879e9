from collections import Counter
from dataclasses import replace
from random import Random

import numpy as np
import pytest

from groundling.experiments.furniture.games import write_furniture
from groundling.worlds.furniture.drawing import draw
from groundling.worlds.furniture.pieces import COLOURS, PART_NAMES, TOPICS, Piece, telling_fact


def test_a_fact_is_true_of_its_target_alone():
    random, topics = Random(0), Counter()
    for _ in range(600):
        model = Piece.drawn("chair", random)
        target, *others = (model.variant(random) for _ in range(3))
        if fact := telling_fact(target, others, random):
            topics[fact.topic] += 1
            assert fact in target.facts() and not any(fact in one.facts() for one in others)
    assert all(topics[topic] > 100 for topic in TOPICS)
    assert telling_fact(target, [target, others[0]], random) is None


@pytest.mark.parametrize("kind", PART_NAMES)
def test_all_that_can_be_said_can_be_seen(kind):
    random = Random(0)
    for _ in range(3):
        piece, other = Piece.drawn(kind, random), Piece.drawn(kind, random)
        changed = [replace(piece, traits=piece.traits | {k: v}) for k, v in other.traits.items()]
        for part in piece.colours:
            colour = next(name for name in COLOURS if name != piece.colours[part])
            changed.append(replace(piece, colours=piece.colours | {part: colour}))
        pixels = np.asarray(draw(piece, Random(1)))
        for one in changed:
            differing = (np.asarray(draw(one, Random(1))) != pixels).any(-1).sum()
            assert differing > 40 if one.facts() != piece.facts() else differing == 0


def test_a_seed_gives_the_same_release(tmp_path):
    def files(name, seed):
        folder = write_furniture(tmp_path / name, games=1, zero_shot_triplets=1, seed=seed).folder
        return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*.*")}

    assert files("a", 0) == files("b", 0) != files("c", 1)
