"""An agent's process: started through the study's launcher, with its output read back."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from surefoot.agents.faults import cancelled, out_of_time
from surefoot.core.agent import Fault, Request
from surefoot.core.launch import Exit, Launch
from surefoot.core.text import one_line
from surefoot.runs.secrets import redact

# Only the end of the output says how a call went, and a runaway process must not fill memory.
_READ_BYTES = 8 * 2**20
_WATCHED_BYTES = 2**16


@dataclass(frozen=True, slots=True)
class Output:
    exit: Exit
    stdout: str
    stderr: str

    @property
    def complaint(self) -> str:
        """The last words of a process that failed."""
        lines = (self.stderr.strip() or self.stdout.strip()).splitlines()
        return one_line(redact(" ".join(lines[-5:])), 400) or "it printed nothing"


@dataclass(frozen=True, slots=True, kw_only=True)
class Child:
    """With `joined`, standard error joins standard output. `gives_up` sees each line of that, and may end it."""

    command: str | tuple[str, ...]
    env: Mapping[str, str]
    stdin: str = ""
    writable: tuple[Path, ...] = ()
    joined: bool = False
    gives_up: Callable[[str], bool] | None = None


def run_child(child: Child, request: Request) -> Output:
    log, errors = request.scratch / "agent.out", request.scratch / "agent.err"
    for path in (log, errors):
        path.unlink(missing_ok=True)
    launch = Launch(
        command=child.command,
        cwd=request.folder,
        env=child.env,
        log=log,
        errors=None if child.joined else errors,
        timeout=request.timeout,
        stdin=child.stdin,
        watch=_by_line(child.gives_up) if child.gives_up else None,
        writable=child.writable,
    )
    return Output(request.launch(launch), _tail(log), _tail(errors))


def _by_line(gives_up: Callable[[str], bool]) -> Callable[[bytes], bool]:
    unfinished = b""

    def watch(chunk: bytes) -> bool:
        nonlocal unfinished
        *lines, unfinished = (unfinished[:_WATCHED_BYTES] + chunk).split(b"\n")
        return any(gives_up(line.decode(errors="replace")) for line in lines)

    return watch


def interruption(name: str, output: Output, request: Request) -> Fault | None:
    """The fault of a process that could not start, or was not allowed to finish."""
    if output.exit.ending == "timeout":
        return out_of_time(name, request)
    if output.exit.ending == "cancelled":
        return cancelled(name)
    # The shell's codes for a program that is not executable or is missing.
    if output.exit.ending == "exited" and output.exit.code in (126, 127):
        return Fault("stop", f"{name} could not start: {output.complaint}. Install it, or correct [agent].")
    return None


def _tail(path: Path) -> str:
    if not path.exists():
        return ""
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _READ_BYTES))
        return file.read().decode(errors="replace")
