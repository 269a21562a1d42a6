"""Git processes: sealed ones for the private store, and careful ones for the user's repository."""

import errno
import os
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Self

from surefoot.core.errors import SurefootError
from surefoot.core.text import one_line

AUTHOR, EMAIL = "Surefoot", "surefoot@localhost"
_QUIET = ("core.fsmonitor=false", f"core.hooksPath={os.devnull}", "core.splitIndex=false", "core.quotePath=false")
# A git from a cluster's modules, conda or Xcode finds its libraries and its parts by these.
_TO_START = ("PATH", "LD_", "DYLD_", "GIT_EXEC_PATH", "DEVELOPER_DIR", "TMPDIR")
_USERS = ("GIT_CON", "GIT_CEI", "GIT_EXEC_PATH")


@dataclass(frozen=True, slots=True)
class Git:
    cwd: Path
    env: Mapping[str, str] = field(repr=False)

    @classmethod
    def sealed(cls, git_dir: Path) -> Self:
        """Reads no configuration, attributes or ignore rules but those in `git_dir`."""
        nothing = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1", "HOME": os.devnull}
        needed = {name: value for name, value in os.environ.items() if name.startswith(_TO_START)}
        return cls(git_dir, {"PATH": os.defpath, **needed, "GIT_DIR": str(git_dir), **nothing})

    @classmethod
    def users(cls, folder: Path) -> Self:
        """Follows the user's configuration, but runs no hook and never refreshes their index."""
        env = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith(_USERS)}
        return cls(folder, {**env, "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"})

    def using(self, cwd: Path | None = None, **env: str) -> Self:
        return type(self)(cwd or self.cwd, {**self.env, **env})

    def attempt(self, *args: str, stdin: bytes | IO[bytes] = b"") -> subprocess.CompletedProcess[bytes]:
        try:
            return subprocess.run(
                ["git", *(word for setting in _QUIET for word in ("-c", setting)), *args],
                cwd=self.cwd,
                env=self.env,
                input=stdin if isinstance(stdin, bytes) else None,
                stdin=None if isinstance(stdin, bytes) else stdin,
                capture_output=True,
                start_new_session=True,  # Ctrl-C must not stop git while it holds a lock
            )
        except FileNotFoundError:
            if self.cwd.is_dir():
                raise SurefootError("git is not on PATH. Install it, then run this again.") from None
            raise SurefootError(f"{self.cwd} is missing. Put it back, or start again with `run --new`.") from None

    def run(self, *args: str, stdin: bytes | IO[bytes] = b"") -> bytes:
        done = self.attempt(*args, stdin=stdin)
        if not done.returncode:
            return done.stdout
        if any(os.strerror(code).encode() in done.stderr for code in _FULL) or b"Out of diskspace" in done.stderr:
            raise _full_disk(self.cwd)
        raise SurefootError(f"git failed in {self.cwd}: {one_line(os.fsdecode(done.stderr), 400)}")

    def line(self, *args: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.run(*args, stdin=stdin)).removesuffix("\n")

    def answer(self, *args: str) -> str | None:
        """The output of a question that git answers with failure when there is nothing to name."""
        done = self.attempt(*args)
        return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")

    def records(self, *args: str) -> list[str]:
        return split(self.run(*args))


def split(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def joined(records: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{record}\0" for record in records))


_FULL = (errno.ENOSPC, errno.EDQUOT)
_REFUSED = {
    errno.EROFS: "This command has to write there. Make it writable, or work in a copy of the project.",
    **dict.fromkeys((errno.EACCES, errno.EPERM), "Fix its permissions and run again."),
}


def _full_disk(folder: Path) -> SurefootError:
    return SurefootError(f"The disk that holds {folder} is full. Free some space and run this again; nothing is lost.")


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Turns a full or read-only disk into an error that a user can act on."""
    try:
        yield
    except OSError as error:
        if error.errno in _FULL:
            raise _full_disk(folder) from None
        if error.errno in _REFUSED:
            raise SurefootError(
                f"Cannot use {error.filename or folder}: {error.strerror}. {_REFUSED[error.errno]}"
            ) from None
        raise
