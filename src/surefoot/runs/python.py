"""Let a job use the user's Python environment without changing it or importing the checkout's code."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

OWN_VENV = "venv"  # in the folder that a workspace has for it
_STARTUP = Path(__file__).with_name("startup")
_UV_RUN = re.compile(r"\buv\s+run\b(?!.*--(?:no-project|script|isolated|active|project|directory)\b)")
_UV_SYNC = re.compile(r"\buv\s+sync\b")


class PythonSetup:
    """The variables for `commands` that start in `cwd`, in the workspace `root` that mirrors `repository`.

    uv would point the user's environment at the workspace, so it may use that environment but not sync it. A project
    that has none, or whose commands ask for a sync, gets one for each workspace that lasts from run to run.
    """

    def __init__(self, repository: Path, root: Path, cwd: Path, env: Mapping[str, str], commands: str = "") -> None:
        self._repository, self._root, self._cwd, self._commands = repository, root, cwd, commands
        here = cwd.relative_to(root)
        self._folders = (here, *here.parents)
        self._venv = self._users_venv(env)
        is_project = any((root / folder / "pyproject.toml").is_file() for folder in self._folders)
        self._own = _own_venv(root) if is_project and (not self._venv or _UV_SYNC.search(commands)) else None
        self.writable = (self._own.parent,) if self._own else ()
        self.env = {**env, **self._imports(env), **self._uv()}

    @property
    def install(self) -> str | None:
        """A command to run first, so that installing is not timed as part of a run."""
        needed = self._own and not self._own.exists() and _UV_RUN.search(self._commands)
        return "uv sync --compile-bytecode" if needed else None

    @property
    def prefix(self) -> Path | None:
        """The environment whose libraries the commands most likely import."""
        if re.search(r"\buv\s", self._commands) and (venv := self._own or self._venv):
            return venv
        named = re.search(r"[^\s'\"]*\bpython[\d.]*(?=['\"]?\s)", self._commands)
        program = named[0] if named else "python3"
        found = self._cwd / program if "/" in program else shutil.which(program, path=self.env.get("PATH"))
        return Path(found).parent.parent.resolve() if found else None

    def _users_venv(self, env: Mapping[str, str]) -> Path | None:
        name = env.get("UV_PROJECT_ENVIRONMENT") or ".venv"
        venvs = (self._repository / folder / name for folder in self._folders)
        return next((venv for venv in venvs if (venv / "bin" / "python").exists()), None)

    def _imports(self, env: Mapping[str, str]) -> dict[str, str]:
        return {
            "PYTHONPATH": os.pathsep.join(filter(None, (str(_STARTUP), env.get("PYTHONPATH")))),
            "PYTHONDONTWRITEBYTECODE": "1",
            "SUREFOOT_CHECKOUT": str(self._repository.resolve()),
            "SUREFOOT_WORKSPACE": str(self._root.resolve()),
        }

    def _uv(self) -> dict[str, str]:
        if self._own:
            frozen = frozen_lock(self._repository, self._root, self._cwd, self._commands)
            return {"UV_PROJECT_ENVIRONMENT": str(self._own), **frozen}
        if self._venv:
            linked = spare_linked_venv(self._root / folder for folder in self._folders)
            return linked or {"UV_PROJECT_ENVIRONMENT": str(self._venv), "UV_NO_SYNC": "1"}
        return spare_linked_venv(self._cwd.glob("*/"))  # as for `uv run --project sub`


def frozen_lock(repository: Path, root: Path, cwd: Path, commands: str) -> dict[str, str]:
    """uv may rewrite its lock file, which is protected, only if the trial changed what is to be installed."""
    here = cwd.relative_to(root)
    folders = (here, *here.parents)
    locked = any((root / folder / "uv.lock").is_file() for folder in folders)
    files = [folder / "pyproject.toml" for folder in folders]
    same = all(_content(root / file) == _content(repository / file) for file in files)
    return {"UV_FROZEN": "1"} if locked and same and "--locked" not in commands else {}


def spare_linked_venv(folders: Iterable[Path]) -> dict[str, str]:
    """The variable that keeps uv from syncing, if one of `folders` links to an environment of the user's."""
    return {"UV_NO_SYNC": "1"} if any((folder / ".venv").is_symlink() for folder in folders) else {}


def libraries(prefix: Path) -> list[str]:
    """The name and version of each library in an environment."""
    folders = prefix.glob("lib/python*/*-packages")
    return sorted(name for folder in folders for name in _installed(folder, folder.stat().st_mtime_ns))


@cache
def _installed(folder: Path, _changed: int) -> tuple[str, ...]:
    return tuple(path.stem for path in folder.glob("*.dist-info"))


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _own_venv(root: Path) -> Path:
    """In the user's cache. One whose workspace has gone is removed."""
    home = user_cache_path("surefoot") / "environments"
    folder = home / hashlib.sha256(os.fsencode(root)).hexdigest()[:16]
    if not folder.exists():
        for link in home.glob("*/work*"):  # without a wildcard, glob skips a broken link
            if not link.exists():
                shutil.rmtree(link.parent, ignore_errors=True)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "workspace").symlink_to(root)
    return folder / OWN_VENV
