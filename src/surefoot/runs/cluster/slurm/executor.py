"""The executor for Slurm: submit a job for each order, or take up the one that a killed coordinator left."""

import hashlib
import os
import time
import uuid
from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from queue import SimpleQueue

from surefoot.core.config.slurm import SlurmSettings
from surefoot.core.errors import SurefootError
from surefoot.core.executor import Order, Refusal
from surefoot.core.run import Failure, Measurement, Point
from surefoot.runs.cluster.retries import WorkerLost, as_spent, discard_attempt, with_retries
from surefoot.runs.cluster.slurm import batch, commands
from surefoot.runs.cluster.slurm.commands import REFUSED, NotNow, Queue, SlurmJob
from surefoot.runs.cluster.slurm.job import CODE, SCORING, JobOrder, JobSetup, pause
from surefoot.runs.cluster.slurm.tickets import Report, Ticket, Tickets, names_in, remove
from surefoot.runs.cluster.transfer import listing, top_of
from surefoot.runs.logfile import log_tail
from surefoot.runs.outcome import CANCELLED, lost
from surefoot.runs.secrets import Redactor, redact
from surefoot.runs.threaded import ActiveRun, ThreadedExecutor
from surefoot.store.project.kinds import is_litter, is_source

_LATE_SECONDS = 90.0  # NFS may hide a new file for a minute
_ENDING_SECONDS = 35.0  # Slurm kills a job half a minute after it asks it to end
_SUBMITTED = "just submitted"

Gather = Callable[[list[Path], Path, Path], None]


class SlurmExecutor(ThreadedExecutor):
    """`gather(files, root, out)` moves what a run wrote beside its script in with its outputs.

    `cached` says which paths of a workspace the task's `cache` names. `linked` are the inputs that it has links to.
    """

    def __init__(
        self,
        settings: SlurmSettings,
        setup: JobSetup,
        tickets: Tickets,
        gather: Gather,
        *,
        cached: Callable[[str], bool] = lambda _: False,
        linked: tuple[Path, ...] = (),
    ) -> None:
        super().__init__("slurm")
        commands.require_slurm()
        self._settings, self._setup, self._tickets, self._gather = settings, setup, tickets, gather
        self._cached, self._linked, self._queue = cached, linked, Queue(tickets.prefix)
        self._proven = False

    def execute(self, order: Order, active: ActiveRun) -> Measurement | Refusal:
        points: SimpleQueue[Point] = SimpleQueue()
        active.new_points = lambda: [points.get() for _ in range(points.qsize())]
        try:
            return with_retries(order, lambda: self._attempt(order, active, points.put), "job")
        except (SurefootError, OSError) as fault:
            return as_spent(order, Refusal(str(fault), machine=True))

    def _attempt(self, order: Order, active: ActiveRun, on_point: Callable[[Point], None]) -> Measurement | Refusal:
        # A job that was made under other settings, or by another version, is not this one.
        made_of = order.log, order.case, order.seed, self._settings, self._setup.task, version("surefoot")
        name = f"{self._tickets.prefix}{order.log.stem}-{hashlib.sha256(ascii(made_of).encode()).hexdigest()[:8]}"
        earlier = self._left_behind(order, name)
        ticket = earlier or self._write(order, f"{name}-{uuid.uuid4().hex[:6]}")
        job = _Followed(ticket, self._queue, order, active, on_point)
        try:
            if not earlier:
                self._submit(ticket, order, active)
            seen = job.follow(0.0 if earlier else _LATE_SECONDS, own_limit=bool(self._settings.time))
        except BaseException:
            ticket.withdraw()
            raise
        finally:
            active.ended()
            _redact_logs(order.log)
        return self._received(order, active, seen) if isinstance(seen, Report) else seen

    def _left_behind(self, order: Order, name: str) -> Ticket | None:
        """The slot's ticket, if it is for this order. Any other is removed."""
        for ticket in self._tickets.of(order.slot):
            if ticket.stands and ticket.name.startswith(name):
                return ticket
            if ticket.stands and not ticket.reported:
                _Followed(ticket, self._queue, order, ActiveRun(), lambda _: None).end()
            if ticket.stands and not order.holdout and names_in(order.out):
                discard_attempt(order, "The job from before the resume did not fit, so the run was made again.")
            remove(ticket.folder)
        return None

    def _write(self, order: Order, name: str) -> Ticket:
        slot = self._tickets.folder / str(order.slot)
        ticket, cached, scorer, scorer_root = Ticket(slot / name), list[str](), None, None
        if order.scorer:
            top = top_of(self._scorer_root(order.scorer), self._setup.repository, self._linked)
            ticket.store(SCORING, top, listing(top))
            scorer = slot / SCORING / order.scorer.relative_to(top)
            scorer_root = self._scorer_root(scorer)
        if not order.holdout:
            top = top_of(order.root, self._setup.repository, self._linked)
            ticket.store(CODE, top, listing(top))
            root, cwd = (slot / CODE / path.relative_to(top) for path in (order.root, order.cwd))
            cached = self._cached_in(root) if self._setup.task.cache else []
            order = replace(order, root=root, cwd=cwd)
        there = replace(order, scorer=scorer, slot=0, before_scoring=_nothing)
        ticket.write_order(JobOrder(self._setup, there, scorer_root, tuple(cached)))
        return ticket

    def _scorer_root(self, scorer: Path) -> Path:
        depth = len(self._setup.project.resolve().relative_to(self._setup.repository.resolve()).parts)
        return (scorer, *scorer.parents)[depth]

    def _cached_in(self, root: Path) -> list[str]:
        found = []

        def skip(path: str) -> bool:
            found.extend([path] if (cached := self._cached(path)) else [])
            return cached

        listing(root, skip)
        return found

    def _submit(self, ticket: Ticket, order: Order, active: ActiveRun) -> None:
        """Waits for as long as Slurm says "not now", or until the run is cancelled."""
        setup, wait = self._setup, commands.GAP
        place = batch.placed(ticket.name, setup.project, _job_log(order))
        options, script = batch.options(self._settings, setup.task), batch.script(self._settings, ticket.folder)
        while not active.cancel.is_set():
            try:
                commands.submit([*options, *place], script, batch.environment(setup.task), proven=self._proven)
                self._proven, active.queued = True, _SUBMITTED
                return
            except NotNow as refusal:
                active.queued, refused = redact(f"{REFUSED}: {refusal}"), time.monotonic()
            # An sbatch that timed out may have made its job all the same.
            while not active.cancel.wait(wait) and (jobs := self._queue.after(refused)) is None:
                pass
            if active.cancel.is_set() or ticket.name in (jobs or ()):
                break
            wait = min(2 * wait, commands.LONGEST_GAP)

    def _received(self, order: Order, active: ActiveRun, report: Report) -> Measurement | Refusal:
        seen, traces, active.warnings = report.seen, report.traces, report.warnings
        if isinstance(seen, Refusal):
            return seen
        if not order.holdout and (seen.failure or not self._setup.task.holdout):
            top = top_of(order.root, self._setup.repository, self._linked)
            root = self._tickets.folder / str(order.slot) / CODE / order.root.relative_to(top)
            paths = (*traces.new_files, *(path for path in traces.touched if not is_source(path)))
            files = (root / path for path in paths if not is_litter(path) and not self._cached(path))
            self._gather([file for file in files if file.is_file() and file.resolve() == file], root, order.out)
        traces.mark(order.root, self._cached)
        if order.scorer:
            report.scoring.mark(self._scorer_root(order.scorer), self._cached)
        return seen


class _Followed:
    """One job. While it sends news, Slurm is not asked about it."""

    def __init__(
        self, ticket: Ticket, queue: Queue, order: Order, active: ActiveRun, on_point: Callable[[Point], None]
    ) -> None:
        self._ticket, self._queue, self._order, self._active, self._on_point = ticket, queue, order, active, on_point
        self._heard = time.monotonic()
        self._seconds: float | None = None
        self._shown = lost(CANCELLED, "The run was cancelled.")
        self._working = False
        active.queued = _SUBMITTED

    def follow(self, late: float, *, own_limit: bool) -> Report | Measurement:
        """`late` is how long a report may take to show if Slurm no longer knows the job. Raises `WorkerLost`."""
        began = self._heard = time.monotonic()
        over: tuple[float, SlurmJob | None] | None = None
        while not self._active.cancel.is_set():
            if report := self._read():
                return report
            if over and time.monotonic() >= over[0]:
                return self._without_report(over[1], own_limit)
            if not over and (jobs := self._queue.after(self._heard)) is not None:
                job = jobs.get(self._ticket.name)
                if job and not job.lost:
                    late = _LATE_SECONDS
                    self._note(job)
                else:
                    wait = late if job is None else _LATE_SECONDS * (job.state == "COMPLETED")
                    over = time.monotonic() + wait, job
            self._active.cancel.wait(pause(time.monotonic() - began))
        return self.end()

    def end(self) -> Report | Measurement:
        """Returns once the job can no longer touch the run's files, with what its run had shown."""
        for scancel in (False, True):  # a job that ends its own run gives it time to clean up, and Slurm does not
            self._ticket.withdraw(scancel=scancel)
            until = time.monotonic() + _ENDING_SECONDS
            while not (report := self._read()) and self._may_be_working() and time.monotonic() < until:
                time.sleep(0.2)
        return report or self._shown

    def _may_be_working(self) -> bool:
        if self._working and (jobs := self._queue.after(self._heard)) is not None:
            self._working = self._ticket.name in jobs and not jobs[self._ticket.name].ended
        return self._working

    def _read(self) -> Report | None:
        report = self._ticket.report()  # first, as all news comes before it
        for news in self._ticket.news():
            self._heard, self._seconds, self._working = time.monotonic(), news.seconds, news.shown is None
            self._shown = news.shown or replace(self._shown, seconds=news.seconds or self._shown.seconds)
            self._active.queued = "" if self._working else "its job was ended"
            for point in news.points:
                self._on_point(point)
        # The time stands still between news, so that a run whose node has died is not taken for a slow one.
        self._active.began = None if self._seconds is None else time.monotonic() - self._seconds
        return report

    def _note(self, job: SlurmJob) -> None:
        if job.hopeless:
            fix = "Set a shorter slurm.time" if "Time" in job.reason or "Wall" in job.reason else "Correct [slurm]"
            raise SurefootError(f"Slurm would never start the job: {job.reason}. {fix} in surefoot.toml.")
        if job.state == "PENDING":
            self._seconds, self._working = None, False
            self._active.queued = _SUBMITTED if job.reason == "None" else job.reason
        elif job.state != "COMPLETING":
            self._active.queued = "" if job.state == "RUNNING" else job.state.lower()

    def _without_report(self, job: SlurmJob | None, own_limit: bool) -> Measurement:
        state = job.state if job else ""
        if self._shown.seconds and state == "OUT_OF_MEMORY":
            message = "Slurm ended the run for using more memory than its job had. See slurm.memory."
            return replace(self._shown, status="crash", failure=Failure("out of memory", "code", message))
        if self._shown.seconds and state == "TIMEOUT" and own_limit:
            message = f"The run timed out after {self._shown.seconds:,.0f} s, at the end of slurm.time."
            return replace(self._shown, status="timeout", failure=Failure("timeout", "code", message))
        cause = f"Job {job.id} ended as {state}." if job else "Slurm does not know the job."
        if not self._ticket.starts:
            cause += " It never came to the run: check slurm.setup, and that the nodes see the project and Surefoot."
        raise WorkerLost(f"{cause}\n{redact(log_tail(_job_log(self._order), 1000))}".strip())


def _nothing() -> None:
    """Unlike a lambda, it can be pickled."""


def _job_log(order: Order) -> Path:
    """What `setup` and Slurm itself print."""
    return order.log.with_suffix(".slurm.log")


def _redact_logs(log: Path) -> None:
    """The job was not given the coordinator's keys, so it could not know them if the run found one in a file."""
    for path in (log.with_name(name) for name in names_in(log.parent) if name.startswith(f"{log.stem}.")):
        if path.suffix == ".log":
            redactor, data = Redactor(os.environ), path.read_bytes()
            if (clean := redactor.feed(data) + redactor.finish()) != data:
                path.write_bytes(clean)
