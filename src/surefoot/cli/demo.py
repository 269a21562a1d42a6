"""`surefoot demo`."""

import shlex
from pathlib import Path

import click

from surefoot.cli.options import COUNT, PATH, no_run_option
from surefoot.onboarding.examples import DEFAULT_EXAMPLE, example_names, set_up_example
from surefoot.streams.stream import STREAM_FILE


@click.command()
@click.argument("name", required=False)
@click.option("--dir", "folder", type=PATH, metavar="DIR", help="Where to put it.  [default: surefoot-NAME]")
@click.option("--runs", type=COUNT, metavar="N", help="The study's total number of runs; in a stream, each task's.")
@click.option("--data", type=click.Path(exists=True, path_type=Path), help="Its data file, or a folder that holds it.")
@no_run_option
@click.option("--list", "listing", is_flag=True, help="Print the examples' names.")
def demo(
    name: str | None, folder: Path | None, runs: int | None, data: Path | None, no_run: bool, listing: bool
) -> None:
    """Copy the example NAME into a folder and run a study on it. On the same folder again, it resumes.

    The default is bytelm, which needs no download, key or GPU.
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
        click.echo(f"Next: `cd {shlex.quote(str(folder))} && surefoot run{f' --runs {runs}' if runs else ''}`.")
        return
    drive(Study.open(folder.resolve(), runs=runs))
    click.echo(f"\nLook closer with `cd {shlex.quote(str(folder))} && surefoot status`.")
    click.echo("For a project of your own, run `surefoot init` in its folder.")


def _stream(file: Path, no_run: bool) -> None:
    if no_run:
        click.echo(f"Next: `surefoot stream {shlex.quote(str(file))}`.")
        return
    from surefoot.cli.stream import stream

    click.get_current_context().invoke(stream, file=file)
