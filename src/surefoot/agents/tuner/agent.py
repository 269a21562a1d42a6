"""The tuner as an `Agent`: reads the settings, asks the search for new ones and writes them in place."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TypeVar

import numpy as np

from surefoot.agents.tuner.axis import Axis
from surefoot.agents.tuner.choice import check_choice, tunable
from surefoot.agents.tuner.proposal import Proposal
from surefoot.agents.tuner.record import Point, canonical, tried_points
from surefoot.agents.tuner.spelling import spell
from surefoot.core.agent import FREE, AgentKind, Fault, Readiness, Reply, Request
from surefoot.core.config import Config
from surefoot.core.history import History
from surefoot.core.trial import Idea
from surefoot.gate.run_time import TimeLimit
from surefoot.source.number import rewrite_files
from surefoot.source.settings import named_numbers

T = TypeVar("T")
_MARGIN = 0.8  # of the timeout, for runs that are slower than predicted
_FAR = 10  # times the first run, or a second: with no limit on time, the tuner goes no further than this


class Tuner:
    """`files` are the baseline's editable files. Each proposal depends only on the request."""

    name = "tuner"
    kind: AgentKind = "tuner"

    def __init__(self, config: Config, project: Path, files: Mapping[str, str]) -> None:
        self._config, self._files = config, dict(files)
        self._axes = tunable(files, config)

    def check(self) -> Readiness:
        check_choice(self._files, self._config)
        return Readiness("no key needed", priced=True)

    def answer(self, request: Request, shape: type[T]) -> Reply[T]:
        return _fault(Fault("failed", "The tuner only edits settings. Give this role a model or a program."))

    def edit(self, request: Request) -> Reply[Idea]:
        try:
            return self._edit(request)
        except OSError as error:
            return _fault(Fault("failed", f"The tuner could not edit the files: {error}"))

    def _edit(self, request: Request) -> Reply[Idea]:
        present = (path for path in self._files if (request.folder / path).is_file())
        texts = {path: (request.folder / path).read_bytes().decode(errors="surrogateescape") for path in present}
        numbers = named_numbers(texts)
        axes = [axis for axis in self._axes if axis.name in numbers]
        now = tuple(float(numbers[axis.name].value) for axis in axes)
        citation, point = next(_recommended(request, axes, now), ("", None))
        point = point or (self._propose(axes, now, request) if axes else None)
        if point is None:
            return _fault(Fault("exhausted", "The tuner has tried all the values that it can. Widen its `bounds`."))
        moved = {
            axis: spell(new, numbers[axis.name]) for axis, old, new in zip(axes, now, point, strict=True) if new != old
        }
        for path, text in rewrite_files(texts, {numbers[axis.name]: text for axis, text in moved.items()}).items():
            (request.folder / path).write_bytes(text.encode(errors="surrogateescape"))
        lead = max(moved, key=lambda axis: _prominence(axis, now[axes.index(axis)], point[axes.index(axis)], request))
        description = ", ".join(f"{axis.name} {numbers[axis.name].text} -> {text}" for axis, text in moved.items())
        description += f" {citation}" if citation else ""
        return Reply(value=Idea(description, category=lead.category), text=description, usage=FREE)

    def _propose(self, axes: list[Axis], now: Point, request: Request) -> Point | None:
        task = self._config.task
        history = request.history or History(task.metric, task.direction)
        start = {axis.name: float(axis.setting.value) for axis in axes}
        tried = tried_points(history, start, request.parent, self._config)
        proposal = Proposal(axes, tried, now, task.timeout, self._allowance(history), request.focus)
        return proposal.draw(np.random.default_rng([abs(request.seed), len(history.trials)]))

    def _allowance(self, history: History) -> float:
        """The seconds that a trial should stay under."""
        runs = next((trial.runs for trial in history.trials.values() if trial.scores), ())
        first = min((run.seconds for run in runs if run.status == "ok"), default=0.0)
        timeout, stated = self._config.task.timeout, self._config.limits.get("seconds")
        limits = filter(None, (TimeLimit.of(self._config).seconds(history), stated.max if stated else None))
        return min(max(_MARGIN * timeout, (first + timeout) / 2), min(limits, default=_FAR * max(first, 1.0)))


def _recommended(request: Request, axes: list[Axis], now: Point) -> Iterator[tuple[str, Point]]:
    """Each recommendation that would change something here, with its citation."""
    for each in request.recommended:
        values = [
            canonical([_allowed(axis, each.settings[axis.name])])[0] if axis.name in each.settings else old
            for axis, old in zip(axes, now, strict=True)
        ]
        if canonical(values) != canonical(now):
            yield each.citation, tuple(values)


def _allowed(axis: Axis, value: float) -> float:
    value = min(max(value, axis.low), axis.high)
    return value if axis.grid == "real" else float(axis.value(axis.position(np.array([value])))[0])


def _prominence(axis: Axis, old: float, new: float, request: Request) -> tuple[bool, float]:
    """The change that gives an idea its category is the largest, among the favoured if there are any."""
    return axis.category in request.focus, axis.weight * abs(float(np.diff(axis.position(np.array([old, new])))[0]))


def _fault(fault: Fault) -> Reply[T]:
    return Reply(fault=fault, usage=FREE)
