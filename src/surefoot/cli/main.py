"""The `surefoot` command. A subcommand's module loads only when it is used, which keeps `--help` quick."""

import atexit
import errno
import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from keyword import iskeyword
from typing import Any

import click

from surefoot.core.errors import SurefootError
from surefoot.registry import METHODS, provided
from surefoot.store.lasting import lasting_objects

# Heading -> command -> (its module in this package, its line in `--help`). The methods add theirs.
_BUILT_IN = {
    "Start here": {
        "demo": ("demo", "Copy an example task and run a study on it."),
        "init": ("init", "Write surefoot.toml for this project, and run its code once."),
        "run": ("run", "Start or resume the study."),
        "status": ("status", "Say what improved, whether it is real, and what it cost."),
        "report": ("report", "Write the study as one HTML file to read or mail."),
    },
    "Around a study": {
        "show": ("status", "Show one trial: its idea, diff, runs and log."),
        "studies": ("status", "List the project's studies, with their state and result."),
        "dashboard": ("report", "Watch the study live in a browser."),
        "doctor": ("doctor", "Check the config, git, the agent, disk space and GPUs."),
        "brief": ("status", "Print what the agent will be told next."),
        "note": ("steering", "Give the agent a note to read before its next trials."),
        "pause": ("steering", "Pause the study after the runs under way."),
        "stop": ("steering", "Stop the study after the runs under way."),
        "export": ("status", "Print the trials as JSON or TSV, or send them to MLflow."),
        "clean": ("run", "Free the disk space that a study no longer needs."),
    },
    "From your own agent": {
        "ask": ("outside", "Take the next job: instructions, and a folder to edit."),
        "tell": ("outside", "Hand a job back, to be run and judged."),
        "mcp": ("outside", "Serve the study to an MCP client."),
        "skill": ("outside", "Print a skill file that teaches an agent the loop."),
    },
    "Across tasks": {
        "stream": ("stream", "Run related tasks in order, with or without memory."),
        "compare": ("compare", "Test presets, agents or memory against each other."),
    },
    "On any log": {
        "parse": ("parse", "Show the metrics, curves and failure in a run's output."),
        "judge": ("judge", "Say whether to keep the last experiment in a log."),
        "audit": ("audit", "Say which keeps of an experiment log are likely real."),
    },
}


def _commands(heading: str) -> dict[str, tuple[str, str]]:
    commands = {name: (f"cli.{module}", line) for name, (module, line) in _BUILT_IN[heading].items()}
    for method in METHODS:
        lines = (provided(method, "", "COMMANDS") or {}).get(heading, {})
        commands |= {name: (f"methods.{method}.commands", line) for name, line in lines.items()}
    return commands


COMMANDS = {heading: _commands(heading) for heading in _BUILT_IN}
_MODULES = {name: module for group in COMMANDS.values() for name, (module, _) in group.items()}


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """NumPy starts a thread for each core as it loads, and they spin beside the runs. Our matrices are tiny."""
    if "OPENBLAS_NUM_THREADS" in os.environ:
        yield
        return
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    try:
        yield
    finally:
        del os.environ["OPENBLAS_NUM_THREADS"]  # runs inherit the user's own environment


def _describe(heading: str, formatter: click.HelpFormatter) -> None:
    with formatter.section(heading):
        formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS[heading].items()])


def _list_commands(ctx: click.Context, option: click.Parameter, wanted: bool) -> None:
    if wanted and not ctx.resilient_parsing:
        formatter = ctx.make_formatter()
        for heading in COMMANDS:
            _describe(heading, formatter)
        click.echo(formatter.getvalue(), nl=False)
        ctx.exit()


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        function = f"{cmd_name}_" if iskeyword(cmd_name) else cmd_name
        with lasting_objects(), _one_blas_thread():
            command: click.Command = getattr(import_module(f"surefoot.{_MODULES[cmd_name]}"), function)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _MODULES and not args[0].startswith("-") and not ctx.resilient_parsing:
            from difflib import get_close_matches

            for near in get_close_matches(args[0], _MODULES, n=1):
                ctx.fail(f"No such command {args[0]!r}. Did you mean `surefoot {near}`?")
        return super().resolve_command(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """To fit one screen, only the first group's commands get a line each."""
        first, *others = COMMANDS
        _describe(first, formatter)
        formatter.write_paragraph()
        formatter.write_dl([(f"{heading}:", ", ".join(COMMANDS[heading])) for heading in others], col_spacing=1)
        formatter.write_paragraph()
        formatter.write_text("Add --help to a command, or use `surefoot --commands` or `surefoot --version`.")
        formatter.write_text("Next step: Try `surefoot demo`, or run `surefoot init` in your project.")

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SurefootError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            if error.filename is None and error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EROFS):
                raise  # a bug, or a closed pipe, which Click handles
            place = f"Cannot use {error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror}. Fix that and run this again.") from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="surefoot")
@click.option("--commands", is_flag=True, is_eager=True, expose_value=False, callback=_list_commands)
def main() -> None:
    """Improve a training script overnight, and keep only what holds up. A study is one search for better code. Each
    change that it tries is a trial, each measurement is a run, and each change that it accepts is a keep. The baseline
    is your code as it was, and the incumbent is the best code so far.
    """
    atexit.register(gc.freeze)  # a long history need not be taken apart on the way out
