"""Flags that several commands share."""

import click

study_option = click.option("--study", "name", metavar="NAME", help="The study to use. Default: the latest.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
