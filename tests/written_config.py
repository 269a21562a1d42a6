"""A project's surefoot.toml, as it is written."""

import tomllib
from pathlib import Path
from types import SimpleNamespace


def section(name: str, project: Path = Path()) -> SimpleNamespace:
    return SimpleNamespace(**tomllib.loads((project / "surefoot.toml").read_text())[name])


def found(heading):
    """The rows of one table in the comments that `init` leaves in surefoot.toml."""
    table = Path("surefoot.toml").read_text().partition(f"\n# {heading}")[2].partition("\n#\n")[0]
    return [row.removeprefix("#").strip() for row in table.splitlines()[1:]]
