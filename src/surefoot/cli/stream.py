"""`surefoot stream`."""

from pathlib import Path

import click

from surefoot.core.text import one_line
from surefoot.engine.study import Study
from surefoot.report.compare import stream_text
from surefoot.report.progress import Progress
from surefoot.streams.running import run_stream
from surefoot.streams.stream import StreamTask, read_stream


@click.command()
@click.argument("file", default=".", type=click.Path(path_type=Path))
@click.option("--arm", metavar="WORDS", help="How to run it, as in matched or claude+stateful.  [default: no memory]")
@click.option("--name", default="stream", show_default=True, help="Its studies are NAME-1, NAME-2 and so on.")
def stream(file: Path, arm: str | None, name: str) -> None:
    """Start or resume the tasks that FILE lists, in order. The default is stream.toml.

    An arm joins any of these with `+`: a preset, an agent, `stateful` or `reset` (the agent's conversation and notes),
    `matched` (cards from the earlier tasks), cards=FOLDER, or a .toml file of overrides.
    """
    listed = read_stream(file)

    def run(task: StreamTask, study: Study) -> None:
        click.echo(f"Task {task.number} of {len(listed.tasks)}: {one_line(str(task.project))}")
        with Progress(study, estimates=False) as progress:
            study.run(progress)
        click.echo()

    chain, studies = run_stream(listed, name, arm, run)
    click.echo(stream_text(studies, chain.cards if chain.arm.matched else None))
