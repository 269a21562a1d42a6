"""`surefoot show`: one trial in full."""

from pathlib import Path

from surefoot.core.errors import SurefootError
from surefoot.core.job import Edit, Job, Predict
from surefoot.core.run import Run
from surefoot.core.study_event import JobClosed
from surefoot.core.study_history import StudyHistory
from surefoot.core.text import one_line, printable
from surefoot.core.trial import Judgement, Trial
from surefoot.report.answers.trials import Trials
from surefoot.report.words import chance, duration, number, paragraphs, signed, span, table
from surefoot.runs.logfile import log_tail
from surefoot.runs.secrets import redact
from surefoot.study.study import Study
from surefoot.work.outputs import failed_outputs, run_with_outputs

RUN_HEADER = ("run", "purpose", "seed", "status", "score", "time", "memory", "failure")
_IDS = "  Ids skip numbers, so they differ from the count of runs in the progress lines."
_LOG_BYTES = 20_000


def find_trial(history: StudyHistory, name: str) -> Trial:
    """By number, or `best` or `baseline`."""
    named = {"best": history.incumbent, "baseline": history.baseline}
    trial = history.trials.get(int(name)) if name.isascii() and name.isdigit() else named.get(name.lower())
    if trial is None:
        raise SurefootError(_no_such_trial(history, name))
    return trial


def _no_such_trial(history: StudyHistory, name: str) -> str:
    if not history.trials:
        return "The study has no trials yet. Make some with `surefoot run`."
    numbers = f"Give a number up to {len(history.trials) - 1}"
    if history.incumbent:
        return f"There is no trial {name}. {numbers}, or `best`."
    return f"{'No trial has been kept yet' if name.lower() == 'best' else f'There is no trial {name}'}. {numbers}."


def trial_text(study: Study, trial: Trial, every_call: bool = False, for_agent: bool = False) -> str:
    """An agent is shown no holdout run, and none of the briefs."""
    runs = [*trial.runs, *(run for run in study.history.holdouts if run.trial == trial.id and not for_agent)]
    trials = Trials(study.history, study.now())
    rows = [run_cells(run, trials.digits) for each in runs for run in each.made]
    measured = [*table(("run id", *RUN_HEADER[1:]), rows), _IDS] if rows else []
    diff = study.diff(trial.id).rstrip()
    parts = [_idea(trial), _verdict(trials, trial), measured, [diff] if diff else []]
    parts += [] if for_agent else [_outputs(study, trial)]
    if trial.runs and (tail := last_lines(study.context.layout.log(trial.runs[-1].id))):
        parts.append([f"End of {study.context.layout.log(trial.runs[-1].id)}", *_indented(tail)])
    jobs = [] if for_agent else trial_jobs(study.history, trial)
    parts += [_job_lines(study, job) for job in jobs if every_call or not isinstance(job.work, Predict)]
    return redact(paragraphs(parts))


def _outputs(study: Study, trial: Trial) -> list[str]:
    layout = study.context.layout
    scored = run_with_outputs(layout, trial)
    runs = (
        run
        for run in trial.runs
        if failed_outputs(layout, run) or (run is scored and any(layout.out(run.id).iterdir()))
    )
    return [f"The outputs of run {run.id} are in {layout.out(run.id)}" for run in runs]


def job_text(study: Study, job: int) -> str:
    history = study.history
    if job not in history.jobs:
        raise SurefootError(f"There is no job {job}. Give a number from 1 to {len(history.jobs)}.")
    closed = next((event for event in history.all(JobClosed) if event.job == job), None)
    state = f"{closed.outcome}{': ' if closed.note else ''}{closed.note}" if closed else "under way"
    return paragraphs([[f"Job {job} ({history.jobs[job].work.kind}), {state}"], _job_lines(study, history.jobs[job])])


def _job_lines(study: Study, job: Job) -> list[str]:
    texts = study.texts(job.id).items()
    return [
        line for name, text in texts for line in (f"The {name} of job {job.id} ({job.work.kind})", *_indented(text))
    ]


def trial_jobs(history: StudyHistory, trial: Trial) -> list[Job]:
    """The jobs that chose and made a trial, in order."""
    if trial.id not in history.made_by:
        return []
    made = history.jobs[history.made_by[trial.id]]
    if not isinstance(made.work, Edit) or made.work.round is None:
        return [made]
    later = (history.jobs[job] for job in range(made.work.round, made.id))
    votes = [job for job in later if isinstance(job.work, Predict) and job.work.round == made.work.round]
    return [history.jobs[made.work.round], *votes, made]


def run_cells(run: Run, digits: int) -> list[str]:
    return [
        *(str(run.id), f"{run.purpose} {run.case}".rstrip(), str(run.seed), run.status),
        "" if run.score is None else number(run.score, digits),
        duration(run.seconds) if run.seconds else "",
        f"{run.peak_memory_mb:,.0f} MB" if run.peak_memory_mb else "",
        one_line(run.failure.message, 300) if run.failure else run.why_stopped,
    ]


def last_lines(log: Path, count: int = 20) -> str:
    """Empty for a log that is not there."""
    lines = printable(log_tail(log, _LOG_BYTES)).splitlines() if log.is_file() else []
    return "\n".join(line[-400:] for line in list(filter(str.strip, lines))[-count:])


def _idea(trial: Trial) -> list[str]:
    origin = "" if trial.parent is None else f" on trial {trial.parent}"
    origin += f", {'without' if trial.removes else 'from'} {', '.join(map(str, trial.sources))}" * bool(trial.sources)
    details = {"Hypothesis": trial.idea.hypothesis, "Plan": trial.idea.plan, "Category": trial.idea.category}
    return [
        f"Trial {trial.id} ({trial.kind}{origin}): {trial.idea.description}",
        *(f"{name}: {text}" for name, text in details.items() if text),
    ]


def gain_text(judged: Judgement | None) -> str:
    if judged is None or judged.gain is None or judged.against is None:
        return ""
    interval = f", 95% interval {span(judged.low, judged.high)}" if judged.low is not None else ""
    helps = f". It helps with probability {chance(judged.probability)}" if judged.probability is not None else ""
    return f"{signed(judged.gain)} over trial {judged.against}{interval}{helps}."


def _verdict(trials: Trials, trial: Trial) -> list[str]:
    standing, gain = trials.standing(trial), gain_text(trial.judgement)
    verdict = f" ({trial.verdict})" if trial.verdict else ""
    head = f"{standing.state.capitalize()}{verdict}: {standing.why}"
    last = next((run for run in reversed(trial.runs) if run.status != "lost"), None)
    if standing.state == "crashed" and last and last.status == "timeout" and last.failure:
        head = f"Too slow, so it has no score: {one_line(last.failure.message)}"
    corrected = trial.judgement and trial.judgement.probability is not None
    name = "Gain (the measured difference, corrected for luck)" if corrected else "Gain"
    return [head, *([f"{name}: {gain}"] if gain else [])]


def _indented(text: str) -> list[str]:
    return [f"    {line}".rstrip() for line in text.splitlines()]
