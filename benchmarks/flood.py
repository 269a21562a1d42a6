"""Print the executor's peak memory while a run writes 300 MB on one line."""

import resource
import shlex
import sys
import tempfile
import time
from pathlib import Path

from surefoot.core.config.sandbox import SandboxSettings
from surefoot.core.config.task import Task
from surefoot.core.executor import Order
from surefoot.runs.containment.sandbox import Sandbox
from surefoot.runs.local import LocalExecutor
from surefoot.runs.slots import Slot

MEGABYTES = 300
FILLERS = {"one letter": "x", "numbers": "step 12 train_loss: 0.5312 "}
SCRIPT = """
import sys
block = (sys.argv[1] * 10**6)[: 10**6]
for _ in range(int(sys.argv[2])):
    sys.stdout.write(block)
print("\\nloss: 0.25")
"""


def flood(top: Path, filler: str) -> str:
    run = shlex.join([sys.executable, "-c", SCRIPT, filler, str(MEGABYTES)])
    task = Task(run=run, metric="loss", direction="min", edit=("train.py",))
    sandbox = Sandbox(SandboxSettings(), tag=str(top), readonly=[], hidden=[], private=[])
    order = Order(root=top, cwd=top, scorer=None, out=top, log=top / "run.log", seed=1)
    began = time.process_time()
    executor = LocalExecutor(task, top, top, sandbox, [Slot()])
    handle = executor.start(order)
    while (seen := executor.poll(handle, 0.1).result) is None:
        pass
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return (
        f"peak memory so far {peak / 1e6:.0f} MB, {time.process_time() - began:.1f} s of CPU, "
        f"log {order.log.stat().st_size / 1e6:.0f} MB, score {seen.score}"
    )


if __name__ == "__main__":
    for name, filler in FILLERS.items():
        with tempfile.TemporaryDirectory() as top:
            print(f"{MEGABYTES} MB of {name}: {flood(Path(top), filler)}", flush=True)
