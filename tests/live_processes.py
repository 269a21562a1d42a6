"""Find a test's own processes, in or out of a process namespace, and wait for things to happen."""

import time
import uuid
from contextlib import suppress

import psutil
import pytest

from surefoot.runs.sandbox import containment_problem

needs_bubblewrap = pytest.mark.skipif(containment_problem() is not None, reason=str(containment_problem()))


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
