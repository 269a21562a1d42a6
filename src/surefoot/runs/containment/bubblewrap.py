"""Start a process under bubblewrap."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from surefoot.core.launch import Exit, Launch, Launcher
from surefoot.core.text import one_line
from surefoot.runs.containment.mounts import Access, mounts
from surefoot.runs.logfile import log_tail
from surefoot.runs.process import MachineFault, arguments

_ISOLATION = ("--unshare-pid", "--as-pid-1", "--die-with-parent", "--cap-drop", "ALL")
# bubblewrap does not wait for its own first process, which loses the job's peak memory. It does wait for this shell,
# and the kernel ends the rest of the job before that wait returns.
_FIRST_PROCESS = ("/bin/sh", "-c", '(exec "$@"); exit $?', "surefoot")
_PRIVATE_TMP = "/dev/shm"
_SCRATCH_CACHES = {"UV_CACHE_DIR": "uv", "TRITON_CACHE_DIR": "triton"}  # these programs fail on a read-only cache


def bubblewrap_problem(*options: str) -> str | None:
    """Why bubblewrap cannot be used here, or None if it can."""
    if sys.platform != "linux":
        return "bubblewrap exists only on Linux"
    program = shutil.which("bwrap")
    if not program:
        return "bubblewrap is not installed (on Debian or Ubuntu: apt install bubblewrap)"
    return _probe(program, *options)


@cache
def _probe(program: str, *options: str) -> str | None:
    command = [program, *_ISOLATION, *options, *mounts({}, strict=False), "--", *_FIRST_PROCESS, "/bin/sh", "-c", ":"]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=30, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap does not start ({one_line(str(error))})"
    said = one_line(done.stderr.decode(errors="replace")) or f"exit code {done.returncode}"
    return f"this system does not let bubblewrap make namespaces ({said})" if done.returncode else None


def strict_options(launch: Launch, writable: Sequence[Path], *, network: bool) -> list[str]:
    options = ["--unshare-ipc", "--setenv", "TMPDIR", _PRIVATE_TMP]
    for variable, name in _SCRATCH_CACHES.items():
        if not any(map(Path(launch.env.get(variable, "/")).resolve().is_relative_to, writable)):
            options += ["--setenv", variable, f"{_PRIVATE_TMP}/{name}"]
    return options if network else [*options, "--unshare-net"]


def run_wrapped(bwrap: str, launch: Launch, rules: Mapping[Path, Access], strict: list[str], start: Launcher) -> Exit:
    """The job's own ending. `strict` holds that mode's options, or none.

    bubblewrap fails if a file is replaced just as it is mounted, as logins often are, so it gets a second try.
    """
    for _ in range(2):
        options = (*_ISOLATION, *mounts(rules, strict=bool(strict)), *strict, "--chdir", str(launch.cwd))
        ended = start(replace(launch, command=(bwrap, *options, "--", *_FIRST_PROCESS, *arguments(launch.command))))
        if not (ended.code == 1 and (said := log_tail(launch.errors or launch.log)).startswith("bwrap: ")):
            return replace(ended, code=128 - ended.code) if 128 < ended.code < 128 + signal.NSIG else ended
        rules = {path: access for path, access in rules.items() if os.access(path, os.F_OK)}
    raise MachineFault(f"Containment failed ({one_line(said)}). Put that right, then run again.")
