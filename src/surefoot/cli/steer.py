"""`surefoot steer`: what to try next, from a study or an experiment log, with autosteer's flags."""

import json
from dataclasses import replace
from pathlib import Path
from typing import cast

import click

from surefoot.cli.log_options import LogReader, log_options, noise_option
from surefoot.cli.options import json_option, study_option
from surefoot.core.config.strategy import StrategySettings
from surefoot.core.errors import SurefootError
from surefoot.core.strategy import Mode
from surefoot.engine.configuration import find_project
from surefoot.logs import Log
from surefoot.logs.commits import categories_from_commits
from surefoot.logs.noise import estimate_noise
from surefoot.memory.review import Review
from surefoot.report.steer import Steering, steering_json, steering_lines, steering_text
from surefoot.store.layout import studies


@click.command()
@click.option("--results", type=click.Path(path_type=Path), help="A log. Default: the latest study, else results.tsv.")
@study_option
@click.option(
    "--repo-dir",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    help="The project, or the repository that holds the log's commits. Default: the current folder.",
)
@click.option("--strategy", type=click.Choice(["auto", "explore", "exploit"], case_sensitive=False), default="auto")
@click.option("--num-suggestions", "most", type=click.IntRange(1, 20), default=5, help="The most steps to print.")
@click.option("--format", "form", type=click.Choice(["text", "json"], case_sensitive=False), default="text")
@json_option
@click.option("--quiet", "-q", is_flag=True, help="Print one line for each step.")
@click.option("--no-color", is_flag=True, expose_value=False, help="Changes nothing: the output has no colour.")
@noise_option
@log_options
@click.version_option(package_name="surefoot")
def steer(
    results: Path | None,
    name: str | None,
    repo_dir: Path,
    strategy: str,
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
    asked = None if strategy == "auto" else cast(Mode, strategy)
    if name or (not results and _has_study(repo_dir)):
        steering = _of_study(repo_dir, name, noise, asked)
    else:
        steering = _of_log(read(results or _usual_log(repo_dir)), repo_dir, noise, asked)
    steering = replace(steering, steps=steering.steps[:most])
    if as_json or form == "json":
        click.echo(json.dumps(steering_json(steering), indent=2, allow_nan=False))
    else:
        click.echo(steering_lines(steering) if quiet else steering_text(steering))


def _has_study(folder: Path) -> bool:
    try:
        return bool(studies(find_project(folder)))
    except SurefootError:
        return False


def _usual_log(folder: Path) -> Path:
    found = next((path for path in (folder / "results.tsv", Path("results.tsv")) if path.exists()), None)
    if found is None:
        raise SurefootError(f"There is no study or results.tsv in {folder.resolve()}. Name a log with --results FILE.")
    return found


def _of_study(folder: Path, name: str | None, noise: float | None, asked: Mode | None) -> Steering:
    from surefoot.engine.methods.strategy import review_of
    from surefoot.engine.study import Study
    from surefoot.report.strategy import next_steps, strategy_lines

    study = Study.load(folder, name)
    review = review_of(study.history, study.config, most=None)
    review = review if noise is None else replace(review, noise=noise)
    steps = review.steps(asked) if asked else next_steps(review)
    return Steering(f"Study {study.name}", review, steps, asked, strategy_lines(review))


def _of_log(log: Log, repository: Path, stated: float | None, asked: Mode | None) -> Steering:
    history, noise = log.history(), estimate_noise(log.latest, stated)
    history.apply(*categories_from_commits(history, repository))
    review = Review(history, StrategySettings().patience, noise.value if noise else None, most=None)
    return Steering(log.path.name, review, review.steps(asked), asked, notes=log.notes)
