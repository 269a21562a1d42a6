"""Reading surefoot.toml, with its preset and the command's flags."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from surefoot.core.config import Config
from surefoot.core.errors import SurefootError
from surefoot.core.study_event import Configured
from surefoot.runs.secrets import declare_keys
from surefoot.work.toml_files import Table, read_table, shaped

CONFIG_FILE = "surefoot.toml"
PRESETS = Path(__file__).parent.parent / "presets"


def find_project(start: Path) -> Path:
    """The nearest folder, from `start` upward, that holds surefoot.toml."""
    start = start.resolve()
    for folder in (start, *start.parents):
        if (folder / CONFIG_FILE).is_file():
            return folder
    raise SurefootError(f"There is no {CONFIG_FILE} in {start} or above it. Write one with `surefoot init`.")


def load_config(project: Path, preset: str | None = None) -> Config:
    return validate(configure(read_table(project / CONFIG_FILE), {"preset": preset} if preset else {}).config)


def configure(written: Table, flags: Table) -> Configured:
    """The file overrides the preset that it names. A preset given as a flag overrides the file."""
    if "preset" in flags:
        table = merged(merged(written, _preset(flags["preset"])), flags)
    else:
        table = merged(merged(_preset(written.get("preset")), written), flags)
    declare_keys(written)  # a key is still one where a flag replaces its agent
    validate(table)
    return Configured(table, written, flags)


def merged(base: Table, over: Mapping[str, Any]) -> Table:
    return base | {
        key: merged(base[key], value) if isinstance(value, dict) and isinstance(base.get(key), dict) else value
        for key, value in over.items()
    }


def validate(table: Table) -> Config:
    return shaped(table, Config, CONFIG_FILE)


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def _preset(name: object) -> Table:
    if name is None:
        return {}
    if name not in preset_names():
        raise SurefootError(f"There is no preset named {name!r}. There are: {', '.join(preset_names())}.")
    return read_table(PRESETS / f"{name}.toml")
