"""`surefoot cliff`: how well a judge tells past experiments apart, early and late."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import click

from surefoot.agents.choose import make_agent
from surefoot.briefs.render import Briefs
from surefoot.cli.log_options import LogReader, log_options
from surefoot.cli.options import json_option
from surefoot.core.config import Config
from surefoot.core.config.rehearse import MemoryKind
from surefoot.core.errors import SurefootError
from surefoot.core.text import one_line
from surefoot.engine.cliff import Exam, precedent_vote, sampled
from surefoot.engine.configuration import find_project, load_config, validate
from surefoot.engine.examiner import Examiner
from surefoot.engine.study import Study
from surefoot.logs.pairs import Series, log_series, matches, study_series
from surefoot.memory.retrieval import Retriever
from surefoot.report.cliff import Findings, cliff_json, cliff_text
from surefoot.report.words import counted

_NO_MODEL, _CONFIGURED = "precedent", "config"
_NO_PAIRS = "it yields no pairs, which need described experiments of which at least one worked"
# A log states its own task in the brief, so this one is never shown.
_NO_TASK = {"run": "none", "metric": "none", "direction": "min", "edit": ["none"]}
_COUNT = click.IntRange(min=1)


@click.command()
@click.argument("files", nargs=-1, type=click.Path(path_type=Path))
@click.option("--study", "name", metavar="NAME", help="Use this study. With no FILES, the default is the latest.")
@click.option(
    "--judge",
    default=_NO_MODEL,
    show_default=True,
    help="precedent (no model), provider:model, claude, codex, opencode, or config for the judge in surefoot.toml.",
)
@click.option("--base-url", metavar="URL", help="The address of the model's server.")
@click.option("--memory", type=click.Choice(get_args(MemoryKind)), default="focused", show_default=True)
@click.option("--reasons", is_flag=True, help="Tell the judge why each precedent did not work.")
@click.option("--one-order", is_flag=True, help="Show each pair once, not in both orders.")
@click.option("--embeddings", metavar="FOLDER", help="A folder that holds the embedding model, or lexical.")
@click.option("--sample", type=_COUNT, metavar="N", help="Judge only N of the pairs, drawn at random.")
@click.option("--repeats", type=_COUNT, default=1, metavar="N", help="Judge each pair N times, for the spread.")
@click.option("--concurrency", type=_COUNT, default=8, show_default=True, metavar="N", help="Calls at once.")
@click.option("--yes", "-y", is_flag=True, help="Make the calls without asking.")
@json_option
@log_options
def cliff(
    files: tuple[Path, ...],
    name: str | None,
    judge: str,
    base_url: str | None,
    one_order: bool,
    sample: int | None,
    repeats: int,
    yes: bool,
    as_json: bool,
    read: LogReader,
    **settings: Any,
) -> None:
    """Score a judge on pairs of past experiments, from experiment logs or from a study."""
    if judge == _NO_MODEL and (settings["memory"] != "focused" or settings["reasons"] or one_order or base_url):
        raise SurefootError("--memory, --reasons, --one-order and --base-url need a model. Name one with --judge.")
    study = Study.load(".", name) if name or not files else None
    series, skipped = _gather(files, read, study)
    chosen = sampled([match for each in series for match in matches(each)], sample)
    project, config = _configure(study, judge, base_url, settings | {"both_orders": not one_order})
    retriever = Retriever(config.rehearse, Path() if settings["embeddings"] else project)
    embedder, warning = retriever.load() if config.rehearse.memory == "focused" else (None, None)
    _say(warning)
    found = Findings(judge, config.rehearse.memory, embedder.name if embedder else None, series, [], skipped)
    if judge == _NO_MODEL:
        found = replace(found, repeats=[precedent_vote(chosen, retriever)] * repeats)
    else:
        exam = Exam(chosen, config.rehearse, Briefs(project, config), retriever)
        found = _examine(found, exam, config, project, repeats, yes)
    click.echo(json.dumps(cliff_json(found), indent=2, allow_nan=False) if as_json else cliff_text(found))


def _say(message: str | None) -> None:
    if message:
        click.echo(one_line(message, 1200), err=True)


def _gather(files: Sequence[Path], read: LogReader, study: Study | None) -> tuple[list[Series], list[str]]:
    series, skipped = [], []
    for path in {path.resolve(): path for path in files}.values():
        try:
            if not (paired := [each for each in log_series(read(path)) if matches(each)]):
                raise SurefootError(f"{path}: {_NO_PAIRS}.")
            series += paired
        except SurefootError as error:
            skipped.append(str(error))
    if study and matches(own := study_series(study.name, study.history)):
        series.append(own)
    elif study:
        skipped.append(f"study {study.name}: {_NO_PAIRS}.")
    for reason in skipped:
        _say(f"Skipped {reason}")
    if not series:
        raise SurefootError("There are no pairs to judge. Give a longer log or study.")
    return series, skipped


def _configure(study: Study | None, judge: str, base_url: str | None, settings: dict[str, Any]) -> tuple[Path, Config]:
    """The project whose templates and goal apply, and a config whose judge is the one asked for."""
    table: dict[str, Any] = {"task": _NO_TASK, "rehearse": settings}
    project = find_project(Path()) if study or judge == _CONFIGURED else Path()
    if study:
        table |= {"task": study.config.task, "limits": study.config.limits, "briefs": study.config.briefs}
        table["rehearse"] = settings | {"embeddings": settings["embeddings"] or study.config.rehearse.embeddings}
    if judge == _CONFIGURED:
        agent = load_config(project).agent.for_role("judge").model_dump(exclude_unset=True)
    else:
        agent = {"use": judge}
    return project, validate(table | {"agent": agent | ({"base_url": base_url} if base_url else {})})


def _examine(found: Findings, exam: Exam, config: Config, project: Path, repeats: int, yes: bool) -> Findings:
    choice = config.agent.for_role("judge")
    if choice.command or choice.use in (None, "tuner"):
        raise SurefootError("That agent cannot judge. Give --judge a provider:model, claude, codex or opencode.")
    agent = make_agent(choice, config, project, {})
    examiner = Examiner(agent, choice, _say)
    if calls := exam.calls_left(examiner, repeats):
        _say(f"This takes {counted(calls, 'call')} to {agent.name} ({agent.check().credential}).")
        _agree(yes)
    ballots = exam.run(examiner, repeats)
    return replace(found, judge=agent.name, repeats=ballots, usages=examiner.usages, unanswered=examiner.unanswered)


def _agree(yes: bool) -> None:
    try:
        yes or click.confirm("Go on?", err=True, abort=True)
    except click.Abort:
        raise SurefootError("No call was made. Add --yes to go on, or --sample N for fewer calls.") from None
