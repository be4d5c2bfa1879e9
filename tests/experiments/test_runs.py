import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

RECIPE = """
import os, time
from pathlib import Path
from groundling.experiments.runs import Settings, run_all

def endless():
    print(os.getpid(), flush=True)
    time.sleep(600)

if __name__ == "__main__":
    run_all(endless, {"a": {}}, Settings(Path("runs")))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_no_worker_outlives_a_killed_parent(tmp_path, name):
    (tmp_path / "recipe.py").write_text(RECIPE)
    # The real one takes seconds to import, and this worker computes nothing.
    (tmp_path / "torch.py").write_text("def set_num_threads(count): pass")
    with subprocess.Popen(
        [sys.executable, "recipe.py"], cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as parent:
        worker = int(parent.stdout.readline())
        parent.send_signal(getattr(signal, name))
        try:
            # The pipes close only when every process that inherited them has ended.
            parent.communicate(timeout=60)
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.kill(worker, signal.SIGKILL)
            raise
