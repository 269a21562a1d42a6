"""The flags and kinds of value that several commands share, so that they read alike everywhere."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import click


class _AboveZero(click.ParamType):  # type: ignore[type-arg]  # generic only in newer versions
    """Click's own ranges speak of "float range" and "x>=1"."""

    def __init__(self, name: str, kind: type[int] | type[float]) -> None:
        self.name, self._kind = name, kind

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        with suppress(ValueError):
            if (number := self._kind(value)) > 0:
                return number
        raise click.BadParameter(f"{value!r} is not a {self.name} above 0.", ctx, param)


COUNT = _AboveZero("whole number", int)
AMOUNT = _AboveZero("number", float)
PATH = click.Path(path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def _destination(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    """Refused before the work, which may take hours."""
    from surefoot.report.page.saving import check_destination

    if path:
        check_destination(path)
    return path


study_option = click.option(
    "--study", "name", metavar="NAME", help="The name of the study to use.  [default: the latest]"
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")
out_option = click.option(
    "--out", type=PATH, metavar="FILE", callback=_destination, help="Also write the result to this HTML file."
)
new_option = click.option(
    "--new",
    is_flag=True,
    help="Start another study from your current files. It retests the kept changes that you have not merged.",
)
fresh_option = click.option(
    "--fresh", is_flag=True, help="Start another study, as --new does, but without the last study's changes."
)
runs_option = click.option(
    "--runs", type=COUNT, metavar="N", help="The study's total number of runs, those already made included."
)
hours_option = click.option(
    "--hours", type=AMOUNT, metavar="H", help="The study's total time in hours, final runs included."
)
usd_option = click.option(
    "--usd", type=AMOUNT, metavar="D", help="The most that the study's agents may cost, in US dollars."
)
no_run_option = click.option("--no-run", is_flag=True, help="Write the files, but run nothing.")
pattern_option = click.option(
    "--metric-pattern",
    metavar="REGEX",
    help="A regular expression that finds the score in the output, with a group around the number.",
)

ARM_HELP = """An arm is one way to run a study. Name a preset, an agent or a .toml file of settings, or write `default`
for the task as it is. Join several with `+`.

An arm can also give the agent a memory. `stateful` keeps its conversation and notes through all the tasks, and `reset`
keeps them only within each. `matched` passes on written insights from earlier tasks, and `cards=FOLDER` reads them from
a folder.
"""


def choice(*words: str) -> click.Choice[str]:
    return click.Choice(words, case_sensitive=False)


def echo_json(value: object) -> None:
    click.echo(json_text(value))


def json_text(value: object) -> str:
    """Records become objects. JSON has no NaN or infinity, so those become null."""
    from pydantic_core import to_jsonable_python

    return json.dumps(to_jsonable_python(value, inf_nan_mode="null"), indent=2)
