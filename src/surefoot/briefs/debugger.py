"""What the debugger sees: one idea, how it failed, and the repairs of it that have failed too."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from surefoot.briefs.views import user_notes
from surefoot.core.failures import failed_line, first_failure
from surefoot.core.job import Edit, Move
from surefoot.core.study_history import StudyHistory
from surefoot.core.text import one_line, printable
from surefoot.core.trial import Idea, Trial

_LONGEST_OUTPUT = 6000
_ATTEMPTS = 5


@dataclass(frozen=True)
class DebuggerView:
    """`attempts` pairs each earlier repair with the error that it set out to mend."""

    move: Move
    idea: Idea
    error: str
    output: str
    attempts: tuple[tuple[str, str], ...]
    notes: tuple[str, ...]
    advice: tuple[str, ...]


def debugger_view(history: StudyHistory, work: Edit, failed: Trial, advice: Sequence[str]) -> DebuggerView:
    line = failed_line(history, failed)[::-1]
    attempts = [(one_line(repair.own_change), _error(before)[0]) for before, repair in pairwise(line)]
    error, output = _error(failed)
    notes = user_notes(history)
    return DebuggerView(work.move, line[0].idea, error, output, tuple(attempts[-_ATTEMPTS:]), notes, tuple(advice))


def _error(trial: Trial) -> tuple[str, str]:
    run = first_failure(trial)
    if run and run.failure:
        message, output = run.failure.message, run.failure.traceback
    else:
        message, _, output = (trial.rejection or "It gave no score.").partition("\n")
    return one_line(message, 500), printable(output)[-_LONGEST_OUTPUT:].strip("\n")
