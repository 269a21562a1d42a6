"""Tells the user what a study would tune, vary and protect."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from surefoot.agents.tuner import survey, tunable
from surefoot.core.config import Config
from surefoot.core.text import one_line
from surefoot.source.protection import protected_lines
from surefoot.source.reading import LARGEST
from surefoot.source.seeds import find_seeds, may_hold_seeds
from surefoot.store import survey as listing
from surefoot.store.objects import as_text, read_blob
from surefoot.store.paths import local

_MOST_ROWS = 30


def findings(project: Path, config: Config, files: Mapping[str, str]) -> Iterator[str]:
    """Lines to print. `files` are the editable ones."""
    if uses_tuner(config):
        axes = tunable(files, config)
        yield from _table("The tuner changes:", [(axis.name, axis.setting.number.text, axis.range) for axis in axes])
        spared = [setting for setting in survey(files, config) if setting.left_alone not in (None, "is a seed")]
        spared.sort(key=lambda setting: not setting.name.isupper())  # constants are what a user looks for
        yield from _table("The tuner leaves alone:", [(s.name, str(s.left_alone)) for s in spared], most=6)
    seeds = find_seeds({**_seed_files(project), **files}, config.task)
    judged = [("varied" if s.varied else "fixed", f"{s.path}:{s.line}", s.text, s.reason) for s in seeds]
    yield from _table("Seeds (`fixed_seeds` and `varied_seeds` overrule these):", judged, len(judged))
    if not seeds:
        yield from ("", "No seed is written in the code. Each run has its own in SUREFOOT_SEED.")
    guarded = {
        f"{path}:{line.line}": line.commented[0] if line.commented else line.text
        for path, text in files.items()
        for line in protected_lines(path, text, config.task.protect)
    }
    yield from _table("Protected lines:", list(guarded.items()))


def uses_tuner(config: Config) -> bool:
    return config.agent.for_role("editor").kind == "tuner"


def _seed_files(project: Path) -> dict[str, str]:
    found = listing.survey(project)
    paths = [path for path, about in found.files.items() if may_hold_seeds(path) and about.st_size <= LARGEST]
    blobs = {local(found.subfolder, path): read_blob(found.root / path) for path in paths}
    return {path: as_text(blob.data) or "" for path, blob in blobs.items() if blob}


def _table(heading: str, rows: Sequence[Sequence[str]], most: int = _MOST_ROWS) -> Iterator[str]:
    if not rows:
        return
    cells = [[one_line(cell, 80) for cell in row] for row in rows[:most]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    yield from ("", heading)
    for row in cells:
        yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()
    if len(rows) > most:
        yield f"  and {len(rows) - most} more"
