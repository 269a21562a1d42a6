"""Doing a measure job: a clean copy, its seeds, the run, and a look at what the run did to protected files."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import fields, replace
from threading import Event as Signal

from surefoot.core.event import CaseRecorded, Event, RunRecorded, TrialRejected
from surefoot.core.executor import Executor, Order, Refusal
from surefoot.core.gate import Measure
from surefoot.core.job import Job, Result
from surefoot.core.method import Method, Watcher
from surefoot.core.run import Failure, Measurement, Run
from surefoot.core.study_event import Faulted, RunStarted, Warned
from surefoot.core.study_history import StudyHistory
from surefoot.core.text import one_line, printable
from surefoot.core.trial import Trial
from surefoot.gate.cases.view import history_on
from surefoot.metrics.reading import Request
from surefoot.runs.outcome import CANCELLED, lost
from surefoot.schedule.faults import blamed
from surefoot.store.workspaces.side_effects import ScoringCopy, SideEffects
from surefoot.work.case_sets import INTERRUPTED, CaseSet, folder_name
from surefoot.work.changed_inputs import stopped
from surefoot.work.context import Context
from surefoot.work.live_curves import LiveCurves, remove_live_curves
from surefoot.work.outputs import gather_outputs, run_with_outputs
from surefoot.work.score_forms import ScoreForms, notes, with_one_score
from surefoot.work.tampering import BaselineWrites, answers_for_scorer, changed_scorer, changed_workspace, unjudged

_Seen = Measurement | Refusal
_Paths = tuple[str, ...]
_POLL_SECONDS = 0.05  # how soon a cancel is passed on; a run's end cuts the wait short


class Measurer:
    def __init__(
        self, context: Context, executor: Executor, methods: Sequence[Method], tell: Callable[[Event], None]
    ) -> None:
        """`tell` is given what the journal should have before the job ends."""
        self._context, self._executor, self._methods, self._tell = context, executor, methods, tell
        self._warned: set[str] = set()
        self._baseline_writes = BaselineWrites(context.config.task)
        task = context.config.task
        self._forms = {case: ScoreForms(task.on(case), context.layout) for case in task.cases or ("",)}

    def measure(self, history: StudyHistory, job: Job, work: Measure, cancel: Signal) -> Result:
        is_baseline = history.trials[work.trial].kind == "baseline"
        with self._baseline_writes.measuring(job.id) if is_baseline else nullcontext():
            self._context.layout.log(job.id).parent.mkdir(exist_ok=True)
            if self._context.config.task.cases:
                return self._each_case(history, job, work, cancel)
            return self._once(history, job, work, cancel, "")

    def _once(self, history: StudyHistory, job: Job, work: Measure, cancel: Signal, case: str) -> Result:
        if work.purpose == "holdout":
            return self._result(history, job, work, cancel, self._holdout(history, job, work, cancel, case), ())
        return self._result(history, job, work, cancel, *self._run(history, job, work, cancel, case))

    def _each_case(self, history: StudyHistory, job: Job, work: Measure, cancel: Signal) -> Result:
        cases, made = self._context.config.task.cases, CaseSet(self._context, history, job, work)
        result, others, behind = Result(), list[Event](), None
        # A job that a killed coordinator began goes on from the case that was under way.
        done = {each.run.case: each.run for each in history.all(CaseRecorded) if each.run.id == job.id}
        for case in cases:
            if earlier := (made.add(case, done[case]) if case in done else made.take_over(case)):
                self._forms[case].settled(history_on(history, case), work, earlier, None)
                continue
            result = self._once(history, job, work, cancel, case)
            run = next((each.run for each in result.events if isinstance(each, RunRecorded)), None)
            if run is None:
                return made.not_started(case, result)
            others += [each for each in result.events if not isinstance(each, RunRecorded)]
            run = made.add(case, run)
            if run.score is None or case == cases[-1] or (behind := made.loses()):
                break
            made.make_way(case)
            if work.purpose != "holdout":
                self._tell(CaseRecorded(run))
        return replace(result, events=(RunRecorded(made.whole(behind=behind)), *others))

    def _result(
        self, history: StudyHistory, job: Job, work: Measure, cancel: Signal, seen: _Seen, wrote: _Paths
    ) -> Result:
        if cancel.is_set() and (isinstance(seen, Refusal) or seen.status not in ("ok", "stopped")):
            return _cut_off(self._context, history, job, work, seen)
        if isinstance(seen, Measurement):
            seen = blamed(history, history.trials[work.trial], seen)
            return Result(events=(_recorded(self._context, history, job, work, seen, wrote), *notes(seen)))
        reason = printable(seen.reason)[-2000:]
        if seen.inputs_changed:
            return stopped(self._context.layout, one_line(reason))
        if seen.machine:
            return Result("abandoned", one_line(reason), (Faulted(f"{reason}\nFix that and run again to resume."),))
        if history.trials[work.trial].measured:
            # This code has built before, so a flaky build is to blame.
            return Result("failed", one_line(reason))
        return Result(events=(TrialRejected(work.trial, reason),))

    def _run(self, history: StudyHistory, job: Job, work: Measure, cancel: Signal, case: str) -> tuple[_Seen, _Paths]:
        """What was seen and, for the baseline, what it showed that a run may write."""
        layout, task, trial = self._context.layout, self._context.config.task, history.trials[work.trial]
        out, forms, alike = (
            layout.out(job.id) / folder_name(task.cases, case),
            self._forms[case],
            history_on(history, case),
        )
        out.mkdir(parents=True, exist_ok=True)
        checked = case in task.cases[1:] and task.on(case).checks == task.checks  # by the first case
        planted: list[str] = []
        with self._context.store.workspace(trial.commit) as workspace, self._scorer(task.score) as scorer:
            workspace.write(self._context.code.seeding(trial.commit).changed_files(job.seed))
            order = Order(
                root=workspace.root,
                cwd=workspace.cwd,
                scorer=scorer.cwd if scorer else None,
                out=out,
                log=layout.log(job.id),
                seed=job.seed,
                check=not checked and (not trial.measured or history.streak.doubts_checks),
                baseline=trial.kind == "baseline",
                slot=job.slot,
                case=case,
                like=forms.like(alike, work),
                before_scoring=lambda: planted.extend(scorer.changes() if scorer else ()),
            )
            seen = self._execute(alike, job, work, order, cancel)
            if isinstance(seen, Refusal):
                return seen, ()
            if order.like is None and trial.kind != "baseline" and seen.status in ("ok", "no_metric"):
                self._baseline_writes.wait(history, cancel)
            seen = forms.settled(alike, work, seen, order.like)
            if trial.kind == "baseline" and not trial.scores:
                seen = with_one_score(self._context, order, seen)
            wrote: _Paths = ()
            if seen.status != "lost":
                scoring = scorer.side_effects() if scorer else SideEffects((), (), ())
                scoring = replace(scoring, forbidden=(*planted, *scoring.forbidden))
                seen, wrote = self._inspected(history, trial, seen, workspace.side_effects(), scoring, cancel)
            # A holdout reads the outputs later, and must find what `score` found.
            if seen.status != "stopped" and (seen.score is None or not task.holdout):
                gather_outputs(workspace.left_behind(), workspace.root, order.out, task)
            return seen, wrote

    def _execute(self, history: StudyHistory, job: Job, work: Measure, order: Order, cancel: Signal) -> _Seen:
        if cancel.is_set():
            return Refusal("cancelled", machine=True)
        curves = LiveCurves(order.log, Request.of(self._context.config.task))
        watchers = [watcher for method in self._methods if (watcher := method.watch(history, work))]
        ender: Watcher | None = None
        handle, queued = self._executor.start(order), ""
        self._tell(RunStarted(job.id, handle))
        attempts, was_running = list[float](), False
        try:
            while (update := self._executor.poll(handle, _POLL_SECONDS)).result is None:
                if update.queued != queued:
                    self._tell(RunStarted(job.id, handle, queued := update.queued))
                if update.seconds is not None:
                    attempts[len(attempts) - was_running :] = [update.seconds]
                was_running = update.seconds is not None
                curves.add(update.points)
                ender = ender or next((each for each in watchers if each.ends(update.seconds, curves.points)), None)
                if ender or cancel.is_set():
                    self._executor.cancel(handle)
        except BaseException:
            self._executor.cancel(handle)
            # The workspace is about to be used again, so the run must be gone.
            while self._executor.poll(handle, _POLL_SECONDS).result is None:
                pass
            raise
        finally:
            remove_live_curves(order.log)
        if queued:
            self._tell(RunStarted(job.id, handle))
        for warning in set(update.warnings) - self._warned:
            self._warned.add(warning)
            self._tell(Warned(warning))
        seen = update.result
        if isinstance(seen, Refusal):
            if ender is None:
                return seen
            seen = lost(CANCELLED, seen.reason)
        seen = replace(seen, lost_seconds=sum(attempts[:-1]))
        # A run that reached its own end first keeps its result.
        cut_short = seen.failure is not None and seen.failure.signature == CANCELLED
        for watcher in watchers:
            seen = watcher.recorded(seen, ended=cut_short and watcher is ender)
        return seen

    def _inspected(
        self,
        history: StudyHistory,
        trial: Trial,
        seen: Measurement,
        own: SideEffects,
        scoring: SideEffects,
        cancel: Signal,
    ) -> tuple[Measurement, _Paths]:
        doubtful = (*own.doubtful, *scoring.doubtful)
        wrote = doubtful if trial.kind == "baseline" and not scoring.forbidden else ()
        if trial.kind == "baseline":
            allowed: set[str] | None = set(doubtful)
        else:
            allowed = self._baseline_writes.paths(history, cancel) if doubtful else set()
        known = set(doubtful) if allowed is None else allowed
        if caught := changed_workspace(seen, own, known):
            seen = caught
        elif changed := [*scoring.forbidden, *(path for path in scoring.doubtful if path not in known)]:
            seen = changed_scorer(seen, changed, to_blame=answers_for_scorer(history, trial))
        elif allowed is None:
            seen = unjudged(seen, doubtful)
        if trial.kind == "baseline" and seen.status != "lost":
            self._baseline_writes.add(wrote)
        return seen, wrote

    def _holdout(self, history: StudyHistory, job: Job, work: Measure, cancel: Signal, case: str) -> _Seen:
        layout, forms, alike = self._context.layout, self._forms[case], history_on(history, case)
        kept = run_with_outputs(layout, history.trials[work.trial])
        if kept is None:
            message = "its outputs were not kept; set `holdout` before the search, or raise `keep_outputs`"
            return Measurement(status="no_metric", failure=Failure("no outputs", "environment", message))
        with self._context.store.scoring_copy() as scorer:
            out = layout.out(kept.id) / folder_name(self._context.config.task.cases, case)
            cwd, log = scorer.cwd, layout.log(job.id)
            order = Order(root=cwd, cwd=cwd, scorer=cwd, out=out, log=log, seed=kept.seed, slot=job.slot)
            order = replace(order, holdout=True, case=case, like=forms.like(alike, work))
            seen, trace = self._execute(alike, job, work, order, cancel), scorer.side_effects()
        if isinstance(seen, Refusal):
            return seen
        seen = forms.settled(alike, work, seen, order.like)
        # No run is under way by now, so a report that was overwritten is the command's own.
        built = self._baseline_writes.paths(history, cancel) or set()
        changed = [*trace.forbidden, *(path for path in trace.shadowing if path not in built)]
        return changed_scorer(seen, changed) if changed else seen

    def _scorer(self, command: str | None) -> AbstractContextManager[ScoringCopy | None]:
        return self._context.store.scoring_copy() if command else nullcontext()


def interrupted(context: Context, history: StudyHistory, job: Job, work: Measure) -> Result:
    """For a job whose coordinator is gone."""
    remove_live_curves(context.layout.log(job.id))
    if not context.config.task.cases or work.purpose == "holdout":
        return _cut_off(context, history, job, work)
    run = CaseSet(context, history, job, work).after_kill()
    return Result("abandoned", "interrupted", (RunRecorded(run),) if run else ())


def _cut_off(context: Context, history: StudyHistory, job: Job, work: Measure, ran: _Seen | None = None) -> Result:
    """A run that was cut off counts against the budget only if it had started."""
    if work.purpose == "holdout" or not context.layout.log(job.id).exists():
        return Result("abandoned", "interrupted")
    seconds, earlier = (ran.seconds, ran.lost_seconds) if isinstance(ran, Measurement) else (0.0, 0.0)
    seen = Measurement(status="lost", seconds=seconds, lost_seconds=earlier, failure=INTERRUPTED)
    return Result("abandoned", "interrupted", (_recorded(context, history, job, work, seen),))


def _recorded(
    context: Context, history: StudyHistory, job: Job, work: Measure, seen: Measurement, wrote: _Paths = ()
) -> RunRecorded:
    values = {field.name: getattr(seen, field.name) for field in fields(Measurement)}
    values |= {"sitting": history.sitting.number, "wrote": wrote}
    values["fixed_seed"] = context.code.seeding(history.trials[work.trial].commit).fixed
    return RunRecorded(Run(id=job.id, trial=work.trial, purpose=work.purpose, seed=job.seed, **values))
