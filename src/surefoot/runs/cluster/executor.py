"""The executor for a Ray cluster: build, check and run on a worker, and score here."""

import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from threading import Event as Signal

from surefoot.core.config.ray import RaySettings
from surefoot.core.config.task import Task
from surefoot.core.executor import Order, Refusal
from surefoot.core.run import Measurement
from surefoot.runs.cluster.attempt import RemoteRun
from surefoot.runs.cluster.connection import Actor, GaveUp, WorkerLost, WorkerUnfit, connect
from surefoot.runs.cluster.site import Site
from surefoot.runs.cluster.worker import RayWorker, RunSpec
from surefoot.runs.local import LocalExecutor
from surefoot.runs.outcome import lost
from surefoot.runs.python import frozen_lock

ATTEMPTS = 3


class RayExecutor:
    """`scorer` runs the `score` and `holdout` commands on this machine, so hidden data need be nowhere else.

    `cached` says which paths of a workspace the task's `cache` names. What one machine built is not sent to another.
    """

    def __init__(
        self,
        settings: RaySettings,
        task: Task,
        site: Site,
        scorer: LocalExecutor,
        *,
        cached: Callable[[str], bool] = lambda _: False,
        end_diverged: bool = True,
        limited: tuple[str, ...] = (),
    ) -> None:
        connect(settings.address)
        self._settings, self._task, self._site, self._scorer = settings, task, site, scorer
        self._cached, self._end_diverged, self._limited = cached, end_diverged, limited
        self._visits: set[RemoteRun] = set()

    def execute(self, order: Order, cancel: Signal) -> Measurement | Refusal:
        try:
            ran = self._persist(order, cancel)
        except GaveUp:
            return lost("cancelled", "The run was cancelled.")
        except (WorkerUnfit, OSError) as fault:
            ran = Refusal(str(fault), machine=True)
        if not isinstance(ran, Refusal):
            return self._scorer.score(ran, order, order.out.resolve(), cancel)
        # A refusal says that no run was spent, and an earlier attempt may have started one.
        return lost("machine fault", ran.reason) if order.log.exists() else ran

    def holdout(self, order: Order, cancel: Signal) -> Measurement:
        return self._scorer.holdout(order, cancel)

    def _persist(self, order: Order, cancel: Signal) -> Measurement | Refusal:
        for attempt in range(1, ATTEMPTS + 1):
            try:
                return self._attempt(order, cancel)
            except WorkerLost as error:
                cause = str(error)
                _set_aside(order, attempt, cause)
        message = f"The run lost its worker {ATTEMPTS} times. The last: {cause}"
        return lost("lost worker", message) if order.log.exists() else Refusal(message, machine=True)

    def _attempt(self, order: Order, cancel: Signal) -> Measurement | Refusal:
        top, station = self._top(order), Actor(RayWorker, self._settings)
        spec = self._spec(order, top)
        visit = RemoteRun(station, spec, order, top, self._cached, cancel)
        try:
            self._await_worker(station, spec, cancel)
            self._visits.add(visit)
            return visit.make()
        finally:
            if visit in self._visits:
                visit.leave()
            self._visits.discard(visit)
            station.kill()

    def _await_worker(self, station: Actor, spec: RunSpec, cancel: Signal) -> None:
        """To queue behind the study's own runs is no fault, however long they take."""
        since = time.monotonic()

        def give_up() -> bool:
            nonlocal since
            since = time.monotonic() if self._visits else since
            return cancel.is_set() or time.monotonic() - since > self._settings.wait

        try:
            station.call(give_up, "open", spec)
        except GaveUp:
            if cancel.is_set():
                raise
            raise WorkerUnfit(
                f"No worker of the Ray cluster had room for a run in {self._settings.wait:g} s. "
                "Free or add a node, or ask for less under [ray], or raise ray.wait."
            ) from None

    def _top(self, order: Order) -> Path:
        """The links to inputs such as `../data` lie above the workspace's root, in folders that hold nothing else."""
        site = self._site
        paths = (Path(os.path.relpath(path, site.repository)) for path in (*site.inputs, *site.environments))
        return (order.root, *order.root.parents)[max((path.parts.count("..") for path in paths), default=0)]

    def _spec(self, order: Order, top: Path) -> RunSpec:
        task, settings = self._task, self._settings
        commands = "\n".join(filter(None, (task.run, task.build, *task.checks)))
        env = frozen_lock(self._site.repository, order.root, order.cwd, commands)
        env |= {name: os.environ[name] for name in task.pass_env if name in os.environ}
        env |= {} if settings.gpus else {"CUDA_VISIBLE_DEVICES": ""}
        return RunSpec(
            site=self._site,
            task=task,
            root=order.root.relative_to(top),
            cwd=order.cwd.relative_to(top),
            log=order.log.name,
            seed=order.seed,
            check=order.check,
            like=order.like,
            cpus=settings.cpus,
            end_diverged=self._end_diverged,
            limited=self._limited,
            env=env,
        )


def _set_aside(order: Order, attempt: int, cause: str) -> None:
    """Keep a lost attempt's log beside the run's, and drop what had come of its outputs."""
    aside = order.log.with_suffix(f".lost{attempt}.log")
    if order.log.exists():
        shutil.copyfile(order.log, aside)
    with aside.open("a") as file:
        file.write(f"\n[Surefoot: The worker was lost. {cause}]\n")
    shutil.rmtree(order.out, ignore_errors=True)
    order.out.mkdir(exist_ok=True)
