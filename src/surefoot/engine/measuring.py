"""Doing a measure job: a clean copy, its seeds, the run, and a look at what the run did to protected files."""

import re
import shutil
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import fields, replace
from functools import cached_property
from pathlib import Path
from threading import Event as Signal

from surefoot.core.event import RunRecorded, TrialRejected
from surefoot.core.executor import Executor, Order, Refusal
from surefoot.core.gate import Measure
from surefoot.core.job import Job
from surefoot.core.run import Failure, Measurement, Run
from surefoot.core.study_event import Faulted
from surefoot.core.study_history import StudyHistory
from surefoot.core.text import one_line, printable
from surefoot.engine.board import Result
from surefoot.engine.context import Context
from surefoot.engine.outputs import gather_outputs
from surefoot.source.seeds import may_hold_seeds, vary_seeds

_SEED_WORDS = re.compile(r"seed|random_?state|rng|prngkey|srand|mt19937", re.I)


class Measurer:
    def __init__(self, context: Context, executor: Executor, files: Callable[[str], Mapping[str, str]]) -> None:
        self._context, self._executor, self._files = context, executor, files

    def measure(self, history: StudyHistory, job: Job, work: Measure, cancel: Signal) -> Result:
        self._context.layout.log(job.id).parent.mkdir(exist_ok=True)
        seen = (self._holdout if work.purpose == "holdout" else self._run)(history, job, work, cancel)
        if cancel.is_set() and (isinstance(seen, Refusal) or seen.status != "ok"):
            return interrupted(self._context, history, job, work)
        if isinstance(seen, Measurement):
            return Result(events=(_recorded(history, job, work, seen),))
        reason = printable(seen.reason)[-2000:]
        if seen.machine:
            return Result("abandoned", one_line(reason), (Faulted(f"{reason}\nFix that and run again to resume."),))
        if history.trials[work.trial].measured:
            # This code has built before, so a flaky build is to blame.
            return Result("failed", one_line(reason))
        return Result(events=(TrialRejected(work.trial, reason),))

    def _run(self, history: StudyHistory, job: Job, work: Measure, cancel: Signal) -> Measurement | Refusal:
        layout, task, trial = self._context.layout, self._context.config.task, history.trials[work.trial]
        layout.out(job.id).mkdir(parents=True)
        with self._context.store.workspace(trial.commit) as workspace, self._scorer(task.score) as scorer:
            workspace.write(vary_seeds({**self._protected_seed_files, **self._files(trial.commit)}, task, job.seed))
            order = Order(
                root=workspace.root,
                cwd=workspace.cwd,
                scorer=scorer,
                out=layout.out(job.id),
                log=layout.log(job.id),
                seed=job.seed,
                check=not trial.measured,
                slot=job.slot,
            )
            seen = self._executor.execute(order, cancel)
            if isinstance(seen, Refusal) or seen.status == "lost":
                return seen
            if not (changed := workspace.tampered()):
                # A task with a scorer has said what its outputs are: what it leaves in SUREFOOT_OUT.
                if seen.score is not None and not (task.score or task.holdout):
                    gather_outputs(workspace.left_behind(), workspace.root, order.out, task)
                return seen
        message = one_line(f"the run changed protected files: {', '.join(changed)}", 500)
        failure = Failure("changed a protected file at run time", "code", message)
        return replace(seen, status="tampered", score=None, failure=failure)

    def _holdout(self, history: StudyHistory, job: Job, work: Measure, cancel: Signal) -> Measurement:
        layout = self._context.layout
        kept = [run for run in history.trials[work.trial].runs if run.score is not None and layout.out(run.id).is_dir()]
        if not kept:
            message = "its outputs were not kept; set `holdout` before the search, or raise `keep_outputs`"
            return Measurement(status="no_metric", failure=Failure("no outputs", "environment", message))
        with self._context.store.scoring_folder() as scorer:
            out, log = layout.out(kept[-1].id), layout.log(job.id)
            order = Order(root=scorer, cwd=scorer, scorer=scorer, out=out, log=log, seed=kept[-1].seed, slot=job.slot)
            return self._executor.holdout(order, cancel)

    def _scorer(self, command: str | None) -> AbstractContextManager[Path | None]:
        return self._context.store.scoring_folder() if command else nullcontext()

    @cached_property
    def _protected_seed_files(self) -> dict[str, str]:
        store, commit = self._context.store, self._context.snapshot.commit
        editable = self._files(commit)
        paths = [path for path in store.paths(commit) if may_hold_seeds(path) and path not in editable]
        return {path: text for path, text in store.files(commit, paths).items() if _SEED_WORDS.search(text)}


def interrupted(context: Context, history: StudyHistory, job: Job, work: Measure) -> Result:
    """A run that was cut off counts against the budget only if it had started."""
    shutil.rmtree(context.layout.out(job.id), ignore_errors=True)
    if work.purpose == "holdout" or not context.layout.log(job.id).exists():
        return Result("abandoned", "interrupted")
    lost = Measurement(status="lost", failure=Failure("interrupted", "environment", "the study was interrupted"))
    return Result("abandoned", "interrupted", (_recorded(history, job, work, lost),))


def _recorded(history: StudyHistory, job: Job, work: Measure, seen: Measurement) -> RunRecorded:
    values = {field.name: getattr(seen, field.name) for field in fields(Measurement)}
    sitting = history.sitting.number
    return RunRecorded(Run(id=job.id, trial=work.trial, purpose=work.purpose, seed=job.seed, sitting=sitting, **values))
