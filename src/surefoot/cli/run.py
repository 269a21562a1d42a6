"""`surefoot run` and `surefoot clean`."""

import time
from typing import Any

import click

from surefoot.cli import STARTED
from surefoot.cli.options import COUNT, fresh_option, hours_option, new_option, runs_option, study_option, usd_option
from surefoot.core.errors import SurefootError
from surefoot.core.event import Continued
from surefoot.core.study_event import Noted, Ticked
from surefoot.core.text import first_few, printable
from surefoot.report.answers.study import Report, changed_files, changed_line
from surefoot.report.progress import Progress
from surefoot.report.status import closing_text, result_text
from surefoot.source.reach import is_code, is_editable
from surefoot.store.branch import branch_state
from surefoot.study import cleaning
from surefoot.study.sitting import Scope
from surefoot.study.study import Study

INTERRUPTED = 130


@click.command()
@study_option
@hours_option
@usd_option
@runs_option
@click.option("--slots", type=COUNT, metavar="N", help="How many runs are made at the same time.")
@click.option(
    "--ahead",
    type=click.IntRange(min=0),
    metavar="N",
    help="How many trials the agent prepares while runs are under way. With 0, the agent and the runs take turns.",
)
@click.option(
    "--preset",
    metavar="NAME",
    help="A ready-made group of settings, such as vanilla for the plain keep-if-better loop.",
)
@new_option
@fresh_option
@click.option("--detach", is_flag=True, help="Run in the background, and go on after you log out.")
@click.option("--measure-only", is_flag=True, hidden=True)
@click.option("--asked", is_flag=True, hidden=True)
def run(name: str | None, new: bool, fresh: bool, detach: bool, measure_only: bool, asked: bool, **flags: Any) -> None:
    """Start the study, or resume it.

    A study sees only the code that it began with, so use --new after you edit yours. Flags override surefoot.toml. The
    exit code is 0 when the budget ends the study, and 1 when an error does.

    \b
    Example:
      surefoot run --hours 8 --detach
    """
    if measure_only:
        return drive(Study.load(".", name), "asked" if asked else "measure")
    preset = flags.pop("preset")
    study = Study.open(".", name, new=new, fresh=fresh, preset=preset, **flags)
    if study.history.runs and (changed := changed_files(study, study.history)):
        if not name and _edited_after_init(study, changed):
            click.echo(f"You changed {first_few(changed, 3)} after `surefoot init`, so the baseline is measured again.")
            notes = study.history.all(Noted)
            study = Study.open(".", fresh=True, preset=preset, **flags)
            study.record(*notes)
        else:
            click.echo(printable(*changed_line(changed)))
    if untracked := branch_state(study.context.store).untracked:
        click.echo(untracked)
    if not detach:
        if study.config.budget.hours:  # an allocation's clock has been running too
            study.record(Ticked(round(time.monotonic() - STARTED, 3)))
        return drive(study)
    pid = study.detach(*(f"--{flag}={value}" for flag, value in flags.items() if value is not None))
    log = study.context.layout.coordinator_log
    return click.echo(f"Study {study.name} runs as process {pid}. Follow it with `surefoot status`, or in {log}")


def _edited_after_init(study: Study, changed: list[str]) -> bool:
    """`init` gives advice on the code, and a user who takes it means the search to start from what they then have."""
    history = study.history
    if len(history.trials) > 1 or history.open_jobs or history.last(Continued):
        return False
    waits = history.ended is not None and history.ended.state == "waiting"
    return waits and any(is_code(path) or is_editable(path, study.config.task) for path in changed)


def drive(study: Study, scope: Scope = "all") -> None:
    """Run a study with its progress and, if all of it is run, its closing summary."""
    try:
        with Progress(study, estimates=scope == "all") as progress:
            status = study.run(progress, scope=scope)
    except SurefootError:
        if scope == "all" and (ended := study.history.ended) and ended.state == "failed" and study.history.keeps:
            click.echo(f"\n{result_text(Report(study))}\n")
        raise
    if scope == "all":
        click.echo(f"\n{closing_text(study)}")  # it looks for changed files again, as hours may have passed
    if status.state == "interrupted":
        raise click.exceptions.Exit(INTERRUPTED)


@click.command()
@study_option
@click.option("--logs", is_flag=True, help="Also delete the logs of trials that were not kept.")
def clean(name: str | None, logs: bool) -> None:
    """Free the disk space that a study no longer needs.

    It deletes the working copies, and the output files of all runs but those of the best code. Results, code and the
    branch stay.
    """
    study = Study.load(".", name)
    cleaning.clean(study, logs)
    click.echo(f"Cleaned study {study.name}. Its results, code and the best code's outputs are as they were.")
