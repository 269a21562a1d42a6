"""`surefoot parse`: what Surefoot reads in a run's output."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click

from surefoot.core.errors import SurefootError
from surefoot.core.run import Failure, Measurement
from surefoot.core.text import printable
from surefoot.evidence.curves import describe, thinned
from surefoot.evidence.quantities import quantity
from surefoot.runs.output import OutputReader, Reading, diagnose, read_metric_file
from surefoot.runs.output.reading import Request

_METRIC_FILES = (".json", ".csv", ".tsv")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print metrics, curves and failure as JSON.")
@click.option("--metric", metavar="NAME", help="Read this score as a study would, and exit 1 if there is none.")
@click.option("--pattern", metavar="RE", help="Find the score by a regular expression with a group around it.")
def parse(file: Path, as_json: bool, metric: str | None, pattern: str | None) -> None:
    """Show the metrics, curves and failure in a run's output. With - for FILE, read standard input."""
    metric = metric or ("score" if pattern else "")
    request = Request(metric=metric, pattern=_checked(pattern), most_metrics=512, most_curves=512, most_values=20_000)
    reading = _read(file, request)
    failure = diagnose(reading.tail, None)
    click.echo(_json(reading, failure) if as_json else printable("\n".join(_lines(reading, failure, metric))))
    if reading.problem:
        raise SurefootError(reading.problem)


def _checked(pattern: str | None) -> str | None:
    try:
        if pattern and not re.compile(pattern).groups:
            raise SurefootError(r"--pattern needs a group around the number, as in 'loss is (\S+)'")
    except re.error as error:
        raise SurefootError(f"--pattern {pattern!r} is not a regular expression: {error}") from None
    return pattern


def _read(file: Path, request: Request) -> Reading:
    if file.suffix.lower() in _METRIC_FILES:
        return read_metric_file(file, request)
    reader = OutputReader(request)
    with click.open_file(file, "rb") as stream:
        while chunk := stream.read(1 << 20):
            reader.feed(chunk)
    return reader.finish()


def _json(reading: Reading, failure: Failure | None) -> str:
    cause = failure and {"signature": failure.signature, "blame": failure.blame}
    curves = {curve.name: curve.values for curve in reading.curves}
    return json.dumps({"metrics": reading.metrics, "curves": curves, "failure": cause}, allow_nan=False)


def _lines(reading: Reading, failure: Failure | None, metric: str) -> Iterator[str]:
    curves = {curve.name: curve for curve in reading.curves}
    names = list(dict.fromkeys([*curves, *reading.metrics]))
    width = max(map(len, ["name", *names]))
    yield f"{'name':{width}}  {'last':>12}  curve" if names else "No named numbers."
    for name in names:
        last = f"{reading.metrics[name]:.10g}" if name in reading.metrics else "not finite"
        curve = curves.get(name)
        shape = f"{' '.join(f'{v:.4g}' for v in thinned(curve.values, 6))} ({curve.points} points)" if curve else ""
        yield f"{name:{width}}  {last:>12}  {shape}".rstrip()
    yield ""
    if reading.score is not None:
        yield f"Score: {metric} = {reading.score:.10g}"
    if training := _training(reading, metric):
        yield f"Training: {training}"
    yield f"Failure: {failure.message}" if failure else "Failure: none seen"
    if failure:
        yield f"Signature: {failure.signature}\nBlame: {failure.blame}"


def _training(reading: Reading, metric: str) -> str | None:
    """As a brief would put it. No direction is given here, so only a metric whose name shows one is judged by it."""
    curves = tuple(replace(curve, values=thinned(curve.values, Request().most_values)) for curve in reading.curves)
    run = Measurement(
        status="ok", score=reading.score, metrics=reading.metrics, curves=curves, progress=reading.progress
    )
    direction = quantity(metric).better
    summary = describe(run, metric if direction else "", direction or "min")
    return summary.text if summary else None
