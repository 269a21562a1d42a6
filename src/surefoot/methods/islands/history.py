"""A study's history as one island sees it."""

from collections.abc import Iterator
from dataclasses import replace
from weakref import WeakKeyDictionary

from surefoot.core.event import (
    Duplicated,
    Event,
    Excused,
    IslandKept,
    Judged,
    Kept,
    Rebased,
    RunRecorded,
    TrialAdded,
    TrialRejected,
    Withdrawn,
)
from surefoot.core.history import History
from surefoot.core.job import Work
from surefoot.core.readings import island_of
from surefoot.core.study_event import JobClosed, JobLeased
from surefoot.core.study_history import StudyHistory
from surefoot.core.trial import MAIN_ISLAND, Trial
from surefoot.methods.cards.events import CardsRead, CardWeighed
from surefoot.methods.rehearse.events import Predicted, Proposed, Ranked


class Perspective(StudyHistory):
    """For an island's agents and methods: every trial of the study, but the island's own keeps and incumbent.

    `events` leaves out the other islands' agent jobs and rounds.
    """

    def __init__(self, whole: StudyHistory, island: str) -> None:
        self.island, self._read = island, 1
        super().__init__(whole.started)

    def catch_up(self, whole: StudyHistory) -> None:
        for event in whole.events[self._read :]:
            if isinstance(event, IslandKept) and event.island == self.island:
                self.apply(event, Kept(event.trial))
            elif not isinstance(event, Kept) or self.trials[event.trial].island == MAIN_ISLAND:
                self.apply(event)
                if self._owner(event) not in (None, self.island):
                    self.events.pop()
        self._read = len(whole.events)

    def _owner(self, event: Event) -> str | None:
        match event:
            case JobLeased(job):
                return island_of(self, job.work)
            case JobClosed(number) | Proposed(number) | Predicted(number) | Ranked(number):
                return island_of(self, self.jobs[number].work)
        return None


_PERSPECTIVES: WeakKeyDictionary[StudyHistory, dict[str, Perspective]] = WeakKeyDictionary()


def seen_from(history: StudyHistory, island: str | None) -> StudyHistory:
    """The same object for as long as `history` grows, so that what methods cache about it stays good."""
    if island in (None, MAIN_ISLAND) or isinstance(history, Perspective):
        return history
    assert island
    known = _PERSPECTIVES.setdefault(history, {})
    if island not in known:
        known[island] = Perspective(history, island)
    known[island].catch_up(history)
    return known[island]


def seen_by(history: StudyHistory, work: Work) -> StudyHistory:
    """As the island that does a job sees it."""
    return seen_from(history, island_of(history, work))


def own_trials(history: History, island: str) -> History:
    """For the tuner, which would head for the best trial of any island, and wait for ever on a withdrawn one.

    A copy of another trial has that trial's runs here, since it is no failure.
    """
    gone = {event.trial for event in history.all(Withdrawn)}
    if island == MAIN_ISLAND and not gone and not history.all(Duplicated):
        return history
    trials = (
        trial for trial in history.trials.values() if island == MAIN_ISLAND or trial.island in (island, MAIN_ISLAND)
    )
    added = (TrialAdded(_as_measured(history, trial)) for trial in trials if trial.id not in gone)
    return History(history.metric, history.direction, (*added, *history.all(CardsRead), *history.all(CardWeighed)))


def _as_measured(history: History, trial: Trial) -> Trial:
    if trial.same_as is None:
        return trial
    return replace(trial, rejection=None, runs=history.trials[trial.same_as].runs)


class Line(History):
    """For an island's gate: its trials alone, as if they were a whole study.

    It starts from the study's incumbent of the time before there were islands, which is usually the baseline. A
    change from another island is a new idea here. `clock` says how many runs the study had made before each of its own.
    """

    def __init__(self, whole: History, island: str) -> None:
        super().__init__(whole.metric, whole.direction, whole=whole)
        self.island = island
        self.clock: list[int] = []
        self._read = 0
        self._when: dict[int, int] = {}

    def catch_up(self) -> None:
        for event in self.whole.events[self._read :]:
            if isinstance(event, RunRecorded) and event.run.purpose != "holdout":
                self._when[event.run.id] = len(self._when)
            self.apply(*self._translated(event))
        self.clock += [self._when[run.id] for run in self.runs[len(self.clock) :]]
        self._read = len(self.whole.events)

    def _translated(self, event: Event) -> Iterator[Event]:
        match event:
            case TrialAdded(trial) if trial.kind == "baseline":
                yield event
            case TrialAdded(trial) if trial.island == self.island:
                yield TrialAdded(self._adopted(trial))
            case Kept(number) if self.whole.trials[number].island == MAIN_ISLAND and not self.keeps:
                yield from self._rooted(number)
            case IslandKept(island, number) if island == self.island:
                yield Kept(number)
            case RunRecorded(run) if run.trial in self.trials and run.purpose in ("search", "repeat"):
                yield event
            case Judged(number) | TrialRejected(number) | Duplicated(number) | Rebased(number) if number in self.trials:
                yield event
            case Excused():
                yield event

    def _adopted(self, trial: Trial) -> Trial:
        """Without its ties to other islands' trials."""
        parent = self.trials.get(-1 if trial.parent is None else trial.parent, self.incumbent)
        sources = trial.sources if self.trials.keys() >= set(trial.sources) else ()
        return replace(trial, parent=parent.id if parent else None, sources=sources)

    def _rooted(self, number: int) -> Iterator[Event]:
        """Take in a trial as the baseline, with the runs that it has had so far."""
        trial = self.whole.trials[number]
        yield TrialAdded(replace(trial, kind="baseline", parent=None, sources=(), runs=()))
        yield from (RunRecorded(run) for run in trial.runs if run.id in self._when and run.purpose != "final")
