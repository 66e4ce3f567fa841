"""explain."""

import sys
from typing import Any

import click

import auditor
from auditor.cli import options
from auditor.cli.printing import say_aside
from auditor.exports import frame_lines
from auditor.settings import Execution, Settings


@click.command()
@options.model
@click.argument("table")
@options.query("table")
@click.option("--only", metavar="ID", multiple=True, help="This record alone. May be repeated.")
@click.option("-o", "--output", metavar="FILE", help="A .csv or .parquet file.  [default: print]")
@options.fields_of(Settings, "id", "seed", "decimal", "date_format")
@options.fields_of(Execution, "jobs", "scheduler", "trust", "progress")
@options.db
def explain(**arguments: Any) -> None:
    """Give the principal reasons for each row's decision, and store nothing.

    \b
    auditor explain credit applications.csv -o reasons.csv --jobs 2
    auditor explain credit@2 applications.csv --only A0649
    """
    from auditor.api.explain import explained_parts

    if arguments["output"]:
        say_aside(f"Wrote {auditor.explain(**options.given(arguments))}.")
    else:
        sys.stdout.writelines(frame_lines(explained_parts(**options.given(arguments))))


COMMANDS = (explain,)
