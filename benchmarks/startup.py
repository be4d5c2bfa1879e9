"""How soon a command answers, as a ratio to importing PyTorch: python -m benchmarks.startup

CPU time, the median of a few rounds in which the commands take turns. Not for Windows.
"""

import resource
import subprocess
import sys
from pathlib import Path
from statistics import median

MODEL = Path(__file__).parents[1] / "tests/released/saved/nes-pixels-1"
VERIFY = ["-m", "groundling", "verify", MODEL, MODEL / "data/images/000000.png", "a red circle"]
COMMANDS = {
    "import torch": ["-c", "import torch"],
    "--help": ["-m", "groundling", "--help"],
    "verify --help": ["-m", "groundling", "verify", "--help"],
    "verify --boxes": [*VERIFY, "--boxes", "[[41, 57, 52, 64]]"],
    "verify, proposing boxes": VERIFY,
}
ROUNDS = 3


def cpu_seconds(arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    rounds = [[*map(cpu_seconds, COMMANDS.values())] for _ in range(ROUNDS)]
    seconds = [median(times) for times in zip(*rounds, strict=True)]
    for name, own in zip(COMMANDS, seconds, strict=True):
        print(f"{name:<24} {own:5.2f} s  {own / seconds[0]:.2f} of `import torch`")


if __name__ == "__main__":
    main()
