"""The branch `surefoot/<study>` in the user's repository: the only thing that Surefoot writes there."""

import itertools
import json
import os
import shlex
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from filelock import FileLock

from surefoot.core.errors import SurefootError
from surefoot.core.text import printable
from surefoot.store.code import CodeStore
from surefoot.store.git import AUTHOR, EMAIL, Git, joined, writing_to
from surefoot.store.mirror import create_file
from surefoot.store.objects import Entry
from surefoot.store.paths import within
from surefoot.store.snapshot import save_json

_LABEL = "Uncommitted changes at the start of study {}\n\nSurefoot measured the files as they stood.\n"
_IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", AUTHOR), ("EMAIL", EMAIL))
}


@dataclass(frozen=True, slots=True)
class BranchState:
    """`note` says what the user should know. `start` is the commit before the first keep."""

    name: str | None
    note: str | None = None
    start: str | None = None


@dataclass(frozen=True, slots=True)
class _Record:
    """`chain` holds the commits made for the branch: the start, then one for each keep.

    It is saved before the branch moves, so after a kill the branch is still at one of them.
    """

    name: str | None = None
    chain: list[str] = field(default_factory=list)
    left: str | None = None  # the earlier name, if the user took that branch over
    note: str | None = None

    @property
    def state(self) -> BranchState:
        return BranchState(self.name, self.note, self.chain[0] if self.chain else None)


def branch_state(store: CodeStore) -> BranchState:
    """As the last `sync_branch` left it. Reads one small file."""
    return _load(store).state


def sync_branch(store: CodeStore, study: str, keeps: Sequence[tuple[str, str]]) -> BranchState:
    """Brings the branch up to date with all the keeps so far, each a (private commit, message).

    Trouble with the user's repository is a note and not an error: the keeps are safe in the store, and a later call
    catches up.
    """
    if not store.snapshot.in_repository:
        return BranchState(None)
    with writing_to(store.git_dir), FileLock(store.git_dir / "branch-lease"):
        try:
            record, trouble = _advance(store, study, keeps)
        except SurefootError as error:
            record, trouble = _load(store), f"The branch is not up to date, and catches up on the next run. {error}"
        moved = record.left and f"{record.left} has commits that are not Surefoot's, so keeps go to {record.name}."
        notes = filter(None, (trouble, moved, _nested_note(store, keeps)))
        return _save(store, replace(record, note=" ".join(notes) or None)).state


def drop_branch(store: CodeStore) -> None:
    """Deletes the branch of a study that is starting afresh, unless the user has made any use of it."""
    record = _load(store)
    if record.name and len(record.chain) == 1:
        git = Git.users(store.repository)
        if not _is_checked_out(git, record.name):
            git.answer("update-ref", "-d", f"refs/heads/{record.name}", record.chain[0])


def _load(store: CodeStore) -> _Record:
    file = store.git_dir / "branch.json"
    return _Record(**json.loads(file.read_bytes())) if file.exists() else _Record()


def _save(store: CodeStore, record: _Record) -> _Record:
    if record != _load(store):
        save_json(store.git_dir / "branch.json", asdict(record))
    return record


def _advance(store: CodeStore, study: str, keeps: Sequence[tuple[str, str]]) -> tuple[_Record, str | None]:
    git, record = Git.users(store.repository).using(None, **_IDENTITY), _load(store)
    listed = git.line(
        "for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads/surefoot*", "refs/heads/surefoot"
    )
    tips = dict(line.split(" ") for line in listed.splitlines())
    name = record.name
    if name is None or (name in tips and tips[name] not in record.chain):
        name, record = _free_name(study, tips), replace(record, left=name)
    tip = tips.get(name)
    if tip in record.chain[len(keeps) :]:
        return record, None
    if _is_checked_out(git, name):
        return record, f"{name} is checked out, so it stays where it is. Switch to another branch and run again."
    chain = (
        list(itertools.takewhile(lambda commit: _exists(git, commit), record.chain)) if tip is None else record.chain
    )
    chain = chain[: chain.index(tip) + 1] if tip else chain or [_start(store, git, study)]
    commits = [store.snapshot.commit, *(commit for commit, _ in keeps)]
    for index in range(len(chain) - 1, len(keeps)):
        differences = store.objects.differences(commits[index], commits[index + 1])
        edits = {path: entry for path, (_, entry) in differences.items()}
        chain.append(_commit(store, git, chain[-1], edits, keeps[index][1]))
    record = _save(store, replace(record, name=name, chain=chain))
    git.run("update-ref", "-m", "surefoot", f"refs/heads/{name}", chain[-1], tip or "")
    return record, None


def _free_name(study: str, taken: Mapping[str, str]) -> str:
    stem = f"surefoot-{study}" if "surefoot" in taken else f"surefoot/{study}"  # git cannot hold both a and a/b
    names = itertools.chain([stem], (f"{stem}.{number}" for number in itertools.count(2)))
    return next(name for name in names if not any(within(other, {name}) for other in taken))


def _exists(git: Git, commit: str) -> bool:
    return git.answer("cat-file", "-e", f"{commit}^{{tree}}") is not None


def _is_checked_out(git: Git, name: str) -> bool:
    """In any worktree, also one that has left the branch only to rebase or bisect it."""
    common = git.cwd / git.line("rev-parse", "--git-common-dir")
    markers = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")
    files = (folder / marker for folder in (common, *common.glob("worktrees/*")) for marker in markers)
    paused = {os.fsdecode(file.read_bytes()).strip().removeprefix("refs/heads/") for file in files if file.exists()}
    return name in paused or f"branch refs/heads/{name}" in git.line("worktree", "list", "--porcelain").split("\n")


def _start(store: CodeStore, git: Git, study: str) -> str:
    head, files = store.snapshot.head, store.objects.base
    if head is None or not _exists(git, head):  # no commit yet, or the user has since rewritten and pruned it
        whole = store.rules.origin.uncommitted if head is None else files
        return _commit(store, git, None, {path: files.get(path) for path in whole}, _LABEL.format(study))
    edits = {path: files.get(path) for path in store.rules.origin.uncommitted}
    commit = _commit(store, git, head, edits, _LABEL.format(study)) if edits else head
    return head if git.answer("diff-tree", "--quiet", head, commit) is not None else commit


def _commit(store: CodeStore, git: Git, parent: str | None, edits: Mapping[str, Entry | None], message: str) -> str:
    """Stages the files as `git add` would, with the user's line endings and filters, but in an index of our own."""
    nested = set(store.rules.origin.nested)
    edits = {path: entry for path, entry in edits.items() if not within(path, nested)}
    with tempfile.TemporaryDirectory(dir=store.git_dir) as scratch:
        files = Path(scratch, "files")
        files.mkdir()
        for path, blob in store.objects.read({path: entry for path, entry in edits.items() if entry}):
            (files / path).parent.mkdir(parents=True, exist_ok=True)
            create_file(files / path, blob)
        places = {"GIT_DIR": git.line("rev-parse", "--absolute-git-dir"), "GIT_INDEX_FILE": f"{scratch}/index"}
        staging = git.using(files, GIT_WORK_TREE=str(files), **places)
        settings = ("-c", "core.sparseCheckout=false", "-c", "core.safecrlf=false")
        staging.run(*settings, "read-tree", parent or "--empty")
        deletions_first = joined(sorted(edits, key=lambda path: edits[path] is not None))
        staging.run(*settings, "update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=deletions_first)
        tree = staging.line(*settings, "write-tree", "--missing-ok")
    text = f"{printable(message).strip()}\n".encode()
    return git.line("commit-tree", "--no-gpg-sign", *(("-p", parent) if parent else ()), tree, stdin=text)


def _nested_note(store: CodeStore, keeps: Sequence[tuple[str, str]]) -> str | None:
    """A commit cannot hold a submodule's files, so kept edits to them go in a patch."""
    nested = set(store.rules.origin.nested) if keeps else set()
    differences = store.objects.differences(store.snapshot.commit, keeps[-1][0]) if nested else {}
    paths = [f":(literal){path}" for path in differences if within(path, nested)]
    if not paths:
        return None
    patch = store.git_dir.parent / "submodules.patch"
    patch.write_bytes(
        store.objects.git.run("diff-tree", "-p", "--binary", store.snapshot.commit, keeps[-1][0], "--", *paths)
    )
    command = shlex.join(["git", "-C", str(store.repository), "apply", str(patch)])
    return f"The branch cannot hold edits inside a submodule. Take them with `{command}`."
