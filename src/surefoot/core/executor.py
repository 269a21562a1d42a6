"""The `Executor` seam: where a run happens."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from threading import Event as Signal
from typing import Protocol

from surefoot.core.run import Measurement
from surefoot.core.score_form import ScoreForm


@dataclass(frozen=True, slots=True, kw_only=True)
class Order:
    """One run to make.

    `root` is a clean copy of the trial's code and `cwd` the task's folder in it. `scorer` is the task's folder in a
    copy that no run or agent can have written to. `out` is an empty folder. `log` is created only when the run's own
    command starts, so its presence after a kill shows that a run was spent.
    """

    root: Path
    cwd: Path
    scorer: Path | None
    out: Path
    log: Path
    seed: int
    check: bool = False  # whether the task's `checks` must pass first
    slot: int = 0
    like: ScoreForm | None = None  # how the baseline gave its score
    before_scoring: Callable[[], None] = lambda: None  # called once the run has ended, before `scorer` is used


@dataclass(frozen=True, slots=True)
class Refusal:
    """The build or a check failed, so no run was spent. `machine` says that the code was not at fault."""

    reason: str
    machine: bool = False


class Executor(Protocol):
    def execute(self, order: Order, cancel: Signal) -> Measurement | Refusal:
        """Build, check, run and score. Safe to call from several threads. A cancelled run is `lost`."""

    def holdout(self, order: Order, cancel: Signal) -> Measurement:
        """Score the outputs already in `order.out` with the task's `holdout` command, in `order.scorer`."""
