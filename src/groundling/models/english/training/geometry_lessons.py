"""Fits the classifiers of places, relations and orders to the generator's random boxes."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from groundling.models.english import geometry as measured
from groundling.models.english.geometry import Geometry
from groundling.progress import tracked
from groundling.worlds.english import geometry as world
from groundling.worlds.english.geometry import Boxes, Values

_SUREST_LOGIT = 9.0
_BATCH_SIZE = 512
_LAYOUTS_A_STEP = 40
_RANKED_TOGETHER = 4


def teach_geometry(
    geometry: Geometry,
    options: Mapping[str, Sequence[str]],
    steps: int,
    random: np.random.Generator,
) -> None:
    rows = world.random_boxes(random, _LAYOUTS_A_STEP * steps, _RANKED_TOGETHER)
    one, other, third = (_column(rows, column) for column in range(3))
    places = _table(world.places(one), options["place"])
    _fit(geometry.places, measured.box_measures(as_events(one)), places, steps)
    # Each pair is seen both ways round, since the first box is the one that others gather at.
    both_ways = ((one, other), (other, one))
    pairs = torch.cat([measured.pair_measures(*map(as_events, pair)) for pair in both_ways])
    truths = torch.cat([_table(world.relations(*pair), options["relation"]) for pair in both_ways])
    _fit(geometry.pairs, pairs, truths, steps)
    triples = measured.triple_measures(as_events(one), as_events(other), as_events(third))
    truths = _table(world.three_place_relations(one, other, third), options["relation"])
    _solve(geometry.triples, triples, truths)
    landmark = world.random_boxes(random, len(rows.corners), 1)
    landmark = Boxes(landmark.corners, rows.aspect[:, :1], landmark.score)
    boxes = as_events(rows)
    away = measured.distances(torch.cat([as_events(landmark), boxes], dim=1))[:, 0, 1:]
    measures = measured.order_measures(boxes, torch.ones_like(away), away)
    keys = _table(world.orders(rows, landmark), options["order"])
    _solve(geometry.orders, measures.flatten(0, 1), keys.flatten(0, 1))


def as_events(boxes: Boxes) -> Tensor:
    rest = np.stack([boxes.aspect, boxes.score], axis=-1)
    return torch.from_numpy(np.concatenate([boxes.corners, rest], axis=-1)).float()


def _column(rows: Boxes, column: int) -> Boxes:
    return Boxes(rows.corners[:, column], rows.aspect[:, column], rows.score[:, column])


def _table(values: Mapping[str, Values], senses: Sequence[str]) -> Tensor:
    """[..., sense]. A sense of another arity is never true."""
    never = np.full_like(next(iter(values.values())), -_SUREST_LOGIT)
    return torch.from_numpy(np.stack([values.get(one, never) for one in senses], -1)).float()


def _fit(classifiers: nn.Module, measures: Tensor, logits: Tensor, steps: int) -> None:
    optimiser = torch.optim.Adam(classifiers.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.03, total_steps=steps)
    truths = logits.clamp(-_SUREST_LOGIT, _SUREST_LOGIT).sigmoid()
    for _ in tracked(range(steps), "Teaching geometry", steps):
        some = torch.randint(len(measures), (_BATCH_SIZE,))
        optimiser.zero_grad()
        loss = functional.binary_cross_entropy_with_logits(
            classifiers(measures[some]), truths[some]
        )
        loss.backward()
        optimiser.step()
        schedule.step()


@torch.no_grad()
def _solve(layer: nn.Linear, measures: Tensor, values: Tensor) -> None:
    """By least squares."""
    has_bias = layer.bias is not None
    measures = functional.pad(measures, (0, int(has_bias)), value=1.0)
    solution = torch.linalg.lstsq(measures.double(), values.double()).solution
    layer.weight.copy_(solution[: layer.in_features].T)
    if has_bias:
        layer.bias.copy_(solution[-1])
