"""Records of code in the private git store."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Snapshot:
    """The files that a study started from.

    `subfolder` is the task's folder within the user's repository, and `inputs` are relative to the task's folder.
    `head` is the user's commit, or None with no repository or no commit.
    """

    commit: str
    subfolder: str = ""
    in_repository: bool = False
    head: str | None = None
    inputs: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    """A commit on a parent. `files` is empty if nothing changed. A change with `violations` is never run."""

    commit: str
    files: tuple[str, ...] = ()
    added: int = 0
    removed: int = 0
    violations: tuple[str, ...] = ()
