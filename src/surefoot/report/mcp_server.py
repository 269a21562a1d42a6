"""The MCP server. No tool takes a score, and none waits for a long run."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from surefoot.core.errors import SurefootError
from surefoot.engine.study import Study
from surefoot.report.outside import hand_back, next_job, standing
from surefoot.report.trial import find_trial, trial_text

# Clients commonly give up on a tool call after a minute.
_LONGEST_WAIT = 45.0
_INSTRUCTIONS = (
    "Surefoot runs, judges and remembers experiments on a training script; you supply the edits. Call `ask`, do what "
    "its brief says in the folder that it names, call `tell`, and repeat until `ask` says `end`. Do not train, use git "
    "or edit the user's own checkout."
)


def make_server(project: Path, name: str | None) -> MCPServer[Any]:
    server: MCPServer[Any] = MCPServer(
        "surefoot", instructions=_INSTRUCTIONS, version=version("surefoot"), log_level="WARNING"
    )

    @server.tool()
    def ask(wait: float = 20, resume: bool = False) -> dict[str, Any]:
        """Get the next job, waiting up to `wait` seconds for runs under way.

        `next` is `job` (follow `brief`, editing only in `folder`), `wait` (ask again), `paused` or `end`.
        Set `resume` only when the user has raised the budget or fixed a fault.
        """
        with _told():
            return next_job(project, name, min(max(0.0, wait), _LONGEST_WAIT), resume)

    @server.tool()
    def tell(job: int, answer: str) -> dict[str, Any]:
        """Hand a job back. `answer` is one line that says what changed, or JSON that fits the job's `reply_schema`."""
        with _told():
            return hand_back(Study.load(project, name), job, answer)

    @server.tool()
    def status() -> dict[str, Any]:
        """The study's scores so far, and the verdicts on its latest trials."""
        with _told():
            return standing(Study.load(project, name))

    @server.tool()
    def show(trial: int) -> str:
        """One trial's idea, verdict, runs and diff, and the end of its log."""
        with _told():
            study = Study.load(project, name)
            return trial_text(study, find_trial(study.history, str(trial)), for_agent=True)

    return server


@contextmanager
def _told() -> Iterator[None]:
    """The SDK hides the message of any other error from the agent."""
    try:
        yield
    except SurefootError as error:
        raise ToolError(str(error)) from error
