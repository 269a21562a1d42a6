"""The built-in loop: ask for jobs, do them on threads, cut off those that are out of time, and tell their results."""

import time
from collections.abc import Callable, Collection
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from threading import Event as Signal

from surefoot.core.event import Event, RunRecorded
from surefoot.core.gate import Measure
from surefoot.core.job import Job, Result
from surefoot.core.study_event import AgentCalled, SittingEnded
from surefoot.schedule.cancelling import is_cancelled
from surefoot.schedule.faults import CUT_OFF
from surefoot.schedule.outages import held_back
from surefoot.study.board import Board
from surefoot.study.upkeep import Upkeep
from surefoot.work.agent_cpu import CpuMeter
from surefoot.work.methods import seen_by
from surefoot.work.worker import Worker

# How soon the loop sees a note, a stop, an outside answer or the end of a wait.
POLL_SECONDS = 0.25
# A run's handle waits this long to share a commit with a result, so that a short run costs no more writes to disk.
_HANDLE_SECONDS = 1.0
_MOST_THREADS = 1024  # the scheduler bounds the work; threads start only as needed


@dataclass
class _Going:
    """A job on its thread."""

    job: Job
    cancel: Signal = field(default_factory=Signal)
    cut: bool = False
    began: float = field(default_factory=time.monotonic)
    cpu: CpuMeter = field(default_factory=CpuMeter)

    def completed(self, result: Result) -> Result:
        """With what only the loop knows."""
        return replace(result, events=tuple(map(self._completed, result.events)))

    def _completed(self, event: Event) -> Event:
        if isinstance(event, RunRecorded) and self.cancel.is_set() and event.run.status == "lost":
            run, taken = event.run, time.monotonic() - self.began
            return RunRecorded(replace(run, seconds=run.seconds or taken, failure=CUT_OFF if self.cut else run.failure))
        return self.cpu.metered(event) if isinstance(event, AgentCalled) else event


def run_loop(
    board: Board,
    worker: Worker,
    upkeep: Upkeep,
    kinds: Callable[[], Collection[str]],
    ending: Callable[[], SittingEnded | None],
) -> SittingEnded:
    """`kinds` gives the kinds of job to take, and `ending` is asked whenever nothing is running."""
    running: dict[Future[Result], _Going] = {}
    told = time.monotonic()
    budget = board.scheduler.config.budget
    # A case that has ended is a result, and does not wait.
    patience = 0.0 if board.history.started.cases else _HANDLE_SECONDS

    def wanted() -> set[str]:
        if worker.cancel.is_set():
            return set()
        return {*kinds()} - held_back(board.history, board.scheduler.config, time.time())

    def start(job: Job) -> None:
        if worker.cancel.is_set():  # Ctrl-C came while it was being leased
            if not isinstance(job.work, Measure):  # a run may be on a cluster already, so it is left to be reclaimed
                board.tell(job.id, Result("abandoned", "interrupted"))
            return
        going = _Going(job)
        do = worker.cancelled_by(going.cancel).do
        running[pool.submit(do, seen_by(board.history, job.work).frozen(), job)] = going

    def start_jobs() -> None:
        while not worker.cancel.is_set() and (job := board.ask(wanted())):
            start(job)

    def keep_time() -> float:
        """Cut off what must end, and give the seconds to wait before looking again."""
        late, due = board.scheduler.deadlines(board.history)
        for going in running.values():
            going.cut |= going.job.id in late
            stopped = board.history.steered == "stop" and going.job.id in board.history.queued
            if going.cut or stopped or worker.cancel.is_set() or is_cancelled(board.history, going.job.id):
                going.cancel.set()
        pause = POLL_SECONDS if due > 1 else POLL_SECONDS / 5
        # A kill loses the run time since the last tick: at most a hundredth of `compute`.
        due = min(due, max(0.5, budget.compute / 100 / board.history.sitting.slots)) if budget.compute else due
        if ticks := upkeep.tick(max(due, 0.01)):
            board.record(*ticks, settle=True)
            return 0.0
        return pause

    def finish(future: Future[Result]) -> None:
        going = running.pop(future)
        going.began += board.history.waited.get(going.job.id, 0.0)
        for other in running.values():
            other.cpu.saw_end(going.job)
        # Ctrl-C also reaches a job's git commands. Such a job stays open, and is reclaimed.
        if worker.cancel.is_set() and future.exception():
            return
        ticks = upkeep.tick(0) if budget.timed else upkeep.tick()
        result, also = going.completed(future.result()), (*ticks, *worker.started_runs())
        if job := board.tell_and_ask(going.job.id, result, *also, kinds=wanted):
            start(job)

    with ThreadPoolExecutor(_MOST_THREADS) as pool:
        try:
            while True:
                start_jobs()
                asked_at = len(board.history.events)
                upkeep.tend()
                pause = keep_time()
                # A tick can close the study, and then its final runs must be asked for before it may end.
                if not running and len(board.history.events) == asked_at:
                    if worker.cancel.is_set():
                        return SittingEnded("interrupted", "was interrupted")
                    if ended := ending():
                        return ended
                    worker.cancel.wait(pause)
                done = wait(running, pause, FIRST_COMPLETED).done
                if done:
                    told = time.monotonic()
                elif time.monotonic() - told > patience and (started := worker.started_runs()):
                    board.record(*upkeep.tick(), *started, settle=True)
                for place, future in enumerate(done):
                    if place:
                        start_jobs()  # when many jobs end together, the first slot does not wait for the last
                    finish(future)
        finally:
            for signal in (worker.cancel, *(going.cancel for going in running.values())):
                signal.set()
