"""Find a test's own processes, in or out of a process namespace, and wait for things to happen."""

import os
import time
import uuid
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from surefoot.runs.containment.bubblewrap import bubblewrap_problem
from surefoot.runs.containment.landlock import landlock_problem

needs_bubblewrap = pytest.mark.skipif(bubblewrap_problem() is not None, reason=str(bubblewrap_problem()))
needs_landlock = pytest.mark.skipif(landlock_problem() is not None, reason=str(landlock_problem()))
each_mechanism = pytest.mark.parametrize(
    "mechanism", [pytest.param("bubblewrap", marks=needs_bubblewrap), pytest.param("Landlock", marks=needs_landlock)]
)


def contain_with(mechanism: str, folder: Path, monkeypatch) -> None:
    """Landlock takes over from a bubblewrap that fails as it does in a container."""
    if mechanism == "Landlock":
        folder.mkdir(exist_ok=True)
        (folder / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions to create a new namespace' >&2\nexit 1\n")
        (folder / "bwrap").chmod(0o755)
        monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


def unique_sleep() -> str:
    """A long `sleep` command that no other process has."""
    return f"sleep 120.{uuid.uuid4().int % 10**9}"


def running(command: str) -> list[psutil.Process]:
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error):
            if (process := psutil.Process(pid)).cmdline() == command.split():
                found.append(process)
    return found


def wait_until(condition, seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
