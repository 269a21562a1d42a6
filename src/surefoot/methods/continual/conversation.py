"""The editor's one conversation, and the folder that it always takes place in.

A resumed program goes on working in the folder where it began, so each job's workspace is moved there for the call.
"""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from surefoot.core.agent import Reply, Request, Role
from surefoot.core.config import Config
from surefoot.core.history import History
from surefoot.core.method import Call
from surefoot.core.study_event import AgentCalled
from surefoot.methods.continual.settings import Sections
from surefoot.store.mirror import remove
from surefoot.work.context import Context

NOTES = "surefoot-notes"
EARLIER = "earlier"


def converses(config: Config, role: Role) -> bool:
    """The debugger joins in if it is the same agent."""
    return role in ("editor", "debugger") and config.agent.for_role(role) == config.agent.for_role("editor")


def latest_conversation(history: History, config: Config) -> str:
    """Empty before the first call."""
    known = (call.conversation for call in reversed(history.all(AgentCalled)) if call.conversation)
    settings = Sections.of(config).conversation
    return next(known, settings.resume if settings else "")


def converse(context: Context, kept: Path, history: History, request: Request, call: Call) -> Reply[Any]:
    """Make the call as the conversation's next turn. Its notes are `kept` in that folder between turns."""
    # Beside the workspaces, since a folder can only be moved whole within one file system.
    fixed_folder = context.layout.workspaces.with_name(f"conversation-{hashlib.sha256(bytes(kept)).hexdigest()[:16]}")
    with _moved(request.folder, fixed_folder), _with_notes(kept, fixed_folder / NOTES):
        return call(replace(request, folder=fixed_folder, conversation=latest_conversation(history, context.config)))


@contextmanager
def _moved(folder: Path, fixed_folder: Path) -> Iterator[None]:
    remove(fixed_folder)  # a kill leaves the last call's there
    folder.rename(fixed_folder)
    try:
        yield
    finally:
        fixed_folder.rename(folder)


@contextmanager
def _with_notes(kept: Path, notes: Path) -> Iterator[None]:
    """Links are copied as links: to follow one here would be to read outside the agent's containment."""
    (kept / NOTES).mkdir(parents=True, exist_ok=True)
    shutil.copytree(kept / NOTES, notes, symlinks=True)
    if (kept / EARLIER).is_dir():
        shutil.copytree(kept / EARLIER, notes / EARLIER)
    try:
        yield
    finally:
        if notes.is_dir() and not notes.is_symlink():
            remove(notes / EARLIER)
            remove(kept / "incoming")
            with suppress(shutil.Error):  # it has copied the rest, after a pipe or an unreadable file
                shutil.copytree(notes, kept / "incoming", symlinks=True)
            remove(kept / NOTES)
            (kept / "incoming").rename(kept / NOTES)
        remove(notes)
