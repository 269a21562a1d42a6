"""The public face of a study."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, cast

from surefoot.core.config import Config
from surefoot.core.errors import SurefootError
from surefoot.core.event import Event, Recalled
from surefoot.core.gate import Measure
from surefoot.core.job import AGENT_KINDS, HARNESS_KINDS, Result
from surefoot.core.study_event import Configured, Noted, RunCancelled, SittingBegan, SittingEnded, Steered
from surefoot.core.study_history import StudyHistory
from surefoot.core.text import one_line
from surefoot.core.trial import Attempt
from surefoot.registry import hooks
from surefoot.runs.secrets import declare_keys, redact
from surefoot.schedule.cancelling import ends_its_trial
from surefoot.schedule.scheduler import Scheduler
from surefoot.store.branch import branch_state
from surefoot.store.journal import Journal
from surefoot.store.layout import Layout
from surefoot.store.lock import is_coordinated
from surefoot.store.placed import placed_at
from surefoot.study.activity import Now, happening
from surefoot.study.board import Board
from surefoot.study.configuration import find_project, validate
from surefoot.study.detach import detach
from surefoot.study.exact_config import as_written
from surefoot.study.notify import notifying
from surefoot.study.opening import discard_if_unused, open_study
from surefoot.study.running import AnotherRuns, coordinating_alone, current_study
from surefoot.study.summary import Status, summarise
from surefoot.work.context import Context
from surefoot.work.methods import make_methods

if TYPE_CHECKING:
    from surefoot.study.outside import Assignment
    from surefoot.study.sitting import Scope
    from surefoot.study.upkeep import Listener

MAX_ANSWER, MAX_NOTE = 1_000_000, 1000  # characters


class Study:
    """One search on one task, from `open` or `load`. Give each thread or process an object of its own."""

    def __init__(self, layout: Layout, read: StudyHistory | None = None) -> None:
        self._layout = layout
        self._board = Board(Journal(layout.journal, redact), lambda history: self._parts(history)[1], read)
        self._configured: Configured | None = None
        self._is_new = False

    @classmethod
    def open(
        cls,
        project: str | PathLike[str] = ".",
        name: str | None = None,
        *,
        new: bool = False,
        preset: str | None = None,
        runs: int | None = None,
        slots: int | None = None,
        ahead: int | None = None,
        hours: float | None = None,
        usd: float | None = None,
        fresh: bool = False,
        at: str | None = None,
    ) -> Self:
        """Start a study from the project's surefoot.toml, or take up one as `load` finds it. Nothing runs yet.

        A `new` one carries on the last one's keeps, and a `fresh` one does not. One that starts `at` a commit takes
        the editable files from there.
        """
        parallel = {key: value for key, value in {"slots": slots, "ahead": ahead}.items() if value is not None}
        budget = {key: value for key, value in {"runs": runs, "hours": hours, "usd": usd}.items() if value is not None}
        flags = {"preset": preset, "budget": budget, "parallel": parallel}
        given = {key: value for key, value in flags.items() if value}
        study = cls(*open_study(find_project(Path(project)), name, new or fresh, given, fresh, at))
        study._is_new = new or fresh
        return study

    @classmethod
    def load(cls, project: str | PathLike[str] = ".", name: str | None = None) -> Self:
        """An existing study, under the config that it last ran with: by default the running one, or else the latest."""
        placed = placed_at(Path(name)) if name and "/" in name else None  # one of a comparison's, by its folder
        study = cls(placed or current_study(find_project(Path(project)), name))
        _declare_keys(study._layout, study._board.history)
        return study

    @classmethod
    def for_edit(cls, project: str | PathLike[str] = ".", name: str | None = None, rev: str | None = None) -> "Study":
        """The study that `load` finds, or else one that starts from the code without the edit. See `try_edit`."""
        study: Study = _request("study_for")(Path(project), name, rev)
        return study

    @property
    def name(self) -> str:
        return self._layout.name

    @property
    def history(self) -> StudyHistory:
        """Up to date at each access."""
        history = self._board.refresh()
        _declare_keys(self._layout, history)
        return history

    @property
    def config(self) -> Config:
        return self.context.config

    @property
    def context(self) -> Context:
        """For Surefoot's own reports; not part of the stable API."""
        return self._parts(self._board.history)[0]

    @property
    def scheduler(self) -> Scheduler:
        """For Surefoot's own reports; not part of the stable API."""
        return self._board.scheduler

    def run(self, listener: "Listener | None" = None, *, scope: "Scope" = "all") -> Status:
        """Coordinate the study until its budget ends it, or a stop or signal does. A fault raises `SurefootError`."""
        from surefoot.study.sitting import Sitting  # only a study that runs needs agents and executors

        with self._giving_way(), coordinating_alone(self._layout):
            self._board.refresh()
            with notifying(self.context, self.scheduler.gate, listener) as listeners:
                ended = Sitting(self.context, self._board, scope, listeners).run()
        if ended.state == "failed":
            raise SurefootError(ended.reason)
        if scope == "measure" and ended.state == "waiting":
            self._wake_coordinator()  # a client that answered just now found the lock held, and started none
        return self.status()

    def ablate(self, runs: int | None = None, listener: "Listener | None" = None) -> Status:
        """Measure each change's worth in at most `runs` runs, drop the useless ones, and wait for the result.

        It needs no budget left, and goes on with an ablation that was cut off. The table is in `details["ablation"]`.
        """
        status: Status = _request("ablate")(self, runs, listener)
        return status

    def try_edit(
        self,
        rev: str | None = None,
        message: str | None = None,
        listener: "Listener | None" = None,
        wait: float | None = None,
    ) -> dict[str, Any]:
        """Judge the user's uncommitted edit, or a commit's, and give its `state`, `trial`, `verdict` and `reason`.

        It needs no budget left. With `wait`, the runs are made in the background, and it returns after so many seconds.
        """
        fate: dict[str, Any] = _request("try_edit")(self, rev, message, listener, wait)
        return fate

    def detach(self, *flags: str) -> int:
        """Start `surefoot run` with those flags in the background, and give its process id. Not in the stable API."""
        with self._giving_way():
            return detach(self._layout, lambda: self.history, *flags)

    def ask(self, kinds: Collection[str] = ("edit",), lease: float = 3600) -> "Assignment | None":
        """Lease a job for `lease` seconds. None while runs must finish first, and once the study has ended.

        Runs are the coordinator's alone, and one is started in the background when there is any to make.
        """
        from surefoot.study.outside import assignment

        if refused := set(kinds) - AGENT_KINDS:
            raise SurefootError(f"Only {', '.join(sorted(AGENT_KINDS))} jobs can be asked for, not {refused.pop()!r}.")
        job = self._board.ask(kinds, lease)
        given = assignment(self.context, self._board, job) if job else None
        if job and not given:
            self._board.tell(job.id, Result("abandoned", "its method is turned off"))
        self._wake_coordinator()
        return given

    def tell(self, job: int, answer: object) -> bool:
        """Answer a job from `ask`. False if it was answered before or its lease ran out, and then nothing changes."""
        from surefoot.study.outside import answered, remove_edit_folder

        if isinstance(answer, str) and len(answer) > MAX_ANSWER:
            raise SurefootError(f"The answer is over the limit of {MAX_ANSWER:,} characters. Tell a shorter one.")
        leased = self.history.jobs.get(job)
        if leased is None or leased.expires is None:
            raise SurefootError(f"Job {job} did not come from `ask`. Take a job with `surefoot ask`.")
        try:
            open_still = job in self.history.open_jobs
            counted = open_still and self._board.tell(job, answered(self.context, self._board, leased, answer))
        except (SurefootError, OSError):
            if job in self.history.open_jobs:
                raise
            counted = False  # another answer came first, and its folder went while this one was being read
        remove_edit_folder(self._layout, leased)
        self._wake_coordinator()
        return counted

    def now(self) -> Now:
        """The part of `status` that says what is happening, which is quick to work out."""
        coordinated, history = is_coordinated(self._layout), self.history
        return happening(history, self.config.budget, coordinated, self._board.journal.recorded_at, time.time())

    def status(self) -> Status:
        now, history = self.now(), self._board.history
        branch = branch_state(self.context.store).name
        status = summarise(self.name, history, self.scheduler.gate.outcome(history), branch, now)
        details = {key: value for method in self.scheduler.methods for key, value in method.details(history).items()}
        return replace(status, details=details)

    def diff(self, trial: int) -> str:
        """A trial's change to its parent, as a patch."""
        trials = self.history.trials
        parent = trials[trial].parent
        before = self.context.snapshot.commit if parent is None else trials[parent].commit
        return self.context.store.diff(before, trials[trial].commit)

    def texts(self, job: int) -> dict[str, str]:
        """A job's brief and reply, where it had them."""
        return self._board.journal.texts(job)

    def record(self, *events: Event) -> None:
        """For Surefoot's own commands; not part of the stable API. A running study takes them up with its next job."""
        self._board.record(*events)

    def recall(self, source: str, attempts: Iterable[Attempt]) -> None:
        """Add experiments from elsewhere to the study's memory."""
        self._board.record(Recalled(source, tuple(attempts)))

    def note(self, text: str) -> None:
        """Put a note in the briefs that follow."""
        if len(text) > MAX_NOTE:
            raise SurefootError(f"The note is over the limit of {MAX_NOTE:,} characters. Split it, or set `goal`.")
        if not (line := one_line(text, MAX_NOTE)):
            raise SurefootError("The note is empty.")
        self._board.record(Noted(line))

    def steer(self, action: Literal["pause", "continue", "stop"]) -> None:
        """Ask the running coordinator to pause or stop once the jobs under way are done, or to go on."""
        from surefoot.runs.cluster.slurm.leftovers import cancel_unfinished

        ended, running = self.history.ended, is_coordinated(self._layout)
        cancelled = action == "stop" and not running and cancel_unfinished(self._layout)  # a killed coordinator's
        if running:
            self._board.record(Steered(action))
        elif ended and ended.state == "waiting":  # for an outside client, so there is no coordinator to end it
            stopped = [SittingEnded("stopped", "was stopped by the user")] if action == "stop" else []
            self._board.record(Steered(action), *stopped)
        elif not cancelled:
            raise SurefootError(f"Study {self.name} is not running. Start it with `surefoot run`.")

    def stop_run(self, run: int) -> bool:
        """End one run at once. True if that discards its trial, and False if the study may need to make it again."""
        runs = {job.job: job.doing for job in self.now().jobs if job.kind == "measure"}
        if run not in runs:
            step = "Give one of those runs' numbers." if runs else "`surefoot status` says what the study is doing."
            raise SurefootError(f"Run {run} is not under way. {'. '.join(runs.values()) or 'No run is'}. {step}")
        history = self._board.history
        discards = ends_its_trial(history, cast(Measure, history.jobs[run].work))
        self._board.record(RunCancelled(run))
        return discards

    @contextmanager
    def _giving_way(self) -> Iterator[None]:
        """Another study may have started since this one was opened."""
        try:
            yield
        except AnotherRuns:
            if self._is_new:
                discard_if_unused(self._layout)
            raise

    def _parts(self, history: StudyHistory) -> tuple[Context, Scheduler]:
        configured = history.all(Configured)[-1]
        if configured is not self._configured:
            _declare_keys(self._layout, history)
            config = validate(as_written(self._layout, configured).config)
            context = Context(self._layout, config, history.started.snapshot)
            self._configured, self._built = configured, (context, Scheduler(context.config, make_methods(context)))
        return self._built

    def _wake_coordinator(self) -> None:
        if is_coordinated(self._layout):  # asked first, or a job that it finished just now would look orphaned
            return
        history, now = self.history, time.time()
        orphaned = any(job.expires is None for job in history.open_jobs.values())
        over = history.ended is not None and history.ended.state in ("finished", "failed", "stopped")
        due = self.scheduler.next(history, HARNESS_KINDS, now) or (not over and self.scheduler.ending(history, now))
        unbegun = not history.all(SittingBegan) and any(each.delays_ideas(history) for each in self.scheduler.methods)
        if orphaned or due or unbegun:
            self.detach("--measure-only")


def _request(name: str) -> Callable[..., Any]:
    if not (found := hooks("request", name)):
        raise SurefootError(f"This copy of Surefoot lacks the method that has `{name}`.")
    return found[0]


def _declare_keys(layout: Layout, history: StudyHistory) -> None:
    """Those of every config that the study has had, since its logs and diffs go back as far."""
    for configured in (as_written(layout, each) for each in history.all(Configured)):
        declare_keys(configured.config)
        declare_keys(configured.written)
