"""`surefoot compare`."""

from pathlib import Path

import click

from surefoot.cli.options import json_option
from surefoot.report.compare import comparison_text
from surefoot.streams import comparing
from surefoot.streams.arms import read_arms
from surefoot.streams.stream import read_stream


@click.command()
@click.argument("arms", nargs=-1)
@click.option("--on", "file", default=".", type=click.Path(path_type=Path), help="A stream or a task.  [default: here]")
@click.option("--seeds", default=5, show_default=True, type=click.IntRange(1, 1000), help="How often to repeat it.")
@click.option("--runs", multiple=True, type=click.IntRange(min=2), help="Each task's budget. Repeat it for several.")
@click.option("--target", default=0.9, show_default=True, type=click.FloatRange(0, 100), help="A reward to reach.")
@click.option("--name", default="compare", show_default=True, help="The comparison to start or resume.")
@json_option
@click.option("--out", type=click.Path(path_type=Path), metavar="FILE", help="Also write the result as an HTML file.")
def compare(
    arms: tuple[str, ...],
    file: Path,
    seeds: int,
    runs: tuple[int, ...],
    target: float,
    name: str,
    as_json: bool,
    out: Path | None,
) -> None:
    """Run ARMS on the same tasks, seeds and budget, and say which gains are real. The first is the control.

    An arm joins any of these with `+`: default, a preset, an agent, `stateful` or `reset` (the agent's conversation and
    notes), `matched` (cards from the stream's earlier tasks), cards=FOLDER, or a .toml file of overrides.
    """
    budgets = tuple(dict.fromkeys(runs)) or (None,)
    design = comparing.Design(read_stream(file), read_arms(arms), range(1, seeds + 1), budgets)
    result = comparing.compare(
        design, name, target, lambda cell, place: click.echo(f"{place}/{design.size}  {cell.study}", err=True)
    )
    home = comparing.comparison_home(design.stream, name)
    click.echo(result.as_json() if as_json else f"{comparison_text(result)}\n\nIts studies are in {home}")
    if out:
        from surefoot.report.page.compare import comparison_page
        from surefoot.report.page.render import write_page

        write_page(comparison_page(result), out)
