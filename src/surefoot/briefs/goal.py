"""The goal and constraints in a `program.md`, without its orders to run the loop."""

import re
from pathlib import Path

from surefoot.core.config.task import Task
from surefoot.core.text import printable

MAX_GOAL = 6000

_LOOP_HEADING = re.compile(
    r"#+\s*(?:\d+\W+)?(?:set-?up\s*$|.*\b(?:experiment loop|the loop|logging|output format))", re.I
)
_LOOP_ORDER = re.compile(
    r"\bgit (?:commit|reset|checkout|revert|add|stash|branch|push)\b|results\.tsv|run\.log|loop forever|never stop"
    r"|\bfirst run\b|\byou launch\b",
    re.I,
)


def read_goal(project: Path, task: Task) -> str:
    """The config's `goal`, then what `program.md` adds."""
    program = project / "program.md"
    text = program.read_text(encoding="utf-8-sig", errors="replace") if program.is_file() else ""
    goal = printable(f"{task.goal}\n\n{without_loop(text)}").strip()
    return goal if len(goal) <= MAX_GOAL else goal[:MAX_GOAL] + "\n[cut: the rest is in program.md]"


def without_loop(program: str) -> str:
    kept: list[str] = []
    skipped_level, fenced = 0, False
    for line in program.splitlines():
        fenced ^= line.lstrip().startswith("```")
        level = 0 if fenced else len(line) - len(line.lstrip("#"))
        if level and (not skipped_level or level <= skipped_level):
            skipped_level = level if level > 1 and _LOOP_HEADING.match(line) else 0
        if not skipped_level and (rest := _without_orders(line)) is not None:
            # Deeper headings nest under the brief's own.
            kept.append(f"##{rest}" if level else rest)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(kept)).strip()


def _without_orders(line: str) -> str | None:
    if not _LOOP_ORDER.search(line):
        return line
    if _LOOP_ORDER.search(line.partition(":")[0]) and line.lstrip().startswith("**"):
        return None  # a labelled paragraph that is all about the loop
    return " ".join(part for part in re.split(r"(?<=\D[.!?])\s+", line) if not _LOOP_ORDER.search(part)) or None
