"""What each change is worth."""

from collections.abc import Iterator

from surefoot.core.readings import present
from surefoot.core.text import counted
from surefoot.methods.ablation.events import AblationEnded, Worth, under_way
from surefoot.methods.ablation.patches import folder_of
from surefoot.report.answers.study import Report
from surefoot.report.model import Cell, Estimate, Section, Table, estimates, link, prose
from surefoot.report.words import number, span

_CHARTED = 24
_OBSTACLES = {
    "rewritten": "cannot be removed alone: a later change rewrote its lines",
    "fails": "cannot be removed alone: the code fails without it",
    "breaks_limit": "cannot be removed alone: without it, the code is too slow or breaks one of `[limits]`",
}


def findings(report: Report) -> list[Section]:
    history = report.history
    ended = history.last(AblationEnded)
    notes = list(_notes(report, ended))
    if not (ended and ended.changes):
        return [Section("ablation", "Changes", notes=notes)] if notes else []
    # Those with something to say come first.
    ranked = sorted(ended.changes, key=lambda row: (not row.runs and not row.obstacle, not row.runs, -(row.worth or 0)))
    rows = [[link(row.trial), prose(history.trials[row.trial].idea.description), *_cells(row)] for row in ranked]
    table = Table(["Trial", "Change", "Worth", "95% interval", "Runs", "Fate", "Note"], rows)
    worths: list[Estimate] = [(f"trial {r.trial}", r.worth, r.low, r.high) for r in ranked if r.worth is not None]
    chart = estimates(worths[:_CHARTED], f"worth in {history.metric}", zero=True) if worths else None
    lead = f"How much worse {history.metric} is without it."
    return [Section("ablation", "What each change is worth", lead, chart, [table], notes)]


def _cells(row: Worth) -> list[object]:
    remark = _OBSTACLES[row.obstacle] if row.obstacle else "" if row.runs else "not tested"
    worth, fate = "" if row.worth is None else number(row.worth, 3), "dropped" if row.dropped else "kept"
    return [worth, span(row.low, row.high, 2), row.runs, Cell(fate, "word"), prose(remark)]


def _notes(report: Report, ended: AblationEnded | None) -> Iterator[str]:
    history, status = report.history, report.status
    if under_way(history):
        yield "An ablation is under way." if status.state == "running" else "An ablation is not finished."
    elif ended and ended.incumbent != status.incumbent:
        yield f"That was in trial {ended.incumbent}. `surefoot ablate` measures the code as it is now."
    elif ended and any(not row.runs and not row.obstacle for row in ended.changes):
        yield "`surefoot ablate` tests the rest."
    if ended and status.fixed_seed:
        yield "Each worth is on the one seed that could be tried, and may be luck."
    if history.incumbent and (folder := folder_of(report.context, history)):
        count = counted(len(present(history, history.incumbent)), "change")
        yield f"The result's {count} are separate patches in {folder}. `surefoot patch TRIAL...` takes some."
