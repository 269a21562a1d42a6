"""What to do next with a study, and the command that takes its result."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from surefoot.core.config import Config
from surefoot.core.config.budget import Budget
from surefoot.core.event import TakenBack
from surefoot.core.history import History
from surefoot.core.study_history import StudyHistory
from surefoot.core.text import first_few, one_line
from surefoot.core.trial import Verdict
from surefoot.gate.limits import beyond_limits
from surefoot.registry import hooks
from surefoot.report.answers.gain import ahead_of, failed_holdouts, named
from surefoot.report.answers.trials import Trials
from surefoot.report.model import Answer
from surefoot.store.branch import branch_state, is_in_files, is_merged, take_over_edits
from surefoot.store.code import CodeStore
from surefoot.study.summary import Status
from surefoot.work.context import Context
from surefoot.work.outputs import kept_outputs


def next_step(
    context: Context, history: StudyHistory, trials: Trials, status: Status, suspects: Sequence[int]
) -> Answer:
    """`suspects` are the flagged changes in the result. Whatever else is to be done, keeps can be taken."""
    notes, command = _how_to_take(context.store, history, status)
    again = _run_again(history, context.config.budget)
    step = _unfinished(history, status) or _open_ends(trials, status, context.config, again)
    if step is None and suspects:
        step = Answer("check", f"Read the flagged diff, with `surefoot show {suspects[0]}`.", trials=suspects)
    if step is None and status.fixed_seed:
        step = Answer("vary_seed", "Let the seed vary, then measure again with `surefoot run --new`.")
    if step is None:
        advice = [line for advise in hooks("report", "next_step") for line in advise(history, context.config) if line]
        lines = [f"Advice for the search: {advice[0]}", *advice[1:]] if advice else []
        step = Answer("search_on", f"{'Take the result, or search' if command else 'Search'} on with {again}.", lines)
    return replace(step, taking=[*_outputs(context, history), *notes], command=command)


def _run_again(history: StudyHistory, budget: Budget) -> str:
    """How to give a finished study as much again."""
    if history.exhausted:
        return "`surefoot run`, once surefoot.toml names another agent or more to change"
    if history.closing and (budget.compute or budget.patience or budget.target is not None):
        return "`surefoot run`, once you have changed [budget] in surefoot.toml"
    flags = [f"--runs {2 * max(budget.run_limit, history.spent)}"] if budget.run_limit else []
    flags += [f"--hours {2 * max(budget.hours, history.seconds / 3600):.3g}"] if budget.hours else []
    flags += [f"--usd {2 * budget.usd:g}"] if budget.usd else []
    return f"`{' '.join(['surefoot run', *flags])}`"


def _unfinished(history: StudyHistory, status: Status) -> Answer | None:
    scored = any(trial.scores for trial in history.trials.values())
    failed = next((run for run in reversed(history.runs) if run.failure and run.status != "lost"), None)
    if status.state == "failed":
        culprit = [failed.trial] if failed and not scored else []
        return Answer("fix_fault", "Fix the fault, then go on with `surefoot run`.", tone="bad", trials=culprit)
    if status.now.phase in ("pausing", "paused"):
        return Answer("resume", "Go on with `surefoot pause --off`.")
    if status.state == "running":
        return Answer("wait", "Wait for it to end, or watch it with `surefoot dashboard`.")
    if status.state == "waiting" and status.now.own_agent:
        return Answer("resume", "Go on with `surefoot ask`.")
    if failed and failed.failure and not scored:
        why = f"The last run failed: {one_line(failed.failure.message, 300)}"
        lines = [f"Nothing has scored, so there is nothing to take. {why}"]
        return Answer("fix_crash", f"Read the log, with `surefoot show {failed.trial}`.", lines, trials=[failed.trial])
    if status.state != "finished":
        return Answer("resume", f"{'Go on' if history.runs else 'Start'} with `surefoot run`.")
    return None


def _open_ends(trials: Trials, status: Status, config: Config, again: str) -> Answer | None:
    """A holdout can fail, and a small budget can end before a promising trial has had its repeats."""
    history = trials.history
    if any(run.failure and run.failure.signature != "no outputs" for run in failed_holdouts(history, config)):
        return Answer("fix_holdout", "Fix the holdout. `surefoot run` tries the holdout again for free.")
    if status.keeps or status.baseline is None or status.fixed_seed:
        return None
    for trial in ahead_of(history, status.baseline):
        if trial.verdict in (Verdict.RETEST, Verdict.MARGINAL) and not beyond_limits(trial, history, config):
            why = f"Trial {named(trial)} looks better, at {trials.score(trial)}. More runs would settle it."
            return Answer("settle", f"Settle it with {again}.", [why], trials=[trial.id])
    return None


def _outputs(context: Context, history: History) -> Iterator[str]:
    outputs = kept_outputs(context.layout, history.incumbent) if history.incumbent else None
    if outputs and (name := context.config.task.predictions) and (outputs / name).is_file():
        yield f"The predictions for your test file are in {outputs / name}"
    elif outputs and any(outputs.iterdir()):
        yield f"The best code's outputs are in {outputs}"


def _how_to_take(store: CodeStore, history: History, status: Status) -> tuple[list[str], str | None]:
    """What the user should know of the branch, and the shell command that brings the keeps into their files, if any."""
    incumbent, branch = history.incumbent, branch_state(store)
    notes = [branch.note] if branch.note else []
    if not (status.keeps and incumbent and branch.take):
        return notes, None
    if status.best is not None and status.baseline is not None and history.sign * (status.best - status.baseline) < 0:
        return ["This code was measured as worse than the baseline, so there is nothing to take."], None
    if branch.commits is not None and any(isinstance(move, TakenBack) for move, _ in history.moves[branch.commits :]):
        return [*notes, "The branch still holds a keep that was taken back. `surefoot run` brings it up to date."], None
    if is_in_files(store, incumbent.commit):
        return [*notes, "Your files already have the result."], None
    if branch.name and is_merged(store, branch.name):
        if branch.commits is not None and history.moves[branch.commits :]:  # the notes say why it lags
            return notes, None
        return [*notes, f"Your current branch already has all of {branch.name}."], None
    command, edited = take_over_edits(store, branch, incumbent.commit)
    note = f"Taking the result stashes your uncommitted edits to {first_few(edited, 3)}. They may then conflict."
    return [*notes, note] if edited else notes, command
