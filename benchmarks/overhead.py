"""Time a run against labloop, on a tiny repository and on one of 5,000 files.

Both tools get the arena's task and its scripted proposer, which take a few milliseconds, so nearly all of the time is
the tool's. A figure is the time of a whole study, start-up and snapshot included, over the runs that it made.
"""

import argparse
import os
import resource
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).with_name("arena")))

import arena
import world

TOOLS = ("surefoot", "labloop")


class Cost(NamedTuple):
    """Milliseconds a run."""

    wall: float
    cpu: float


def cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def add_files(task: arena.Task, files: int) -> None:
    """Python modules of about 1 kB, 50 to a folder."""
    for number in range(files):
        module = task.repo / f"lib/part{number // 50}/module{number}.py"
        module.parent.mkdir(parents=True, exist_ok=True)
        module.write_text("".join(f"def step_{n}(x):\n    return x * {number} + {n}\n\n\n" for n in range(25)))
    if files:
        task.commit()


def cost(tool: str, files: int, seed: int, runs: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        task = arena.Task(Path(folder), world.WORLDS["h100"] | {"seed": seed}, runs)
        add_files(task, files)
        wall, cpu = time.perf_counter(), cpu_seconds()
        arena.LOOPS[tool](task)
        return Cost(*(1000 * spent / task.runs for spent in (time.perf_counter() - wall, cpu_seconds() - cpu)))


def spread(values: list[float], digits: int = 0) -> str:
    return f"{median(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def compare(files: int, repetitions: int, runs: int) -> None:
    costs: dict[str, list[Cost]] = {tool: [] for tool in TOOLS}
    for seed in range(repetitions):
        for tool in TOOLS[:: -1 if seed % 2 else 1]:
            costs[tool].append(cost(tool, files, seed, runs))
    for clock in Cost._fields:
        ours, theirs = ([getattr(each, clock) for each in costs[tool]] for tool in TOOLS)
        ratios = [one / other for one, other in zip(ours, theirs, strict=True)]
        print(f"{files:>11,}  {clock:6}{spread(ours):>20}{spread(theirs):>20}{spread(ratios, 2):>22}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="+", default=[0, 5000], help="extra files in the repository")
    parser.add_argument("--repetitions", type=int, default=3)
    parser.add_argument("--runs", type=int, default=100, help="of each study, as in the arena")
    args = parser.parse_args()
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    os.environ.pop("ARENA_FLAGS", None)
    print(f"Milliseconds a run: the median and range of {args.repetitions} studies of {args.runs} runs.")
    print(f"{'extra files':11}  {'clock':6}{TOOLS[0]:>20}{TOOLS[1]:>20}{'ratio, study by study':>22}")
    for files in args.files:
        compare(files, args.repetitions, args.runs)


if __name__ == "__main__":
    main()
