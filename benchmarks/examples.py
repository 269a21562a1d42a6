"""Runs an example's whole demo several times, and prints each gain and how long it took.

python benchmarks/examples.py bytelm --studies 5
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("name")
parser.add_argument("--studies", type=int, default=5)
args = parser.parse_args()
surefoot = [sys.executable, "-m", "surefoot"]

for _ in range(args.studies):
    with tempfile.TemporaryDirectory() as folder:
        started = time.monotonic()
        subprocess.run([*surefoot, "demo", args.name, "--dir", folder], check=True, stdout=subprocess.DEVNULL)
        seconds = time.monotonic() - started
        status = json.loads(subprocess.check_output([*surefoot, "status", "--json"], cwd=folder))
    gain = abs(status["best"] / status["baseline"] - 1)
    print(f"{status['baseline']:.3f} -> {status['best']:.3f}  {gain:.1%}  {seconds:.0f} s", flush=True)
