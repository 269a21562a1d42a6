"""The manual agrees with the code."""

import re
import tomllib
from collections import Counter
from pathlib import Path
from typing import get_args

import pytest
from pydantic import BaseModel

from surefoot.cli.main import COMMANDS, main
from surefoot.core.config import Config
from surefoot.study.configuration import configure, merged

ROOT = Path(__file__).parent.parent
SOURCE = ROOT / "src" / "surefoot"
PAGES = {path: path.read_text() for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}
TASK = {"task": {"run": "python train.py", "metric": "loss", "direction": "min", "edit": ["train.py"]}}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def _keys(annotation, seen):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel) and annotation not in seen:
        seen.add(annotation)
        for name, field in annotation.model_fields.items():
            yield name
            yield from _keys(field.annotation, seen)
    for inner in get_args(annotation):
        yield from _keys(inner, seen)


def test_every_setting_and_command_is_in_the_manual():
    code = " ".join(span for text in PAGES.values() for span in re.findall(r"```.*?```|`[^`]+`", text, re.S))
    assert set(_keys(Config, set())) - set(re.findall(r"\w+", code)) == set()
    assert [name for group in COMMANDS.values() for name in group if f"surefoot {name}" not in code] == []


def test_every_example_of_surefoot_toml_is_valid():
    tables = [tomllib.loads(block) for text in PAGES.values() for block in re.findall(r"```toml\n(.*?)```", text, re.S)]
    configs = [table for table in tables if table.keys() <= Config.model_fields.keys()]
    assert len(configs) > 10
    for table in configs:
        configure(merged(TASK, table), {})


@each_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", PAGES[page])
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_flag_in_a_table_is_one_that_some_command_has():
    commands = [main.get_command(None, name) for name in main.list_commands(None)]
    flags = {flag for command in commands for param in command.params for flag in param.opts}
    cells = [cell for text in PAGES.values() for cell in re.findall(r"^\| (`--[^|]*)", text, re.M)]
    assert len(cells) > 20
    assert {flag for cell in cells for flag in re.findall(r"--[a-z][a-z-]*", cell)} - flags == set()


@each_page
def test_commands_have_the_flags_that_are_shown(page):
    for name, rest in re.findall(r"(?:^|`)surefoot ([a-z]+)([^`\n#|]*)", PAGES[page], re.M):
        command = main.get_command(None, name)
        assert command, f"surefoot {name}"
        commands = [command, *getattr(command, "commands", {}).values()]
        flags = {flag for each in commands for param in each.params for flag in (*param.opts, *param.secondary_opts)}
        assert set(re.findall(r"(?<= )--[a-z][a-z-]*", rest)) - {"--help"} <= flags, f"surefoot {name}{rest}"


@pytest.mark.parametrize("page", ["docs/architecture.md", "CONTRIBUTING.md"])
def test_the_files_that_programmers_are_sent_to_exist(page):
    paths = set(re.findall(r"`(\w+/[\w/.]*)`", PAGES[ROOT / page])) - {"methods/brevity/"}
    assert len(paths) > 5
    assert [path for path in paths if not (ROOT / path).exists() and not any(SOURCE.rglob(path.rstrip("/")))] == []


def test_no_folder_of_source_has_over_20_files():
    files = Counter(path.parent for path in SOURCE.rglob("*.*") if "__pycache__" not in path.parts)
    assert {folder: count for folder, count in files.items() if count > 20} == {}
