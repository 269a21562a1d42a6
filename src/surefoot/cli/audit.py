"""`surefoot audit`: which keeps of a finished log are likely real."""

from pathlib import Path

import click

from surefoot.cli.log_options import LogReader, log_options, noise_option
from surefoot.cli.options import PATH, echo_json, json_option, out_option
from surefoot.logs.audit import audit_log
from surefoot.report.audit import audit_json, audit_text


@click.command()
@click.argument("file", type=PATH)
@json_option
@out_option
@noise_option
@log_options
def audit(file: Path, as_json: bool, out: Path | None, noise: float | None, read: LogReader) -> None:
    """Say which keeps of an experiment log are likely real, and which discards deserve a second run."""
    result = audit_log(read(file), noise)
    if out:
        from surefoot.report.page.audit import audit_page
        from surefoot.report.page.render import write_page

        write_page(audit_page(result), out)
    if as_json:
        echo_json(audit_json(result))
    else:
        click.echo(audit_text(result))
