"""The exception at the root of the Python tracebacks in an output."""

import re
from dataclasses import dataclass

from surefoot.metrics.text.numbers import NUMBER

# What launchers, loggers and exception groups put before each line.
_PREFIX = re.compile(
    r"^(?:\[(?:rank|default)? ?\d+\]: ?|\[\d+,\d+\]<std\w+>: ?|\([\w.]* ?pid=\d+[^)]*\) ?| *\d+: | +\| "
    r"|[\w.-]+ +\| (?!\s*\w+ +\|)|\[?\d{4}-\d\d-\d\d[T ][\d:.,]+Z?\]? )+"
)
_FRAME = re.compile(r'\s*File "[^"]+", line \d+(?:, in (\S+))?')
_RAISED = re.compile(r"(?:[A-Za-z_][\w<>]*\.)*([A-Za-z_]\w*)(?:\(\w+\))?(?::\s*(.*))?")
_ERROR_NAME = re.compile(r"[A-Z]\w*(?:Error|Exception|Interrupt)")
_CHAINED = ("The above exception was the direct cause", "During handling of the above exception")
_WRAPPER = re.compile(
    r"(?:ChildFailedError|ProcessRaisedException|ProcessExitedException|CalledProcessError|RayTaskError"
    r"|_?RemoteTraceback|\w*ExceptionGroup|BrokenProcessPool|Empty|StopIteration|SystemExit):"
    r"|\w+: (?:Caught \w+ in |DataLoader worker .* exited unexpectedly)"
)
# What the other workers raise once one of them has died.
_AFTERMATH = re.compile(
    r"(?:KeyboardInterrupt|SignalException|BrokenPipeError|EOFError|ConnectionResetError|Dist\w+Error):"
    r"|.*(?:Connection (?:closed|reset) by|NCCL communicator was aborted)"
)


@dataclass(frozen=True, slots=True)
class Raised:
    """An exception on line `line` of a traceback that begins at `start`. `function` and `source` raised it."""

    kind: str
    message: str
    start: int
    line: int
    function: str = ""
    source: str = ""
    chained: bool = False

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"

    @property
    def is_wrapper(self) -> bool:
        return _WRAPPER.match(str(self)) is not None


def without_prefix(line: str) -> str:
    return _PREFIX.sub("", line)


def root_cause(lines: list[str]) -> Raised | None:
    """The first exception of the last chain, passing over those that only report another process's failure."""
    chains: list[list[Raised]] = []
    for raised in _exceptions(lines):
        if raised.chained and chains:
            chains[-1].append(raised)
        else:
            chains.append([raised])
    if not chains:
        return None
    causes = [next((raised for raised in chain if not raised.is_wrapper), chain[-1]) for chain in chains]
    own = [raised for raised in causes if not raised.is_wrapper]
    launched = len(own) < len(causes)
    first_hand = [raised for raised in own if not (launched and _AFTERMATH.match(str(raised)))]
    return (first_hand or own or causes)[-1]


def _exceptions(lines: list[str]) -> list[Raised]:
    found = []
    start: int | None = None
    function = source = ""
    chained = ignored = False
    for at, line in enumerate(lines):
        if line.startswith("Exception ignored"):
            ignored = True
        elif line.lstrip().startswith(_CHAINED):
            chained = True
        elif "Traceback (most recent call last)" in line:
            start = at if start is None else start
        elif frame := _FRAME.match(line):
            start = at if start is None else start
            function, source = frame[1] or "", "".join(lines[at + 1 : at + 2])
        elif match := _raised_on(line, after_frame=start is not None and lines[at - 1].startswith("  ")):
            message = match[2] or ("" if match[2] is None else _next_text(lines, at))
            source = source.strip() if source.startswith("  ") else ""
            if not ignored:
                found.append(Raised(match[1], message, at if start is None else start, at, function, source, chained))
            start, function, source, chained, ignored = None, "", "", False, False
    # A line that only looks like an exception, such as a logged and handled one, yields to a real traceback.
    # One of the same kind does not: workers that fail together interleave their lines.
    traced = {raised.kind for raised in found if raised.start < raised.line and not raised.is_wrapper}
    return [r for r in found if r.kind in traced or r.is_wrapper or r.chained or not traced]


def _raised_on(line: str, after_frame: bool) -> re.Match[str] | None:
    match = _RAISED.fullmatch(line)
    if not match:
        return None
    if not after_frame and NUMBER.fullmatch(match[2] or ""):
        return None  # a metric, such as MeanSquaredError
    named_like_a_class = match[1][0].isupper() or "." in line.partition(":")[0]
    return match if _ERROR_NAME.fullmatch(match[1]) or (after_frame and named_like_a_class) else None


def _next_text(lines: list[str], at: int) -> str:
    return next((line.strip() for line in lines[at + 1 : at + 4] if re.search(r"\w", line)), "")
