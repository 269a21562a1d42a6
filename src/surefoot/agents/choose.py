"""From a choice in surefoot.toml to an agent. Each implementation loads only when it is chosen."""

from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path

from surefoot.core.agent import Agent
from surefoot.core.config import Config
from surefoot.core.config.agent import AgentChoice
from surefoot.core.errors import SurefootError

PROGRAMS = ("claude", "codex", "opencode")


def make_agent(choice: AgentChoice, config: Config, project: Path, files: Mapping[str, str]) -> Agent:
    """`files` are the baseline's editable files. With neither `use` nor `command`, the agent is the tuner."""
    if choice.command:
        from surefoot.agents.command import CommandAgent

        return CommandAgent(choice.command, project)
    use = (choice.use or "tuner").strip()
    if use.lower() == "tuner":
        from surefoot.agents.tuner import Tuner

        return Tuner(config, project, files)
    raise SurefootError(_unknown(use))


def _unknown(use: str) -> str:
    close = get_close_matches(use.lower(), ("tuner", *PROGRAMS), n=1)
    guess = f' Did you mean "{close[0]}"?' if close else ""
    return (
        f"There is no agent called {use!r}.{guess} Set `use` to tuner, claude, codex, opencode or provider:model "
        '(like "anthropic:claude-sonnet-4-5"), or set `command` to a program of your own.'
    )
