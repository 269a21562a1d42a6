"""The planner: a pure function from history to the next job."""

import math
from collections.abc import Collection, Iterator, Sequence
from itertools import count
from random import Random

from surefoot.core.config import Config
from surefoot.core.event import Event
from surefoot.core.gate import Measure, Outlook
from surefoot.core.job import AGENT_KINDS, HARNESS_KINDS, Edit, Move, Work
from surefoot.core.method import Method
from surefoot.core.readings import island_of
from surefoot.core.study_event import SittingEnded
from surefoot.core.study_history import StudyHistory
from surefoot.core.trial import MAIN_ISLAND
from surefoot.gate.choose import make_gate
from surefoot.methods.islands.search import IslandSearch
from surefoot.schedule import budget, faults, rebasing, streaks
from surefoot.schedule.load import Load, current_load
from surefoot.search.choose import make_search

_LARGEST_SEED = 2**31 - 2**16  # leaves room for a script that adds its rank or epoch


class Planner:
    def __init__(self, config: Config, methods: Sequence[Method]) -> None:
        self.config = config
        self.methods = methods
        self.gate = make_gate(config)
        self.search = IslandSearch(config) if config.islands else make_search(config)
        editors = {name: config.on(name).agent.for_role("editor") for name in config.islands or [MAIN_ISLAND]}
        self._tuned = {name for name, agent in editors.items() if agent.kind == "tuner"}

    def decide(self, history: StudyHistory, now: float) -> Sequence[Event]:
        """The next decisions that history calls for. Record them and ask again, until there are none."""
        load = current_load(history, self.methods)
        if _baseline_measured(history) and (verdicts := self.gate.decide(history, self._outlook(history, load, now))):
            return verdicts
        for method in self.methods:
            if events := method.decide(history):
                return events
        ending = faults.fault(history, self.config.limits) or budget.closing(
            history, self.config.budget, self.gate, len(load.pending), load.preparing
        )
        return [ending] if ending else []

    def next(self, history: StudyHistory, kinds: Collection[str], now: float) -> Work | None:
        if history.fault or history.steered != "continue":
            return None
        load = current_load(history, self.methods)
        if streaks.in_doubt(history, self.config.budget, self.gate, load.measuring):
            return streaks.check(history, load.measuring) if "measure" in kinds else None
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
        return SittingEnded("finished", budget.why_finished(history, self.config.budget))

    def seed(self, history: StudyHistory, work: Work | None) -> int:
        """Fresh for each run, yet the same whether or not the study was interrupted on the way."""
        others = [job.work for job in history.open_jobs.values()]
        if isinstance(work, Measure):
            earlier = sum(run.status != "lost" for run in history.trials[work.trial].runs)
            earlier += sum(isinstance(other, Measure) and other.trial == work.trial for other in others)
            key = f"run {work.trial}"
            taken = {run.seed for run in history.trials[work.trial].runs if run.status != "lost"}
            taken |= streaks.excused_seeds(history, work.trial)
        else:
            key, earlier = f"idea {len(history.trials)}", sum(other.kind in AGENT_KINDS for other in others)
            taken = set()
        # When jobs end out of order, a count can come round twice.
        taken |= {job.seed for job in history.open_jobs.values()}
        seeds = (Random(f"{history.started.seed} {key} {n}").randint(1, _LARGEST_SEED) for n in count(earlier))
        return next(seed for seed in seeds if seed not in taken)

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
        if self.config.search.method == "linear":
            yield rebasing.next_rebase(history, load.ready)
        if (room or ahead) and free_slot and _baseline_measured(history):
            outlook = self._outlook(history, load, now)
            wanted = self.gate.request(history, outlook) if outlook.runs_left != 0 else None
            # The gate cannot see ideas that are still being made, and one of them may yet be the final code.
            if isinstance(wanted, Measure) and wanted.purpose == "final" and self._unfinished(history, load):
                wanted = None
            yield wanted
        if free_slot and load.ready and self._affords_run(history, load):
            yield Measure(load.ready[0])
        calls = sum(job.work.kind in AGENT_KINDS for job in history.open_jobs.values())
        resting = resting or not budget.pays_for_a_call(history, self.config.budget, calls)
        if not resting and self._runs_left(history) != 0:
            yield from (method.proceed(history, kinds) for method in self.methods)
        # An outside client leaves the slot to a repeat that the coordinator is about to take.
        yields_slot = wanted is not None and not HARNESS_KINDS.intersection(kinds) and not ahead
        begun = _baseline_measured(history) or slots + ahead > 1
        if room and begun and not resting and not yields_slot and self._affords_idea(history, load):
            work = rebasing.next_redo(history) or self.new_idea(history, kinds)
            yield None if self._tuner_is_busy(history, work) and HARNESS_KINDS.intersection(kinds) else work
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

    def _tuner_is_busy(self, history: StudyHistory, work: Work | None) -> bool:
        """Two proposals from one history could be the same. Each takes a moment, so they take turns."""
        if not isinstance(work, Edit) or work.move.island not in self._tuned:
            return False
        ours = (job for job in history.open_jobs.values() if isinstance(job.work, Edit) and job.expires is None)
        return any(island_of(history, job.work) == work.move.island for job in ours)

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
            closing=history.closing is not None,
        )

    def _runs_left(self, history: StudyHistory) -> int | None:
        limits = self.config.budget
        return budget.runs_left(history, limits, self.gate.reserve(history) if limits.hours else 0)

    def _affords_run(self, history: StudyHistory, load: Load) -> bool:
        left = self._runs_left(history)
        return left is None or left > len(load.measuring)

    def _affords_idea(self, history: StudyHistory, load: Load) -> bool:
        left = self._runs_left(history)
        spare = left is None or left - load.promised > self.gate.reserve(history, load.promised)
        if history.closing or not (spare or self._has_runs_over(history, load)):
            return False
        return budget.pays_for_another(history, self.config.budget, load.preparing)

    def _has_runs_over(self, history: StudyHistory, load: Load) -> bool:
        """Whether the gate has no use for runs that it held back, as when a finished study is given a few more."""
        outlook = self._outlook(history, load, math.inf)
        return bool(outlook.runs_left) and not load.promised and self.gate.request(history, outlook) is None

    def _wants_ideas(self, history: StudyHistory, load: Load) -> bool:
        return self._unfinished(history, load) or self._affords_idea(history, load)

    def _unfinished(self, history: StudyHistory, load: Load) -> bool:
        return load.preparing > 0 and self._runs_left(history) != 0 and not self._out_of_money(history)

    def _searching(self, history: StudyHistory, load: Load) -> bool:
        running = any(work.purpose != "holdout" for work in load.measuring) or bool(load.combining)
        return running or bool(load.waiting and self._affords_run(history, load)) or self._wants_ideas(history, load)

    def _out_of_money(self, history: StudyHistory) -> bool:
        return not budget.pays_for_a_call(history, self.config.budget)

    def _agents_rest(self, history: StudyHistory, now: float) -> bool:
        return self._out_of_money(history) or (history.waiting is not None and now < history.waiting.until)


def _baseline_measured(history: StudyHistory) -> bool:
    """Nothing can be judged before the baseline, where there is one, has run."""
    return history.baseline is None or history.baseline.measured
