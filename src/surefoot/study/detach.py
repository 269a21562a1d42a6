"""Running a study's coordinator in the background."""

import subprocess
import sys
import time
from collections.abc import Callable

from surefoot.core.errors import SurefootError
from surefoot.core.history import History
from surefoot.core.study_event import SittingBegan
from surefoot.store.layout import Layout
from surefoot.store.lock import ALREADY_RUNNING, is_coordinated
from surefoot.study.running import refuse_if_running


def _start_coordinator(layout: Layout, *flags: str) -> subprocess.Popen[bytes]:
    """Start `surefoot run` in a session of its own, so that it outlives its caller and a logout."""
    with layout.coordinator_log.open("ab") as log:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "surefoot", "run", "--study", layout.name, *flags],
            cwd=layout.project,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )


def detach(layout: Layout, history: Callable[[], History], *flags: str) -> int:
    """The coordinator's process id, once it has passed its checks. If it fails them, its error is raised here."""
    already = layout.coordinator_log.stat().st_size if layout.coordinator_log.exists() else 0
    earlier = len(history().all(SittingBegan))
    process = _start_coordinator(layout, *flags)

    def began() -> bool:
        return any(sitting.pid == process.pid for sitting in history().all(SittingBegan)[earlier:])

    while process.poll() is None and not began():
        time.sleep(0.05)
    if began():  # a study that fails from here on says so in its status
        return process.pid
    said = layout.coordinator_log.read_bytes()[already:].decode(errors="replace")
    # Two clients may race to start it, and the winner may have come and gone by now.
    if "--measure-only" in flags and (ALREADY_RUNNING in said or is_coordinated(layout)):
        return process.pid
    refuse_if_running(layout.project, but=layout)
    raise SurefootError(said.strip().removeprefix("Error: "))
