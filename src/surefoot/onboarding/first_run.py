"""What a new study takes from an old log, and what its first run showed."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from surefoot.core.config.task import Task
from surefoot.core.errors import SurefootError
from surefoot.core.event import Recalled
from surefoot.core.text import one_line
from surefoot.logs import Log
from surefoot.logs.words import key
from surefoot.study.study import Study


def read_memory(path: Path, read: Callable[..., Log], task: Task) -> Recalled:
    """A log of another metric still says what worked, but its scores stay behind."""
    try:
        log = read(path, metric=task.metric, direction=task.direction)
    except SurefootError:
        log = read(path, metric=None, direction=None)
    comparable = key(log.metric) == key(task.metric)
    attempts = tuple(attempt if comparable else replace(attempt, score=None) for attempt in log.attempts())
    if not attempts:
        raise SurefootError(f"{path} holds no experiment with a description and an outcome. Leave out --from.")
    return Recalled(one_line(path.name), attempts)


def remember(study: Study, memory: Recalled) -> str:
    """Only what the study does not know yet, since `init` may be run again with the same log."""
    known = {attempt for earlier in study.history.all(Recalled) for attempt in earlier.attempts}
    if new := [attempt for attempt in memory.attempts if attempt not in known]:
        study.recall(memory.source, new)
    worked = sum(attempt.outcome == "worked" for attempt in memory.attempts)
    return f"The study remembers {len(memory.attempts)} experiments from {memory.source}, of which {worked} worked."


def baseline_lines(study: Study) -> Iterator[str]:
    history, config = study.history, study.config
    for run in [run for run in history.runs if run.score is not None][:1]:
        yield f"The baseline works: {one_line(config.task.metric)} = {run.score:g}. That was the study's first run."
        for name in config.limits:
            if run.value(name) is None:
                yield f"It printed no {one_line(name)}, which [limits] names."
