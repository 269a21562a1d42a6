"""Print the milliseconds that supervision and containment add to a process that does nothing."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

from surefoot.core.config.sandbox import SandboxSettings
from surefoot.core.launch import Launch
from surefoot.runs.containment.bubblewrap import bubblewrap_problem
from surefoot.runs.containment.landlock import landlock_problem
from surefoot.runs.containment.sandbox import Sandbox

ROUNDS = 100


def starter(top: Path, mode: str):
    """Starts `true` with the mounts of a study that hides two paths."""
    repository, spaces = top / "code/project", top / "cache/surefoot/workspaces"
    hidden, records = [repository / "data/holdout", repository / ".git"], repository / ".surefoot"
    writable = [spaces / "0", records / "study/outputs/1"]
    for folder in (*hidden, *writable):
        folder.mkdir(parents=True, exist_ok=True)
    settings = SandboxSettings(mode=mode)
    sandbox = Sandbox(settings, tag=str(top), readonly=[repository, spaces], hidden=hidden, private=[records])
    launch = Launch(command="true", cwd=writable[0], env=os.environ, log=records / "run.log", timeout=60)
    return lambda: sandbox.launcher("run", writable)(launch).code


def milliseconds(start) -> float:
    began = time.perf_counter()
    if code := start():
        raise SystemExit(f"The process exited {code}.")
    return 1000 * (time.perf_counter() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", type=int, default=0, help="folders beside the project, each a rule for Landlock")
    args = parser.parse_args()
    if problem := bubblewrap_problem() or landlock_problem():
        raise SystemExit(f"Nothing to measure: {problem}.")
    with tempfile.TemporaryDirectory() as top, patch.dict(os.environ, HOME=f"{top}/home"):
        for number in range(args.beside):
            Path(top, "code", str(number)).mkdir(parents=True)
        starters = {"bare": partial(subprocess.call, "true", shell=True)}
        starters |= {mode: starter(Path(top), mode) for mode in ("off", "default", "strict")}
        with patch.dict(os.environ, PATH=top):  # where there is no bubblewrap
            starters["Landlock"] = starter(Path(top), "default")
        rounds = [{name: milliseconds(start) for name, start in starters.items()} for _ in range(ROUNDS)]
    median = {name: statistics.median(times[name] for times in rounds) for name in starters}
    print(f"Medians of {ROUNDS} rounds. A bare process takes {median['bare']:.1f} ms.")
    print(f"supervision adds {median['off'] - median['bare']:.1f} ms")
    for mode in ("default", "strict", "Landlock"):
        print(f"{mode} containment adds {median[mode] - median['off']:.1f} ms more")


if __name__ == "__main__":
    main()
