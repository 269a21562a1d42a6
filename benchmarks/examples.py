"""Runs examples with the tuner, and prints each study's scores beside the task's trivial and reference scores.

python benchmarks/examples.py fashion-mnist symbolic --runs 24
python benchmarks/examples.py bytelm --studies 5
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="+")
parser.add_argument("--studies", type=int, default=1)
parser.add_argument("--runs", default="36")
args = parser.parse_args()


def surefoot(folder: Path, *words: str) -> str:
    return subprocess.check_output([sys.executable, "-m", "surefoot", *words], cwd=folder, text=True)


def study(name: str, folder: Path) -> None:
    started = time.monotonic()
    surefoot(folder, "run", "--runs", args.runs)
    seconds = time.monotonic() - started
    status = json.loads(surefoot(folder, "status", "--json"))
    task = tomllib.loads((folder / "surefoot.toml").read_text())["task"]
    runs = [
        run for trial in json.loads(surefoot(folder, "export", "--format", "json"))["trials"] for run in trial["runs"]
    ]
    print(
        f"{name}: {status['metric']} {status['baseline']:.3f} -> {status['best']:.3f},",
        f"hidden test {status['holdout_baseline']:.3f} -> {status['holdout_best']:.3f},",
        f"trivial {task['trivial']:.3f}, reference {task['reference']:.3f},",
        f"{sum(run['status'] == 'ok' for run in runs)} of {len(runs)} runs scored, {seconds:.0f} s",
        flush=True,
    )


for name in args.names * args.studies:
    with tempfile.TemporaryDirectory() as scratch:
        surefoot(Path(scratch), "demo", name, "--dir", name, "--no-run")
        for config in sorted(Path(scratch, name).rglob("surefoot.toml")):
            study(str(config.parent.relative_to(scratch)), config.parent)
