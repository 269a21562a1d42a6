"""The judge's record, on the page."""

from surefoot.methods.rehearse.events import LATE_KEEPS
from surefoot.methods.rehearse.track_record import track_record
from surefoot.report.page.model import Cell, Section, Table
from surefoot.report.shares import share
from surefoot.report.words import share_text
from surefoot.study.study import Study


def sections(study: Study) -> list[Section]:
    history = study.history
    names = {"early": f"Before keep {LATE_KEEPS}", "late": f"From keep {LATE_KEEPS} on"}
    rows = [
        [Cell(names[name], "word"), p.rounds, _of(p.votes, p.pairs), _of(p.worked, p.picks), _of(p.right, p.checks)]
        for name, p in track_record(history).items()
        if p.rounds
    ]
    header = ["Phase", "Rounds", "Pairs that got a vote", "Picks that worked", "Right against the runner-up"]
    lead = "The judge picks which idea runs. Each share has its 95% interval."
    return [Section("judge", "The judge's record", lead, tables=[Table(header, rows)])] if rows else []


def _of(hits: int, cases: int) -> str:
    return f"{hits} of {cases}: {share_text(share(hits, cases))}" if cases else "none"
