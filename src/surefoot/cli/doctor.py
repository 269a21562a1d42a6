"""`surefoot doctor`."""

from pathlib import Path

import click

from surefoot.core.text import printable
from surefoot.onboarding.doctor import examine
from surefoot.runs.secrets import redact

_COLOURS = {"ok": "green", "note": "yellow", "fix": "red"}


@click.command()
def doctor() -> None:
    """Check the config, git, each agent and its login, the sandbox, disk space and GPUs.

    It spends nothing, and exits 1 if something must be fixed before a study can run.
    """
    problems = 0
    for finding in examine(Path.cwd()):
        level = click.style(f"{finding.level:<4}", fg=_COLOURS[finding.level])
        text = printable(redact(finding.text)).replace("\n", "\n" + " " * 19)
        click.echo(f"{level}  {finding.topic:<11}  {text}")
        problems += finding.level == "fix"
    if problems:
        raise click.ClickException(f"{problems} to fix before `surefoot run`.")
    click.echo("Next step: Nothing needs fixing. Start or resume the study with `surefoot run`.")
