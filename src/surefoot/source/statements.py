"""A file as a flat list of statements, each with what it says and where it stands."""

import ast
import io
import tokenize
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass

from surefoot.source.syntax import FUNCTIONS

_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
_JUMPS = (ast.Break, ast.Continue, ast.Return, ast.Raise)


@dataclass(frozen=True, slots=True, kw_only=True)
class Statement:
    """A simple statement, the head of a compound one, or a line of a file that is not Python.

    `text` ignores layout and comments. `place` names the blocks around it, outermost first. `readings` are the forms
    that a pattern may match, and `commented` the lines as written. `part_of` holds the indexes of the statements whose
    meaning includes this one. `acts` says that its position matters to its neighbours.
    """

    line: int
    text: str
    place: tuple[str, ...]
    readings: tuple[str, ...]
    commented: tuple[str, ...] = ()
    part_of: tuple[int, ...] = ()
    acts: bool = True


def plain_statements(path: str, text: str) -> list[Statement]:
    """Each line with something on it, placed by its indentation."""
    statements: list[Statement] = []
    openers: list[tuple[int, str]] = []
    for number, line in enumerate(text.splitlines(), 1):
        code = line.strip()
        if not code or (path.endswith(".py") and code.startswith("#")):
            continue
        indent = len(line) - len(line.lstrip())
        openers = [opener for opener in openers if opener[0] < indent]
        place = tuple(word for _, word in openers)
        statements.append(Statement(line=number, text=code, place=place, readings=(line,), acts="(" in code))
        openers.append((indent, code.partition("(")[0].split(" ")[0]))
    return statements


def python_statements(tree: ast.Module, text: str) -> list[Statement]:
    written = io.StringIO(text.removeprefix("\ufeff"), newline=None).read().split("\n")
    bare = _without_comments(written)
    statements: list[Statement] = []

    def visit(block: list[ast.stmt], place: tuple[str, ...], whole: tuple[int, ...], condition: int | None) -> None:
        for node in _one_by_one(block):
            head, index = _head(node), len(statements)
            code, lines = _text(head), _lines(node, head)
            statements.append(
                Statement(
                    line=lines.start + 1,
                    text=code,
                    place=place,
                    readings=(code, *bare[lines], *(f"{name} = ..." for name in bound_names(head))),
                    commented=tuple(written[lines]),
                    part_of=(*whole, condition) if condition is not None and isinstance(node, _JUMPS) else whole,
                    acts=not isinstance(node, FUNCTIONS) and any(isinstance(n, ast.Call) for n in ast.walk(head)),
                )
            )
            for name in _BLOCKS:
                if children := getattr(node, name, None):
                    inner = (*whole, index) if isinstance(node, FUNCTIONS) else whole
                    visit(children, (*place, f"{name} of {_opener(node, code)}"), inner, index)

    visit(tree.body, (), (), None)
    return statements


def bound_names(node: ast.AST) -> Iterator[str]:
    """Every name that a statement gives a value, in any of Python's ways. `a.b = 1` binds `a.b`."""
    for part in ast.walk(node):
        match part:
            case ast.Name(ctx=ast.Store() | ast.Del()) | ast.Attribute(ctx=ast.Store() | ast.Del()):
                yield ast.unparse(part)
            case ast.Subscript(ctx=ast.Store(), value=value):
                yield ast.unparse(value)
            case ast.alias(name=name, asname=alias):
                yield alias or name
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.ExceptHandler() | ast.MatchAs():
                yield from filter(None, [part.name])


def _one_by_one(block: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Without docstrings, and with a statement for each imported name, so that one can be added beside another."""
    for node in block:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                single = copy(node)
                single.names = [alias]
                yield single
        elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            yield node


def _head(node: ast.stmt) -> ast.stmt:
    head = copy(node)
    for name in _BLOCKS:
        if hasattr(head, name):
            setattr(head, name, [])
    return head


def _text(head: ast.stmt) -> str:
    return " ".join(ast.unparse(head).strip().split("\n"))


def _lines(node: ast.stmt, head: ast.stmt) -> slice:
    compound = any(hasattr(node, name) for name in _BLOCKS)
    parts = [part for part in ast.walk(head) if hasattr(part, "lineno")]
    ends = [getattr(part, "lineno" if compound and part is head else "end_lineno") for part in parts]
    return slice(min(getattr(part, "lineno", 1) for part in parts) - 1, max(ends))


def _opener(node: ast.stmt, code: str) -> str:
    """A block's head, less what may change without changing the statements inside: parameters, a count of rounds."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return node.name
        case ast.For(iter=ast.Call(func=ast.Name(id="range"))):
            return f"for {ast.unparse(node.target)}"
    return code


def _without_comments(lines: list[str]) -> list[str]:
    bare = list(lines)
    for token in tokenize.generate_tokens((f"{line}\n" for line in lines).__next__):
        if token.type == tokenize.COMMENT:
            row, column = token.start
            bare[row - 1] = lines[row - 1][:column].rstrip()
    return bare
