"""The study's gate, with the runs that it takes to decide on each edit that was handed in, one edit at a time."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from surefoot.core.candidate import Candidate, Priority, run_seconds
from surefoot.core.config import Config
from surefoot.core.event import Event
from surefoot.core.gate import NO_PARENT, Combine, Gate, Measure, Offer, Outcome, Outlook, Patch
from surefoot.core.history import History
from surefoot.core.study_event import JobClosed
from surefoot.core.study_history import StudyHistory
from surefoot.core.trial import MAIN_ISLAND, Trial, Verdict
from surefoot.gate.run_time import TimeLimit
from surefoot.gate.verdicts import MOST_RUNS
from surefoot.methods.trying.events import (
    BY_HAND,
    CARRIED,
    EditDecided,
    HandedIn,
    is_asked_for,
    jobs_of,
    measured_as,
    trial_of,
    undecided,
)
from surefoot.schedule.faults import set_aside

_MOST_FOR_AN_EDIT = 14  # runs, of the edit and of the code that it is compared with
_FEWEST_FINALS = 2
_OPEN = (None, Verdict.RETEST, Verdict.MARGINAL)


class TryingGate:
    """It decides no verdict. The user's edit has runs of its own, and a carried one lives within the budget."""

    def __init__(self, gate: Gate, config: Config) -> None:
        self._gate, self._config, self.rechecks = gate, config, gate.rechecks

    def decide(self, history: History, outlook: Outlook) -> Sequence[Any]:
        if not undecided(history):
            return self._gate.decide(history, outlook)
        steps = _Steps(history, self._config, self._gate, outlook)
        return self._gate.decide(history, steps.outlook) or steps.decisions()

    def offers(self, history: History, outlook: Outlook) -> Iterable[Offer]:
        if not undecided(history):
            return self._gate.offers(history, outlook)
        asked = is_asked_for(history)
        priority, seconds = Priority.ASKED if asked else Priority.FIRST_RUN, run_seconds(history)
        due = _Steps(history, self._config, self._gate, outlook).due()
        # Within the budget, the scheduler itself offers first runs.
        ours = [Candidate(work, priority, seconds) for work in due if asked or getattr(work, "purpose", "") != "search"]
        return [*self._gate.offers(history, outlook), *ours] if outlook.closing and not asked else ours

    def final_runs(self, history: History, under_way: int = 0) -> int:
        return self._gate.final_runs(history, under_way)

    def reserve(self, history: History, under_way: int = 0) -> int:
        return self._gate.reserve(history, under_way)

    def outcome(self, history: History) -> Outcome:
        return self._gate.outcome(history)


class _Steps:
    """For the first undecided edit, in one state of history."""

    def __init__(self, history: History, config: Config, gate: Gate, outlook: Outlook) -> None:
        assert isinstance(history, StudyHistory)
        self._history, self._config, self._gate = history, config, gate
        self._number = undecided(history)[0]
        self._edit = history.all(HandedIn)[self._number]
        self._asked = self._edit.origin == BY_HAND
        self._jobs = jobs_of(history, self._number)
        self._made = trial_of(history, self._number)
        self._works = [job.work for job in history.open_jobs.values() if isinstance(job.work, Measure | Combine)]
        since = self._jobs[0].id if self._jobs else self._edit.first_job
        self._runs = [run for run in history.runs if run.id >= since and run.status != "lost"]
        self._ends_study = self._asked and (history.sitting.asked or outlook.closing)
        can_repeat = (self._asked or outlook.can_repeat) and len(self._runs) < _MOST_FOR_AN_EDIT
        self.outlook = replace(outlook, can_repeat=can_repeat)
        if self._asked:
            self.outlook = Outlook(tuple(self._works), outlook.sitting, can_repeat)

    def due(self) -> list[Measure | Combine]:
        busy = {work.trial for work in self._works if isinstance(work, Measure) and work.purpose != "final"}
        return [work for work in self._wanted() if not (isinstance(work, Measure) and work.trial in busy)]

    def decisions(self) -> list[Event]:
        if self._works or self._wanted():
            return []
        events: list[Event] = [EditDecided(self._number, self._obstacle)]
        trial, patches = self._made, self._edit.patches
        if trial and patches[1:] and (trial.rejection or trial.verdict in (Verdict.DISCARD, Verdict.CRASH)):
            events += [HandedIn((patch,), CARRIED, len(self._history.jobs) + 1) for patch in patches]
        return events

    def _wanted(self) -> list[Measure | Combine]:
        history, made = self._history, self._made
        ours = (history.baseline, made if made and (self._asked or not set_aside(history, made.id)) else None)
        if firsts := [Measure(each.id) for each in ours if each and each.id in history.unmeasured]:
            return [*firsts]
        if self._obstacle or (made and measured_as(history, made).rejection):
            return []
        if made and self._ends_study and self._finals_begun:
            return [*self._finals()]
        if awaited := self._awaited():
            return [*awaited]
        if made is None or self._overtaken(made):
            return [] if self._works else [self._combine()]
        return [*(self._repeats(measured_as(history, made)) or ([] if self._works else self._finals()))]

    @property
    def _obstacle(self) -> str:
        """Why its latest job made no trial."""
        if not self._jobs or self._jobs[-1].id in self._history.open_jobs:
            return ""
        closed = next(each for each in reversed(self._history.all(JobClosed)) if each.job == self._jobs[-1].id)
        return closed.note if closed.outcome == "done" and closed.trial is None else ""

    def _awaited(self) -> list[Measure]:
        """What the gate needs before it can keep a win, be that this edit or a trial that it would be overtaken by."""
        if not self.outlook.can_repeat:
            return []
        offers = self._gate.offers(self._history, replace(self.outlook, closing=False))
        pressing = (each.work for each in offers if each.priority in (Priority.DECISIVE, Priority.CONFIRM))
        return [work for work in pressing if isinstance(work, Measure)]

    @property
    def _island(self) -> str:
        incumbent, islands = self._history.incumbent, self._config.islands
        return incumbent.island if incumbent and incumbent.island in islands else next(iter(islands), MAIN_ISLAND)

    def _overtaken(self, trial: Trial) -> bool:
        onto = self._history.incumbent_of(trial.island)
        return bool(onto and onto.id != trial.parent and trial.scores and trial.verdict in _OPEN and not self._jobs[2:])

    def _combine(self) -> Combine:
        onto, edit = self._history.incumbent_of(self._island), self._edit
        return Combine(
            onto.id if onto else NO_PARENT,
            (),
            island=self._island,
            origin=edit.origin,
            edit=self._number,
            patches=edit.patches,
            if_needed=() if self._asked else self._not_kept(),
        )

    def _not_kept(self) -> tuple[Patch, ...]:
        """The carried patches before this edit's that did not hold alone. It may rewrite their lines."""
        history = self._history
        edits = [(number, each) for number, each in enumerate(history.all(HandedIn)) if each.origin == CARRIED]
        trials = ((trial_of(history, number), each) for number, each in edits)
        kept = {patch for trial, each in trials if trial and history.was_incumbent(trial) for patch in each.patches}
        order = list(dict.fromkeys(patch for _, each in edits for patch in each.patches))
        return tuple(patch for patch in order[: order.index(self._edit.patches[0])] if patch not in kept)

    def _repeats(self, trial: Trial) -> list[Measure]:
        history, judged = self._history, trial.judgement
        if not (self.outlook.can_repeat and trial.scores) or history.was_incumbent(trial):
            return []
        if not is_open(trial, self._config):
            return []
        if (overrun := TimeLimit.of(self._config).overrun(trial, history)) and overrun.recheck:
            return [overrun.recheck]
        against = judged.against if judged and judged.against is not None else trial.parent
        other = history.trials.get(NO_PARENT if against is None else against)
        sides = [side for side in (other, trial) if side and _tries(side) < MOST_RUNS and not _ties(side)]
        return [Measure(side.id, "repeat") for side in sides if _tries(side) == min(map(_tries, sides))]

    @property
    def _finals_begun(self) -> int:
        return sum(getattr(each, "purpose", "") == "final" for each in (*self._runs, *self._works))

    def _finals(self) -> list[Measure]:
        """Runs that chose nothing, for the gain that the study reports. A study that goes on makes its own."""
        history, outcome = self._history, self._gate.outcome(self._history)
        begun = self._finals_begun
        if not (self._ends_study and history.keeps and self._config.gate.rule == "confident") or outcome.fixed_seed:
            return []
        if begun >= max(_FEWEST_FINALS, self._gate.final_runs(history)) or not (begun or outcome.provisional):
            return []
        baseline = history.baseline  # new code, baseline, baseline, new code: in that order a steady drift cancels
        of_baseline = baseline and baseline.scores and begun % 4 in (1, 2)
        return [Measure(baseline.id if baseline and of_baseline else history.keeps[-1], "final")]


def is_open(trial: Trial, config: Config) -> bool:
    """Whether an edit needs more runs. One run that leaves room for a gain is not enough to turn it down."""
    judged = trial.judgement
    doubted = judged is not None and judged.high is not None and judged.high > config.gate.min_gain
    return trial.verdict in _OPEN or (doubted and _tries(trial) < 2)


def _tries(trial: Trial) -> int:
    return sum(run.status != "lost" for run in trial.runs)


def _ties(trial: Trial) -> bool:
    return len(trial.scores) > 2 and len(set(trial.scores)) == 1
