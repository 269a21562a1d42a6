"""The report of a large study: time to build, size, and time until a reader can use it.

    python benchmarks/report.py [TRIALS]

The study's results are made up. The browser's part needs `chromium` on PATH.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from made_up_study import made_up_study
from playwright.sync_api import sync_playwright


def build(project: Path, out: Path) -> None:
    before, began = os.times(), time.perf_counter()
    command = [sys.executable, "-m", "surefoot", "report", "--out", out]
    subprocess.run(command, cwd=project, check=True, stdout=subprocess.DEVNULL)
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    print(
        f"surefoot report: {time.perf_counter() - began:.1f} s ({cpu:.1f} s of CPU), {out.stat().st_size / 1e6:.1f} MB"
    )


def browse(out: Path) -> None:
    """Each time counts from the start of loading. The main thread's CPU time is the figure for a busy machine."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"]).new_page()
        page.set_default_timeout(300_000)
        meter = page.context.new_cdp_session(page)
        meter.send("Performance.enable")
        began = time.perf_counter()

        def reached(what: str, selector: str) -> None:
            page.wait_for_function("selector => document.querySelector(selector)", arg=selector)
            wall = time.perf_counter() - began
            cpu = next(m["value"] for m in meter.send("Performance.getMetrics")["metrics"] if m["name"] == "ThreadTime")
            print(f"{what}: {wall:.1f} s ({cpu:.1f} s of the main thread's CPU)")

        page.goto(out.as_uri(), wait_until="commit")
        reached("the four answers", "#contents")
        reached("the list of trials, ready to open", "#all-rows a")
        reached("the progress chart", "#progress .point")
        page.evaluate("document.querySelector('#answers a').click()")
        reached("a trial, opened", "dialog[open] pre")


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 5000
    with tempfile.TemporaryDirectory() as folder:
        project, out = Path(folder, "project"), Path(folder, "report.html")
        print(f"{len(made_up_study(project, trials).history.trials):,} made-up trials")
        build(project, out)
        browse(out)
