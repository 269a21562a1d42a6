"""What the study's methods did: yield by category, strategies, the judge, rules, islands, and the agents' cost."""

from collections import Counter

from surefoot.core.config import Config
from surefoot.core.study_history import StudyHistory
from surefoot.core.text import counted, one_line
from surefoot.core.trial import MAIN_ISLAND
from surefoot.methods.islands.leaderboard import Leaderboard
from surefoot.methods.ledger.ledger import Ledger
from surefoot.methods.rehearse.events import LATE_KEEPS
from surefoot.methods.rehearse.track_record import track_record
from surefoot.methods.strategy.events import StrategySet
from surefoot.methods.strategy.review import Review
from surefoot.methods.strategy.strategy import Strategy, strategies
from surefoot.report.cost import ROLE_HEADER, role_cells
from surefoot.report.page.model import Cell, Chart, Role, Section, Series, Table
from surefoot.report.page.results import metric_title
from surefoot.report.page.trials import link
from surefoot.report.ranking import active_first, richest_first
from surefoot.report.shares import share
from surefoot.report.words import duration, number, share_text
from surefoot.study.summary import Status

Estimate = tuple[str, float, float | None, float | None]  # a name, its value and its interval

_ROWS = 15
_OUTCOMES: dict[str, Role] = {"worked": "kept", "failed": "discarded"}


def estimates(rows: list[Estimate], x_title: str, zero: bool = False) -> Chart:
    """A value and its interval for each name, from the top down."""
    names, values, low, high = zip(*rows, strict=True)
    return Chart(
        [Series("", "estimate", values, names, low=low, high=high)], x_title, height=80 + 34 * len(rows), zero=zero
    )


def yields(review: Review) -> Section | None:
    groups = richest_first(review)
    if len(groups) < 2:
        return None
    rows = [[Cell(g.category, "word"), len(g.tried), g.runs, len(g.wins), number(g.gain_per_run, 2)] for g in groups]
    chart = estimates([(g.category, g.gain_per_run or 0.0, g.low, g.high) for g in groups], "real gain a run")
    gained = any(group.wins for group in groups)
    lead = "The real gain for each run spent, with its 90% interval." if gained else "No category has gained yet."
    table = Table(["Category", "Ideas", "Runs", "Real gains", "Gain a run"], rows)
    return Section("yields", "Yield by category", lead, chart if gained else None, [table], half=True)


def tried_strategies(history: StudyHistory) -> Section | None:
    written = history.all(StrategySet)
    islands = dict.fromkeys(event.island for event in written)
    found = sorted((each for name in islands for each in strategies(history, name)), key=lambda s: s.written.first)
    rows = [_strategy(each) for each in found[-_ROWS:]]
    notes = [f"These are the latest {len(rows)} of {len(written):,}."] if len(rows) < len(written) else []
    table = Table(["From trial", "What to try, and why", "Outcome"], rows)
    lead = "A new one is set when the search stalls."
    return Section("strategies", "Strategies", lead, tables=[table], notes=notes) if rows else None


def judge(history: StudyHistory) -> Section | None:
    names = {"early": f"Before keep {LATE_KEEPS}", "late": f"From keep {LATE_KEEPS} on"}
    rows = [
        [Cell(names[name], "word"), p.rounds, _of(p.votes, p.pairs), _of(p.worked, p.picks), _of(p.right, p.checks)]
        for name, p in track_record(history).items()
        if p.rounds
    ]
    header = ["Phase", "Rounds", "Pairs that got a vote", "Picks that worked", "Right against the runner-up"]
    lead = "The judge picks which idea runs. Each share has its 95% interval."
    return Section("judge", "The judge's record", lead, tables=[Table(header, rows)]) if rows else None


def rules(history: StudyHistory) -> Section | None:
    ledger = Ledger(history)
    failures = Counter(ledger.rule_of.values())
    found = active_first(ledger)
    rows = [
        [
            rule.id,
            Cell(one_line(rule.terms.wording, 300), "prose"),
            Cell(one_line("; ".join(fix.description for fix in rule.terms.fixes)), "prose"),
            Cell(rule.terms.status, "word"),
            Cell(rule.terms.scope, "word"),
            failures[rule.id],
            Cell("carried over") if rule.carried else link(history.trials[rule.source.trial]),
        ]
        for rule in found[:_ROWS]
    ]
    table = Table(["Rule", "What fails", "Known fix", "Status", "Scope", "Failures", "First in trial"], rows)
    lead = f"What failed, so that it is not tried again. {counted(len(ledger.active), 'rule')} in force."
    notes = [f"`surefoot rules` lists all {len(found):,}."] if found[_ROWS:] else []
    return Section("rules", "Rules", lead, tables=[table], notes=notes) if rows else None


def islands(history: StudyHistory, config: Config) -> Section | None:
    if not config.islands:
        return None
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
        return None
    chart = estimates(scored, metric_title(history))
    lead = "Each island's incumbent. A rank with = cannot be told from another."
    return Section("islands", "Islands", lead, chart, [Table(header, rows)])


def cost(history: StudyHistory, status: Status) -> Section | None:
    roles = [[Cell(role, "word"), *role_cells(each)] for role, each in status.cost_by_role.items()]
    runs, seconds = Counter[str](), dict[str, float]()
    for run in (*history.runs, *history.holdouts):
        runs[run.purpose] += 1
        seconds[run.purpose] = seconds.get(run.purpose, 0.0) + run.seconds
    measured = [[Cell(purpose, "word"), f"{count:,}", duration(seconds[purpose])] for purpose, count in runs.items()]
    tables = [
        Table([name.capitalize() for name in ROLE_HEADER], roles, "Agents"),
        Table(["Purpose", "Runs", "Time"], measured, "Runs"),
    ]
    return Section("cost", "Cost", tables=[each for each in tables if each.rows], half=True) if roles or runs else None


def _strategy(strategy: Strategy) -> list[object]:
    island = "" if strategy.written.island == MAIN_ISLAND else f"{strategy.written.island}: "
    outcome = strategy.end.outcome if strategy.end else "in force"
    words = one_line(f"{island}{strategy.step.do} {strategy.step.why}", 400)
    return [strategy.written.first, Cell(words, "prose"), Cell(outcome, "badge", role=_OUTCOMES.get(outcome, "open"))]


def _of(hits: int, cases: int) -> str:
    return f"{hits} of {cases}: {share_text(share(hits, cases))}" if cases else "none"
