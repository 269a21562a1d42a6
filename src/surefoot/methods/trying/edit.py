"""The user's own edit, from their files or a commit, as a patch in the study's store."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from surefoot.core.errors import SurefootError
from surefoot.core.gate import Patch
from surefoot.core.study_history import StudyHistory
from surefoot.core.text import first_few, one_line
from surefoot.core.trial import Idea
from surefoot.methods.trying.events import kept_edits
from surefoot.store.code import CodeStore
from surefoot.store.git import Git
from surefoot.store.mirror import create_file
from surefoot.store.objects import Blob, read_blob
from surefoot.store.paths import readable, within
from surefoot.store.project import kinds
from surefoot.store.project.editable import CONFIG
from surefoot.store.project.snapshot import committed_files

_KEEPS = 20  # the latest, as what the user's files may have been made from
_PROSE = (".md", ".rst", ".gitignore", "LICENSE")


@dataclass(frozen=True)
class Span:
    """Two of the user's commits. With no `after`, the edit ends at their files as they stand."""

    before: str | None
    after: str | None = None


def span_of(project: Path, rev: str | None) -> Span:
    """A commit's edit is its change to its first parent. `A..B` is all that B has done since it left A."""
    git = Git.users(project)

    def commit(name: str) -> str | None:
        return git.answer("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")

    if rev is None:
        return Span(commit("HEAD"))
    ends = [commit(name or "HEAD") for name in rev.replace("...", "..").split("..", 1)]
    if not (found := list(filter(None, ends))) or None in ends:
        if not git.answer("rev-parse", "--git-dir"):
            raise SurefootError(
                f"{one_line(rev)} is not a commit, as this is no git repository. Edit a file, then run `surefoot try`."
            )
        raise SurefootError(
            f"{one_line(rev)} is not a commit of this repository. Name one from `git log`, or describe your "
            "uncommitted edit with -m."
        )
    if not (before := git.answer("merge-base", *found) if found[1:] else commit(f"{found[0]}^")):
        raise SurefootError(f"{one_line(rev)} has no commit before it, so it is no edit.")
    return Span(before, found[-1])


def read_edit(store: CodeStore, history: StudyHistory, span: Span, message: str | None) -> tuple[Patch, list[str]]:
    """With notes on what is left out. An edit that cannot be judged raises."""
    git, rules = Git.users(store.repository), store.rules
    before = span.before if store.snapshot.in_repository else None
    if span.after and not before:
        raise SurefootError("The study began outside git, so it can only try your files as they stand.")
    start = _commit(store, _files_at(store, before)) if before else store.snapshot.commit
    changed = git.records("diff-tree", "-r", "-z", "--name-only", before, span.after) if before and span.after else None
    if span.after:
        files = _files_at(store, span.after)
    else:
        changed = [rules.rooted(path) for path in store.changed_since_snapshot()]
        files = {path: read_blob(store.repository / path) for path in changed if rules.is_editable(path)}
        if before:  # what was committed since the study began is no part of this edit
            status = git.records("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
            changed = sorted({record[3:] for record in status}.intersection(changed))
    left_out = _outside_edit(store, changed or ())
    end = _commit(store, files)
    if not store.objects.differences(start, end):
        outside = f" Only files outside it have: {first_few(left_out, 5)}." if left_out else ""
        step = "Name a commit that changes one" if span.after else "Edit one and run `surefoot try` again"
        last = ", or try your last commit with `surefoot try HEAD`" if before and not span.after else ""
        raise SurefootError(f"There is no edit to try: no file in `edit` has changed.{outside} {step}{last}.")
    base = _base(store, history, [start] if span.after else _nearest(store, history, start, end), end)
    names = [readable(rules.local(path)) for path in store.objects.differences(base, end)]
    subject = git.line("show", "-s", "--no-show-signature", "--format=%s", span.after) if span.after else ""
    idea = Idea(one_line(message or "", 500) or one_line(subject, 500) or f"your edit of {first_few(names, 5)}")
    notes = [f"Left out, as outside `edit`: {first_few(left_out, 5)}."] if left_out else []
    best = history.incumbent.commit if history.incumbent else store.snapshot.commit
    if base == start and store.combine(best, [(store.snapshot.commit, start)])[1]:
        notes.append("The commits before this edit have changes that the study lacks. They were no part of the trial.")
    return Patch(base, _checked(store, base, end), idea), notes


def _files_at(store: CodeStore, commit: str) -> dict[str, Blob | None]:
    """The editable files that differ from the snapshot. One that git never held is as the study found it."""
    rules = store.rules
    loose = {*(rules.origin.untracked or ()), *rules.origin.nested}
    files = committed_files(store.repository, commit, rules.is_editable, rules.editable(store.snapshot.commit))
    return {path: blob for path, blob in files.items() if blob or not within(path, loose)}


def _commit(store: CodeStore, files: Mapping[str, Blob | None]) -> str:
    return store.objects.commit(store.snapshot.commit, files, "The user's files").commit


def _outside_edit(store: CodeStore, changed: Iterable[str]) -> list[str]:
    """The files to name as left out. A change to protected code, or to a protected file that git tracks, is refused."""
    rules = store.rules
    others = [path for path in changed if not rules.is_editable(path) and rules.local(path) != CONFIG]
    others = [path for path in others if not path.endswith(_PROSE)]
    held = [path for path in others if path in store.objects.base and rules.is_protected(path)]
    if protected := [path for path in held if kinds.is_source(path) or path not in (rules.origin.untracked or ())]:
        widen = (
            " To measure it, add it to `edit` in surefoot.toml and name a new study: `surefoot try --study NAME`. That "
            "study has only the keeps that you have merged."
        )
        raise SurefootError(
            f"The edit changes {first_few([readable(rules.local(path)) for path in protected], 5)}, outside `edit`, so "
            "its score could not be compared with the study's. Leave that out, or start from it with `run --new`."
            + ("" if any(map(rules.is_editable.is_evaluator, protected)) else widen)
        )
    return [readable(rules.local(path)) for path in others if kinds.is_source(path) or path in held]


def _nearest(store: CodeStore, history: StudyHistory, head: str, end: str) -> list[str]:
    """The code that the user's files were made from, which is not HEAD if they have uncommitted code of the study's."""
    keeps = [history.trials[keep].commit for keep in history.keeps]
    known = dict.fromkeys([head, store.snapshot.commit, *kept_edits(history)[::-1][:_KEEPS], *keeps[::-1][:_KEEPS]])
    lines = {commit: sum(store.objects.diff(commit, end, "")[:2]) for commit in known}
    return [commit for commit in known if lines[commit] == min(lines.values())] if all(lines.values()) else [head]


def _base(store: CodeStore, history: StudyHistory, bases: list[str], end: str) -> str:
    """The first from which the edit applies to the incumbent."""
    incumbent = history.incumbent
    onto = incumbent.commit if incumbent else store.snapshot.commit
    name = f"trial {incumbent.id} (the study's best)" if incumbent and history.keeps else "the study's baseline"
    for base in bases:
        if store.combine(onto, [(base, end)])[1]:
            return base
        if store.combine(onto, [(end, base)])[1]:
            raise SurefootError(f"There is nothing to try: {name} already has this edit.")
    raise SurefootError(
        f"The edit conflicts with {name}, which has other code in the same lines. Take the study's result as "
        "`surefoot status` says and make the edit there, or start from your files with `surefoot run --new`."
    )


def _checked(store: CodeStore, base: str, end: str) -> str:
    """It is made in a workspace, to meet the rules that an agent's edit does."""
    differences = store.objects.differences(base, end)
    with store.workspace(base) as workspace:
        for path in differences:
            (workspace.root / path).unlink(missing_ok=True)
        for path, blob in store.objects.read({path: new for path, (_, new) in differences.items() if new}):
            (workspace.root / path).parent.mkdir(parents=True, exist_ok=True)
            create_file(workspace.root / path, blob)
        change = workspace.capture("The user's edit")
    if change.violations or not change.files:
        raise SurefootError(f"The edit cannot be tried: it {'; '.join(change.violations) or 'only adds outputs'}.")
    return change.commit
