"""How well a frozen encoder's features name the pieces: the measurement behind the default."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from groundling.data.images import load_image
from groundling.data.schema import Example
from groundling.encoders.regions.pretrained import PretrainedFeatures

_WEIGHT_DECAY = 1e-3
_ITERATIONS = 200
_FOLDS = 3


def linear_probe(scenes: Sequence[Example], encoder: str) -> dict[str, Any]:
    """Logistic regression from features to names. It never sees a test picture.

    The validation split has too few pieces to separate good encoders, so the probe is also
    cross-validated over the groups of the training and validation splits.
    """
    features = PretrainedFeatures(encoder)
    encoded = []
    names: list[str] = []
    owners: list[Example] = []
    for row in scenes:
        scene = row.scene
        if row.split != "test" and scene.image is not None and scene.boxes and scene.names:
            encoded.append(features.encode(load_image(scene.image), scene.boxes))
            names += scene.names
            owners += [row] * len(scene.names)
    values = torch.from_numpy(np.concatenate(encoded))  # [region, feature]
    labels = torch.from_numpy(np.unique(names, return_inverse=True)[1])
    validation = torch.tensor([row.split == "validation" for row in owners])
    folds = torch.tensor(_folds([str(row.group) for row in owners]))
    return {
        "features": features.size,
        "validation": {"right": _right(values, labels, validation), "n": int(validation.sum())},
        "across_groups": {
            "right": sum(_right(values, labels, folds == fold) for fold in range(_FOLDS)),
            "n": len(names),
        },
    }


def _folds(groups: Sequence[object]) -> list[int]:
    """Whole groups, the largest first, each into the emptiest fold."""
    sizes = [0] * _FOLDS
    fold_of = {}
    for group, count in Counter(groups).most_common():
        fold_of[group] = sizes.index(min(sizes))
        sizes[fold_of[group]] += count
    return [fold_of[group] for group in groups]


def _right(values: torch.Tensor, labels: torch.Tensor, held: torch.Tensor) -> int:
    """How many of the `held` regions a classifier fitted to the others names rightly."""
    values = (values - values[~held].mean(dim=0)) / (values[~held].std(dim=0) + 1e-6)
    train, train_labels = values[~held], labels[~held]
    weights = torch.zeros(values.shape[1], int(labels.max()) + 1, requires_grad=True)
    bias = torch.zeros(weights.shape[1], requires_grad=True)
    optimizer = torch.optim.LBFGS(
        [weights, bias], max_iter=_ITERATIONS, line_search_fn="strong_wolfe"
    )

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        value = torch.nn.functional.cross_entropy(train @ weights + bias, train_labels)
        value = value + _WEIGHT_DECAY * weights.square().sum()
        value.backward()
        return value

    optimizer.step(loss)
    return int(((values[held] @ weights + bias).argmax(dim=1) == labels[held]).sum())
