"""Steering a study from another terminal: `note`, `pause` and `stop`."""

import click

from surefoot.cli.options import study_option
from surefoot.report.live.now import after_stopping
from surefoot.study.study import Study


@click.command()
@click.argument("words", nargs=-1, required=True)
@study_option
def note(words: tuple[str, ...], name: str | None) -> None:
    """Give the agent a note, which it reads before its next trials.

    The agent sees your latest five notes, each up to 1,000 characters. The tuner, which only changes numbers, reads
    no notes.

    \b
    Example:
      surefoot note "Try smaller batches"
    """
    Study.load(".", name).note(" ".join(words))
    click.echo("Noted, for any agent but the tuner, which reads no briefs.")


@click.command()
@study_option
@click.option("--off", is_flag=True, help="Go on after a pause.")
def pause(name: str | None, off: bool) -> None:
    """Let the runs under way finish, and start nothing new.

    Paused time does not count against the study's hours. Go on with `surefoot pause --off`.
    """
    Study.load(".", name).steer("continue" if off else "pause")
    click.echo("Going on." if off else "Pausing after any runs under way. Go on with `surefoot pause --off`.")


@click.command()
@study_option
@click.option(
    "--run",
    type=int,
    metavar="RUN",
    help="End only the run with this number, at once. `surefoot status` shows the numbers.",
)
def stop(name: str | None, run: int | None) -> None:
    """Stop the study once the runs under way have finished.

    Resume it with `surefoot run`.
    """
    study = Study.load(".", name)
    if run is None:
        study.steer("stop")
        click.echo(f"Stopping after any runs under way. Resume with `surefoot run --study {study.name}`.")
    else:
        click.echo(f"Stopping run {run}. {after_stopping(study.stop_run(run))}")
