"""The planner: a pure function from history to the next job."""

from collections.abc import Collection, Iterator, Sequence
from random import Random

from surefoot.core.config import Config
from surefoot.core.event import Event
from surefoot.core.gate import Measure, Outlook
from surefoot.core.job import AGENT_KINDS, HARNESS_KINDS, Edit, Move, Work
from surefoot.core.study_event import SittingEnded
from surefoot.core.study_history import StudyHistory
from surefoot.engine import budget, faults
from surefoot.engine.load import Load, current_load
from surefoot.engine.method import Method
from surefoot.evidence.gates import make_gate
from surefoot.search.choose import make_search

_LARGEST_SEED = 2**31 - 2**16  # leaves room for a script that adds its rank or epoch


class Planner:
    def __init__(self, config: Config, methods: Sequence[Method]) -> None:
        self.config = config
        self.methods = methods
        self.gate = make_gate(config)
        self.search = make_search(config)

    def decide(self, history: StudyHistory, now: float) -> Sequence[Event]:
        """The next decisions that history calls for. Record them and ask again, until there are none."""
        load = current_load(history, self.methods)
        if _has_footing(history) and (verdicts := self.gate.decide(history, self._outlook(history, load, now))):
            return verdicts
        for method in self.methods:
            if events := method.decide(history):
                return events
        ending = faults.fault(history) or budget.closing(
            history, self.config.budget, self.gate, len(load.pending), load.preparing
        )
        return [ending] if ending else []

    def next(self, history: StudyHistory, kinds: Collection[str], now: float) -> Work | None:
        if history.fault or history.steered != "continue":
            return None
        load = current_load(history, self.methods)
        return next((work for work in self._candidates(history, load, kinds, now) if work and work.kind in kinds), None)

    def ending(self, history: StudyHistory, now: float) -> SittingEnded | None:
        """Why the sitting is over, for a coordinator with nothing to do. None says that more work may come."""
        if history.fault:
            return SittingEnded("failed", history.fault.reason)
        if history.steered == "stop":
            return SittingEnded("stopped", "was stopped by the user")
        load = current_load(history, self.methods)
        if history.steered == "pause" or history.open_jobs or self._wants_ideas(history, load):
            return None
        limit = self.config.budget.run_limit
        if limit is not None and not (history.closing and history.closing.runs <= limit):
            return SittingEnded("finished", f"used its budget of {limit} runs")
        return SittingEnded("finished", history.closing.reason if history.closing else "used its budget")

    def seed(self, history: StudyHistory, work: Work | None) -> int:
        """Fresh for each run, yet the same whether or not the study was interrupted on the way."""
        others = [job.work for job in history.open_jobs.values()]
        if isinstance(work, Measure):
            earlier = sum(run.status != "lost" for run in history.trials[work.trial].runs)
            earlier += sum(isinstance(other, Measure) and other.trial == work.trial for other in others)
            key = f"run {work.trial} {earlier}"
        else:
            key = f"idea {len(history.trials)} {sum(other.kind in AGENT_KINDS for other in others)}"
        return Random(f"{history.started.seed} {key}").randint(1, _LARGEST_SEED)

    def _candidates(
        self, history: StudyHistory, load: Load, kinds: Collection[str], now: float
    ) -> Iterator[Work | None]:
        """Work that could start now, the most urgent first."""
        slots, ahead = history.sitting.slots, history.sitting.ahead
        resting = self._agents_rest(history, now)
        # With nothing ahead, an agent's work takes a slot too, so that it cannot disturb a run's timing.
        room = load.total - (load.preparing if resting else 0) < slots + ahead
        free_slot = len(load.measuring) < slots
        wanted = None
        if room and free_slot and _has_footing(history):
            outlook = self._outlook(history, load, now)
            wanted = self.gate.request(history, outlook) if outlook.runs_left != 0 else None
            yield wanted
        if free_slot and load.waiting and self._affords_run(history, load):
            yield Measure(load.waiting[0])
        if not resting and self._runs_left(history) != 0:
            yield from (method.proceed(history) for method in self.methods)
        # An outside client leaves the slot to a repeat that the coordinator is about to take.
        yields_slot = wanted is not None and not HARNESS_KINDS.intersection(kinds) and not ahead
        if room and not resting and not yields_slot and self._affords_idea(history, load):
            yield self.new_idea(history, kinds) if _has_footing(history) or slots > 1 else None
        if free_slot and wanted is None and not self._searching(history, load):
            yield self._holdout(history, load)

    def new_idea(self, history: StudyHistory, kinds: Collection[str]) -> Work | None:
        """The first job of the next idea, whether or not there is room for it."""
        move = self.search.next(history, Random(self.seed(history, None)))
        if move is None:
            return None
        for method in self.methods:
            step = method.redirect(history, move)
            if isinstance(step, Move):
                move = step
            elif step.kind in kinds:
                return step
        return Edit(move)

    def _holdout(self, history: StudyHistory, load: Load) -> Measure | None:
        task, sitting = self.config.task, history.sitting.number
        if not task.holdout:
            return None
        done = {run.trial for run in history.holdouts if run.score is not None or run.sitting == sitting}
        done |= {work.trial for work in load.measuring}
        wanted = [history.baseline, history.incumbent, *(history.trials.values() if task.holdout_all else ())]
        return next((Measure(t.id, "holdout") for t in wanted if t and t.scores and t.id not in done), None)

    def _outlook(self, history: StudyHistory, load: Load, now: float) -> Outlook:
        left = self._runs_left(history)
        promised = len(load.pending) + (0 if self._out_of_money(history) else load.preparing)
        return Outlook(
            runs_left=None if left is None else max(0, left - promised),
            pending=load.pending,
            sitting=history.sitting.number,
            idle=history.waiting is not None and now < history.waiting.until,
        )

    def _runs_left(self, history: StudyHistory) -> int | None:
        return budget.runs_left(history, self.config.budget, self.gate.reserve(history))

    def _affords_run(self, history: StudyHistory, load: Load) -> bool:
        left = self._runs_left(history)
        return left is None or left > len(load.measuring)

    def _affords_idea(self, history: StudyHistory, load: Load) -> bool:
        left = self._runs_left(history)
        spare = left is None or left - len(load.pending) - load.preparing > self.gate.reserve(history)
        return spare and not history.closing

    def _wants_ideas(self, history: StudyHistory, load: Load) -> bool:
        unfinished = load.preparing > 0 and self._runs_left(history) != 0 and not self._out_of_money(history)
        return unfinished or self._affords_idea(history, load)

    def _searching(self, history: StudyHistory, load: Load) -> bool:
        running = any(work.purpose != "holdout" for work in load.measuring) or bool(load.combining)
        return running or bool(load.waiting and self._affords_run(history, load)) or self._wants_ideas(history, load)

    def _out_of_money(self, history: StudyHistory) -> bool:
        return self.config.budget.usd is not None and budget.spent_usd(history) >= self.config.budget.usd

    def _agents_rest(self, history: StudyHistory, now: float) -> bool:
        return self._out_of_money(history) or (history.waiting is not None and now < history.waiting.until)


def _has_footing(history: StudyHistory) -> bool:
    """Nothing can be judged before the baseline, where there is one, has run."""
    return history.baseline is None or history.baseline.measured
