"""What a study's history says about each combination of settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from surefoot.core.config import Config
from surefoot.core.history import History
from surefoot.core.trial import Trial
from surefoot.gate.limits import breaches
from surefoot.gate.run_time import TimeLimit

Point = tuple[float, ...]
_REMEMBERED = 400  # trials


def canonical(values: Sequence[float]) -> Point:
    """Without the rounding error that would make equal settings look different."""
    return tuple(float(f"{value:.12g}") for value in values)


@dataclass(slots=True)
class Tried:
    """All the runs at one point. `losses` are scores turned so that lower is better."""

    point: Point
    losses: list[float] = field(default_factory=list)
    seconds: float = 0.0
    failed: bool = False  # it crashed, timed out, was rejected or broke a limit
    timed_out: bool = False
    slow: bool = False  # it gave a score, but took too long to be kept

    @property
    def loss(self) -> float:
        return sum(self.losses) / len(self.losses)

    @property
    def pending(self) -> bool:
        return not self.losses and not self.failed


def tried_points(
    history: History, start: Mapping[str, float], parent: int | None, config: Config
) -> dict[Point, Tried | None]:
    """Oldest first. An old trial that was not kept gives None: its point is taken, and its runs no longer matter.

    A trial that changes no setting changes the code, and only trials on the parent's code count.
    """
    origin = tuple(start.values())
    placed: dict[int | None, tuple[int | None, Point]] = {}
    trials = list(history.trials.values())
    for trial in trials:
        code, point = placed.get(trial.parent, (trial.id, origin))
        values = tuple(map(trial.settings.get, start, point))
        placed[trial.id] = (code if trial.settings or not trial.files else trial.id, values)
    wanted = placed[parent][0] if parent in placed else None
    tried: dict[Point, Tried | None] = {}
    for age, trial in enumerate(trials, -len(trials)):
        code, point = placed[trial.id]
        if code != wanted and wanted is not None:
            continue
        if -age > _REMEMBERED and not trial.kept:
            tried.setdefault(point, None)
        else:
            entry = tried[point] = tried.get(point) or Tried(point)
            _add(entry, trial, history, config)
    return tried


def _add(tried: Tried, trial: Trial, history: History, config: Config) -> None:
    broke = trial.rejection is not None or bool(breaches(trial, config.limits))
    overrun = None if history.was_incumbent(trial) else TimeLimit.of(config).overrun(trial, history)
    tried.slow = overrun is not None and not overrun.excusable
    for run in trial.runs:
        if run.score is not None:
            tried.losses.append(-history.sign * run.score)
            tried.seconds = min(tried.seconds or run.seconds, run.seconds)
        elif run.status != "lost":
            broke = True
            tried.timed_out |= run.status == "timeout"
    tried.failed |= broke and not trial.kept
