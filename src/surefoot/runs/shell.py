"""Noticing that a program failed, where the shell would hide it behind `| tee` or `; echo done`.

`set -o pipefail` will not do: dash may lack it, it says nothing of `;`, and it fails `yes | python train.py`.

Tools such as `grep`, `rm` and `tee` may fail, and so may a program whose output `head` cuts off. Inside a wrapper
script, `$(...)`, a here-document or a `case`, no exit code is seen, and only the output can show a crash.
"""

import re
import shlex
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise, takewhile
from pathlib import PurePosixPath

# These only feed, filter or follow a program, and their failure says nothing of it.
_UTILITY = re.compile(
    r"[:.\[]|true|false|test|echo|printf|yes|z?cat|tee|head|tail|[ef]?grep|rg|sed|awk|tr|cut|sort|uniq|wc|ts|seq|ls|date"
    r"|sleep|wait|p?kill|sync|cd|pwd|export|set|unset|source|ulimit|umask|trap|exit|read|which|mkdir|touch|cp|mv|rm"
    r"|rmdir|ln|chmod|nvidia-smi|rocm-smi|git|du|df|free|find|hostname|uname|lscpu|tar|gzip|zip|unzip|rsync|scp|curl"
    r"|wget|aws|gsutil"
)
_RUNS_CODE = re.compile(
    r"(?:python|pypy)[\d.]*|uv|torchrun|accelerate|deepspeed|pytest|make|cargo|node|julia|Rscript|\S+\.(?:py|sh)"
)
# Eight deep, as in `$(( $(nproc) / 2 ))` and beyond. A command with deeper ones runs as it is.
_BRACKETS = reduce(lambda inner, _: rf"""\((?>(?:\\.|'[^']*+'|"[^"]*+"|[^()]|{inner})*)\)""", range(8), "(?!)")
_EXPANSION = rf"\${_BRACKETS}|\$\{{(?>(?:[^{{}}]|\{{[^{{}}]*+\}})*)\}}|`[^`]*+`"
_WORD = rf"""(?>(?:\d*[<>]&|>\||\\.|'[^']*+'|"(?>(?:\\.|{_EXPANSION}|[^"\\])*)"|{_EXPANSION}|[^\s;&|()'"`\\])+)"""
_TOKEN = re.compile(rf"(?>(?:[ \t]|\\\n)*)(?:#[^\n]*+|(?P<word>{_WORD})|(?P<operator>&&|\|\||[;&|()\n])|\Z)", re.DOTALL)
_OPENS = ("do", "then", "else", "{")
_CONDITIONS = ("if", "elif", "while", "until", "!")
_SYNTAX = ("for", "done", "fi", "}", *_CONDITIONS)
_UNSUPPORTED = re.compile(r"<<|\bcase\b.*\besac\b|\(\s*\)\s*\{|&>|\|&|[<>]\(|\[\[\s", re.DOTALL)
_NO_SUBSHELL = re.compile(r"(?<=[^\s;&|(])\(|\(\(")  # an array, a pattern or arithmetic
_QUOTED = re.compile(r"""'[^']*+'|"(?>(?:\\.|[^"\\])*)\"""", re.DOTALL)
_LITERAL = re.compile(r"""'[^']*+'|"[^"$`\\]*+\"""")
_NO_FILE = {"-c": "<string>", "-m": "<frozen runpy>"}
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")

_SAID = "[Surefoot: a program in the command ended with exit code "
# 141 is SIGPIPE: the reader had all that it wanted. Descriptor 9 is the log, wherever the command sends its output.
_FUNCTION = f'surefoot_failed() {{ [ "$1" = 141 ] || echo "{_SAID}$1]" >&9; return "$1"; }}; '
_PRELUDE = "exec 9>&2; "
_REPORT = re.compile(re.escape(_SAID).encode() + rb"(\d+)\]\n")


@dataclass(frozen=True, slots=True)
class _Command:
    """A program with its arguments, from `start` to `end` of the command line, and the operator after it."""

    words: tuple[str, ...]
    start: int
    end: int
    then: str
    is_condition: bool = False

    @property
    def path(self) -> str:
        return next((word for word in self.words if not _ASSIGNMENT.match(word)), ":").strip("'\"")

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def is_program(self) -> bool:
        return not (_UTILITY.fullmatch(self.name or ".") or self.name in _SYNTAX or re.match(r"\d*[<>]", self.path))

    @property
    def runs_own_code(self) -> bool:
        return "/" in self.path or any(_RUNS_CODE.fullmatch(word) for word in self.words)

    @property
    def scripts(self) -> set[str]:
        """As a traceback would name them."""
        names = {PurePosixPath(word.strip("'\"")).name for word in self.words if " " not in word}
        return names | {file for option, file in _NO_FILE.items() if option in names and "python" in self.name}

    @property
    def inner_line(self) -> str:
        """What `bash -c` is given, with its quotes, unless the outer shell fills in a part of it."""
        given = (word for option, word in pairwise(self.words) if re.fullmatch(r"-[a-z]*c", option))
        return next(filter(_LITERAL.fullmatch, given), "") if self.name in ("sh", "bash") else ""

    @property
    def stops_reading(self) -> bool:
        return self.name == "head" or ("grep" in self.name and any(re.match(r"-\w*[qm]", w) for w in self.words))


class WatchedCommand:
    """`text` does what `command` does, and tells `without_reports` of each program that fails on the way.

    `||` says that a failure is expected, unless the command `must_finish` and has no other program.
    `scripts` are the files that the command itself starts, so that their exit code is known or was waived.
    """

    def __init__(self, command: str, *, must_finish: bool) -> None:
        commands = _commands(command)
        self.text, self.code = command, 0
        self._has_steps = sum(each.is_program for each in commands) > 1
        seen = (each for at, each in enumerate(commands) if not _may_be_cut_off(commands, at))
        self.scripts = {script for each in seen for script in each.scripts}
        if (text := _watched(command, must_finish)) != command:
            self.text = _PRELUDE + text

    def without_reports(self, chunk: bytes) -> bytes:
        """Sets `code` to that of the first failure. A report is one short write to a pipe, so no chunk cuts it."""
        if report := self.text.startswith(_PRELUDE) and _REPORT.search(chunk):
            self.code = self.code or int(report[1])
            return _REPORT.sub(b"", chunk)
        return chunk

    @property
    def advice(self) -> str:
        said = "One of the command's steps failed. If that step is allowed to, add `|| true` after it."
        return said if self.code and self._has_steps else ""


def _watched(line: str, must_finish: bool) -> str:
    commands, text = _commands(line), line
    hides_codes = any(each.then not in ("&&", "") for each in commands)
    for at, each in reversed(list(enumerate(commands))):
        if not _matters(commands, at, must_finish):
            continue
        program = line[each.start : each.end]
        if (inner := each.inner_line) and (watched := _watched(inner[1:-1], must_finish)) != inner[1:-1]:
            program = program.replace(inner, shlex.quote(watched), 1)
        if hides_codes:
            program = f"{{ {program.removeprefix('exec ')} || surefoot_failed $?; }}"
        text = text[: each.start] + program + text[each.end :]
    return line if text == line else _FUNCTION + text


def _matters(commands: list[_Command], at: int, must_finish: bool) -> bool:
    this, later = commands[at], commands[at + 1 :]
    if not this.is_program or this.is_condition or (this.words[0] == "exec" and this.then != "|"):
        return False
    if _may_be_cut_off(commands, at):
        return False
    after = next((each.then for each in commands[at:] if each.then not in ("&&", "|")), "")
    if after == "||":
        gives_a_figure = any(re.search(r"[:=] ?-?[\d.]", " ".join(each.words)) for each in later)
        return (
            must_finish and this.runs_own_code and sum(each.is_program for each in commands) == 1 and not gives_a_figure
        )
    if after == "&":
        names = {each.name for each in later}
        return "wait" in names and not names & {"kill", "pkill"}
    # Steps such as `module load cuda;` often fail to no effect.
    return this.runs_own_code or this.then == "|" or not any(each.is_program for each in later)


def _may_be_cut_off(commands: list[_Command], at: int) -> bool:
    """Whether a later part of its pipe may stop reading, which makes Python fail."""
    piped = takewhile(lambda pair: pair[0].then == "|", pairwise(commands[at:]))
    return any(reader.stops_reading for _, reader in piped)


def _commands(line: str) -> list[_Command]:
    """None of them, if the line has syntax that is not followed here."""
    commands: list[_Command] = []
    words: list[re.Match[str]] = []
    at, in_condition, bare = 0, False, ""
    while True:
        if not (token := _TOKEN.match(line, at)):
            return []
        at, operator = token.end(), token["operator"] or ""
        if operator == "(" and _NO_SUBSHELL.match(line, at - 1):
            return []
        bare += _QUOTED.sub("_", token[0]) if token["word"] or operator else ""
        if word := token["word"]:
            if not words and word in (*_OPENS, *_CONDITIONS):
                in_condition = word in _CONDITIONS or (in_condition and word == "{")
            else:
                words.append(token)
        if words and (operator or at == len(line)):
            texts = tuple(each["word"] for each in words)
            commands.append(_Command(texts, words[0].start("word"), words[-1].end(), operator, in_condition))
            words = []
        elif commands and commands[-1].then == ")" and operator:
            commands[-1] = replace(commands[-1], then=operator)
        if at == len(line):
            return [] if _UNSUPPORTED.search(bare) else commands
