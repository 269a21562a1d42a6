"""The built-in loop: ask for jobs, do them on threads, tell their results."""

import time
from collections.abc import Callable, Collection
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from surefoot.core.job import Job, Result
from surefoot.core.study_event import SittingEnded
from surefoot.study.board import Board
from surefoot.study.upkeep import Upkeep
from surefoot.work.methods import seen_by
from surefoot.work.worker import Worker

# How soon the loop sees a note, a stop, an outside answer or the end of a wait.
POLL_SECONDS = 0.25
# A run's handle waits this long to share a commit with a result, so that a short run costs no more writes to disk.
_HANDLE_SECONDS = 1.0
_MOST_THREADS = 1024  # the scheduler bounds the work; threads start only as needed


def run_loop(
    board: Board,
    worker: Worker,
    upkeep: Upkeep,
    kinds: Callable[[], Collection[str]],
    ending: Callable[[], SittingEnded | None],
) -> SittingEnded:
    """`kinds` gives the kinds of job to take, and `ending` is asked whenever nothing is running."""
    running: dict[Future[Result], Job] = {}
    told = time.monotonic()

    def start_jobs() -> None:
        while not worker.cancel.is_set() and (job := board.ask(kinds())):
            running[pool.submit(worker.do, seen_by(board.history, job.work).frozen(), job)] = job

    with ThreadPoolExecutor(_MOST_THREADS) as pool:
        try:
            while True:
                start_jobs()
                upkeep.tend()
                if not running:
                    if worker.cancel.is_set():
                        return SittingEnded("interrupted", "was interrupted")
                    if ended := ending():
                        return ended
                    worker.cancel.wait(POLL_SECONDS)
                done = wait(running, POLL_SECONDS, FIRST_COMPLETED).done
                if done:
                    told = time.monotonic()
                elif time.monotonic() - told > _HANDLE_SECONDS and (started := worker.started_runs()):
                    board.record(*started, *upkeep.tick(), settle=True)
                for place, future in enumerate(done):
                    if place:
                        start_jobs()  # when many jobs end together, the first slot does not wait for the last
                    job = running.pop(future)
                    # Ctrl-C also reaches a job's git commands. Such a job stays open, and is reclaimed.
                    if not (worker.cancel.is_set() and future.exception()):
                        board.tell(job.id, future.result(), *worker.started_runs(), *upkeep.tick())
        finally:
            worker.cancel.set()
