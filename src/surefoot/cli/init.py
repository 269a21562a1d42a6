"""`surefoot init`."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from surefoot.cli.log_options import cell_options, direction_option
from surefoot.cli.options import FILE, hours_option, no_run_option, pattern_option, runs_option, usd_option
from surefoot.cli.run import INTERRUPTED
from surefoot.core.event import Event, RunRecorded
from surefoot.core.study_event import Warned
from surefoot.core.study_history import StudyHistory
from surefoot.logs import read_log
from surefoot.onboarding.setting_up import SetUp
from surefoot.report.progress import Progress
from surefoot.study.study import Study


def _run_baseline(study: Study) -> None:
    with Progress(study, estimates=False) as progress:

        def show(history: StudyHistory, events: Sequence[Event]) -> None:
            """A run with no score is no failure yet: the score may be in a file. If not, the error says so."""
            unread = any(run.status == "no_metric" for run in history.runs[-1:])
            progress(history, [each for each in events if not (unread and isinstance(each, RunRecorded | Warned))])

        if study.run(show, scope="baseline").state == "interrupted":
            raise click.exceptions.Exit(INTERRUPTED)


_EPILOG = """Most projects need only --run and --metric.

\b
Example:
  surefoot init --run "python train.py" --metric val_loss --agent claude
"""


@click.command(epilog=_EPILOG)
@click.option("--run", metavar="COMMAND", help="The shell command that trains and evaluates once.  [default: inferred]")
@click.option(
    "--case",
    "cases",
    metavar="NAME",
    multiple=True,
    help="A data set or split to measure every trial on. It replaces {case} in --run. Can be repeated.",
)
@click.option(
    "--edit",
    metavar="GLOB",
    multiple=True,
    help="Files that an agent may change. Can be repeated.  [default: the script and its config files]",
)
@click.option(
    "--metric",
    metavar="NAME",
    help="The score's name, as the run prints it. With --data, a metric such as auc or rmse.  [default: inferred]",
)
@direction_option
@click.option("--timeout", metavar="TIME", help="The longest that one run may take, such as 90s or 10m.  [default: 1h]")
@click.option(
    "--agent",
    "use",
    metavar="NAME",
    help="Who edits the code: claude, codex, opencode, PROVIDER:MODEL, or tuner, which is free and changes only "
    "numbers.  [default: tuner]",
)
@click.option(
    "--agent-command",
    "command",
    metavar="COMMAND",
    help="A shell command of your own that edits files, in place of --agent.",
)
@hours_option
@usd_option
@runs_option
@click.option("--build", metavar="COMMAND", help="A shell command to run before each run, such as make.")
@click.option(
    "--score",
    metavar="COMMAND",
    help="A shell command that prints the metric, from what the run left in the folder $SUREFOOT_OUT.",
)
@click.option("--holdout", metavar="COMMAND", help="A command like --score, for test data that the search never sees.")
@click.option(
    "--hide", metavar="PATH", multiple=True, help="A path that only --score and --holdout can read. Can be repeated."
)
@click.option(
    "--input",
    "inputs",
    metavar="PATH",
    multiple=True,
    help="Data to link into every run, besides what Surefoot finds. Can be repeated.",
)
@click.option("--metric-file", metavar="PATH", help="A file, or a glob, in which the run writes the score.")
@pattern_option
@click.option(
    "--pick",
    metavar="WHICH",
    help='Which value is the score when a run reports several: last, best or "mean of last N".',
)
@click.option("--goal", metavar="TEXT", help="Your goal and constraints, in words. Agents read it.")
@click.option(
    "--force",
    is_flag=True,
    help="Write surefoot.toml afresh, and start a new study. The old file is kept as surefoot.toml.old.",
)
@no_run_option
@click.option(
    "--data",
    type=click.Path(exists=True, path_type=Path),
    help="Start from a table, or from a folder of tables, instead of from code.",
)
@click.option("--target", metavar="COLUMN", help="With --data, the column to predict.  [default: inferred]")
@click.option(
    "--id", metavar="COLUMN", help="With --data, the column that identifies each row, or `none`.  [default: inferred]"
)
@click.option(
    "--positive",
    metavar="CLASS",
    help="With --data and two classes, the class to detect.  [default: 1, true or yes, else the rarer]",
)
@click.option(
    "--test",
    type=FILE,
    help="With --data, the table to make predictions for.  [default: the one with `test` in its name]",
)
@click.option(
    "--sample",
    type=FILE,
    help="With --data, a sample submission whose header the predictions take.  [default: the table with `submission`"
    " in its name]",
)
@click.option(
    "--from", "log", type=FILE, help="A log of earlier experiments, such as a results.tsv, for the agent to learn from."
)
@cell_options
def init(log: Path | None, force: bool, no_run: bool, **given: Any) -> None:
    """Write surefoot.toml for the project in this folder, and run the code once.

    It works out what it can from your files, and asks for the rest. If that run fails, give the command again with only
    the flag that was wrong. An empty value, as in --build "", removes a setting.

    With --data you need no code. It makes splits and a scorer from your tables, and an agent drafts the solution.
    """
    cells = {name: given.pop(name) for name in ("statuses", "zero", "decimal")}
    set_up = SetUp(
        project=Path.cwd().resolve(),
        force=force,
        say=click.echo,
        ask=click.prompt if sys.stdin.isatty() else None,
        run_baseline=None if no_run else _run_baseline,
    )
    set_up.begin(set_up.propose(given, cells["decimal"]), log, partial(read_log, **cells))
