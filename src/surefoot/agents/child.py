"""An agent's process: started through the study's launcher, with its output read back."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from surefoot.core.agent import Fault, Request
from surefoot.core.launch import Exit, Launch
from surefoot.core.text import one_line

# Only the end of the output says how a call went, and a runaway process must not fill memory.
_READ_BYTES = 8 * 2**20


@dataclass(frozen=True, slots=True)
class Output:
    exit: Exit
    stdout: str
    stderr: str

    @property
    def complaint(self) -> str:
        """The last words of a process that failed."""
        lines = (self.stderr.strip() or self.stdout.strip()).splitlines()
        return one_line(" ".join(lines[-3:]), 400) or "it printed nothing"


def run_child(
    request: Request,
    command: str | tuple[str, ...],
    env: Mapping[str, str],
    stdin: str,
    writable: tuple[Path, ...] = (),
    watch: Callable[[bytes], bool] | None = None,
) -> Output:
    log, errors = request.scratch / "agent.out", request.scratch / "agent.err"
    launch = Launch(
        command=command,
        cwd=request.folder,
        # Some programs trust PWD over their real working folder, and would edit the user's checkout.
        env={**env, "PWD": str(request.folder)},
        log=log,
        errors=errors,
        timeout=request.timeout,
        stdin=stdin,
        watch=watch,
        writable=writable,
    )
    return Output(request.launch(launch), _tail(log), _tail(errors))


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


def out_of_time(name: str, request: Request) -> Fault:
    return Fault("failed", f"{name} did not finish in {request.timeout:g} s. Raise [agent] timeout if it needs longer.")


def cancelled(name: str) -> Fault:
    return Fault("failed", f"The call to {name} was cancelled.")


def _tail(path: Path) -> str:
    if not path.exists():
        return ""
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _READ_BYTES))
        return file.read().decode(errors="replace")
