"""A crash that shows only in the output, because a wrapper script or a `try` swallowed the exit code."""

import ast
import re
from collections.abc import Collection
from pathlib import Path

from surefoot.core.run import Failure, ScoreForm
from surefoot.metrics.failures.signatures import diagnose
from surefoot.metrics.reading import Reading

_OUTERMOST_FRAME = re.compile(r'Traceback \(most recent call last\):\n.*File "([^"\n]+)", line (\d{1,9}), in (\S+)')
_FIGURE = re.compile(r"[:=] ?-?\d*\.\d")
_CLOSING_LINES = 6
_MOST_TRACEBACKS = 8
_LARGEST_SCRIPT = 2**20


def hidden_crash(
    reading: Reading, like: ScoreForm | None, cwd: Path | None = None, scripts: Collection[str] = ()
) -> tuple[Failure | None, bool]:
    """The error in the output of a command that ended well, and whether it ended the work.

    `like` is the baseline's form, and `cwd` has the code. The exit code of `scripts` is known, so it has the last word.
    """
    tail = reading.tail
    _, line, after = tail.rpartition(reading.line) if reading.line else ("", "", "")
    after = after if line else _ending(tail)
    late = diagnose(after, None)
    # A pipe can hold the score back until after the traceback. Only the baseline shows whether one belongs there.
    early = _has_uncaught(tail, cwd, scripts)
    failure = late or diagnose(tail, 1 if early else None)
    if failure is None or failure.signature.startswith("BrokenPipeError"):
        return None, False
    if like and failure.signature == like.survived:
        return failure, False
    if (early and like and like.kind) or (late and _has_uncaught(after, cwd, scripts)):
        return failure, True
    if late and not _OUTERMOST_FRAME.search(after):
        return failure, late.signature.startswith(("crashed:", "killed:"))
    return failure, bool(late and like and reading.form.kind == like.kind and reading.form.prints < like.prints)


def _has_uncaught(text: str, cwd: Path | None, scripts: Collection[str]) -> bool:
    frames = set(_OUTERMOST_FRAME.findall(text)[-_MOST_TRACEBACKS:])
    return any(
        _is_uncaught(file, int(line), name, cwd) for file, line, name in frames if Path(file).name not in scripts
    )


def _ending(tail: str) -> str:
    """With no score in sight, a traceback counts only if few lines follow it, and none with a figure."""
    start = tail.rfind("Traceback (most recent call last)")
    rest = [line for line in tail[max(start, 0) :].split("\n")[1:] if line and not line.startswith(" ")]
    if start >= 0 and len(rest) <= _CLOSING_LINES and not any(map(_FIGURE.search, rest[1:])):
        return tail[start:]
    return "\n".join(tail.split("\n")[-3:])


def _is_uncaught(file: str, line: int, function: str, cwd: Path | None) -> bool:
    """A traceback starts at the frame that caught the error, or at the program's first if none did."""
    if function not in ("<module>", "_run_module_as_main"):
        return False
    try:
        path = (cwd / file).resolve() if cwd else None
        readable = path and path.suffix == ".py" and path.is_file() and path.stat().st_size < _LARGEST_SCRIPT
        tree = ast.parse(path.read_bytes() if path and readable else "")
    except (OSError, SyntaxError, ValueError, RecursionError):
        return True
    tries = (node for node in ast.walk(tree) if isinstance(node, ast.Try))
    around = (node for node in tries if node.lineno < line <= (node.body[-1].end_lineno or 0))
    bodies = ("\n".join(map(ast.unparse, handler.body)) for node in around for handler in node.handlers)
    return not any(re.search("exc|traceback", body) and not re.search(r"\braise\b|exit\(", body) for body in bodies)
