"""Start agents, runs and scorers under the study's containment."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from threading import Event as Signal
from typing import Literal

from surefoot.core.config.sandbox import SandboxSettings
from surefoot.core.errors import SurefootError
from surefoot.core.launch import Exit, Launch, Launcher
from surefoot.core.text import one_line
from surefoot.runs.logfile import log_tail
from surefoot.runs.mounts import Access, mounts
from surefoot.runs.process import MachineFault, arguments, supervise
from surefoot.runs.python import PythonSetup, spare_linked_venv

Job = Literal["agent", "run", "score"]

_ISOLATION = ("--unshare-pid", "--as-pid-1", "--die-with-parent", "--cap-drop", "ALL")
# bubblewrap does not wait for its own first process, which loses the job's peak memory. It does wait for this shell,
# and the kernel ends the rest of the job before that wait returns.
_FIRST_PROCESS = ("/bin/sh", "-c", '(exec "$@"); exit $?', "surefoot")
_NOT_CONTAINED = (
    "Agents and runs are not contained: {}. They can write to your checkout and the study's records, and read hidden "
    "paths by their full name. A changed protected file is still detected afterwards."
)
_PRIVATE_TMP = "/dev/shm"
_SCRATCH_CACHES = {"UV_CACHE_DIR": "uv", "TRITON_CACHE_DIR": "triton"}  # these programs fail on a read-only cache
# Through these a process can have another started outside. A socket ignores read-only mounts and network namespaces.
_SERVICES = ("/run/docker.sock", "/run/containerd", "/run/podman", "/run/dbus", "/run/systemd/private")


def containment_problem() -> str | None:
    """Why bubblewrap cannot be used here, or None if it can."""
    if sys.platform != "linux":
        return "bubblewrap exists only on Linux"
    program = shutil.which("bwrap")
    return _probe(program) if program else "bubblewrap is not installed (on Debian or Ubuntu: apt install bubblewrap)"


@cache
def _probe(program: str, *options: str) -> str | None:
    command = [program, *_ISOLATION, *options, *mounts({}, strict=False), "--", *_FIRST_PROCESS, "/bin/sh", "-c", ":"]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=30, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap does not start ({one_line(str(error))})"
    said = one_line(done.stderr.decode(errors="replace")) or f"exit code {done.returncode}"
    return f"this system does not let bubblewrap make namespaces ({said})" if done.returncode else None


class Sandbox:
    """What the jobs of one study may touch.

    No job writes to `readonly` or reads `private`, and only a scorer reads `hidden`. A deeper path overrides the one
    above it, except beneath `hidden`. A path is guarded if it exists when the job starts.

    `repository` is what workspaces mirror, by default the first of `readonly`. `project` is the folder of
    surefoot.toml, by default `repository`. `warning` says what is not enforced.
    """

    def __init__(
        self,
        settings: SandboxSettings,
        *,
        tag: str,
        readonly: Sequence[Path],
        hidden: Sequence[Path],
        private: Sequence[Path],
        repository: Path | None = None,
        project: Path | None = None,
    ) -> None:
        self._tag, self._strict = tag, settings.mode == "strict"
        self._readonly, self._hidden, self._private = map(_resolved, (readonly, hidden, private))
        self._repository = repository or next(iter(readonly), None)
        problem = check_containment(settings)
        self.warning = problem and _NOT_CONTAINED.format(problem)
        self._bwrap = None if problem else shutil.which("bwrap")
        self._writable = [_folder(project or self._repository or Path(), name) for name in settings.writable]

    def launcher(self, job: Job, writable: Sequence[Path], cancel: Signal | None = None) -> Launcher:
        """Starts processes that may write to `writable`. It raises `MachineFault` if the machine cannot."""
        return partial(self._launch, job, tuple(writable), cancel)

    def _launch(self, job: Job, writable: tuple[Path, ...], cancel: Signal | None, launch: Launch) -> Exit:
        if job == "agent":
            launch = self._for_agent(launch, writable)
        if not self._bwrap:
            return supervise(launch, cancel, self._tag)
        rules = self._rules(job, (*writable, *launch.writable))
        # Surefoot reads a log with no containment, so the job must not swap it for a link.
        logs = _resolved(filter(None, (launch.log, launch.errors)))
        rules |= {log: "read" for log in logs if _beneath(log, _resolved(writable))}
        options = (*_ISOLATION, *mounts(rules, strict=self._strict), *self._strict_options(job, launch))
        command = (self._bwrap, *options, "--chdir", str(launch.cwd), "--", *_FIRST_PROCESS, *arguments(launch.command))
        return _unwrapped(supervise(replace(launch, command=command), cancel, self._tag), launch)

    def _for_agent(self, launch: Launch, writable: tuple[Path, ...]) -> Launch:
        env = {**launch.env, "CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": "", "PYTHONDONTWRITEBYTECODE": "1"}
        root = min((path for path in writable if launch.cwd.is_relative_to(path)), default=None)
        if root is None or self._repository is None:
            return replace(launch, env=env | spare_linked_venv([launch.cwd, *launch.cwd.parents]))
        python = PythonSetup(self._repository, root, launch.cwd, env)
        return replace(launch, env=python.env, writable=(*launch.writable, *python.writable))

    def _rules(self, job: Job, writable: Iterable[Path]) -> dict[Path, Access]:
        rules: dict[Path, Access] = dict.fromkeys(self._readonly, "read")
        rules |= dict.fromkeys(self._writable, "write")
        if job == "score":
            rules |= {path: "read" for path in self._hidden if not _beneath(path, self._private)}
        rules |= dict.fromkeys(self._private, "none")
        rules |= dict.fromkeys(_resolved(writable), "write")
        if job != "score":
            rules = {path: access for path, access in rules.items() if not _beneath(path, self._hidden)}
            rules |= dict.fromkeys(self._hidden, "none")
        if self._strict and job != "agent":
            session = os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}"
            rules |= dict.fromkeys(_resolved(map(Path, (*_SERVICES, session))), "none")
        return {path: access for path, access in rules.items() if os.access(path, os.F_OK)}

    def _strict_options(self, job: Job, launch: Launch) -> list[str]:
        if not self._strict:
            return []
        options = ["--unshare-ipc", "--setenv", "TMPDIR", _PRIVATE_TMP]
        for variable, name in _SCRATCH_CACHES.items():
            if not _beneath(Path(launch.env.get(variable, "/")).resolve(), self._writable):
                options += ["--setenv", variable, f"{_PRIVATE_TMP}/{name}"]
        return options if job == "agent" else [*options, "--unshare-net"]


def check_containment(settings: SandboxSettings) -> str | None:
    """Why jobs will not be contained, if they will not. Strict mode raises instead."""
    if settings.mode == "off":
        return 'sandbox.mode is "off"'
    problem = containment_problem()
    if settings.mode == "strict" and (problem := problem or _probe(shutil.which("bwrap"), "--unshare-net")):
        raise SurefootError(f'Strict containment cannot start: {problem}. Fix that, or set sandbox.mode = "default".')
    return problem


def _folder(project: Path, name: str) -> Path:
    try:
        path = (project / Path(name).expanduser()).resolve()
        if not path.exists():
            path.mkdir(parents=True)
    except (OSError, RuntimeError) as error:
        raise SurefootError(f"sandbox.writable names {name}, which cannot be made: {error}. Correct it.") from None
    return path


def _resolved(paths: Iterable[Path]) -> list[Path]:
    return [path.resolve() for path in paths]


def _beneath(path: Path, folders: Iterable[Path]) -> bool:
    return any(map(path.is_relative_to, folders))


def _unwrapped(ended: Exit, launch: Launch) -> Exit:
    """The job's own ending, from bubblewrap's."""
    if ended.code == 1 and (said := log_tail(launch.errors or launch.log)).startswith("bwrap: "):
        raise MachineFault(f"Containment failed ({one_line(said)}). Put that right, then run again.")
    return replace(ended, code=128 - ended.code) if 128 < ended.code < 128 + signal.NSIG else ended
