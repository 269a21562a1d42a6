"""The goal and constraints in a `program.md`, without its orders to run the loop."""

import re
from pathlib import Path

from surefoot.core.config.task import Task
from surefoot.core.text import printable

MAX_GOAL = 6000

_LOOP_HEADING = re.compile(r"#+(?:\W*\d*\W*set-?up\s*$|.*\b(?:loop|logging|output format)\b)", re.I)
_LOOP_ORDER = re.compile(
    r"\bgit (?:commit|reset|checkout|revert|add|stash|branch|push)\b|results\.tsv|run\.log|loop forever"
    r"|(?-i:NEVER STOP)|\bfirst run\b.*\bbaseline\b|\byou launch\b",
    re.I,
)
# In a section about the loop, a sentence like this is still a constraint on the code.
_CONSTRAINT = re.compile(r"\b(?:must|do not|don't|never|at most|at least|under|within|no more than)(?: \S+){2}", re.I)
_ABOUT_THE_LOOP = re.compile(r"\b(?:branch|commit|human|tsv|log|experiment|discard|ask|loop|minutes?|run)s?\b", re.I)


def read_goal(project: Path, task: Task) -> str:
    """The config's `goal`, then what `program.md` adds."""
    program = project / "program.md"
    text = program.read_text(encoding="utf-8-sig", errors="replace") if program.is_file() else ""
    goal = printable(f"{task.goal}\n\n{without_loop(text)}").strip()
    return goal if len(goal) <= MAX_GOAL else goal[:MAX_GOAL] + "\n[cut: the rest is in program.md]"


def without_loop(program: str) -> str:
    """A section goes only if it is headed as one about the loop and holds an order to run it. Its constraints stay."""
    kept: list[str] = []
    for heading, lines in _sections(program):
        if _LOOP_HEADING.match(heading) and any(map(_LOOP_ORDER.search, lines)):
            sentences = (sentence for line in lines for sentence in _sentences(line))
            kept += [each for each in sentences if _CONSTRAINT.search(each) and not _ABOUT_THE_LOOP.search(each)]
        else:
            # Its headings nest under the brief's own.
            kept += [
                heading and f"##{heading}",
                *(rest for line in lines if (rest := _without_orders(line)) is not None),
            ]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(kept)).strip()


def _sections(program: str) -> list[tuple[str, list[str]]]:
    sections: list[tuple[str, list[str]]] = [("", [])]
    fenced = False
    for line in program.splitlines():
        fenced ^= line.lstrip().startswith("```")
        if line.startswith("#") and not fenced:
            sections.append((line, []))
        else:
            sections[-1][1].append(line)
    return sections


def _sentences(line: str) -> list[str]:
    return [part for part in re.split(r"(?<=\D[.!?])\s+", line) if not _LOOP_ORDER.search(part)]


def _without_orders(line: str) -> str | None:
    return (" ".join(_sentences(line)) or None) if _LOOP_ORDER.search(line) else line
