"""What a study reads from its project's code: how the metric is reported, and how training is seeded."""

from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache

from surefoot.core.config.task import Task
from surefoot.metrics.output import OutputReader
from surefoot.source.metric.lines import Reporting, metric_changes, reporting
from surefoot.source.reach import is_source, worth_reading
from surefoot.source.seeds.seeding import Seeding, plan_seeding
from surefoot.store.code import CodeStore


def score_of(task: Task, output: str) -> float | None:
    reader = OutputReader(task)
    reader.feed(output.encode(errors="replace"))
    return reader.finish().score


def guards_metric(task: Task) -> bool:
    """With `score`, nothing that the editable code prints can become the metric. `protect = []` asks for no guard."""
    return not task.score and task.baseline and bool(task.protect or "protect" not in task.model_fields_set)


class ProjectCode:
    """`start` is the commit that the study started from."""

    def __init__(self, store: CodeStore, start: str, task: Task) -> None:
        self._store, self._start, self._task = store, start, task
        self.seeding: Callable[[str], Seeding] = lru_cache(maxsize=8)(self._seeding)

    @cached_property
    def task(self) -> Task:
        """As it is run: with `{seed}` for a training seed that the command writes out."""
        return self._task.model_copy(update={"run": self.seeding(self._start).command(self._task.run)})

    def metric_changes(self, commit: str) -> list[str]:
        """Why a trial's score would not mean what the baseline's does."""
        if not guards_metric(self._task) or not (self._task.protect or self._baseline.measures):
            return []
        return metric_changes(self._baseline, self._files(commit), self._task, score_of)

    @cached_property
    def _baseline(self) -> Reporting:
        return reporting(self._files(self._start), self._task, score_of)

    def _seeding(self, commit: str) -> Seeding:
        return plan_seeding(self._files(commit), self._task)

    def _files(self, commit: str) -> Mapping[str, str]:
        return self._protected | self._store.files(commit)

    @cached_property
    def _protected(self) -> dict[str, str]:
        editable = self._store.files(self._start)
        paths = [path for path in self._store.paths(self._start) if is_source(path) and path not in editable]
        return worth_reading(self._store.files(self._start, paths))
