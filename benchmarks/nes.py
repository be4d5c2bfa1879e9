"""The fast path against a direct transcription of the equations: python -m benchmarks.nes

The paper's sizes: 1,024 features and 300-wide words, with 10 regions, 12 words, 2 variables,
2 slots and a hidden layer of 256. Times include the router, and are CPU time on one thread.
"""

import statistics
import time

import torch

from groundling.models.nes.conjunctive.model import Nes
from groundling.models.nes.conjunctive.paper import PaperNes
from groundling.models.nes.settings import Settings
from groundling.runtime.interface import Facet, ModelInput, Sizes
from groundling.runtime.probabilities import logit_of
from tests.models.nes import direct

SIZES = Sizes(word=300, facets=(Facet("features", 1024),))
SENTENCES, WORDS, REGIONS = 40, 12, 10
ROUNDS = 5


def batch_of(sentences_per_scene):
    """No word repeats, so nothing is saved on the words' side."""
    scenes = SENTENCES // sentences_per_scene
    return ModelInput(
        word_vectors=torch.randn(SENTENCES * WORDS, SIZES.word),
        word_index=torch.arange(SENTENCES * WORDS).view(SENTENCES, WORDS),
        word_mask=torch.ones(SENTENCES, WORDS, dtype=torch.bool),
        events=torch.randn(scenes, REGIONS, SIZES.event),
        region_mask=torch.ones(scenes, REGIONS, dtype=torch.bool),
        scene_index=torch.arange(SENTENCES) // sentences_per_scene,
    )


def fast_logits(model, batch):
    return model(batch).sentence_logits


def direct_logits(model, batch):
    return logit_of(direct.log_score(model, batch))


def seconds(logits, model, batch, training, repeats):
    model.train(training)
    start = time.process_time()
    for _ in range(repeats):
        with torch.set_grad_enabled(training):
            loss = torch.nn.functional.softplus(-logits(model, batch)).mean()
        if training:
            model.zero_grad()
            loss.backward()
    return (time.process_time() - start) / repeats


def main():
    torch.set_num_threads(1)
    torch.manual_seed(0)
    paper, default = PaperNes(SIZES, Settings()), Nes(SIZES, Settings())
    print("Sentences per CPU-second, and the ratio to the direct transcription")
    print(f"{'':<34}{'direct':>8}{'nes-paper':>18}{'nes':>18}")
    for sentences_per_scene in (1, 5):
        batch = batch_of(sentences_per_scene)
        torch.testing.assert_close(fast_logits(paper, batch), direct_logits(paper, batch))
        for training in (True, False):
            runs = [(direct_logits, paper, 1), (fast_logits, paper, 10), (fast_logits, default, 10)]
            rounds = [
                [
                    seconds(logits, model, batch, training, repeats)
                    for logits, model, repeats in runs
                ]
                for _ in range(ROUNDS)
            ]
            slow, *fast = map(statistics.median, zip(*rounds, strict=True))
            title = f"{'training' if training else 'scoring'}, {sentences_per_scene} to a scene"
            cells = "".join(f"{SENTENCES / one:>11,.0f} {slow / one:>5.0f}x" for one in fast)
            print(f"{title:<34}{SENTENCES / slow:>8,.0f}{cells}")


if __name__ == "__main__":
    main()
