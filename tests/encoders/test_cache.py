import errno
import subprocess
import sys
from pathlib import Path

import numpy as np

from groundling.encoders.regions.cache import ArrayCache

SHARING = """
import numpy as np
from groundling.encoders.regions.cache import ArrayCache
cache, values = ArrayCache("model"), np.arange(20_000, dtype=np.float32)
print(flush=True)
input()
for _ in range(100):
    cache.put("key", values)
    assert np.array_equal(cache.get("key"), values)
"""


def test_processes_that_write_one_entry_always_read_it_whole(tmp_path, monkeypatch):
    monkeypatch.setenv("GROUNDLING_CACHE", str(tmp_path))
    command, pipes = (
        [sys.executable, "-c", SHARING],
        dict.fromkeys(("stdin", "stdout"), subprocess.PIPE),
    )
    with subprocess.Popen(command, **pipes) as one, subprocess.Popen(command, **pipes) as other:
        for run in (one, other):
            run.stdout.readline()
        for run in (one, other):
            run.stdin.write(b"\n")
            run.stdin.flush()
    assert one.returncode == other.returncode == 0
    assert sum(path.is_file() for path in tmp_path.rglob("*")) == 1


def test_a_full_disk_spoils_no_entry(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("GROUNDLING_CACHE", str(tmp_path))
    cache, write = ArrayCache("model"), Path.write_bytes
    cache.put("key", np.ones(4, np.float32))

    def write_half(path, content):
        write(path, content[: len(content) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_half)
    cache.put("key", np.zeros(4, np.float32))
    assert cache.get("key").tolist() == [1] * 4 and "No space" in caplog.text
    assert sum(path.is_file() for path in tmp_path.rglob("*")) == 1
