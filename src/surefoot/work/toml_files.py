"""Reading a user's TOML file into a shape, with its mistakes explained."""

import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from surefoot.core.errors import SurefootError
from surefoot.core.text import one_line
from surefoot.runs.secrets import declare_keys

MAX_CONFIG_BYTES = 1_000_000
MAX_CONFIG_DEPTH = 16

Table = dict[str, Any]
Shape = TypeVar("Shape", bound=BaseModel)


def read_table(path: Path) -> Table:
    try:
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise SurefootError(f"{path} is over the limit of {MAX_CONFIG_BYTES:,} bytes. Is it the right file?")
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        _check_depth(table, MAX_CONFIG_DEPTH)
    except OSError as error:
        raise SurefootError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise SurefootError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise SurefootError(f"{path} is not valid TOML: {error}. Text needs straight quotes around it.") from error
    except RecursionError as error:
        raise SurefootError(f"{path} nests deeper than the limit of {MAX_CONFIG_DEPTH} levels.") from error
    return table


def read_file(path: Path, shape: type[Shape]) -> Shape:
    return shaped(read_table(path), shape, str(path))


def shaped(table: Table, shape: type[Shape], source: str) -> Shape:
    declare_keys(table)
    try:
        return shape.model_validate(table)
    except ValidationError as error:
        problems = error.errors()
        # A misspelt key also shows up as a missing one, and the first message settles both.
        unknown = [problem for problem in problems if problem["type"] == "extra_forbidden"]
        lines = dict.fromkeys(one_line(_explain(problem, shape), 400) for problem in unknown or problems)
        step = [] if unknown else [f"Correct {'those' if len(lines) > 1 else 'that'}, and run this again."]
        raise SurefootError(f"{source}: " + "\n".join([*lines, *step])) from error


def _check_depth(value: object, left: int) -> None:
    if left < 0:
        raise RecursionError
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _check_depth(inner, left - 1)


def _explain(problem: ErrorDetails, root: type[BaseModel]) -> str:
    path = [str(part) for part in problem["loc"] if not isinstance(part, int)]
    name = ".".join(path)
    if problem["type"] == "missing":
        needs = " [task] needs `run`, `metric`, `direction` and `edit`." if path[0] == "task" else ""
        return f"`{name}` is missing.{needs}"
    if problem["type"] == "extra_forbidden":
        return f"`{name}` is not a setting. {_suggestion(path, root)}"
    if problem["type"] == "string_pattern_mismatch" and not problem["input"].strip():
        return f"`{name}` is empty."
    message = problem["msg"].removeprefix("Value error, ")
    found = "" if isinstance(problem["input"], dict) else f" (it is {problem['input']!r})"
    return f"`{name}`: {message[0].lower()}{message[1:]}{found}."


def _suggestion(path: list[str], root: type[BaseModel]) -> str:
    section = root
    for part in path[:-1]:
        section = _sections(section).get(part, section)
    key = path[-1].lower().replace("-", "_")
    homes = [name for name, other in _sections(root).items() if key in other.model_fields and other is not section]
    if homes and key not in section.model_fields:
        return f"It belongs under [{homes[0]}]."
    if close := get_close_matches(key, section.model_fields, n=1):
        return f"Did you mean `{close[0]}`?"
    return f"These are: {', '.join(section.model_fields)}."


def _sections(model: type[BaseModel]) -> dict[str, type[BaseModel]]:
    return {
        name: kind
        for name, field in model.model_fields.items()
        for kind in (field.annotation, *get_args(field.annotation))
        if isinstance(kind, type) and issubclass(kind, BaseModel)
    }
