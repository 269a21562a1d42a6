"""The same thing has the same flag on every command, and scripts can rely on the flags that are there."""

import json
import re
from collections import defaultdict

import click
import pytest
from click.testing import CliRunner

from surefoot.cli.main import main
from surefoot.cli.options import echo_json

COMMANDS = {name: main.get_command(None, name) for name in main.list_commands(None)}
COMMANDS |= {f"rules {name}": command for name, command in COMMANDS["rules"].commands.items()}
OPTIONS = [
    (name, param)
    for name, command in COMMANDS.items()
    for param in command.params
    if isinstance(param, click.Option) and not param.hidden
]


def spellings(of):
    found = defaultdict(set)
    for name, option in OPTIONS:
        found[option.opts[0]].add(of(option, click.Context(COMMANDS[name])))
    return found


def test_help_leads_with_the_five_commands_that_most_people_need():
    lines = CliRunner().invoke(main, ["--help"]).output.partition("Start here:\n")[2].partition("\n\n")[0]
    assert [line.split()[0] for line in lines.splitlines()] == ["demo", "init", "run", "status", "report"]


def test_help_fits_one_screen_names_every_command_and_ends_with_the_next_step():
    text = CliRunner().invoke(main, ["--help"], prog_name="surefoot", terminal_width=78).output  # Click's width at 80
    lines = text.splitlines()
    assert len(lines) < 24 and max(map(len, lines)) <= 80, text
    assert set(main.list_commands(None)) <= set(re.findall(r"\w+", text.partition("Start here:")[2]))
    assert lines[-1].startswith("Next step: ")


def test_the_list_that_help_points_to_says_what_each_command_does():
    assert "`surefoot --commands`" in CliRunner().invoke(main, ["--help"]).output
    listed = CliRunner().invoke(main, ["--commands"]).output
    assert re.findall(r"(?m)^  (\w+) +[A-Z].*\.$", listed) == main.list_commands(None)


def test_every_flag_says_what_it_does_and_names_its_value():
    assert [(name, option.opts) for name, option in OPTIONS if not option.help] == []
    unnamed = [(name, option.opts) for name, option in OPTIONS if not option.is_flag and not option.metavar]
    typed = [(name, option.opts) for name, option in OPTIONS if isinstance(option.type, click.Choice | click.Path)]
    assert [each for each in unnamed if each not in typed] == []


def test_a_flag_takes_the_same_kind_of_value_everywhere():
    metavars = spellings(lambda option, context: option.make_metavar(context))
    # --format follows autojudge and autosteer. The others name different things in different commands.
    differing = {"--format", "--metric", "--run", "--sample", "--target"}
    assert {flag for flag, each in metavars.items() if len(each) > 1} == differing


def test_shared_flags_have_one_wording():
    wordings = spellings(lambda option, context: option.help)
    shared = ("--json", "--study", "--new", "--no-run", "--direction", "--metric-pattern", "--noise", "--no-color")
    assert [flag for flag in shared if len(wordings[flag]) != 1] == []


def test_json_stays_valid_when_a_figure_is_not_finite(capsys):
    echo_json({"interval": (float("-inf"), 1.0), "noise": float("nan")})
    assert json.loads(capsys.readouterr().out) == {"interval": [None, 1.0], "noise": None}


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["statsu"], "Did you mean `surefoot status`?"),
        (["run", "--hours", "8h"], "'8h' is not a number above 0."),
        (["run", "--hours", "nan"], "'nan' is not a number above 0."),
        (["run", "--runs", "0"], "'0' is not a whole number above 0."),
    ],
)
def test_a_slip_of_the_hand_gets_a_plain_error(words, said):
    result = CliRunner().invoke(main, words)
    assert result.exit_code == 2 and said in result.output
