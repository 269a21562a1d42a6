"""The flags that settle how an experiment log is read, for every command that reads one."""

import math
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import click

from surefoot.logs import Log, read_log
from surefoot.logs.log import Status

LogReader = Callable[[Path], Log]
T = TypeVar("T")


def _statuses(ctx: click.Context, param: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Status]:
    meanings = {word: status.lower() for word, _, status in (pair.rpartition("=") for pair in pairs)}
    if "" in meanings or not set(meanings.values()) <= {"keep", "discard", "crash"}:
        raise click.BadParameter("write WORD=keep, WORD=discard or WORD=crash")
    return cast(dict[str, Status], meanings)


def _noise(ctx: click.Context, param: click.Parameter, value: float | None) -> float | None:
    if value is not None and not (math.isfinite(value) and value >= 0):
        raise click.BadParameter("a standard deviation is a number, 0 or more")
    return value


def _choice(*choices: str) -> click.Choice[str]:
    return click.Choice(choices, case_sensitive=False)


_OPTIONS = (
    click.option("--metric", metavar="COLUMN", help="The column of scores, by name or place. Inferred by default."),
    click.option("--direction", type=_choice("min", "max"), help="Which way is better. Inferred by default."),
    click.option(
        "--status",
        "statuses",
        metavar="WORD=MEANING",
        multiple=True,
        callback=_statuses,
        help="Read one of the log's status words as keep, discard or crash. Can be repeated.",
    ),
    click.option("--zero", type=_choice("score", "crash"), help="What a score of 0 means. Inferred by default."),
    click.option("--decimal", type=_choice("point", "comma"), help="The decimal mark. Inferred by default."),
)
noise_option = click.option(
    "--noise", type=float, metavar="SD", callback=_noise, help="The standard deviation of one run, if you know it."
)


def log_options(command: Callable[..., T]) -> Callable[..., T]:
    """Add the flags to a command, which gets one argument in their place: `read`, a `LogReader` that obeys them."""

    @wraps(command)
    def with_reader(*args: Any, **kwargs: Any) -> T:
        settings = {name: kwargs.pop(name) for name in ("metric", "direction", "statuses", "zero", "decimal")}
        return command(*args, read=partial(read_log, **settings), **kwargs)

    decorated: Callable[..., T] = with_reader
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated
