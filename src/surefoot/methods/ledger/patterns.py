"""Code as a set of lines, so that a failing change can be recognised in another trial."""

import re
from collections.abc import Iterable, Iterator, Mapping

_COMMENT = re.compile(r"(?:^|\s)#+(?:\s.*)?$|^\s*//.*")
_SETTING = re.compile(r"[^=:]+(?::[^=]+=|[=:])[-+*/\d\s.,_e()\[\];]+")
_NAMED = re.compile(r"'([\w.]+)'")
# A change this large is never repeated line for line, so it would only fill the journal.
_LONGEST_BAN = 300

Code = dict[str, None]  # a set that keeps the order of the files


def code_lines(files: Mapping[str, str]) -> Code:
    """Each line comes after the lines that it is nested in: under `try:` or `if False:` it is another line."""
    return dict.fromkeys(line for text in files.values() for line in _nested(text))


def shown(lines: Iterable[str]) -> list[str]:
    return [line.rpartition("\n")[2] for line in lines]


def added(before: Code, after: Code) -> tuple[str, ...]:
    return tuple(line for line in after if line not in before)


def holds(code: Code, lines: tuple[str, ...]) -> bool:
    return bool(lines) and all(line in code for line in lines)


def suspects(change: tuple[str, ...], signature: str, traceback: str) -> tuple[str, ...]:
    """The lines of a change that the traceback quotes and that hold the name which the error misses, or else all."""
    names = _NAMED.findall(signature)
    name = names[0 if "cannot import name" in signature else -1].rpartition(".")[2] if names else ""
    quoted = set(_nested("\n".join(line.strip() for line in traceback.splitlines())))
    named = [
        line
        for line, text in zip(change, shown(change), strict=True)
        if name and name in re.findall(r"\w+", text) and not quoted.isdisjoint(line.split("\n"))
    ]
    return tuple(named) or change


def only_settings(lines: tuple[str, ...]) -> bool:
    return all(map(_SETTING.fullmatch, shown(lines)))


def bannable(lines: tuple[str, ...]) -> bool:
    return 0 < len(lines) <= _LONGEST_BAN


def _nested(text: str) -> Iterator[str]:
    above: list[tuple[int, str]] = []
    for raw in text.splitlines():
        line = " ".join(_COMMENT.sub("", raw).split())
        if not re.search(r"\w", line):
            continue
        indent = len(raw) - len(raw.lstrip())
        above = [*(each for each in above if each[0] < indent), (indent, line)]
        yield "\n".join(part for _, part in above)
