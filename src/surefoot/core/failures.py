"""A study's failed trials, and the rates that stand beside its score."""

import re
from dataclasses import astuple, dataclass
from operator import add

from surefoot.core.event import Withdrawn
from surefoot.core.history import History
from surefoot.core.run import Run
from surefoot.core.trial import Trial
from surefoot.methods.ledger.events import BranchPruned, Nature, RuleOpened

# Failures of degree. Two with one signature need not share a cause, and a smaller dose of the same change may work.
_LIMIT = re.compile(r"timeout$|diverged$|no metric$|out of memory|.* (?:timed out|gave no finite metric)$")
_IMPORT = re.compile(r"ModuleNotFoundError|ImportError|error while loading shared libraries")
_API = re.compile(
    r"TypeError: (?:(\S+)\(\) )?got an unexpected keyword|AttributeError: (?:module )?'([\w.]+)'(?: object)? has no"
)
_BUILT_IN = {"NoneType", "bool", "bytes", "dict", "float", "function", "int", "list", "set", "str", "tuple"}


@dataclass(frozen=True, slots=True)
class Rates:
    """Each trial after the baseline counts once. `ran` includes those whose change was rejected in place of a run.

    A repeat is a bug whose signature an earlier trial had, whether it crashed, was a copy or was refused.
    """

    ran: int = 0
    valid: int = 0
    bugs: int = 0
    repeats: int = 0

    def __add__(self, other: "Rates") -> "Rates":
        return Rates(*map(add, astuple(self), astuple(other)))

    @property
    def valid_run_rate(self) -> float | None:
        return self.valid / self.ran if self.ran else None

    @property
    def repeated_bug_rate(self) -> float:
        return self.repeats / self.bugs if self.bugs else 0.0


def rates(history: History, island: str | None = None) -> Rates:
    """Of the whole study, or of one island, whose bug is a repeat wherever it was first seen."""
    refused, tried = _refused_bugs(history), _tried(history)
    bugs = {trial.id: bug for trial in tried if (bug := refused.get(trial.id) or _new_bug(history, trial))}
    firsts = set({bug: trial for trial, bug in reversed(bugs.items())}.values())
    own = [trial for trial in tried if island in (None, trial.island)]
    buggy = {trial.id for trial in own} & bugs.keys()
    return Rates(len(own), sum(bool(trial.scores) for trial in own), len(buggy), len(buggy - firsts))


def _tried(history: History) -> list[Trial]:
    """The baseline is given, and a change that conflicts with a keep is the harness's doing. A copy of code that
    works is neither a run nor a failure.
    """
    withdrawn = {event.trial for event in history.all(Withdrawn)}
    made = (trial for trial in history.trials.values() if trial.kind != "baseline")
    made = (trial for trial in made if trial.same_as is None or not history.trials[trial.same_as].scores)
    return [t for t in made if t.measured or (t.rejection and not t.sources and t.id not in withdrawn)]


def _refused_bugs(history: History) -> dict[int, str]:
    """The signature that each refused trial would have crashed with."""
    bugs = {each.rule.id: each.rule.signature for each in history.all(RuleOpened) if each.rule.nature != "limit"}
    refusals = (each for each in history.all(BranchPruned) if each.how == "refused")
    return {each.trial: bugs[each.rule] for each in refusals if each.rule in bugs}


def _new_bug(history: History, trial: Trial) -> str | None:
    """A canary repeats a bug on purpose, and a failed repair still has the one that it was given."""
    signature = signature_of(trial if trial.same_as is None else history.trials[trial.same_as])
    if signature is None or trial.kind == "canary" or _LIMIT.match(signature):
        return None
    return None if signature in map(signature_of, failed_line(history, trial)[1:]) else signature


def signature_of(trial: Trial) -> str | None:
    run = first_failure(trial)
    return run.failure.signature if run and run.failure else None


def first_failure(trial: Trial) -> Run | None:
    """The run that says why a trial has no score. A fault of the machine says nothing."""
    return None if trial.scores else next((run for run in trial.runs if run.status != "lost"), None)


def failed_line(history: History, trial: Trial) -> list[Trial]:
    """A trial and the unbroken line of trials with no score that it grew from, nearest first."""
    line = [trial]
    while (parent := line[-1].parent) is not None and not history.trials[parent].scores:
        line.append(history.trials[parent])
    return line


def nature_of(signature: str, code: str) -> Nature:
    """A name that is missing from something which `code` does not define is missing from a library."""
    if _LIMIT.match(signature):
        return "limit"
    if missing := _API.match(signature):
        owner = (missing[1] or missing[2] or "").partition(".")[0]
        own = owner in _BUILT_IN or owner in re.findall(r"\b(?:def|class) (\w+)", code)
        return "code" if own else "library"
    return "library" if _IMPORT.match(signature) else "code"
