"""Running a study's coordinator in the background."""

import subprocess
import sys
import time
from typing import TYPE_CHECKING

from surefoot.core.errors import SurefootError
from surefoot.store.layout import Layout
from surefoot.store.lock import is_coordinated

if TYPE_CHECKING:
    from surefoot.engine.study import Study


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


def detach(study: "Study", *flags: str) -> int:
    """The coordinator's process id, once it has passed its checks. If it fails them, its error is raised here."""
    layout = study.context.layout
    already = layout.coordinator_log.stat().st_size if layout.coordinator_log.exists() else 0
    process = _start_coordinator(layout, *flags)
    while process.poll() is None and study.history.sitting.pid != process.pid:
        time.sleep(0.05)
    # A study that failed after it began says so in its status. Two clients may also have raced to start it.
    if study.history.sitting.pid != process.pid and not ("--measure-only" in flags and is_coordinated(layout)):
        said = layout.coordinator_log.read_bytes()[already:].decode(errors="replace")
        raise SurefootError(said.strip().removeprefix("Error: "))
    return process.pid
