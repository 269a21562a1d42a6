"""Keeps an edit from changing what is reported as the metric, or how."""

import ast
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial

from surefoot.core.config.task import Task
from surefoot.core.text import one_line
from surefoot.evidence.quantities import plain
from surefoot.source.formulas import CONSTANT, Formulas
from surefoot.source.labels import Labels, Reads, score_in
from surefoot.source.notebooks import as_scripts, where
from surefoot.source.number import suffix_of
from surefoot.source.program import Program
from surefoot.source.reach import is_code, is_editable, reach
from surefoot.source.syntax import parse_python

# The score that a task's reader takes from some output.
ScoreOf = Callable[[Task, str], float | None]
_WIDTHS = (0, 1, 2)
_LONGEST_STATEMENT = 8  # lines
_COMMENT = re.compile(r"\s*(?:#|//|/\*|\* |--\s|% )")
_STRING = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`""")
_FILLED = re.compile(r"\$\{[^}]*\}|\$\([^)]*\)|\$\w+|#?\{[^{}\"']*\}|%[-+ #0-9.]*l*[a-zA-Z]")
_SETTING = re.compile(r"(?:=|<-)\s*[-\d.e]+[a-zA-Z]?\s*;?\s*(?:#.*|//.*)?$")


@dataclass(frozen=True, slots=True, kw_only=True)
class Line:
    path: str
    at: str
    text: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Print:
    """One way in which the metric is reported. `form` has its format, and whether only a good value gets there."""

    line: Line
    formula: str
    form: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Reporting:
    """How some code reports the metric.

    `values` are the expressions that it labels, `sources` the statements that they come through, and `feeding` the
    lines of those.
    """

    prints: tuple[Print, ...] = ()
    values: tuple[ast.expr, ...] = ()
    sources: tuple[ast.stmt, ...] = ()
    feeding: tuple[Line, ...] = ()
    width: int = 0

    @property
    def measures(self) -> bool:
        """False if all that it reports is a number written in the code."""
        return not self.prints or any(each.formula != CONSTANT for each in self.prints)


def reporting(files: Mapping[str, str], task: Task, score_of: ScoreOf, width: int | None = None) -> Reporting:
    """`files` holds protected files as well as editable ones. Give an edit the `width` of the code that it changes."""
    program, reads = Program(reach(as_scripts(files), task).files), cache(partial(score_of, task))
    attempts = (_reporting(program, task, reads, each) for each in (_WIDTHS if width is None else (width,)))
    try:
        return next((found for found in attempts if found.prints), Reporting())
    except RecursionError:  # an expression of a thousand terms parses, but cannot be followed
        return Reporting()


def reporting_changes(before: Reporting, after: Reporting) -> list[str]:
    """A reason for each way of reporting the metric that was lost, and for each new formula."""
    forms, formulas = {(it.formula, it.form) for it in after.prints}, {it.formula for it in before.prints}
    lost = [it.line for it in before.prints if (it.formula, it.form) not in forms]
    new = [it.line for it in after.prints if it.formula not in formulas]
    old = {(line.path, line.text) for line in (*before.feeding, *(it.line for it in before.prints))}
    fresh = [line for line in (*new, *after.feeding) if (line.path, line.text) not in old]
    if new:
        return [_said(line, "changes what is reported as the metric") for line in (fresh or new)[:1]]
    return [_said(line, "reported the metric, and no longer does so in the same way") for line in lost[:1]]


def breaks_syntax(files: Mapping[str, str], task: Task) -> bool:
    """Then the run fails, and its traceback says more than a rejection could."""
    editable = as_scripts({path: text for path, text in files.items() if is_editable(path, task)})
    return any(path.endswith(".py") and not parse_python(path, text) for path, text in editable.items())


def _said(line: Line, what: str) -> str:
    return f"{one_line(line.at)}: `{one_line(line.text, 100)}` {what}, which is protected"


def _reporting(program: Program, task: Task, reads: Reads, width: int) -> Reporting:
    labels = Labels(program, task.metric, task.metric_file or "", reads, width)
    formulas, found = Formulas(program, labels.texts), labels.found()
    prints = [
        Print(
            line=_line(program, label.node),
            formula=formula,
            form=label.form + " if good" * bool(label.form and formulas.is_chosen(label.node, label.value)),
        )
        for label in found
        if (formula := formulas.of(label.value, label.steps))
    ]
    for path, text in program.files.items():
        if path not in program.trees and (is_code(path) or not suffix_of(path)):
            prints += _in_other_language(path, text, task.metric, reads, width)
    sources = tuple(dict.fromkeys(program.statement(node) for node in formulas.passed if node in program.parents))
    values, feeding = tuple(label.value for label in found), tuple(_line(program, node) for node in sources)
    return Reporting(prints=tuple(prints), values=values, sources=sources, feeding=feeding, width=width)


def _line(program: Program, node: ast.AST) -> Line:
    statement, path = program.statement(node), program.path(node)
    text = ast.unparse(statement).partition("\n")[0]
    return Line(path=path, at=where(path, program.files[path], statement.lineno), text=text)


def _in_other_language(path: str, text: str, metric: str, reads: Reads, width: int) -> Iterator[Print]:
    """These are not parsed. The formula is the line itself, with each line that assigns a variable that it names."""
    lines = _statements(text)
    for number, code in lines:
        if not _labels(code, metric, reads, width):
            continue
        outside = _STRING.sub(lambda string: " ".join(_FILLED.findall(string[0])), code)
        names = set(re.findall(r"(?<![%\w.])[A-Za-z_]\w*\b(?!\s*\()", outside)) - {"echo", "printf"}
        assigns = re.compile(rf"(?<![\w.-])(?:{'|'.join(sorted(names)) or '$^'})\s*(?:[-+*/]?=(?!=)|<-)")
        feeding = [
            it for _, it in lines if assigns.search(it) and (not _SETTING.search(it) or re.search(r"[-+*/]=", it))
        ]
        line = Line(path=path, at=f"{path}:{number}", text=code.strip())
        yield Print(line=line, formula="\n".join([code, *feeding]) if names or "$" in code else CONSTANT)


def _labels(code: str, metric: str, reads: Reads, width: int) -> bool:
    shown = _FILLED.sub("0.5", re.sub(r"\\[nrt]", " ", code))
    texts = [shown, *(f"{string[1:-1]} 0.5" for string in _STRING.findall(shown))]
    if width == 2:  # a key or a column's name
        return f" {plain(metric)} " in f" {plain(code)} " and not _SETTING.search(code)
    prints = _STRING.search(code) or re.search(r"\b(?:echo|printf)\b", code)
    return bool(prints) and any(score_in(each, metric, reads, width) is not None for each in texts)


def _statements(text: str) -> list[tuple[int, str]]:
    """Each line of code with its number and its indentation, joined to the next few while it is unfinished."""
    statements: list[tuple[int, str]] = []
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip() or _COMMENT.match(line):
            continue
        start, code = statements[-1] if statements else (number, "")
        bare = _STRING.sub("''", code)
        is_open = bare.count("(") > bare.count(")") and not bare.endswith("{")
        goes_on = is_open or bare.endswith(("\\", "<<", ",", "+")) or line.lstrip().startswith(("<<", "+ "))
        if code and goes_on and number - start <= _LONGEST_STATEMENT:
            statements[-1] = start, f"{code} {line.strip()}"
        else:
            statements.append((number, line.rstrip()))
    return statements
