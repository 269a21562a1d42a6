"""`surefoot status`, and the last words of the commands that run a study."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from surefoot.report.answers import sections
from surefoot.report.answers.study import Report
from surefoot.report.live.now import now_lines, state_line
from surefoot.report.live.screen import Form, Part, Screen, fitted
from surefoot.report.model import QUESTIONS, TAKE, Section
from surefoot.report.text import answer_lines, section_lines, take_lines
from surefoot.report.words import paragraphs
from surefoot.study.study import Study

Wanted = Sequence[Section | None]

SCREEN = (80, 24)  # where the output goes to no terminal
_CLOSING = (120, 40)  # it follows a long log, so the user is scrolling anyway
_DIFF_LINES = 6
_WARNING_ROWS = 5
_MORE = "`surefoot status --all` and `surefoot report` have more."
# The order in which things get room on the screen.
_ALWAYS, _WARNING, _ANSWER, _WARNING_TEXT, _FINDING, _EVIDENCE, _DETAIL, _TABLE, _SPACE, _LONGER, _WHOLE, _EXTRA = (
    range(12)
)
_GAP = [Form(_SPACE, "")]


def status_text(study: Study, against: str | None = None, screen: Screen | None = SCREEN) -> str:
    """With no `screen`, all of it."""
    report, width = Report(study), screen[0] if screen else None
    trials, limits = report.trials, report.config.limits
    asked = sections.front(trials, against, limits.get(against)) if against else None
    tables = [sections.ranking(trials), *(sections.front(trials, *limit) for limit in limits.items() if not against)]
    more = [*tables, None if screen else sections.keeps(trials), *sections.workings(report)]
    take, step = _ending(report)
    parts = [*_answers(report), *_sections([asked], _ANSWER, width), *_results(report, width)]
    parts += [*_sections(more, _EXTRA, width), *_before_ending(report, bool(screen))]
    if screen:
        here = f"{Path.cwd()}/.surefoot/"
        parts = [[form._replace(text=form.text.replace(here, ".surefoot/")) for form in part] for part in parts]
    return fitted([*parts, *take, step], screen)


def closing_text(study: Study) -> str:
    report, width = Report(study), _CLOSING[0]
    take, step = _ending(report)
    keeps = _sections([sections.keeps(report.trials)], _TABLE, width)
    parts = [*_answers(report), *_results(report, width), *keeps, *_before_ending(report, True)]
    return fitted([*parts, step, *take], _CLOSING)


def result_text(report: Report, *first: Sequence[str], taking: bool = True) -> str:
    """For a command that may have changed the result, and is no search."""
    answers = report.answers
    return paragraphs([*first, answer_lines(answers, ("improved", "real")), take_lines(answers.next) * taking])


def _answers(report: Report) -> Iterator[Part]:
    yield _prose(state_line(report.status), _ALWAYS)
    yield from (_prose(line, _DETAIL if at < 2 else _LONGER) for at, line in enumerate(now_lines(report.status)))
    yield _GAP
    for name in ("improved", "real", "cost"):
        answer = getattr(report.answers, name)
        yield _prose(f"{QUESTIONS[name]} {answer.headline}", _ALWAYS)
        rest = _EVIDENCE if name == "real" else _DETAIL
        yield from (_prose(f"  {line}", rest if at else _ANSWER) for at, line in enumerate(answer.lines))
    yield _GAP
    for text in (f"Warning: {warning}" for warning in report.warnings):  # each gets a row before any gets more
        yield [Form(_WARNING, text, 1), Form(_WARNING_TEXT, text, _WARNING_ROWS), Form(_WHOLE, text)]


def _results(report: Report, width: int | None) -> Iterator[Part]:
    """The first finding, and those that are only a sentence, come before the answers' details."""
    if flags := sections.flagged(report.trials, report.flags):
        first = next(iter(report.flags))
        diff = [line[:160] for line in report.study.diff(first).splitlines() if line.startswith(("+", "-"))]
        changed = [line for line in diff if not line.startswith(("+++", "---"))][:_DIFF_LINES]
        flags = replace(flags, notes=[*flags.notes, f"From `surefoot show {first}`:", *changed])
    yield from _sections([flags], _TABLE, width)
    for at, finding in enumerate(sections.findings(report)):
        yield from _sections([finding], _TABLE if at and finding.tables else _FINDING, width)
    yield from _sections([sections.taken_back(report.trials)], _TABLE, width)


def _sections(wanted: Wanted, rank: int, width: int | None) -> Iterator[Part]:
    """Each has a few rows at first, and then its notes and more rows. An extra one comes with its blank line."""
    for section in filter(None, wanted):
        bare, gap = replace(section, notes=()), "\n" * (rank == _EXTRA)
        sizes: list[tuple[int, Section, int | None]] = [(rank, bare, 1), (_TABLE, bare, 3), (_LONGER, bare, 5)]
        sizes = sizes if section.lead or section.tables else []
        sizes += [(_WHOLE, section, 5), (_EXTRA, section, 12), (_EXTRA, section, None)]
        yield _GAP
        yield [Form(max(rank, at), gap + "\n".join(section_lines(each, rows, width))) for at, each, rows in sizes]


def _before_ending(report: Report, shortened: bool) -> Iterator[Part]:
    step = report.answers.next
    yield _GAP
    if step.code == "search_on":
        yield from ([Form(_WHOLE, first), Form(_EXTRA, " ".join(step.lines))] for first in step.lines[:1])
    else:
        yield from (_prose(line, _DETAIL) for line in step.lines)
    yield from (_prose(line, _DETAIL) for line in step.taking[:-1])
    yield from (_prose(line, _EVIDENCE) for line in step.taking[-1:])
    if shortened:
        yield [Form(_ALWAYS, _MORE)]


def _ending(report: Report) -> tuple[list[Part], Part]:
    """The command that takes the result, if any, and the next step. A command is never cut."""
    step = report.answers.next
    take: list[Part] = [[Form(_ALWAYS, f"{TAKE} {step.command}")]] if step.command else []
    return take, [Form(_ALWAYS, f"Next step: {step.headline}")]


def _prose(text: str, rank: int) -> Part:
    return [Form(rank, text, 2), Form(max(rank, _TABLE), text, 5), Form(max(rank, _WHOLE), text)]
