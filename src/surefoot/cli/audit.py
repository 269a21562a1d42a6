"""`surefoot audit`: which keeps of a finished log are likely real."""

import json
from pathlib import Path

import click

from surefoot.cli.log_options import LogReader, log_options, noise_option
from surefoot.logs.audit import audit_log
from surefoot.report.audit import audit_json, audit_text


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print the audit as JSON.")
@click.option("--out", type=click.Path(path_type=Path), metavar="FILE", help="Also write the audit as an HTML file.")
@noise_option
@log_options
def audit(file: Path, as_json: bool, out: Path | None, noise: float | None, read: LogReader) -> None:
    """Say which keeps of an experiment log are likely real, and which discards deserve a second run."""
    result = audit_log(read(file), noise)
    if out:
        from surefoot.report.page.audit import audit_page
        from surefoot.report.page.render import write_page

        write_page(audit_page(result), out)
    click.echo(json.dumps(audit_json(result), indent=2, allow_nan=False) if as_json else audit_text(result))
