"""What a study would tune, vary and protect: in brief for the screen, and in full for the comments of surefoot.toml."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from surefoot.agents.tuner import Choice
from surefoot.core.config import Config
from surefoot.core.config.task import Task
from surefoot.core.text import counted, first_few, one_line
from surefoot.gate.run_time import slowdown_of
from surefoot.report.words import duration
from surefoot.runs.secrets import redact
from surefoot.source.code import Code
from surefoot.source.notebooks import where
from surefoot.source.reach import is_source, worth_reading
from surefoot.source.seeds.finding import Seed
from surefoot.source.untunable import is_declared
from surefoot.store.objects import as_text, read_blob
from surefoot.store.paths import local
from surefoot.store.project.listing import list_files

_MOST_ROWS, _MOST_NAMES = 30, 10
_WIDTH, _LABEL = 80, 13


class Findings:
    """`files` are the editable ones."""

    def __init__(self, project: Path, config: Config, files: Mapping[str, str]) -> None:
        self._config, self._code = config, project_code(project, config.task, files)
        tunes = uses_tuner(config) or config.tuner_shares
        self._choice = Choice(files, config, self._code.protected) if tunes else None

    def summary(self) -> Iterator[str]:
        """A few lines, however large the project is."""
        task, guarded = self._config.task, len(self._protected)
        rows = {
            "Command": one_line(task.run),
            "Metric": f"{one_line(task.metric)} ({'lower' if task.direction == 'min' else 'higher'} is better)",
            "Editable": _some(task.edit, 4),
            "Inputs": _some(task.inputs or (), 4),
            "Agent": self._agent(),
            "Tuned": self._tuned(),
            "Protected": f"No edit may change {counted(guarded, 'line')} of your code." if guarded else "",
            "Seeds": self._seeding(),
            "Time": self._time(),
        }
        for label, text in rows.items():
            first, rest = f"  {label}".ljust(_LABEL), " " * _LABEL
            yield from textwrap.wrap(
                redact(text),
                _WIDTH,
                initial_indent=first,
                subsequent_indent=rest,
                break_long_words=False,
                break_on_hyphens=False,
            )

    def doubts(self) -> Iterator[str]:
        """What the user should put right before the study starts."""
        reporting, plan = self._code.reporting, self._code.seeding
        if reporting and not reporting.prints:
            yield (
                f"No code was found that reports {one_line(self._config.task.metric)}, so an edit could change how it "
                "is worked out. If a library does not do that for you, add those lines to `protect`, or use --score."
            )
        if plan.fixed:
            yield (
                f"No seed that Surefoot can vary reaches the random numbers at {_some(plan.unreached)}. If repeats "
                "tie, the noise is unknown and no gain counts as real. To fix that, seed training with "
                '`int(os.environ["SUREFOOT_SEED"])` once the data are split, or pass `{seed}` in `run`.'
            )

    def details(self) -> list[str]:
        """Tables, each after a blank line."""
        return [*self._settings(), *_table("Protected lines:", self._protected), *self._seeds()]

    def _agent(self) -> str:
        if uses_tuner(self._config):
            return "The tuner, which is free and changes only numbers. For one that writes code, add --agent claude."
        editor = self._config.agent.for_role("editor")
        beside = ", beside a free tuner of numbers" if self._tuned() else ""
        return f"{one_line(editor.use or 'Your command')}{beside}."

    def _tuned(self) -> str:
        return _some([axis.name for axis in self._choice.axes], _MOST_NAMES) if self._choice else ""

    def _seeding(self) -> str:
        plan = self._code.seeding
        if plan.fixed:
            return "Training seems to have a fixed seed. See below."
        if plan.varied:
            return "Training gets a new seed in each run, so repeats show the noise."
        return "Training draws no random numbers that Surefoot can see."

    def _time(self) -> str:
        slowdown = slowdown_of(self._config)
        slow = f" Past {slowdown:g} times the baseline's time it is never kept, and may be ended." if slowdown else ""
        timeout = re.sub(r"(?<=[hm])00[ms]$", "", duration(self._config.task.timeout))
        return f"A run is ended after {timeout}.{slow}"

    @cached_property
    def _protected(self) -> list[tuple[str, str]]:
        found = self._code.reporting
        prints = [(each.line.at, each.line.text) for each in found.prints] if found else []
        pairs = (*prints, *self._code.protected_lines())
        lines = {(place, re.sub(r"""[\s"']""", "", text)): text for place, text in pairs}
        return [(place, text) for (place, _), text in lines.items()]

    def _settings(self) -> Iterator[str]:
        if not self._choice:
            return
        rows = [(axis.name, axis.setting.number.text, axis.range) for axis in self._choice.axes]
        yield from _table("The tuner changes:", rows, len(rows))
        yield from ["", "To leave one of those alone, list its name in `exclude` under [tuner]."] * bool(rows)
        skipped = [setting for setting in self._choice.settings if setting.left_alone not in (None, "is a seed")]
        skipped.sort(key=lambda setting: not is_declared(setting.number))  # those are what a user looks for
        yield from _table("The tuner leaves alone:", [(each.name, str(each.left_alone)) for each in skipped])

    def _seeds(self) -> Iterator[str]:
        plan = self._code.seeding

        def place(seed: Seed) -> str:
            return "`run`" if seed.in_command else where(seed.path, plan.files[seed.path], seed.line)

        rows = [("varied" if s.varied else "fixed", place(s), s.text, s.reason) for s in plan.seeds]
        yield from _table("Seeds (`fixed_seeds` and `varied_seeds` overrule these):", rows, len(rows))
        if plan.reseeded:
            yield from (
                "",
                f"Training would get a fixed seed, so each run gives it a new one at {_some(plan.reseeded)}.",
            )


def uses_tuner(config: Config) -> bool:
    return config.agent.for_role("editor").kind == "tuner"


def project_code(project: Path, task: Task, editable: Mapping[str, str]) -> Code:
    """As it stands in the user's folder."""
    return Code(task, editable, project_sources(project))


def project_sources(project: Path) -> dict[str, str]:
    found = list_files(project)
    blobs = {local(found.subfolder, path): read_blob(found.root / path) for path in filter(is_source, found.files)}
    texts = {path: as_text(blob.data) or "" for path, blob in blobs.items() if blob and not path.startswith("../")}
    return worth_reading(texts)


def _some(names: Sequence[str], most: int = 3) -> str:
    return first_few([one_line(name) for name in names], most)


def _table(heading: str, rows: Sequence[Sequence[str]], most: int = _MOST_ROWS) -> Iterator[str]:
    if not rows:
        return
    # A key that was cut in two would no longer be recognised.
    cells = [[one_line(redact(cell), 80) for cell in row] for row in rows[:most]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    yield from ("", heading)
    for row in cells:
        yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()
    if len(rows) > most:
        yield f"  and {len(rows) - most} more"
