"""A study's events, folded into the state that planners and reports read."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from surefoot.core.event import Event, IslandKept, Judged, Kept, Rebased, RunRecorded, TrialAdded, TrialRejected
from surefoot.core.run import Direction, Run
from surefoot.core.trial import MAIN_ISLAND, Trial

E = TypeVar("E", bound=Event)


class History:
    """What has happened so far. It changes only through `apply`, and never decides anything."""

    def __init__(self, metric: str, direction: Direction, events: Iterable[Event] = ()) -> None:
        self.metric = metric
        self.direction = direction
        self.trials: dict[int, Trial] = {}
        self.runs: list[Run] = []  # in the order that they ended, without holdout runs
        self.holdouts: list[Run] = []
        self.keeps: list[int] = []  # trial ids in order, without the baseline
        self.island_keeps: dict[str, tuple[int, ...]] = {}  # not `kept` unless they led the study too
        self.events: list[Event] = []
        self._by_kind: dict[type[Event], list[Any]] = defaultdict(list)
        self._baseline: int | None = None
        self.apply(*events)

    @property
    def sign(self) -> int:
        """Multiply a score by this, and higher is better."""
        return 1 if self.direction == "max" else -1

    @property
    def baseline(self) -> Trial | None:
        return None if self._baseline is None else self.trials[self._baseline]

    @property
    def incumbent(self) -> Trial | None:
        return self.trials[self.keeps[-1]] if self.keeps else self.baseline

    def incumbent_of(self, island: str) -> Trial | None:
        """Until its first keep, an island builds on what the study had before there were islands."""
        if island == MAIN_ISLAND:
            return self.incumbent
        shared = (keep for keep in self.keeps if self.trials[keep].island == MAIN_ISLAND)
        keeps = self.island_keeps.get(island) or tuple(shared)
        return self.trials[keeps[-1]] if keeps else self.baseline

    def was_incumbent(self, trial: Trial) -> bool:
        """Of the study or of its island, now or earlier."""
        return trial.kept or trial.id in self.island_keeps.get(trial.island, ())

    @property
    def holdout_scores(self) -> dict[int, float]:
        """Each trial's latest. For reports and upkeep: nothing that steers the search may read it."""
        return {run.trial: run.score for run in self.holdouts if run.score is not None}

    def all(self, kind: type[E]) -> Sequence[E]:
        """Every event of one kind, oldest first."""
        return self._by_kind.get(kind, ())

    def last(self, kind: type[E]) -> E | None:
        events = self.all(kind)
        return events[-1] if events else None

    def lineage(self, trial: int | None) -> list[Trial]:
        """A trial and its ancestors, nearest first."""
        line = []
        while trial is not None:
            line.append(self.trials[trial])
            trial = line[-1].parent
        return line

    def apply(self, *events: Event) -> None:
        for event in events:
            self.events.append(event)
            self._by_kind[type(event)].append(event)
            self._fold(event)

    def _fold(self, event: Event) -> None:
        match event:
            case TrialAdded(trial) if trial.kind == "baseline":
                self._baseline = trial.id
                self.trials[trial.id] = replace(trial, kept=True)
            case TrialAdded(trial):
                self.trials[trial.id] = trial
            case TrialRejected(trial_id, reason):
                self._update(trial_id, rejection=reason)
            case RunRecorded(run) if run.purpose == "holdout":
                self.holdouts.append(run)
            case RunRecorded(run):
                self.runs.append(run)
                self._update(run.trial, runs=(*self.trials[run.trial].runs, run))
            case Judged(trial_id, judgement):
                self._update(trial_id, judgement=judgement)
            case Kept(trial_id):
                self.keeps.append(trial_id)
                self._update(trial_id, kept=True)
            case IslandKept(island, trial_id):
                self.island_keeps[island] = (*self.island_keeps.get(island, ()), trial_id)
            case Rebased(trial_id):
                self._update(trial_id, **{name: value for name, value in vars(event).items() if name != "trial"})

    def _update(self, trial_id: int, **changes: Any) -> None:
        self.trials[trial_id] = replace(self.trials[trial_id], **changes)
