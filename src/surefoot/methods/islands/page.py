"""The leaderboard, on the page."""

from surefoot.core.text import one_line
from surefoot.methods.islands.leaderboard import Leaderboard
from surefoot.report.page.model import Cell, Estimate, Section, Table, estimates
from surefoot.report.page.results import metric_title
from surefoot.report.page.trials import link
from surefoot.study.study import Study


def sections(study: Study) -> list[Section]:
    history, config = study.history, study.config
    if not config.islands:
        return []
    entries = Leaderboard(history, config).entries()
    rows = [
        [
            each.place,
            Cell(each.island, "word"),
            Cell(one_line(each.description), "prose"),
            link(history.trials[each.incumbent]),
            *each.cells(),
            each.runs,
            each.keeps,
            Cell(one_line(each.agent, 60), "word"),
        ]
        for each in entries
    ]
    header = ["Rank", "Island", "Its incumbent", "Trial", history.metric, "95% interval"]
    header += ["Valid runs", "Repeated bugs", "Runs", "Keeps", "Agent"]
    scored: list[Estimate] = []
    for each in entries:
        low, high = each.interval or (None, None)
        scored += [] if each.score is None else [(each.island, each.score, low, high)]
    if not scored:
        return []
    chart = estimates(scored, metric_title(history))
    lead = "Each island's incumbent. A rank with = cannot be told from another."
    return [Section("islands", "Islands", lead, chart, [Table(header, rows)])]
