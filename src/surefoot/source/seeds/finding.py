"""Finds the seeds written in source and config files, and says which are training's."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from surefoot.core.config.task import Task
from surefoot.source.notebooks import as_scripts, where
from surefoot.source.number import Number, line_of, rewrite_files
from surefoot.source.reach import is_editable
from surefoot.source.reading import read, readable
from surefoot.source.seeds.roles import holds_seed, should_vary

_MENTION = re.compile(r"seed|rng|random(?:_?state|\(|\.key)|pcg64|mt19937|philox|srand")
COMMAND = "`run`.sh"  # the name under which the task's command is read
MODULUS = 2**31 - 1  # every library takes a seed below this
_STRIDE = 1_000_003  # so that one run's second seed is not the next run's first


@dataclass(frozen=True, slots=True)
class Seed:
    """`text` is the seed's line without its indentation, and `reason` says why it is `varied` or not."""

    number: Number
    text: str
    varied: bool
    reason: str
    by_user: bool = False

    @property
    def path(self) -> str:
        return self.number.place.path

    @property
    def line(self) -> int:
        return self.number.line

    @property
    def in_command(self) -> bool:
        return self.path == COMMAND


def mentions_seeds(text: str) -> bool:
    return bool(_MENTION.search(text.lower()))  # nine times as fast as a pattern that ignores case


def find_seeds(files: Mapping[str, str], task: Task) -> list[Seed]:
    """Every seed, by path and then in order. `files` holds protected files as well as editable ones."""
    related = {path: files[path] for path in sorted(files) if readable(path) and mentions_seeds(files[path])}
    numbers = (number for path, text in related.items() for number in read(path, text).numbers)
    return [_seed(number, files, task) for number in numbers if holds_seed(number, related)]


def _seed(number: Number, files: Mapping[str, str], task: Task) -> Seed:
    path = number.place.path
    line = line_of(files[path], number)
    if any(re.search(pattern, line) for pattern in task.fixed_seeds):
        return Seed(number, line.strip(), False, "matches `fixed_seeds`", by_user=True)
    if any(re.search(pattern, line) for pattern in task.varied_seeds):
        return Seed(number, line.strip(), True, "matches `varied_seeds`", by_user=True)
    return Seed(number, line.strip(), *should_vary(number, files, path == COMMAND or is_editable(path, task)))


def fresh_values(seeds: Sequence[Seed], seed: int) -> dict[Number, str]:
    """The first training seed becomes `seed`. Equal seeds stay equal, and others differ."""
    varied = [found.number for found in seeds if found.varied]
    ranks = {value: rank for rank, value in enumerate(dict.fromkeys(number.value for number in varied))}
    return {number: str((seed + ranks[number.value] * _STRIDE) % MODULUS) for number in varied}


def only_seeds_differ(before_files: Mapping[str, str], after_files: Mapping[str, str], task: Task) -> bool:
    """Whether a seed's value changed, and nothing else but blank lines and comments on the seeds' own lines."""
    before_files, after_files = as_scripts(before_files), as_scripts(after_files)
    before, after = find_seeds(before_files, task), find_seeds(after_files, task)
    moved = [seed.number.value for seed in before] != [seed.number.value for seed in after]
    return moved and _without(before, before_files) == _without(after, after_files)


def _without(seeds: list[Seed], files: Mapping[str, str]) -> dict[str, str]:
    masked = rewrite_files(files, {seed.number: "\0" for seed in seeds})
    bare = {path: re.sub(r"(\0[^#\r\n]*?)[ \t]*#[^\r\n]*", r"\1", text) for path, text in masked.items()}
    return {**files, **{path: "\n".join(filter(str.strip, text.splitlines())) for path, text in bare.items()}}


def fixed_seeds_changed(before_files: Mapping[str, str], after_files: Mapping[str, str], task: Task) -> list[str]:
    """A line for each seed of the evaluation that an edit changed, removed or let vary. Moving one is no change.

    A file that no longer parses is passed over: its run fails, and the traceback says more.
    """
    before_files, after_files = as_scripts(before_files), as_scripts(after_files)
    before = [seed for seed in find_seeds(before_files, task) if not seed.varied]
    after = [seed for seed in find_seeds(after_files, task) if not seed.varied]
    lost = (seed for seed in _unmatched(before, after) if not read(seed.path, after_files.get(seed.path, "")).broken)
    return [f"{where(seed.path, before_files[seed.path], seed.line)}: {seed.text}" for seed in lost]


def _unmatched(before: list[Seed], after: list[Seed]) -> list[Seed]:
    """Seeds pair up by value: first under the same name, then under any, which allows for renaming."""
    before, after = list(before), list(after)
    for by_name in (True, False):
        for seed in list(before):
            same = (other for other in after if other.number.value == seed.number.value)
            if match := next((other for other in same if not by_name or _same_name(seed, other)), None):
                before.remove(seed)
                after.remove(match)
    return before


def _same_name(seed: Seed, other: Seed) -> bool:
    return (seed.path, seed.number.name) == (other.path, other.number.name)
