"""The result as one patch for each change, so that a user can review them apart and take only some."""

import re
import shutil
from collections.abc import Collection
from pathlib import Path

from surefoot.core.errors import SurefootError
from surefoot.core.history import History
from surefoot.core.readings import made_on, present
from surefoot.core.text import one_line
from surefoot.methods.ablation.changes import named
from surefoot.store.git import writing_to
from surefoot.store.patches import between
from surefoot.work.context import Context

_HEADER = "From: Surefoot <surefoot@localhost>\nSubject: {}\nContent-Type: text/plain; charset=UTF-8\n\n{}\n---\n"


def folder_of(context: Context, history: History) -> Path | None:
    """Where the incumbent's patches are, if they have been written."""
    folder = context.layout.folder / "changes"
    stamp = folder / ".commit"
    return folder if history.incumbent and stamp.is_file() and stamp.read_text() == history.incumbent.commit else None


def write(context: Context, history: History) -> None:
    """Applied in order to the files that the study began with, they give the incumbent's code."""
    if folder_of(context, history) or not (incumbent := history.incumbent):
        return
    folder, store = context.layout.folder / "changes", context.store
    shutil.rmtree(folder, ignore_errors=True)
    if len(changes := present(history, incumbent)) < 2:
        return
    # From the end backwards, so that the last patch is sure to arrive at the code that was measured.
    patches, commit = [], incumbent.commit
    for change in reversed(changes):
        before, undone = store.combine(commit, [_commits(history, change)[::-1]])
        if undone:
            about = history.trials[change].idea.description, f"Surefoot trial {change}."
            patches.append((f"trial-{change}", about, between(store, before.commit, commit)))
            commit = before.commit
    if rest := between(store, context.snapshot.commit, commit):
        patches.append(("start", ("The code that the other changes build on", "It could not be split further."), rest))
    with writing_to(folder):
        folder.mkdir()
        for place, (name, (subject, body), patch) in enumerate(reversed(patches), 1):
            words = "-".join(re.findall(r"[a-z0-9]+", subject.lower()))[:40].strip("-")
            header = _HEADER.format(one_line(subject, 200), body).encode(errors="replace")
            (folder / f"{place:04}-{name}-{words}.patch").write_bytes(header + patch)
        (folder / ".commit").write_text(incumbent.commit)


def only(context: Context, history: History, trials: Collection[int]) -> bytes:
    """One patch with just those changes. Unlike a part of the series, it applies even where edits are neighbours."""
    changes = present(history, history.incumbent) if history.incumbent else []
    if others := sorted(set(trials) - set(changes)):
        has = (
            f"Choose from {named(changes)}." if changes else "Nothing is kept. `surefoot status` says how to search on."
        )
        raise SurefootError(f"The result holds no single change from {named(others)}. {has}")
    chosen, start = [change for change in changes if change in trials], context.snapshot.commit
    result, applied = context.store.combine(start, [_commits(history, change) for change in chosen])
    if stuck := [change for place, change in enumerate(chosen) if place not in applied]:
        raise SurefootError(f"The change of {named(stuck[:1])} edits lines that an earlier one wrote. Name that too.")
    return between(context.store, start, result.commit)


def _commits(history: History, change: int) -> tuple[str, str]:
    base = made_on(history, history.trials[change])
    assert base is not None
    return history.trials[base].commit, history.trials[change].commit
