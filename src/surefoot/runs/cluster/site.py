"""What a worker is told of the user's machine, and where those paths are on the worker."""

import os
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

from surefoot.core.config.sandbox import SandboxSettings
from surefoot.core.errors import SurefootError
from surefoot.core.text import one_line
from surefoot.runs.sandbox import Sandbox


def _version() -> str:
    return version("surefoot")


@dataclass(frozen=True, slots=True, kw_only=True)
class Site:
    """Absolute paths on the coordinator. On a worker, the folder `data` stands in for `repository`.

    A worker needs each of `inputs`. It may do without the `environments`, as uv can make one there. The last three are
    as for `Sandbox`: a worker that shares a disk with the coordinator has those very paths.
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
        return Sandbox(
            self.containment,
            tag=tag,
            project=self.here(self.project),
            readonly=[*self._both(self.readonly), readonly],
            hidden=self._both(self.hidden),
            private=[*self._both(self.private), private],
        )

    def _both(self, paths: tuple[Path, ...]) -> list[Path]:
        return [*paths, *map(self.here, paths)]


def not_installed(cause: str, wanted: str | None = None) -> str:
    return (
        f"The worker cannot load this Surefoot ({one_line(cause)}). Install it on every node, in the environment that "
        f'starts Ray. In the folder of Surefoot {wanted or _version()}: pip install ".[ray]"'
    )
