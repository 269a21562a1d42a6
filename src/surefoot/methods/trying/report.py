"""What became of the last study's keeps, and whether an edit's verdict is still to come."""

from collections.abc import Sequence

from surefoot.core.config import Config
from surefoot.core.event import Continued, Event
from surefoot.core.study_history import StudyHistory
from surefoot.core.text import counted
from surefoot.core.trial import Trial
from surefoot.methods.trying.events import CARRIED, HandedIn, KeepsSorted, trial_of, undecided
from surefoot.methods.trying.fates import Fate, fates
from surefoot.methods.trying.gate import is_open
from surefoot.report.answers.study import Report
from surefoot.report.model import Cell, Section, Table, link, prose


def findings(report: Report) -> list[Section]:
    rows = [_row(fate) for fate in fates(report.history) if fate.by == "carry"]
    continued, table = report.history.last(Continued), Table(["Trial", "Change", "Fate", "Verdict"], rows)
    return [Section("carried", f"Keeps of study {continued.study}", tables=[table])] if continued and rows else []


def progress(history: StudyHistory, event: Event) -> Sequence[str]:
    if not (isinstance(event, KeepsSorted) and (continued := history.last(Continued))):
        return ()
    count = sum(len(each.patches) for each in history.all(HandedIn) if each.origin == CARRIED)
    carrying = f"Carrying on from study {continued.study}: {counted(count, 'keep')} to measure again on your files."
    conflicts = (
        f"Not carried on, as it conflicts with your files: {what}" for what, why in event.left_out if why == "conflicts"
    )
    return [*([carrying] if count else []), *conflicts]


def runs_again(history: StudyHistory, trial: Trial, config: Config) -> bool:
    """An edit gets more runs than the gate's verdict alone would give it."""
    waiting = (trial_of(history, edit) for edit in undecided(history))
    return any(each and each.id == trial.id for each in waiting) and not trial.kept and is_open(trial, config)


def _row(fate: Fate) -> list[Cell]:
    state = {"pending": "not yet decided", "protected": "outside `edit`", "conflicts": "conflicted"}.get(fate.state)
    trial = Cell("") if fate.trial is None else link(fate.trial)
    return [trial, prose(fate.description), Cell(state or fate.state, "word"), Cell(fate.verdict or "", "word")]
