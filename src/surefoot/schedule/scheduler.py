"""The scheduler: a pure function from history to the next job."""

from collections.abc import Collection, Iterator, Sequence

from surefoot.core.candidate import Candidate, Priority, run_seconds
from surefoot.core.config import Config
from surefoot.core.event import Event
from surefoot.core.gate import Measure
from surefoot.core.job import Work
from surefoot.core.method import Method
from surefoot.core.study_event import SittingEnded
from surefoot.core.study_history import StudyHistory
from surefoot.gate.choose import make_gate
from surefoot.schedule import budget, faults, rebasing, streaks
from surefoot.schedule.capacity import Capacity
from surefoot.schedule.ideas import Ideas
from surefoot.schedule.load import Load, baseline_measured, current_load
from surefoot.search.choose import make_search


class Scheduler:
    def __init__(self, config: Config, methods: Sequence[Method]) -> None:
        self.config = config
        self.methods = methods
        self.gate = next(filter(None, (method.gate() for method in methods)), None) or make_gate(config)
        search = next(filter(None, (method.search() for method in methods)), None) or make_search(config)
        self.ideas = Ideas(config, search, methods)

    def next(self, history: StudyHistory, kinds: Collection[str], now: float) -> Work | None:
        """The most urgent work of those kinds that the slots and the budget allow. Of equals, the first offered."""
        if history.fault or history.steered != "continue":
            return None
        capacity = self._capacity(history, now)
        allowed = [each for each in self._offers(history, kinds, capacity) if capacity.allows(each)]
        best = min((each for each in allowed if each.work.kind in kinds), key=lambda each: each.priority, default=None)
        if best is None:
            return None
        # An outside client's idea leaves the slot to a run for the gate, which the coordinator is about to take.
        for_gate = any(Priority.REBASE < each.priority <= Priority.FINAL for each in allowed)
        return None if best.priority is Priority.IDEA and for_gate and not history.sitting.ahead else best.work

    def _offers(self, history: StudyHistory, kinds: Collection[str], capacity: Capacity) -> Iterator[Candidate[Work]]:
        """Sources that take time to answer are asked only if their work could start."""
        load = capacity.load
        if streaks.in_doubt(history, capacity):
            yield from streaks.offers(history, load)
            return
        if self.config.search.method == "linear":
            yield from rebasing.offers(history, load.ready, self.methods)
        if capacity.has_room(Priority.REPEAT) and baseline_measured(history):
            yield from self.gate.offers(history, capacity.outlook)
        for trial in load.ready:
            yield Candidate(Measure(trial), Priority.FIRST_RUN, run_seconds(history))
        for method in self.methods:
            yield from method.offers(history, kinds)
        if capacity.has_room(Priority.IDEA) and capacity.affords(Priority.IDEA):
            yield from self.ideas.offers(history, kinds)
        if self.config.task.holdout and capacity.affords(Priority.HOLDOUT):
            yield from _holdouts(history, load, self.config.task.holdout_all)

    def decide(self, history: StudyHistory, now: float) -> Sequence[Event]:
        """The next decisions that history calls for. Record them and ask again, until there are none."""
        capacity = self._capacity(history, now)
        if baseline_measured(history) and (verdicts := self.gate.decide(history, capacity.outlook)):
            return verdicts
        for method in self.methods:
            if events := method.decide(history):
                return events
        ending = faults.fault(history, self.config.limits) or budget.closing(
            history, self.config.budget, self.gate, len(capacity.load.pending), capacity.load.preparing
        )
        return [ending] if ending else []

    def ending(self, history: StudyHistory, now: float) -> SittingEnded | None:
        """Why the sitting is over, for a coordinator with nothing to do. None says that more work may come."""
        if history.fault:
            return SittingEnded("failed", history.fault.reason)
        if history.steered == "stop":
            return SittingEnded("stopped", "was stopped by the user")
        if history.steered == "pause" or history.open_jobs or self._capacity(history, now).wants_ideas:
            return None
        return SittingEnded("finished", budget.why_finished(history, self.config.budget))

    def _capacity(self, history: StudyHistory, now: float) -> Capacity:
        return Capacity(history, self.config.budget, self.gate, current_load(history, self.methods), now)


def _holdouts(history: StudyHistory, load: Load, of_all: bool) -> Iterator[Candidate[Measure]]:
    done = {run.trial for run in history.holdouts if run.score is not None or run.sitting == history.sitting.number}
    done |= {work.trial for work in load.measuring}
    for trial in (history.baseline, history.incumbent, *(history.trials.values() if of_all else ())):
        if trial and trial.scores and trial.id not in done:
            yield Candidate(Measure(trial.id, "holdout"), Priority.HOLDOUT, run_seconds(history, trial.id))
            return
