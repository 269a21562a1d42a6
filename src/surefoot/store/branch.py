"""The branch `surefoot/<study>` in the user's repository: the only thing that Surefoot writes there."""

import itertools
import json
import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace

from surefoot.core.errors import SurefootError
from surefoot.core.text import first_few, one_line
from surefoot.store import patches
from surefoot.store.code import CodeStore
from surefoot.store.disk.locks import locked
from surefoot.store.git import Git, writing_to
from surefoot.store.objects import read_blob
from surefoot.store.paths import readable, within
from surefoot.store.project.snapshot import save_json
from surefoot.store.staging import commit_files, users_git
from surefoot.store.untracked import needed, untracked_files

_LABEL = "Uncommitted changes at the start of study {}\n\nSurefoot measured the files as they stood.\n"
_LISTED = 30


@dataclass(frozen=True, slots=True)
class BranchState:
    """`name` is None with no repository, and once the user has deleted the branch or moved it off the result.

    `note` says what the user should know, and `start` is the commit before the first keep. `take` is the shell command
    that brings the keeps into the user's files. It is None if there is nothing to take, or if `note` says why.
    `untracked` is the part of `note` that names the untracked files on the branch. `commits` follow `start`.
    `merges` is the branch that `take` merges, if it does.
    """

    name: str | None
    note: str | None = None
    start: str | None = None
    take: str | None = None
    untracked: str | None = None
    commits: int | None = None
    merges: str | None = None


@dataclass(frozen=True, slots=True)
class _Record:
    """`chain` holds the commits made for the branch: the start, then one for each keep and each take-back.

    It is saved before the branch moves, so after a kill the branch is still at one of them.
    """

    name: str | None = None
    chain: list[str] = field(default_factory=list)
    left: str | None = None  # the earlier name, if the user took that branch over
    note: str | None = None
    added: list[str] = field(default_factory=list)  # the untracked files that are on the branch
    secret: list[str] = field(default_factory=list)  # those that the result needs, but that must stay off it
    by_patch: bool = False  # a keep rests on an untracked file that the start lacks, which git would not overwrite


def branch_state(store: CodeStore) -> BranchState:
    """As the repository has it now. Changes nothing."""
    record = _load(store)
    if record.name is None or not record.chain:
        return BranchState(None, record.note, take=patches.command(store))
    git, start, last = users_git(store), record.chain[0], record.chain[-1]
    try:
        name, change = _whereabouts(git, record.name, last)
    except SurefootError as error:
        return BranchState(None, f"The branch {record.name} cannot be read. {error}", start, patches.command(store))
    merges = None
    if start == last:
        take = None
    elif name is None and _contains(git, "HEAD", last):
        take, change = None, f"{change} Your current branch has the result."
    elif record.by_patch or (name is None and not _exists(git, last)):
        take = patches.command(store)
    elif name and start == store.snapshot.head:
        take, merges = _merge(name), name
    else:  # a merge would refuse to touch uncommitted changes, and `git diff` obeys the user's diff tools
        take = f"git diff-tree -p --binary {start[:10]} {last[:10] if change or not name else name} | git apply"
    untracked = _untracked_note(store, record, name) if name else None
    note = " ".join(filter(None, (change, record.note, untracked))) or None
    return BranchState(name, note, start, take, untracked, len(record.chain) - 1, merges)


def take_over_edits(store: CodeStore, state: BranchState, commit: str) -> tuple[str | None, list[str]]:
    """`state.take` as it must be given now, and the files whose uncommitted edits it sets aside to merge the commit.

    This costs a `git status`, so `branch_state`, which follows every keep, leaves it out.
    """
    if not state.merges:
        return state.take, []
    changed = store.objects.differences(store.snapshot.commit, commit)
    listed = users_git(store).answer("status", "--porcelain", "-z", "--untracked-files=no", "--no-renames") or ""
    edited = [entry[3:] for entry in listed.split("\0") if entry[3:] in changed]
    return _merge(state.merges, autostash=bool(edited)), edited


def sync_branch(store: CodeStore, study: str, keeps: Sequence[tuple[str, str]]) -> BranchState:
    """Brings the branch and the patch up to date with each change of incumbent so far: a (private commit, message).

    Trouble with the user's repository is a note and not an error: the keeps are safe in the store, and a later call
    catches up.
    """
    if not store.snapshot.in_repository:
        if keeps:
            patches.write_for_folder(store, keeps[-1][0])
        return branch_state(store)
    with writing_to(store.git_dir), locked(store.git_dir / "branch-lease"):
        untracked: set[str] = set()
        try:
            untracked = untracked_files(store)
            record, trouble = _advance(store, study, keeps, untracked)
        except SurefootError as error:
            record, trouble = _load(store), f"The branch is not up to date, and catches up on the next run. {error}"
        moved = record.left and f"{record.left} has commits that are not Surefoot's, so keeps go to {record.name}."
        nested = patches.write_for_repository(store, keeps[-1][0], untracked - set(record.added)) if keeps else None
        _save(store, replace(record, note=" ".join(filter(None, (trouble, moved, nested))) or None))
    return branch_state(store)


def drop_branch(store: CodeStore) -> None:
    """Deletes the branch of a study that is starting afresh, unless the user has made any use of it."""
    record = _load(store)
    if record.name and len(record.chain) == 1 and _belongs_to(record.name, store.git_dir.parent.name):
        git = Git.users(store.repository)
        if not _is_checked_out(git, record.name):
            git.answer("update-ref", "-d", f"refs/heads/{record.name}", record.chain[0])


def _merge(name: str, autostash: bool = False) -> str:
    return shlex.join(["git", "merge", *["--autostash"] * autostash, name])


def _load(store: CodeStore) -> _Record:
    file = store.git_dir / "branch.json"
    return _Record(**json.loads(file.read_bytes())) if file.exists() else _Record()


def _save(store: CodeStore, record: _Record) -> _Record:
    if record != _load(store):
        save_json(store.git_dir / "branch.json", asdict(record))
    return record


def _belongs_to(name: str, study: str) -> bool:
    """A copy of a study's folder still names the original's branch."""
    return re.fullmatch(rf"surefoot[/-]{re.escape(study)}(\.\d+)?", name) is not None


def _tips(git: Git) -> dict[str, str]:
    listed = git.line("for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads")
    return dict(line.split(" ") for line in listed.split("\n") if line)


def _whereabouts(git: Git, name: str, last: str) -> tuple[str | None, str | None]:
    """The branch that holds the last keep, and what the user has done to it."""
    tips = _tips(git)
    if name in tips:
        if tips[name] == last:
            return name, None
        if _contains(git, tips[name], last):
            return name, f"{name} has later commits that are not the study's."
        return None, f"{name} was moved, and no longer holds the result. `surefoot run` makes a branch that does."
    for other in (other for other, tip in tips.items() if tip == last):
        log = git.answer("reflog", "show", "--format=%gs", f"refs/heads/{other}", "--") or ""
        if f"renamed refs/heads/{name} to " in log:
            return other, f"The branch {name} was renamed to {other}."
    return None, f"The branch {name} was deleted. `surefoot run` makes it again."


def _untracked_note(store: CodeStore, record: _Record, name: str) -> str | None:
    def listed(paths: list[str]) -> str:
        return first_few([one_line(readable(store.rules.local(path))) for path in paths], _LISTED)

    notes = {
        f"Untracked files added to {name}, which a push would publish": record.added,
        "Left off the branch, as they seem to hold a key": record.secret,
    }
    return " ".join(f"{words}: {listed(paths)}." for words, paths in notes.items() if paths) or None


def _advance(
    store: CodeStore, study: str, keeps: Sequence[tuple[str, str]], untracked: set[str]
) -> tuple[_Record, str | None]:
    git, record = users_git(store), _load(store)
    tips, name = _tips(git), record.name
    if name is None or not _belongs_to(name, study):
        name, record = _free_name(study, tips), replace(record, left=None)
    elif name in tips and tips[name] not in record.chain:
        name, record = _free_name(study, tips), replace(record, left=name)
    tip = tips.get(name)
    if tip in record.chain[len(keeps) :]:
        return replace(record, added=sorted(_held(git, record.chain[-1], untracked))), None
    if _is_checked_out(git, name):
        return record, f"{name} is checked out, so it stays where it is. Switch to another branch and run again."
    chain = record.chain[: record.chain.index(tip) + 1] if tip else _reusable(store, study, record.chain, untracked)
    commits = [store.snapshot.commit, *(commit for commit, _ in keeps)]
    for index in range(len(chain) - 1, len(keeps)):
        held = _held(git, chain[-1], untracked)
        late = needed(store, untracked, commits[index + 1]).safe - held
        changed = store.objects.differences(commits[index], commits[index + 1]).keys() - (untracked - held)
        tree = store.objects.tree(commits[index + 1])
        chain.append(commit_files(store, chain[-1], {path: tree.get(path) for path in changed | late}, keeps[index][1]))
    added, secret = _held(git, chain[-1], untracked), needed(store, untracked, commits[-1]).secret
    changed_secret = secret.intersection(store.objects.differences(commits[0], commits[-1]))
    by_patch = bool((added | changed_secret) - _held(git, chain[0], untracked))
    record = replace(record, name=name, chain=chain, by_patch=by_patch)
    record = _save(store, replace(record, added=sorted(added), secret=sorted(secret - added)))
    git.run("update-ref", "-m", "surefoot", f"refs/heads/{name}", chain[-1], tip or "")
    return record, None


def _reusable(store: CodeStore, study: str, chain: list[str], untracked: set[str]) -> list[str]:
    """The commits that a new branch begins with: the earlier ones, unless they are gone or began with other files."""
    git, start = users_git(store), _start(store, study, untracked)
    chain = list(itertools.takewhile(lambda commit: _exists(git, commit), chain))
    return chain if chain and _same_files(git, chain[0], start) else [start]


def _start(store: CodeStore, study: str, untracked: set[str]) -> str:
    git, head, files = users_git(store), store.snapshot.head, store.objects.base
    if head and not _exists(git, head):  # the user has since rewritten and pruned it
        head = None
    tracked: Iterable[str] = store.rules.origin.uncommitted if head else files
    paths = set(tracked) - untracked | needed(store, untracked, store.snapshot.commit).safe
    if head and not paths:
        return head
    commit = commit_files(store, head, {path: files.get(path) for path in paths}, _LABEL.format(study))
    return head if head and _same_files(git, head, commit) else commit


def _held(git: Git, commit: str, paths: set[str]) -> set[str]:
    return paths.intersection(git.records("ls-tree", "-r", "-z", "--name-only", commit)) if paths else set()


def _same_files(git: Git, commit: str, other: str) -> bool:
    return git.answer("diff-tree", "--quiet", commit, other) is not None


def _contains(git: Git, tip: str, commit: str) -> bool:
    return git.answer("merge-base", "--is-ancestor", commit, tip) is not None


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


def is_in_files(store: CodeStore, commit: str) -> bool:
    """Whether each file that the commit changes stands as it has it, by a merge, a squash, a patch or by hand."""
    differences = store.objects.differences(store.snapshot.commit, commit)
    blobs = ((read_blob(store.repository / path), entry) for path, (_, entry) in differences.items())
    return all((blob.entry if blob else None) == entry for blob, entry in blobs)


def is_merged(store: CodeStore, branch: str) -> bool:
    return _contains(users_git(store), "HEAD", f"refs/heads/{branch}")


def merged_moves(store: CodeStore) -> int:
    """How many of the branch's commits after its start the user's HEAD has."""
    git, chain = users_git(store), _load(store).chain
    return sum(1 for _ in itertools.takewhile(lambda commit: _contains(git, "HEAD", commit), chain[1:]))
