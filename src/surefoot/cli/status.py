"""The commands that read a study: `status`, `studies`, `show`, `brief` and `export`."""

import os
import sys
from pathlib import Path

import click

from surefoot.cli.options import choice, echo_json, json_option, study_option
from surefoot.report import export as exports
from surefoot.report.answers.study import Report
from surefoot.report.mlflow_export import export_to_mlflow
from surefoot.report.status import SCREEN, status_text
from surefoot.report.studies import listed, studies_text
from surefoot.report.trial import find_trial, job_text, trial_text
from surefoot.study.configuration import find_project
from surefoot.study.preview import next_brief
from surefoot.study.study import Study


@click.command()
@study_option
@json_option
@click.option(
    "--pareto",
    metavar="VALUE",
    help="Show the best trade-offs between the score and VALUE, which is seconds, peak_memory_mb or a printed value.",
)
@click.option("--all", "whole", is_flag=True, help="Show everything, even if that takes more than one screen.")
def status(name: str | None, as_json: bool, pareto: str | None, whole: bool) -> None:
    """Say what improved, whether it is real, what it cost, and what to do next.

    \b
    Example:
      surefoot status --pareto seconds
    """
    study = Study.load(".", name)
    if as_json:
        echo_json(Report(study).as_json())
    else:
        screen = os.get_terminal_size() if sys.stdout.isatty() else SCREEN
        click.echo(status_text(study, pareto, None if whole else screen if all(screen) else SCREEN))


@click.command()
@json_option
def studies(as_json: bool) -> None:
    """List the project's studies, oldest first, with their state and result."""
    rows = listed(find_project(Path()))
    if as_json:
        echo_json({"studies": rows})
    else:
        click.echo(studies_text(rows))


@click.command()
@click.argument("trial", default="best")
@study_option
@click.option(
    "--all", "every_call", is_flag=True, help="Also show the prompts and replies of the model that compares ideas."
)
@click.option("--job", type=int, metavar="JOB", help="Show one call to an agent instead, by its job number.")
def show(trial: str, name: str | None, every_call: bool, job: int | None) -> None:
    """Show one trial's idea, verdict, runs, diff, log and briefs.

    TRIAL is a trial's number, or `best`, which is the default. A brief is the prompt that an agent got.

    \b
    Example:
      surefoot show 12
    """
    study = Study.load(".", name)
    click.echo(trial_text(study, find_trial(study.history, trial), every_call) if job is None else job_text(study, job))


@click.command()
@study_option
def brief(name: str | None) -> None:
    """Print the prompt that the agent will get next. It calls no agent and spends no run."""
    click.echo(next_brief(Path(), name), nl=False)


@click.command()
@study_option
@click.option(
    "--format",
    "form",
    type=choice("json", "tsv", "mlflow"),
    default="json",
    help="What to export. tsv has the columns of autoresearch's results.tsv.",
)
@click.option(
    "--tracking-uri",
    metavar="URI",
    envvar="MLFLOW_TRACKING_URI",
    help="The MLflow server or database to send to.  [default: MLFLOW_TRACKING_URI]",
)
def export(name: str | None, form: str, tracking_uri: str | None) -> None:
    """Print every trial as JSON or TSV, or send the study to MLflow.

    \b
    Example:
      surefoot export --format mlflow --tracking-uri sqlite:///mlflow.db
    """
    study = Study.load(".", name)
    if form == "mlflow":
        click.echo(export_to_mlflow(study, tracking_uri))
    elif form == "json":
        echo_json(exports.as_json(study.name, study.history, study.now()) | exports.cases(study))
    else:
        click.echo(exports.as_tsv(study.history), nl=False)
