"""Which logins an agent is given. No program is started here."""

from pathlib import Path

import pytest

from surefoot.agents.choose import make_agent
from surefoot.core.config.agent import AgentChoice


def logins(command: str) -> set[str]:
    agent = make_agent(AgentChoice(command=command), None, Path(), {})
    return {str(path.relative_to(Path.home())) for path in agent.logins}


@pytest.mark.parametrize(
    ("command", "given"),
    [
        ("claude -p", {".claude", ".claude.json"}),
        ("timeout 60 /opt/bin/codex exec -", {".codex"}),
        ("python my-claude-like.py", set()),
    ],
)
def test_a_command_gets_the_login_of_the_program_that_it_names(command, given):
    assert logins(command) == given


def test_a_clouds_login_is_given_only_to_a_program_that_is_set_up_for_it():
    for folder in (".aws", ".claude"):
        (Path.home() / folder).mkdir()
    assert ".aws" not in logins("claude -p")
    (Path.home() / ".claude/settings.json").write_text('{"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}')
    assert ".aws" in logins("claude -p")
