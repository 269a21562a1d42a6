"""`surefoot steer`: what to try next, from a study or an experiment log, with autosteer's flags."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

import click

from surefoot.cli.log_options import LogReader, log_options, noise_option
from surefoot.cli.options import FOLDER, PATH, choice, echo_json, json_option, study_option
from surefoot.methods.strategy.events import Mode
from surefoot.methods.strategy.steer import advice_on_log, advice_on_study, usual_log
from surefoot.methods.strategy.steer_report import steering_json, steering_lines, steering_text


@click.command()
@click.option("--results", type=PATH, metavar="FILE", help="The log.  [default: the latest study, else results.tsv]")
@study_option
@click.option("--repo-dir", type=FOLDER, metavar="DIR", default=".", help="The project, or the log's repository.")
@click.option("--strategy", type=choice("auto", "explore", "exploit"), default="auto", help="Which steps to favour.")
@click.option(
    "--num-suggestions", "most", type=click.IntRange(1, 20), metavar="N", default=5, help="The most steps to print."
)
@click.option("--format", "form", type=choice("text", "json"), default="text", help="What to print.")
@json_option
@click.option("--quiet", "-q", is_flag=True, help="Print one line for each step.")
@click.option("--no-color", is_flag=True, expose_value=False, help="Print no colour.")
@noise_option
@log_options
@click.version_option(package_name="surefoot")
def steer(
    results: Path | None,
    name: str | None,
    repo_dir: Path,
    strategy: Mode | Literal["auto"],
    most: int,
    form: str,
    as_json: bool,
    quiet: bool,
    noise: float | None,
    read: LogReader,
) -> None:
    """Say whether to explore or exploit, show the evidence by category, and rank the next steps."""
    if results and name:
        raise click.UsageError("Give --results or --study, not both.")
    asked = None if strategy == "auto" else strategy
    log = None if name else results or usual_log(repo_dir)
    advice = advice_on_log(read(log), repo_dir, noise, asked) if log else advice_on_study(repo_dir, name, noise, asked)
    advice = replace(advice, steps=advice.steps[:most])
    if as_json or form == "json":
        echo_json(steering_json(advice))
    else:
        click.echo(steering_lines(advice) if quiet else steering_text(advice))
