"""`surefoot try`."""

import click

from surefoot.cli.options import echo_json, json_option, study_option
from surefoot.report.answers.study import Report
from surefoot.report.progress import Progress
from surefoot.report.status import result_text
from surefoot.runs.secrets import redact
from surefoot.study.study import Study

_INTERRUPTED = 130
_STATES = {"kept": "Kept", "rejected": "Rejected"}


@click.command("try")
@click.argument("rev", required=False)
@click.option("-m", "--message", metavar="TEXT", help="Say what the edit does.  [default: the commit's subject]")
@study_option
@json_option
def try_(rev: str | None, message: str | None, name: str | None, as_json: bool) -> None:
    """Measure an edit of your own on top of the study's best code, and keep it if it helps.

    The edit is your uncommitted change, or that of the commit REV, or of a range A..B. It makes as many runs as the
    verdict needs, even with no budget left. It calls no agent, and leaves your files as they are. With no study, it
    starts one from the code without the edit.

    \b
    Example:
      surefoot try -m "Use a cosine schedule"
    """
    study = Study.for_edit(".", name, rev)
    if study.now().phase in ("pausing", "paused"):
        click.echo("The study is paused, so this waits for `surefoot pause --off`.", err=True)
    with Progress(study, estimates=False) as progress:
        fate = study.try_edit(rev, message, None if as_json else progress)
    status = study.status()
    if as_json:
        echo_json(fate)
    elif fate["state"] == "pending":
        click.echo(redact(f"The study failed: {status.stop_reason}") if status.state == "failed" else "")
        click.echo("The edit needs more runs. Give the same command again to go on, or `surefoot run`.")
    elif fate["state"] == "withdrawn":
        click.echo(f"\nThe edit is withdrawn. {fate['reason']}\nNext step: Undo it, or give the same command again.")
    else:
        trial = "" if fate["trial"] is None else f", as trial {fate['trial']}"
        lines = [
            f"{fate['verdict'] or 'No verdict'}: {fate['description']}",
            f"{_STATES.get(fate['state'], 'Not kept')}{trial}. {fate['reason']}",
            *fate["notes"],
        ]
        click.echo("\n" + redact(result_text(Report(study), lines, taking=fate["state"] == "kept")))
        if fate["state"] == "not kept":
            click.echo("\n" + _next_step(fate["verdict"], committed=rev is not None))
    if fate["state"] not in ("kept", "not kept"):
        interrupted = status.state == "interrupted" or fate["state"] == "withdrawn"
        raise click.exceptions.Exit(_INTERRUPTED if interrupted else 1)


def _next_step(verdict: str | None, committed: bool) -> str:
    where = "Your commits still have the edit." if committed else "Your files still have the edit."
    other = {"CRASH": "fix it", "DISCARD": "change it"}.get(verdict or "", "build on it for a clearer gain")
    again = "try the new commits" if committed else "run `surefoot try` again"
    return f"{where}\nNext step: Undo it, or {other} and {again}."
