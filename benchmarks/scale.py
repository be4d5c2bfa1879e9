"""The commands on a dataset and on ten times as much: python -m benchmarks.scale [PICTURES]

Each command is a process of its own, on one thread. A picture has ten sentences, and training
takes a step for every thousand sentences, so that its work grows with the data.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

SENTENCES_PER_PICTURE = 10


def measured(*arguments):
    """A command's CPU seconds and its peak memory in GiB."""
    command = [sys.executable, "-m", "groundling", *map(str, arguments)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, env=os.environ | {"OMP_NUM_THREADS": "1"}, **quiet)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise SystemExit(f"failed: {' '.join(command)}")
    unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 2**30


def run(pictures):
    with tempfile.TemporaryDirectory() as scratch:
        data, model, config = (Path(scratch) / name for name in ("data", "model", "config.json"))
        steps = max(pictures * SENTENCES_PER_PICTURE // 1000, 1)
        config.write_text(json.dumps({"steps": steps, "attempts": 1}))
        sizes = ["--scenes", pictures - pictures // 100, "--validation-scenes", pictures // 100]
        sizes += ["--test-scenes", 0, "--sentences", SENTENCES_PER_PICTURE]
        return {
            "generate": measured("generate", "shapeworld", "--out", data, *sizes),
            "train": measured("train", data, "--out", model, "--config", config),
            "predict": measured("predict", model, data),
        }


def main():
    pictures = int(sys.argv[1]) if sys.argv[1:] else 100_000
    small, large = run(pictures // 10), run(pictures)
    print(f"{'pictures':<10}{pictures // 10:>18,}{pictures:>18,}{'time ratio':>12}")
    for name in small:
        cells = "".join(f"{s:>7.0f} s {peak:>4.2f} GiB" for s, peak in (small[name], large[name]))
        print(f"{name:<10}{cells}{large[name][0] / small[name][0]:>12.1f}")


if __name__ == "__main__":
    main()
