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
from surefoot.onboarding.project import Proposal, has_score, propose, save
from surefoot.onboarding.tabular.problem import Wishes, read_problem
from surefoot.onboarding.tabular.project import check_room, propose_tabular, write_task
from surefoot.onboarding.tabular.wording import inferences

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_TABULAR = ("data", "target", "id", "positive", "test", "sample")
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
    type=_FILE,
    help="An experiment log, such as results.tsv, to remember. --status, --zero and --decimal say how to read it.",
)
@click.option("--data", type=click.Path(exists=True, path_type=Path), help="Start from a table or a folder of them.")
@click.option("--goal", metavar="TEXT", help="What you want, in words. Agents read it.")
@click.option("--target", metavar="COLUMN", help="With --data: the column to predict.")
@click.option("--id", metavar="COLUMN", help="With --data: the column that tells rows apart, or none.")
@click.option("--positive", metavar="CLASS", help="With --data: of two classes, the one to detect.")
@click.option("--test", type=_FILE, help="With --data: the table to make predictions for.")
@click.option("--sample", type=_FILE, help="With --data: a sample submission, whose form they take.")
@log_options
def init(read: partial[Log], log: Path | None, force: bool, no_baseline: bool, **given: Any) -> None:
    """Write surefoot.toml for the project in this folder, and try the baseline.

    What the files settle needs no flag. After a failure, run it again with just the flag that was wrong.
    With --data it needs no code: it makes splits and a scorer from your tables, and an agent drafts the solution.
    """
    given |= {name: read.keywords[name] for name in ("metric", "direction")}
    project = Path.cwd().resolve()
    tabular = {name: value for name in _TABULAR if (value := given.pop(name)) is not None}
    if tabular and "data" not in tabular:
        raise SurefootError(f"--{next(iter(tabular))} goes with --data. Give the whole command again.")
    if tabular:
        wishes = Wishes(**tabular, goal=given["goal"] or "", metric=given["metric"], decimal=read.keywords["decimal"])
        proposal = _from_tables(project, wishes, _flags(given), force)
    else:
        proposal = propose(project, _flags(given), force, click.prompt if sys.stdin.isatty() else None)
    memory = read_memory(log, read, proposal.config.task) if log else None
    new = force and has_score(project)
    no_baseline |= not proposal.config.task.baseline
    _write(proposal)
    if proposal.obstacle:
        _say(
            proposal.obstacle,
            "To name one now: `surefoot init --agent claude` (or codex, opencode, provider:model).",
            *([] if proposal.config.task.baseline else ["For a program of your own, use --agent-command."]),
            "",
        )
    if memory or new or not no_baseline:
        study = Study.open(project, new=new)
        if memory:
            _say(remember(study, memory))
        if not no_baseline:
            _try_baseline(study, project)
    _say(f"Next: {'settle that, then ' if proposal.obstacle else ''}`surefoot run`.")


def _from_tables(project: Path, wishes: Wishes, flags: Table, force: bool) -> Proposal:
    check_room(project, flags, force)
    problem = read_problem(wishes)
    proposal = propose_tabular(project, problem, wishes.goal, flags)
    write_task(project, problem)
    _say(*inferences(problem), "")
    return proposal


def _write(proposal: Proposal) -> None:
    saved = save(proposal)
    if not proposal.config.task.baseline:
        return _say(f"{saved.rstrip(':')}. `surefoot brief` shows what the agent will be told.", "")
    _say(saved, "", *(f"  {line}".rstrip() for line in proposal.text.splitlines()))
    return _say(*findings(proposal.project, proposal.config, proposal.files), "")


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
        _option.metavar, _option.help = "NAME", "The metric, as the run prints it. With --data, such as auc or rmse."
init.params.sort(key=lambda option: option.name not in ("run", "edit", "metric", "direction"))
