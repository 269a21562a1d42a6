"""The commands on a page, and whether each is run or marked as needing what CI lacks.

Commands go in `sh` blocks. One that CI cannot run starts with a comment such as `# Needs a GPU.` A `surefoot` command
in a sentence counts as run if some block has it with each of its flags. mentions.md has the blocks that no page has.
"""

import re
import shlex
import textwrap
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from readme.machine import ROOT

README = ROOT / "README.md"
MANUAL = [*sorted(ROOT.glob("docs/**/*.md")), Path(__file__).resolve().with_name("mentions.md")]
LACKS = ("a GPU", "a key", "a login", "a cluster", "another machine", "the internet", "a quiet machine")
_SHELLS = ("sh", "bash", "shell")
_FENCE = re.compile(r"^ *```(\w*).*\n((?s:.*?))^ *```", re.MULTILINE)
_COMMAND = re.compile(r"^(?:\$ |(?:surefoot|pip|git|make|uv|python3?) [a-z.-])", re.MULTILINE)


def runnable(page: Path) -> list[list[str]]:
    """The commands of each block, but for those that the README's own run or .ci/run has made."""
    made = set() if page == README else {line for block in runnable(README) for line in block}
    blocks = (
        [line for line in _lines(text) if not _left_to_ci(line) and not (_installs(line) and line in made)]
        for text in _shell_blocks(page)
        if not _mark(text)
    )
    return [block for block in blocks if block]


def programs(page: Path) -> list[str]:
    found = _FENCE.findall(page.read_text(encoding="utf-8"))
    return [textwrap.dedent(text) for language, text in found if language == "python"]


def faults(page: Path) -> Iterator[str]:
    text = page.read_text(encoding="utf-8")
    for language, block in _FENCE.findall(text):
        if language not in _SHELLS and (command := _COMMAND.search(textwrap.dedent(block))):
            yield f"{page.name}: put `{command.string[command.start() :].splitlines()[0]}` in an sh block, to be run."
    for block in _shell_blocks(page):
        if (mark := _mark(block)) and not any(lack in mark for lack in LACKS):
            yield f"{page.name}: `{mark}` must name what CI lacks: {', '.join(LACKS)}."
        for script in re.findall(r"\bbenchmarks/[\w/]+\.py", block):
            if not (ROOT / script).exists():
                yield f"{page.name}: there is no {script}."
    ci = set(_lines((ROOT / ".ci/run").read_text()))
    for target in sorted(set(re.findall(r"\bmake test[\w-]*", text)) - ci):
        yield f"{page.name}: .ci/run does not run `{target}`."
    for span in re.findall(r"`([^`]+)`", _FENCE.sub("", text)):
        if span.startswith("python benchmarks/"):
            yield f"{page.name}: put `{span}` in an sh block, and mark what it needs."
        for missing in sorted(_uses(span) - _used_in_blocks()):
            yield f"{page.name}: no block has `surefoot {missing}`. Add one to tests/readme/mentions.md."


def _shell_blocks(page: Path) -> list[str]:
    found = _FENCE.findall(page.read_text(encoding="utf-8"))
    return [textwrap.dedent(text) for language, text in found if language in _SHELLS]


def _mark(block: str) -> str | None:
    return block.splitlines()[0] if block.startswith("# Needs ") else None


def _lines(block: str) -> Iterator[str]:
    """A command goes on after a backslash, or until its quotes close. Its comment goes, since that may name a flag."""
    command = ""
    for line in block.replace("\\\n", " ").splitlines():
        command += line
        try:
            words = shlex.split(command, comments=True)
        except ValueError:
            command += "\n"
            continue
        if words:
            yield re.sub(r"""('[^']*'|"[^"]*")|\s+#.*""", r"\1", command)
        command = ""
    if command:
        yield command


def _left_to_ci(line: str) -> bool:
    """The test targets would start this again."""
    return line.startswith("make test")


def _installs(line: str) -> bool:
    return line.startswith(("pip install", "make demo"))


def _uses(text: str) -> set[str]:
    """`surefoot rules show 3 --json` uses "rules", "rules show" and "rules --json"."""
    found = set()
    for name, rest in re.findall(r"(?:^|[|&;] *|-- |=\S+ )surefoot\s+([a-z]+)([^#|&;]*)", text):
        words = re.findall(r"(?<=\s)--?[a-z][a-z-]*", rest)
        words += re.findall(r"^ ([a-z]+)", rest) if name == "rules" else []
        found |= {name, *(f"{name} {word}" for word in words if word != "--help")}
    return found


@cache
def _used_in_blocks() -> set[str]:
    blocks = (block for page in (README, *MANUAL) for block in _shell_blocks(page))
    return {use for block in blocks for line in _lines(block) for use in _uses(line)}
