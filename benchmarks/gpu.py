"""A GPU against one thread of the same machine's CPU, by the clock: python -m benchmarks.gpu

The pretrained networks have their real shapes and random weights, so nothing is downloaded.
"""

import logging
import os
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image

from groundling import Grounder
from groundling.encoders.regions.pretrained import PretrainedFeatures
from groundling.encoders.siglip import Siglip
from groundling.runtime.devices import choose_device
from groundling.worlds.shapeworld import ShapeWorldOptions, generate

STEPS = 100
BOXES = [(10 * i, 5 * i, 10 * i + 200, 5 * i + 150) for i in range(16)]


def training(model, device, **world):
    sizes = {"scenes": 500, "validation_scenes": 20, "test_scenes": 0}
    rows = list(generate(ShapeWorldOptions(**sizes, **world)))
    train = partial(Grounder.train, rows, model=model, device=str(device))
    train(config={"steps": 2, "attempts": 1})
    return seconds(lambda: train(config={"steps": STEPS, "attempts": 1}))


def features(folder, device):
    network = PretrainedFeatures(folder)
    network.device = device
    return encoding(network.encode)


def looks(folder, device):
    network = Siglip(str(folder))
    network.device = device
    return encoding(network.crops)


def encoding(encode):
    """Each picture is new, so the cache is written and never hit."""
    random = np.random.default_rng()
    first, *others = map(Image.fromarray, random.integers(256, size=(4, 480, 640, 3), dtype="u1"))
    encode(first, BOXES)
    return seconds(lambda: [encode(picture, BOXES) for picture in others])


def seconds(work):
    """Every job ends by reading its result on the CPU, which waits for the GPU."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main(folder):
    gpu = choose_device("auto")
    if gpu.type == "cpu":
        raise SystemExit("there is no CUDA or MPS device")
    resnet, siglip = folder / "resnet", folder / "siglip"
    transformers.ResNetModel(transformers.ResNetConfig()).save_pretrained(resnet)
    transformers.SiglipModel(transformers.SiglipConfig()).save_pretrained(siglip)
    jobs = {
        "ResNet-50, 48 boxes": partial(features, resnet),
        "SigLIP, 48 boxes": partial(looks, siglip),
        f"mac, pixels, {STEPS} steps": partial(training, "mac", input="pixels"),
        f"conjunctions, pixels, {STEPS} steps": partial(training, "nes", input="pixels"),
        f"conjunctions, objects, {STEPS} steps": partial(training, "nes", input="objects"),
        f"the logic, objects, {STEPS} steps": partial(
            training, "nes", input="objects", kinds="logic"
        ),
    }
    print(f"{'Seconds':<36}{'CPU':>8}{'GPU':>8}{'ratio':>8}")
    for name, job in jobs.items():
        slow, fast = job(torch.device("cpu")), job(gpu)
        print(f"{name:<36}{slow:>8.2f}{fast:>8.2f}{slow / fast:>7.1f}x")


if __name__ == "__main__":
    torch.set_num_threads(1)
    logging.getLogger("groundling").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["GROUNDLING_CACHE"] = scratch
        main(Path(scratch))
