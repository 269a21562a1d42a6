"""Finds the lines that report the metric in code that is not parsed here: shell, C, R, Julia and the like."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from surefoot.metrics.quantities import plain
from surefoot.source.metric.probe import Probe

_LONGEST_STATEMENT = 8  # lines
_COMMENT = re.compile(r"\s*(?:#|//|/\*|\* |--\s|% )")
_STRING = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`""")
# A place in a string that takes the next argument, or that names its own value.
_FILLED = re.compile(r"(%[-+ #0-9.]*l*[a-zA-Z]|\{(?::[^{}]*)?\}|\$\{[^}]*\}|\$\(+[^)]*\)+|\$\w+|#?\{[^{}\"']*\})")
_TAKES_ARGUMENT = re.compile(r"%|\{[:}]")
_SETTING = re.compile(r"(?<![-+*/])(?:=|<-)\s*[-\d.e]+[a-zA-Z]?\s*;?\s*(?:#.*|//.*)?$")


@dataclass(frozen=True, slots=True)
class Labelling:
    """A statement that reports the metric. `feeding` has those that assign a variable that the value names."""

    line: int
    code: str
    feeding: tuple[str, ...]
    written_out: bool


def labellings(text: str, probe: Probe) -> Iterator[Labelling]:
    statements = _statements(text)
    for line, code in statements:
        if (value := _value(code, probe)) is not None:
            names = "|".join(sorted(set(re.findall(r"(?<![%\w.:])[A-Za-z_]\w*\b(?!\s*\()", value)))) or "$^"
            assigns = re.compile(rf"(?<![\w.-])(?:{names})\s*(?:[-+*/]?=(?!=)|<-)")
            feeding = tuple(it.strip() for _, it in statements if assigns.search(it) and not _SETTING.search(it))
            yield Labelling(line, code, feeding, written_out=not value)


def _value(code: str, probe: Probe) -> str | None:
    """The code of the value that a statement prints as the metric. Empty if the number is part of the text."""
    parts, values = _pieces(code)
    if found := probe.score_part(parts, list(values)):
        return "" if found.at is None else values[found.at]
    # A key or a column's name.
    named = probe.width == 2 and f" {plain(probe.metric)} " in f" {plain(code)} " and not _SETTING.search(code)
    return _STRING.sub("", code) if named else None


def _pieces(code: str) -> tuple[list[str], dict[int, str]]:
    """What a statement would print, in parts, and the code of those parts that are values."""
    words = re.search(r"\becho\s+([^\"']*)$", code)
    strings = list(_STRING.finditer(code := f'"{words[1]}"' if words else code))
    parts: list[str] = []
    values: dict[int, str] = {}
    for string, following in zip(strings, [*strings[1:], None], strict=False):
        arguments = _arguments(code[string.end() : following.start() if following else None])
        for at, part in enumerate(_FILLED.split(re.sub(r"\\[nrt]", " ", string[0][1:-1]))):
            if at % 2:
                takes = _TAKES_ARGUMENT.match(part)
                values[len(parts)] = (arguments.pop(0) if arguments else code[string.end() :]) if takes else part
            parts.append(part)
        for argument in arguments:
            values[len(parts) + 1] = argument
            parts += [" ", argument, " "]
    return parts, values


def _arguments(code: str) -> list[str]:
    arguments, depth = [""], 0
    for token in re.findall(r"<<|.", code):
        depth += (token in "([") - (token in ")]")
        if depth < 0:
            break
        if depth == 0 and token in (",", "<<"):
            arguments.append("")
        else:
            arguments[-1] += token
    return [each for each in arguments if re.search(r"\w", each) and not re.search(r"endl|std::(?:set|fixed)", each)]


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
