"""`surefoot init`."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from surefoot.cli.log_options import log_options
from surefoot.cli.run import drive
from surefoot.core.errors import SurefootError
from surefoot.core.text import printable
from surefoot.engine.configuration import Table
from surefoot.engine.study import Study
from surefoot.logs import Log
from surefoot.onboarding.findings import findings
from surefoot.onboarding.first_run import baseline_lines, read_memory, remember
from surefoot.onboarding.project import has_score, propose, save

_HOMES = {"use": "agent", "command": "agent", "runs": "budget", "hours": "budget"}


@click.command()
@click.option("--run", metavar="COMMAND", help="Trains and evaluates once.")
@click.option("--edit", metavar="GLOB", multiple=True, help="Files that an agent may change. Can be repeated.")
@click.option("--timeout", metavar="TIME", help="Ends a run that takes longer, such as 90s or 10m.")
@click.option("--agent", "use", metavar="NAME", help="tuner (the default), claude, codex, opencode or provider:model.")
@click.option("--agent-command", "command", metavar="COMMAND", help="Your own program that edits files, as the agent.")
@click.option("--runs", type=click.IntRange(min=1), help="The budget in runs.")
@click.option("--hours", type=float, help="The budget in hours.")
@click.option("--build", metavar="COMMAND", help="Runs before each run.")
@click.option("--score", metavar="COMMAND", help="Reads the run's SUREFOOT_OUT, and prints the metric.")
@click.option("--holdout", metavar="COMMAND", help="Like --score, on data that never steers the search.")
@click.option("--hide", metavar="PATH", multiple=True, help="Only --score and --holdout read it. Can be repeated.")
@click.option("--input", "inputs", metavar="PATH", multiple=True, help="More data to link in. Can be repeated.")
@click.option("--metric-file", metavar="PATH", help="A JSON or CSV file in which the run writes the metric.")
@click.option("--metric-pattern", metavar="REGEX", help="Finds the metric in the output, with a group for its value.")
@click.option("--force", is_flag=True, help="Write surefoot.toml afresh, and start a new study.")
@click.option("--no-baseline", is_flag=True, help="Run nothing.")
@click.option(
    "--from",
    "log",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="An experiment log, such as results.tsv, to remember. --status, --zero and --decimal say how to read it.",
)
@log_options
def init(read: partial[Log], log: Path | None, force: bool, no_baseline: bool, **given: Any) -> None:
    """Write surefoot.toml for the project in this folder, and try the baseline.

    What the files settle needs no flag. After a failure, run it again with just the flag that was wrong.
    """
    given |= {name: read.keywords[name] for name in ("metric", "direction")}
    project = Path.cwd().resolve()
    proposal = propose(project, _flags(given), force, click.prompt if sys.stdin.isatty() else None)
    memory = read_memory(log, read, proposal.config.task) if log else None
    new = force and has_score(project)
    _say(save(proposal), "", *(f"  {line}".rstrip() for line in proposal.text.splitlines()))
    _say(*findings(project, proposal.config, proposal.files), "")
    if proposal.obstacle:
        _say(
            proposal.obstacle,
            "To name one now: `surefoot init --agent claude` (or codex, opencode, provider:model).",
            "",
        )
    if memory or new or not no_baseline:
        study = Study.open(project, new=new)
        if memory:
            _say(remember(study, memory))
        if not no_baseline:
            _try_baseline(study, project)
    _say(f"Next: {'settle that, then ' if proposal.obstacle else ''}`surefoot run`.")


def _flags(given: dict[str, Any]) -> Table:
    flags: Table = {}
    for key, value in given.items():
        if value not in (None, ()):
            flags.setdefault(_HOMES.get(key, "task"), {})[key] = list(value) if isinstance(value, tuple) else value
    return flags


def _try_baseline(study: Study, project: Path) -> None:
    try:
        if not has_score(project):
            drive(study, baseline_only=True)
    except SurefootError as error:
        raise SurefootError(f"{error}\nTo correct a flag, give `surefoot init` just that one.") from error
    _say(*baseline_lines(study))


def _say(*lines: str) -> None:
    click.echo(printable("\n".join(lines)))


# Here the metric is the task's, and only by way of that a column of the log.
for _option in init.params:
    if isinstance(_option, click.Option) and _option.name == "metric":
        _option.metavar, _option.help = "NAME", "The metric, as the run prints it."
init.params.sort(key=lambda option: option.name not in ("run", "edit", "metric", "direction"))
