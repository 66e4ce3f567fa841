"""report model, report prediction and neighbourhood."""

from typing import Any

import click

import auditor
from auditor.cli import options
from auditor.cli.printing import (
    say,
)
from auditor.exports import write_table

_output = options.output("A .pdf or .html file.")


@click.group()
def report() -> None:
    """Write a report, from the database alone."""


@report.command("model")
@options.model
@options.run
@_output
@options.firm
@options.db
def model_report(**arguments: Any) -> None:
    """What drives a model's decisions, and which explainer to trust.

    \b
    auditor report model credit -o credit.pdf
    """
    say(str(auditor.report_model(**arguments)))


@report.command()
@options.model
@click.argument("records", metavar="ID...", nargs=-1)
@click.option("--all", "everyone", is_flag=True, help="Every record of the run.")
@options.run
@options.row
@click.option(
    "--audience", type=click.Choice(["reviewer", "subject"]), default="reviewer", help="The reader."
)
@_output
@options.firm
@options.db
def prediction(records: tuple[str, ...], everyone: bool, row: int | None, **rest: Any) -> None:
    """Why one record got its decision.

    \b
    auditor report prediction credit A0042 -o A0042.pdf
    auditor report prediction credit --all --audience subject -o 'letters/{id}.pdf'
    """
    if bool(records) == everyone:
        raise click.UsageError("Give one or more record ids, or else --all.")
    if row is not None and len(records) != 1:
        raise click.UsageError("--row goes with one record id.")
    if len(records) == 1:
        paths = [auditor.report_prediction(record=records[0], row=row, **rest)]
    else:
        paths = auditor.report_predictions(records=records or None, **rest)
    for path in paths:
        say(str(path))


@click.command()
@options.model
@options.record
@click.argument("name", metavar="[NEIGHBOURHOOD]", default="perturb_outside")
@options.run
@options.row
@options.output("A .csv or .parquet file.")
@options.db
def neighbourhood(output: str, **rest: Any) -> None:
    """Write a stored neighbourhood to a file.

    \b
    auditor neighbourhood credit A0042 perturb_balanced -o rows.csv
    """
    say(str(write_table(auditor.neighbourhood(**rest), output)))


COMMANDS = (report, neighbourhood)
