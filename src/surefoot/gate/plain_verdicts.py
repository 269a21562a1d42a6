"""Verdicts that need no statistics, shared by the gates."""

from surefoot.core.text import one_line
from surefoot.core.trial import Judgement, Trial, Verdict

BASELINE = Judgement(Verdict.KEEP, "The baseline.")
FIRST_SCORE = Judgement(Verdict.KEEP, "The first trial with a score.")
NO_REFERENCE = Judgement(Verdict.RETEST, "There is no run on the same hardware to compare it with.")

_FAILURES = {
    "crash": "It crashed",
    "timeout": "It ran out of time",
    "no_metric": "It printed no score",
    "diverged": "It diverged",
    "tampered": "It changed a protected file as it ran",
}


def failure(trial: Trial) -> Judgement | None:
    """CRASH for a measured trial that has no score, or that tampered in any of its runs."""
    failed = [run for run in trial.runs if run.status == "tampered"]
    if not failed and not trial.scores:
        failed = [run for run in trial.runs if run.status != "lost"]
    if not failed:
        return None
    run = failed[-1]
    what = _FAILURES.get(run.status, _FAILURES["no_metric"])
    return Judgement(Verdict.CRASH, one_line(f"{what}: {run.failure.message}" if run.failure else f"{what}."))
