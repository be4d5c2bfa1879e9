"""Positions that make a trial's relation true. y grows downwards."""

import itertools
import math
from collections.abc import Sequence
from random import Random

Point = tuple[float, float]

ON, UNDER, NEAR = range(3)
_REACH = 0.3
_MARGIN = 0.05
_SEPARATION = 0.02


def holds(relation: int, subject: Point, landmark: Point, slack: float = 0.0) -> bool:
    across, down = landmark[0] - subject[0], landmark[1] - subject[1]
    if relation == NEAR:
        return math.hypot(across, down) < _REACH + slack
    gap = down if relation == ON else -down
    return abs(across) < _REACH / 2 + slack and -slack < gap < _REACH + slack


def stacked(count: int) -> list[Point]:
    """Each object on the next."""
    step = min(0.2, 0.9 / count)
    return [(0.5, round(0.5 + step * (index - (count - 1) / 2), 3)) for index in range(count)]


def place(
    random: Random,
    count: int,
    relation: int = NEAR,
    subjects: Sequence[int] = (),
    landmarks: Sequence[int] = (),
    excluded: Sequence[int] = (),
) -> list[Point]:
    """The relation is clearly true of every subject and landmark, and false of the `excluded`."""
    while True:
        points: dict[int, Point] = {}
        x, y = random.uniform(0.15, 0.85), random.uniform(0.15, 0.85)
        for index in landmarks:
            points[index] = x + random.uniform(-0.04, 0.04), y + random.uniform(-0.04, 0.04)
        for index in subjects:
            points[index] = _beside(random, (x, y), relation)
        # The rest often stand in some relation too, so that the layout does not betray the subject.
        for index in random.sample(range(count), count):
            if index in points:
                continue
            if points and random.random() < 0.6:
                neighbour = random.choice(list(points.values()))
                points[index] = _beside(random, neighbour, random.randrange(3))
            else:
                points[index] = random.random(), random.random()
        layout = [(round(points[i][0], 3), round(points[i][1], 3)) for i in range(count)]
        if (
            all(0 <= value <= 1 for point in layout for value in point)
            and all(math.dist(*pair) > _SEPARATION for pair in itertools.combinations(layout, 2))
            and all(
                holds(relation, layout[subject], layout[landmark], -_MARGIN)
                for subject, landmark in itertools.product(subjects, landmarks)
            )
            and not any(
                holds(relation, layout[other], layout[landmark], _MARGIN)
                for other, landmark in itertools.product(excluded, landmarks)
            )
        ):
            return layout


def _beside(random: Random, landmark: Point, relation: int) -> Point:
    distance = random.uniform(0.08, 0.22)
    if relation == NEAR:
        angle = random.uniform(0, math.tau)
        return landmark[0] + distance * math.cos(angle), landmark[1] + distance * math.sin(angle)
    down = -distance if relation == ON else distance
    return landmark[0] + random.uniform(-0.07, 0.07), landmark[1] + down
