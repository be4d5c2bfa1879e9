"""SigLIP (Zhai et al. 2023) as a judge of sentences, with no training."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from groundling.data.images import load_image
from groundling.data.schema import Example, Scene
from groundling.encoders.hub import HubModel
from groundling.errors import require

SIGLIP = "google/siglip-base-patch16-224"
_END = "</s>"
_AT_ONCE = 8


class Siglip:
    def __init__(self, name: str) -> None:
        checkpoint = self.checkpoint = HubModel(name)
        self._model = checkpoint.load("SiglipModel")
        tokenizers = require("tokenizers", "photos")
        self._tokenizer = tokenizers.Tokenizer.from_file(str(checkpoint.file("tokenizer.json")))
        # It reads a sentence off its last position, and was trained with this padding.
        length = self._model.config.text_config.max_position_embeddings
        end = self._tokenizer.token_to_id(_END)
        self._tokenizer.enable_padding(length=length, pad_id=end, pad_token=_END)
        self._tokenizer.enable_truncation(length)
        self._pictures: dict[Scene, torch.Tensor] = {}
        self._sentences: dict[str, torch.Tensor] = {}

    @property
    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self._model.parameters())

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
            tokens = torch.tensor([self._tokenizer.encode(text).ids for text in batch])
            vectors = self._model.text_model(input_ids=tokens).pooler_output
            self._sentences.update(zip(batch, vectors, strict=True))
        cosines = torch.cosine_similarity(
            torch.stack([self._pictures[scene] for scene in scenes]),
            torch.stack([self._sentences[text] for text in texts]),
        )
        return np.array(cosines.tolist())

    def _picture(self, scene: Scene) -> torch.Tensor:
        assert scene.image is not None
        side = self._model.config.vision_config.image_size
        picture = load_image(scene.image).resize((side, side), Image.Resampling.BICUBIC)
        pixels = self.checkpoint.pixels(picture)[None]
        vector: torch.Tensor = self._model.vision_model(pixel_values=pixels).pooler_output[0]
        return vector


def best_threshold(scores: NDArray[np.float64], labels: Sequence[bool]) -> float:
    """The cut that gets most rows right, where a higher score means true."""
    distinct = np.unique(scores)
    cuts = np.concatenate([distinct[:1] - 1, (distinct[1:] + distinct[:-1]) / 2, distinct[-1:] + 1])
    right = ((scores > cuts[:, None]) == np.array(labels)).sum(1)
    return float(cuts[right.argmax()])
