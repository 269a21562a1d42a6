"""Keeping what lies outside the journal in step with it: the clock, the branch, the outputs and the listener."""

import time
from collections.abc import Callable, Sequence

from surefoot.core.event import Event, Kept, TakenBack
from surefoot.core.history import History
from surefoot.core.study_event import Ticked, Warned
from surefoot.core.study_history import StudyHistory
from surefoot.core.text import one_line
from surefoot.core.trial import Trial
from surefoot.registry import hooks
from surefoot.runs.cluster.slurm.commands import REFUSED
from surefoot.store.branch import sync_branch
from surefoot.study.board import Board
from surefoot.work.context import Context
from surefoot.work.outputs import prune_outputs

# Called with the events since its last call, which may be none, a few times a second.
Listener = Callable[[StudyHistory, Sequence[Event]], None]

_LONGEST_HEARTBEAT = 30.0


class Upkeep:
    def __init__(self, context: Context, board: Board, listener: Listener | None) -> None:
        self._context, self._board, self._listener = context, board, listener
        self._ticked = time.monotonic()
        self._heard = len(board.history.events)
        self._moves = self._runs = -1
        hours = context.config.budget.hours
        # A kill loses the active time since the last tick: at most a hundredth of the budget.
        self._heartbeat = min(_LONGEST_HEARTBEAT, max(0.5, hours * 36)) if hours else _LONGEST_HEARTBEAT

    def tick(self, at_least: float = 0.2) -> list[Event]:
        now = time.monotonic()
        if now - self._ticked < at_least:
            return []
        seconds, self._ticked = now - self._ticked, now
        history = self._board.history
        return [] if history.steered == "pause" and not history.open_jobs else [Ticked(round(seconds, 3))]

    def tend(self) -> None:
        context, history = self._context, self._board.history
        if ticks := self.tick(0 if history.steered == "pause" and not history.open_jobs else self._heartbeat):
            self._board.record(*ticks, settle=True)
        if len(history.moves) != self._moves:
            self._moves = len(history.moves)
            self.sync_branch()
        if len(history.runs) + len(history.holdouts) != self._runs:
            self._runs = len(history.runs) + len(history.holdouts)
            self.warn(*prune_outputs(context.layout, context.config.task, history))
        # squeue does not list such a run, so a log is the first place to look.
        for reason in {reason for reason in history.queued.values() if reason.startswith(REFUSED)}:
            self.warn(f"A run had to wait, as {reason.rstrip('.')}. Such a run is submitted until it is taken.")
        self.notify()

    def notify(self) -> None:
        history = self._board.history
        events, self._heard = history.events[self._heard :], len(history.events)
        if self._listener:
            self._listener(history, events)

    def sync_branch(self) -> None:
        history = self._board.history
        write_result(self._context, history, patches=bool(history.ended and history.ended.state != "waiting"))

    def warn(self, *messages: str | None) -> None:
        """Each warning is said once a study."""
        said = {warning.message for warning in self._board.history.all(Warned)}
        if new := [Warned(message) for message in messages if message and message not in said]:
            self._board.record(*new)


def write_result(context: Context, history: StudyHistory, *, patches: bool) -> None:
    """Bring the branch up to date, and the files that methods make of the result."""
    sync_branch(context.store, context.layout.name, keep_commits(history))
    for write in hooks("patches", "write") if patches else ():
        write(context, history)


def keep_commits(history: History) -> list[tuple[str, str]]:
    """For each change of incumbent, the private commit and the message for the user's branch. Neither ever changes."""
    return [
        (history.trials[after].commit, _message(move, history.trials[move.trial], after, history.metric))
        for move, after in history.moves
    ]


def _message(move: Kept | TakenBack, trial: Trial, after: int, metric: str) -> str:
    description = trial.idea.description
    if isinstance(move, TakenBack):
        subject = one_line(f"Take back trial {trial.id}: {description}", 72)
        return f"{subject}\n\n{move.reason} The code is that of trial {after} again."
    return (
        f"{one_line(description, 72)}\n\n"
        + (f"{description}\n\n" if len(description) > 72 else "")
        + f"Surefoot trial {trial.id}. Its first run gave {metric} {trial.scores[0]:.12g}."
    )
