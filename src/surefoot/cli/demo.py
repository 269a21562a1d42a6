"""`surefoot demo`."""

import shlex
from pathlib import Path

import click

from surefoot.cli.options import COUNT, PATH, no_run_option
from surefoot.onboarding.examples import DEFAULT_EXAMPLE, example_names, set_up_example
from surefoot.streams.stream import STREAM_FILE


@click.command()
@click.argument("name", required=False)
@click.option(
    "--dir", "folder", type=PATH, metavar="DIR", help="The folder to copy the example into.  [default: surefoot-NAME]"
)
@click.option(
    "--runs",
    type=COUNT,
    metavar="N",
    help="The study's total number of runs. In a stream of tasks, each task gets this many.",
)
@click.option(
    "--data",
    type=click.Path(exists=True, path_type=Path),
    help="The example's data file, or a folder that holds it.  [default: found or downloaded]",
)
@no_run_option
@click.option("--list", "listing", is_flag=True, help="Print the names of the examples.")
def demo(
    name: str | None, folder: Path | None, runs: int | None, data: Path | None, no_run: bool, listing: bool
) -> None:
    """Copy the example NAME into a folder, and run a study on it.

    The default example is bytelm, which needs no download, key or GPU. Give the same command again to resume.

    \b
    Example:
      surefoot demo tabular --runs 40
    """
    if listing:
        click.echo("\n".join(example_names()))
        return
    from surefoot import Study
    from surefoot.cli.run import drive

    folder = (folder or Path(f"surefoot-{name or DEFAULT_EXAMPLE}")).expanduser()
    if set_up_example(name, folder, data, click.echo, runs).is_stream:
        _stream(folder / STREAM_FILE, no_run)
        return
    if no_run:
        click.echo(
            f"Next step: Run `cd {shlex.quote(str(folder))} && surefoot run{f' --runs {runs}' if runs else ''}`."
        )
        return
    drive(Study.open(folder.resolve(), runs=runs))
    click.echo(f"\nLook closer with `cd {shlex.quote(str(folder))} && surefoot status`.")
    click.echo("For a project of your own, run `surefoot init` in its folder.")


def _stream(file: Path, no_run: bool) -> None:
    if no_run:
        click.echo(f"Next step: Run `surefoot stream {shlex.quote(str(file))}`.")
        return
    from surefoot.cli.stream import stream

    click.get_current_context().invoke(stream, file=file)
