"""SigLIP (Zhai et al. 2023) as a judge of sentences, with no training."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from groundling.data.images import load_image
from groundling.data.schema import Example, Scene
from groundling.encoders.siglip import Siglip

_AT_ONCE = 8


class SentenceJudge:
    """It does without the cache on disk, since it is also timed."""

    def __init__(self, name: str) -> None:
        self._encoder = Siglip(name, precise=True)
        self.checkpoint = self._encoder.checkpoint
        self.parameter_count = sum(one.numel() for one in self._encoder.network.parameters())
        self._pictures: dict[Scene, torch.Tensor] = {}
        self._sentences: dict[str, torch.Tensor] = {}

    @torch.inference_mode()
    def similarities(self, examples: Sequence[Example]) -> NDArray[np.float64]:
        """Each row's cosine. A picture or a sentence is encoded only the first time."""
        texts = [row.text or "" for row in examples]
        scenes = [row.scene for row in examples]
        for scene in scenes:
            if scene not in self._pictures:
                self._pictures[scene] = self._picture(scene)
        new = [text for text in dict.fromkeys(texts) if text not in self._sentences]
        for start in range(0, len(new), _AT_ONCE):
            batch = new[start : start + _AT_ONCE]
            self._sentences.update(zip(batch, self._encoder.encode_texts(batch), strict=True))
        cosines = torch.cosine_similarity(
            torch.stack([self._pictures[scene] for scene in scenes]),
            torch.stack([self._sentences[text] for text in texts]),
        )
        return np.array(cosines.tolist())

    def _picture(self, scene: Scene) -> torch.Tensor:
        assert scene.image is not None
        picture = load_image(scene.image)
        return self._encoder.encode_crops(picture, [(0, 0, *picture.size)])[0]


def best_threshold(scores: NDArray[np.float64], labels: Sequence[bool]) -> float:
    """The cut that gets most rows right, where a higher score means true."""
    distinct = np.unique(scores)
    cuts = np.concatenate([distinct[:1] - 1, (distinct[1:] + distinct[:-1]) / 2, distinct[-1:] + 1])
    right = ((scores > cuts[:, None]) == np.array(labels)).sum(1)
    return float(cuts[right.argmax()])
