"""Taking the snapshot that a study starts from."""

import difflib
import json
import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from posixpath import basename
from typing import Self

from surefoot.core.config.task import Task
from surefoot.core.errors import SurefootError
from surefoot.core.trial import Snapshot
from surefoot.store.git import Git, writing_to
from surefoot.store.git.formats import Entry
from surefoot.store.mirror import remove
from surefoot.store.objects import EXECUTABLE, PLAIN, Blob, first_commit, read_blob
from surefoot.store.paths import local, matcher, on_disk, outermost, rooted, with_targets, within
from surefoot.store.project.editable import CONFIG, EditRule, matches
from surefoot.store.project.inputs import likely_inputs
from surefoot.store.project.listing import Listing, annexed_files, empty_folders, list_files
from surefoot.store.whole import write_whole

# A folder in the store with the snapshot's .gitignore files, where no agent can edit them.
IGNORE_RULES = "ignore-rules"
_SETTINGS = "[core]\nfsync = objects\nignoreCase = false\nprecomposeUnicode = false\n[gc]\nauto = 0\n"


@dataclass(frozen=True)
class Origin:
    """What the snapshot's tree does not say about the user's files. Paths are from the repository's root."""

    empty_folders: list[str]
    nested: list[str]
    uncommitted: list[str]
    stamps: dict[str, str]
    untracked: list[str] | None = None

    @classmethod
    def load(cls, git_dir: Path) -> Self:
        return cls(**json.loads((git_dir / "origin.json").read_bytes()))

    def save(self, git_dir: Path) -> None:
        save_json(git_dir / "origin.json", vars(self))


def save_json(path: Path, value: object) -> None:
    write_whole(path, json.dumps(value).encode())


def stamp(about: os.stat_result) -> str:
    return f"{about.st_ctime_ns} {about.st_mtime_ns} {about.st_size} {about.st_ino}"


def take_snapshot(
    project: Path, git_dir: Path, task: Task, *, allow_empty: bool = False, at: str | None = None
) -> Snapshot:
    """Creates the store at `git_dir` from the files as they stand, in place of whatever an earlier try left there.

    With `at`, a commit, the editable files are as that has them, unless git ignores them.
    """
    found, git_dir = list_files(project), git_dir.absolute()
    hidden = with_targets(found.root, _existing(found, task.hide, "hide"))
    inputs = _inputs(found, task, hidden)
    editable = _editable(found, task, hidden, set(inputs), allow_empty)
    absent = hidden | set(inputs) | annexed_files(found)
    paths = sorted({path for path in found.files if not within(path, absent)} | editable)
    git = Git.users(found.root)
    head = git.answer("rev-parse", "--verify", "--end-of-options", f"{at or 'HEAD'}^{{commit}}")
    head = head if found.in_repository else None
    if at and not head:
        raise SurefootError(f"{at} is not a commit of the project's repository.")
    earlier = _editable_at(found, head, task, absent, editable) if at and head else {}
    paths = [path for path in paths if path not in earlier]
    with writing_to(git_dir):
        contents = chain(_contents(found.root, paths), ((path, blob) for path, blob in earlier.items() if blob))
        commit = first_commit(_create(git_dir), contents, "Snapshot")
        _copy_ignore_rules(found, git_dir)
        stamps = {path: stamp(found.files[path]) for path in paths if path in found.files}
        uncommitted = _uncommitted(found, set(paths), absent)
        if at and head:
            since = git.records("diff-tree", "-r", "-z", "--name-only", head, "HEAD")
            uncommitted = sorted({*uncommitted, *since} & {*uncommitted, *paths} - earlier.keys())
        untracked = [path for path in paths if path not in found.tracked and not within(path, found.nested)]
        Origin(empty_folders(found, absent), sorted(found.nested), uncommitted, stamps, untracked).save(git_dir)
    names = tuple(local(found.subfolder, path) for path in inputs)
    return Snapshot(
        commit=commit, subfolder=found.subfolder, in_repository=found.in_repository, head=head, inputs=names
    )


def committed_files(
    root: Path, commit: str, wanted: Callable[[str], bool], known: Mapping[str, Entry]
) -> dict[str, Blob | None]:
    """Where a commit's `wanted` files differ from those `known`, as a checkout would write them. None is no file."""
    git, files = Git.users(root), dict[str, Blob | None].fromkeys(known)
    for about, path in (record.split("\t", 1) for record in git.records("ls-tree", "-r", "-z", commit)):
        mode, _, oid = about.split()
        if mode in (PLAIN, EXECUTABLE) and wanted(path):
            same = known.get(path) == (mode, oid)
            files[path] = None if same else Blob(mode, git.run("cat-file", "--filters", f"--path={path}", oid))
            if same or ((blob := files[path]) and blob.entry == known.get(path)):
                del files[path]
    return files


def _editable_at(
    found: Listing, commit: str, task: Task, absent: set[str], editable: set[str]
) -> dict[str, Blob | None]:
    """A file that `edit` spells out and that git does not track is no edit: the task could not run without it."""
    rule = EditRule(task, found.subfolder, absent)
    held = (path for path in editable if path in found.files and not within(path, found.nested | absent))
    now = {path: blob.entry for path in held if (blob := read_blob(found.root / path))}
    files = committed_files(found.root, commit, rule, now)
    return {path: blob for path, blob in files.items() if blob or path in found.tracked or path not in rule.spelt_out}


def _existing(found: Listing, patterns: Sequence[str], key: str) -> Iterator[str]:
    for pattern in patterns:
        paths = on_disk(found.root, found.subfolder, pattern)
        if not paths:
            raise SurefootError(
                f"`{key}` names {pattern!r}, which does not exist in {found.project}. "
                f"Create it, or correct `{key}` in {CONFIG}."
            )
        if any(found.project.is_relative_to(os.path.normpath(found.root / path)) for path in paths):
            raise SurefootError(f"`{key}` names {pattern!r}, which holds the whole project. Name paths inside it.")
        yield from paths


def _inputs(found: Listing, task: Task, hidden: set[str]) -> list[str]:
    if task.inputs is not None:
        return outermost(_existing(found, task.inputs, "inputs"))
    written = matcher(found.subfolder, [*task.cache, *filter(None, (each.metric_file for each in task.each_case))])
    edited = {rooted(found.subfolder, pattern) for pattern in task.edit}
    likely = likely_inputs(found, [command for each in task.each_case for command in (each.run, each.score or "")])
    return [path for path in likely if path not in edited and not within(path, hidden) and not written(path)]


def _editable(found: Listing, task: Task, hidden: set[str], inputs: set[str], allow_empty: bool) -> set[str]:
    matched = {pattern: matches(found, pattern) for pattern in task.edit}
    rule = EditRule(task, found.subfolder, hidden)
    # A glob reaches into an input only if it matches nothing else.
    chosen = ([path for path in paths if not within(path, inputs)] or paths for paths in matched.values())
    paths = {path for paths in chosen for path in paths if rule(path)}
    links = {path for path in paths if stat.S_ISLNK((found.root / path).lstat().st_mode)}
    if allow_empty:
        return paths - links
    for pattern in (pattern for pattern, paths in matched.items() if not paths):
        near = difflib.get_close_matches(pattern, [local(found.subfolder, path) for path in found.files], n=1)
        advice = f"Did you mean {near[0]!r}?" if near else f"Correct it in {CONFIG}."
        raise SurefootError(f"`edit` names {pattern!r}, which matches no file in {found.project}. {advice}")
    if not paths - links:
        raise SurefootError(
            f"Nothing is left to edit: each file that `edit` matches is a link, hidden, {CONFIG} itself, or named in "
            "`score`, `holdout` or `checks`, and those are protected. Name the real file that trains the model."
        )
    return paths - links


def _create(git_dir: Path) -> Git:
    remove(git_dir)
    git_dir.mkdir(parents=True)
    git = Git.sealed(git_dir)
    git.using(GIT_DEFAULT_HASH="sha1", GIT_DEFAULT_REF_FORMAT="files").run("init", "--quiet", "--bare", "--template=")
    with (git_dir / "config").open("a") as config:
        config.write(_SETTINGS)
    return git


def _contents(root: Path, paths: Iterable[str]) -> Iterator[tuple[str, Blob]]:
    for path in paths:
        if blob := read_blob(root / path):
            yield path, blob
        elif os.path.lexists(root / path):
            raise SurefootError(f"Cannot read {root / path}. Make it readable, or have git ignore it.")


def _copy_ignore_rules(found: Listing, git_dir: Path) -> None:
    sources = {git_dir / IGNORE_RULES / p: [found.root / p] for p in found.files if basename(p) == ".gitignore"}
    git = Git.users(found.root)
    default = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/ignore")
    names = [git.answer("config", "--path", "core.excludesFile") or default]
    names += [git.line("rev-parse", "--git-path", "info/exclude")] if found.in_repository else []
    sources[git_dir / "info/exclude"] = [found.root / name for name in names]
    (git_dir / IGNORE_RULES).mkdir()
    for copy, files in sources.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(b"\n".join(file.read_bytes() for file in files if file.is_file()))


def _uncommitted(found: Listing, paths: set[str], absent: set[str]) -> list[str]:
    """Where tracked files differ from HEAD. Git decides, since it knows the user's line endings and filters."""
    if not found.in_repository:
        return []
    status = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=no", "--ignore-submodules=all")
    changed = {record[3:] for record in Git.users(found.root).records(*status)}
    deleted = {path for path in changed if not os.path.lexists(found.root / path) and not within(path, absent)}
    differing = sorted(path for path in changed & paths & found.tracked | deleted if not within(path, found.nested))
    # A commit of surefoot.toml alone would only make git refuse to merge the branch over the user's own copy.
    return [] if differing == [rooted(found.subfolder, CONFIG)] else differing
