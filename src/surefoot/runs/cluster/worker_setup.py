"""What a worker is told of the user's machine, and where those paths are on the worker."""

import os
import platform
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from threading import Event as Signal

from surefoot.core.config.sandbox import SandboxSettings
from surefoot.core.errors import SurefootError
from surefoot.core.launch import Exit, Launch, Launcher
from surefoot.core.text import one_line
from surefoot.runs.containment.sandbox import Job, Sandbox, writable_paths
from surefoot.runs.inputs import Inputs
from surefoot.runs.process import InputsChanged


def _version() -> str:
    return version("surefoot")


@dataclass(frozen=True, slots=True, kw_only=True)
class WorkerSetup:
    """Absolute paths on the coordinator. On a worker, the folder `data` stands in for `repository`.

    A worker needs each of `inputs`. It may do without the `environments`, as uv can make one there. The next four are
    as for `Sandbox`: a worker that shares a disk with the coordinator has those very paths. `watched` is the data that
    must not change, named from `project`, and `record` the id of the coordinator's record of it.
    """

    version: str = field(default_factory=_version)
    tag: str
    project: Path
    repository: Path
    data: str | None = None
    inputs: tuple[Path, ...] = ()
    environments: tuple[Path, ...] = ()
    containment: SandboxSettings
    readonly: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    private: tuple[Path, ...] = ()
    commands: tuple[str, ...] = ()
    watched: tuple[str, ...] = ()
    record: str | None = None

    def here(self, path: Path) -> Path:
        """On a worker: where it has one of the user's paths."""
        if self.data is None:
            return path
        return Path(os.path.normpath(Path(self.data).expanduser() / os.path.relpath(path, self.repository)))

    def check(self) -> None:
        """On a worker: raises if it lacks something."""
        if _version() != self.version:
            raise SurefootError(not_installed(f"it has version {_version()}", self.version))
        for path in self.inputs:
            if not self.here(path).exists():
                raise SurefootError(
                    f"The worker lacks the input {os.path.relpath(path, self.project)}, which does not travel. Put it "
                    f"at {self.here(path)}, or set ray.data to the folder that stands for your repository on the "
                    "workers, or leave it out of task.inputs."
                )

    def sandbox(self, tag: str, readonly: Path, private: Path) -> Sandbox:
        """On a worker: the coordinator's containment, with two more folders."""
        project = self.here(self.project)
        inputs = Inputs(
            project,
            self.watched,
            [os.path.relpath(path, self.project) for path in self.environments],
            exempt=writable_paths(self.containment, project),
            record=private / f"{self.tag}.inputs",
            id=self.record,
        )
        inputs.remember()
        return _WorkerSandbox(
            self.containment,
            tag=tag,
            project=project,
            inputs=inputs,
            commands=self.commands,
            readonly=[*self._both(self.readonly), readonly],
            hidden=self._both(self.hidden),
            private=[*self._both(self.private), private],
        )

    def _both(self, paths: tuple[Path, ...]) -> list[Path]:
        return [*paths, *map(self.here, paths)]


class _WorkerSandbox(Sandbox):
    """The coordinator cannot see this machine's copy of the inputs, so each process is checked against it here."""

    def launcher(self, job: Job, writable: Sequence[Path], cancel: Signal | None = None) -> Launcher:
        start = super().launcher(job, writable, cancel)

        def checked(launch: Launch) -> Exit:
            self._check(certain=False)
            ended = start(launch)
            self._check(certain=True)
            return ended

        return checked

    def _check(self, *, certain: bool) -> None:
        if self.inputs and (change := self.inputs.change(certain=certain)):
            raise InputsChanged(f"{change} That is on the worker {platform.node()}.")


def not_installed(cause: str, wanted: str | None = None) -> str:
    return (
        f"The worker cannot load this Surefoot ({one_line(cause)}). Install it on every node, in the environment that "
        f'starts Ray. In the folder of Surefoot {wanted or _version()}: pip install ".[ray]"'
    )
