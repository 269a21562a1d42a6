"""Writes the reference pages beside this file from the code. Run it with `make docs`.

A setting's description is the string under its field, and a table's is its class's docstring. A last sentence that
starts with "Default:" says what leaving the setting out means, where the field's own default does not.
"""

import ast
import inspect
import json
import re
import tomllib
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import click
from pydantic import BaseModel, ByteSize
from pydantic.fields import FieldInfo

from surefoot.cli.main import COMMANDS, main
from surefoot.core.config import Config
from surefoot.core.config.section import _seconds
from surefoot.streams.stream import _Entry
from surefoot.study.configuration import PRESETS
from surefoot.study.opening import _FIXED

NOTICE = "<!-- `make docs` writes this page from the code. Change the text there. -->"

SETTINGS = """# Settings

Settings live in surefoot.toml, which `surefoot init` writes. Commands look for it in the current folder and then
upward. This much is a complete file:

```toml
[task]
run = "uv run train.py"
metric = "val_bpb"
direction = "min"
edit = ["train.py"]
```

A *study* is one search for better code. Each change that it tries is a *trial*, and each measurement of a trial is a
*run*. The *baseline* is your code as it was, and a *keep* is a change that the study accepts. A *brief* is the prompt
that an agent gets, and a *slot* is room for one run at a time.

Paths and globs are relative to the file's folder. A duration is a number of seconds, or text such as `"90s"`, `"10m"`
or `"1h30m"`. A size is a number of bytes, or text such as `"5GB"`. Except in `cases`, one string can stand for a list
of one. The file may be up to 1 MB, and nest 16 levels deep."""

CHANGES = """## Changing settings during a study

`surefoot run` reads the file again each time. It refuses a change to these keys, because scores from before and after
could not be compared:

{fixed}

You can add or correct `holdout` until it has given a score, and then it is fixed too. To change any of these, or to
take up your own edits to the code, start another study with `surefoot run --new`.

The flags of `surefoot run` override the file. `--preset` lasts for the whole study. `--runs`, `--slots` and `--ahead`
last until the study finishes, or until you change that table of the file. `--hours` and `--usd` also outlast the
finish, so a plain `surefoot run` then spends nothing more."""

ABOUT_PRESETS = """## Presets

A preset is a ready-made group of settings. Your file overrides a `preset = "NAME"` at its top, and
`surefoot run --preset NAME` overrides your file."""

ENVIRONMENT = """## Environment variables

Surefoot sets these for each run:

| Variable | Value |
| --- | --- |
| `SUREFOOT_SEED` | The run's seed, which is never 0. Different trials can share a seed, so do not use it as a name. |
| `SUREFOOT_OUT` | An empty folder for the run's outputs. `score` and `holdout` read them there. |
| `CUDA_VISIBLE_DEVICES` | The slot's own GPUs, with several slots or with `gpus` set. AMD's variables are set alike. |
| `OMP_NUM_THREADS` | With several slots, this and similar limits are at most the slot's share of the cores. |
| `MASTER_PORT` | A free port, when there are several slots. |
| `WANDB_MODE` | `offline`, unless `pass_env` names it, `WANDB_API_KEY` or `WANDB_BASE_URL`. `disabled` stays. |
| `MLFLOW_TRACKING_URI` | The folder `mlruns` in `SUREFOOT_OUT`, unless `pass_env` names this variable. |

It reads these from your environment:

| Variable | Use |
| --- | --- |
| `SUREFOOT_DATA` | Folders, separated by `:`, in which `surefoot demo` looks for a data set before it downloads one. |
| `CUDA_VISIBLE_DEVICES`, `HIP_VISIBLE_DEVICES`, `ROCR_VISIBLE_DEVICES` | The GPUs that the slots share out. |
| `ANTHROPIC_API_KEY`, `OPENAI_API_KEY` | A model's key. Other providers' keys are named alike. |
| `OPENAI_BASE_URL`, `OLLAMA_BASE_URL` | The address of a model's server, where `base_url` is not set. |
| `RAY_ADDRESS` | The Ray cluster, when `address` is `"auto"`. |
| `MLFLOW_TRACKING_URI` | Where `surefoot export --format mlflow` sends the study. |
| `HF_HUB_OFFLINE` | `1` forbids the download of the embedding model. |
| `XDG_CACHE_HOME` | Surefoot keeps its working copies of your code under this folder, by default `~/.cache`. |"""

_KINDS = {str: "text", bool: "`true`, `false`", int: "whole number", float: "number", ByteSize: "size"}
_BOUNDS = {"gt": "above", "ge": "from", "le": "up to"}


def pages() -> dict[str, str]:
    parts = {"settings.md": _settings_page(), "commands.md": _commands_page()}
    return {name: "\n\n".join([NOTICE, *filter(None, each)]) + "\n" for name, each in parts.items()}


def _table(heads: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    lines = [heads, ["---" for _ in heads], *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def _described(text: str | None, what: str) -> str:
    if not text or not text.strip():
        raise ValueError(f"{what} has no description")
    return " ".join(text.split())


def _settings_page() -> Iterator[str]:
    tables = {name: table for name, field in Config.model_fields.items() if (table := _model_in(field.annotation))}
    yield SETTINGS
    yield _keys(Config, [name for name in Config.model_fields if name not in tables])
    for name, model in tables.items():
        named = get_origin(Config.model_fields[name].annotation) is dict
        yield from _section(f"## `[{name}{'.NAME' * named}]`", model)
        if name == "agent":
            yield from _section("### `[agent.price]`", _model_in(model.model_fields["price"].annotation))
    fixed = (f"- Under `[{table}]`: {', '.join(f'`{key}`' for key in keys)}." for table, keys in _FIXED.items())
    yield CHANGES.format(fixed="\n".join(fixed))
    yield ABOUT_PRESETS
    yield _table(("Preset", "What it is", "What it sets"), map(_preset, sorted(PRESETS.glob("*.toml"))))
    yield ENVIRONMENT
    yield from _section("## `[[tasks]]` in stream.toml", _Entry)


def _model_in(annotation: Any) -> Any:
    if get_origin(annotation) is None:
        return annotation if isinstance(annotation, type) and issubclass(annotation, BaseModel) else None
    return next(filter(None, map(_model_in, get_args(annotation))), None)


def _section(heading: str, model: type[BaseModel]) -> tuple[str, ...]:
    return heading, _described(model.__doc__, model.__name__), _keys(model, model.model_fields)


def _keys(model: type[BaseModel], names: Iterable[str]) -> str:
    texts = {name: text for base in reversed(model.__mro__) for name, text in _descriptions(base).items()}
    rows = []
    for name in names:
        field = model.model_fields[name]
        meaning, _, default = _described(texts.get(name), f"{model.__name__}.{name}").partition(" Default: ")
        values = _values(field.annotation, field.metadata)
        rows.append((f"`{name}`", values, default.removesuffix(".") or _default(field, values), meaning))
    return _table(("Key", "Values", "Default", "Meaning"), rows)


@cache
def _descriptions(model: type) -> dict[str, str]:
    if model is Config or not model.__module__.startswith("surefoot."):
        return {}
    return {
        field.target.id: text.value.value
        for field, text in pairwise(ast.parse(inspect.getsource(model)).body[0].body)
        if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
    }


def _values(annotation: Any, rules: Iterable[Any] = ()) -> str:
    origin, inner = get_origin(annotation), get_args(annotation)
    rules = [each for rule in rules for each in (rule.metadata if isinstance(rule, FieldInfo) else [rule])]
    if origin is Annotated:
        return _values(inner[0], [*rules, *inner[1:]])
    if origin in (Union, UnionType):
        return " or ".join(_values(each, rules) for each in inner if each is not NoneType)
    if origin is Literal:
        return ", ".join(f'`"{word}"`' for word in inner)
    if origin is tuple:
        return f"list of {_values(inner[0])}"
    if origin is dict or _model_in(annotation):
        return "table"
    if any(getattr(rule, "func", None) is _seconds for rule in rules):
        return "duration"
    bounds = [
        f"{word} {getattr(rule, name)}" for name, word in _BOUNDS.items() for rule in rules if hasattr(rule, name)
    ]
    return " ".join([_KINDS[annotation], *bounds]).replace("whole number above 0", "whole number from 1")


def _default(field: FieldInfo, values: str) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if value in (None, "", (), {}):
        return "none"
    if values == "duration":
        value = next(f"{value // size}{unit}" for unit, size in (("h", 3600), ("m", 60), ("s", 1)) if not value % size)
    if values == "size":
        value = f"{value / 10**9:g}GB"
    return f"`{json.dumps(value)}`"


def _preset(path: Path) -> tuple[str, str, str]:
    text = path.read_text(encoding="utf-8")
    about = _described(" ".join(re.findall(r"^# (.*)", text.partition("\n\n")[0], re.M)), path.name)
    keys = (
        f"`[{table}.{key}]`" if value == {} else f"`{table}.{key} = {json.dumps(value)}`"
        for table, values in tomllib.loads(text).items()
        for key, value in values.items()
    )
    return f"`{path.stem}`", about, ", ".join(keys)


def _commands_page() -> Iterator[str]:
    yield "# Commands"
    yield from _paragraphs(main.help)
    yield "`surefoot --commands` prints this list, and `surefoot --version` the version."
    yield "[Settings](settings.md) has the keys of surefoot.toml."
    lines = ((name, line) for group in COMMANDS.values() for name, (_, line) in group.items())
    yield _table(("Command", "What it does"), ((f"[`{name}`](#surefoot-{name})", line) for name, line in lines))
    for heading, group in COMMANDS.items():
        yield f"## {heading}"
        for name in group:
            yield from _command(f"surefoot {name}", main.get_command(None, name))


def _command(name: str, command: click.Command) -> Iterator[str]:
    """Click's own layout changes with its version and the terminal's width, so this reads the parameters instead."""
    _described(command.help, name)
    options = [each for each in command.params if isinstance(each, click.Option) and not each.hidden]
    arguments = [_argument(each) for each in command.params if isinstance(each, click.Argument)]
    yield f"### `{name}`"
    if arguments:
        yield f"Usage: `{' '.join([name, *arguments])}`"
    yield from _paragraphs(command.help)
    if options:
        yield _table(("Option", "Default", "Meaning"), (_option(name, option) for option in options))
    yield from _paragraphs(command.epilog)
    for word, inner in getattr(command, "commands", {}).items():
        yield from _command(f"{name} {word}", inner)


def _paragraphs(text: str | None) -> Iterator[str]:
    for paragraph in inspect.cleandoc(text or "").split("\n\n"):
        _, is_example, example = paragraph.partition("\b\nExample:\n")
        yield f"For example: `{example.strip()}`" if is_example else " ".join(paragraph.split())


def _argument(argument: click.Argument) -> str:
    word = argument.name.upper() + "..." * (argument.nargs == -1)
    return word if argument.required else f"[{word}]"


def _option(command: str, option: click.Option) -> tuple[str, str, str]:
    meaning, _, default = _described(option.help, f"{command} {option.opts[0]}").partition(" [default: ")
    value = option.metavar or "|".join(getattr(option.type, "choices", ())) or option.type.name.upper()
    if getattr(option.type, "max", None):
        meaning += f" {value} is from {option.type.min} to {option.type.max}."
    if type(option.default) in (str, int, float):
        default = f"`{option.default}`"
    return f"`{', '.join(option.opts)}{'' if option.is_flag else f' {value}'}`", default.removesuffix("]"), meaning


if __name__ == "__main__":
    for name, text in pages().items():
        Path(__file__).with_name(name).write_text(text, encoding="utf-8")
