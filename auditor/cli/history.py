"""history and serve."""

import sys
from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

import auditor
from auditor.cli import options
from auditor.cli.printing import (
    print_table,
    say,
    say_aside,
)
from auditor.exports import csv_lines, json_lines

if TYPE_CHECKING:
    from auditor.store.history.questions import QueryResult

TABLE_ROWS = 50


@click.command()
@click.argument("question", required=False)
@click.option("--model", metavar="NAME[@VERSION]", help="Every version, unless one is named.")
@click.option("--run", type=int, help="One run.")
@click.option("--record", metavar="ID", help="One record.")
@click.option("--subject", metavar="S", help="One person's records.")
@click.option("--decision", metavar="CLASS", help="One decision.")
@click.option("--since", metavar="DATE", help="From this day or time, in UTC.")
@click.option("--until", metavar="DATE", help="Up to and including this day or time.")
@click.option("--on", metavar="DATE", help="One day.")
@click.option("--feature", metavar="NAME", help="One feature, by name, label or reason code.")
@click.option("--value", metavar="V", help="Where the feature has, or a rule admits, this value.")
@click.option("--principal", is_flag=True, help="Where the feature was a principal reason.")
@click.option("--side", metavar="high|low|band", help="Where a number counted by being so.")
@click.option("--min-influence", type=float, help="Scores of at least this influence.")
@click.option("--min-sufficiency", type=float, help="Scores of at least this sufficiency.")
@click.option("--min-necessity", type=float, help="Scores of at least this necessity.")
@click.option("--min-effect", type=float, help="Scores of at least this effect.")
@click.option(
    "--by", metavar="STEP", help="trend: week or version. performance: day, week or month."
)
@click.option("--explainer", metavar="NAME", help="One explainer, such as shap.")
@click.option("--against", metavar="SCORE", help="influence (default), sufficiency or necessity.")
@click.option("--reason", metavar="TEXT", help="One reason, as it was sent.")
@click.option("--verdict", metavar="WORD", help="Reasons with this verdict, such as contradicted.")
@click.option("--unreliable", is_flag=True, help="Also count rules that failed their checks.")
@click.option("--what-if", is_flag=True, help="Audits by a version that did not make the decision.")
@click.option("--sampled", is_flag=True, help="Runs on samples, not on chosen records.")
@click.option("--failed", is_flag=True, help="Predictions that could not be audited.")
@click.option("--unseen", is_flag=True, help="Predictions with values that the reference lacks.")
@click.option("--open", is_flag=True, help="Findings that still stand, the gravest first.")
@click.option("--finding", type=int, help="The decisions that this finding concerns.")
@click.option(
    "--kept-by", metavar="VERSION", help="Flipped decisions that this version first kept."
)
@click.option("--severity", metavar="high|medium|note", help="Findings of this severity.")
@click.option(
    "--limit",
    type=click.IntRange(min=1),
    help=f"Most rows.  [default: {TABLE_ROWS} in a table, all in CSV and JSON]",
)
@click.option("--offset", type=int, help="Rows to skip.")
@click.option("--format", "form", type=click.Choice(["table", "csv", "json"]), default="table")
@options.db
def history(
    question: str | None, form: str, limit: int | None, db: str | None, **filters: Any
) -> None:
    """Ask what has been stored. QUESTION is one of:

    \b
    predictions   the latest predictions; the default
    decisions     the kept decisions, audited or not
    everything    all about one --record or --subject, across versions
    scores        each feature's scores; the default with --feature
    trend         one --feature's mean scores, by week and version
    agreement     where the explainers agreed least with the scores
    explanations  each explainer's importances
    reasons       the reasons that were sent, with their verdicts
    rules         each reliable rule, and when it was first and last seen
    not-replayed  logged rows that the model decides or scores otherwise
    breaks-rule   rows that break a stored rule
    affected      decisions that a shift in the inputs may have changed
    concerned     decisions behind a --finding on groups or on a direction
    flipped       kept decisions that another version decides otherwise
    performance   AUC, Gini, KS and error rates by period of decision
    findings      what the checks found
    runs          the latest runs
    in-force      the version and settings in force --on a date

    \b
    auditor history --record A0042
    auditor history --feature income --principal --since 2026-03-01 --format csv
    auditor history rules --feature housing --value rent
    auditor history in-force --model credit --on 2026-03-31
    """
    from auditor.api.history import asking

    if limit is None and form == "table" and question != "everything":
        limit = TABLE_ROWS
    # One row more than is printed shows whether there are more.
    with asking(question, filters | {"limit": limit and limit + 1}, db) as answer:
        _print(answer, form, limit)


def _print(answer: "QueryResult", form: str, limit: int | None) -> None:
    rows = islice(answer.rows, limit)
    if form == "csv":
        _write(csv_lines(answer.columns, (map(row.get, answer.columns) for row in rows)))
    elif form == "json":
        _write(json_lines(rows))
    else:
        _print_sections(answer.question, list(rows))
    if next(answer.rows, None):
        say_aside(f"Only the first {limit:,} rows are shown; --limit shows more.")
    if answer.note:
        say_aside(answer.note)


def _write(lines: Iterable[str]) -> None:
    """As UTF-8 with the format's own line ends, whatever the platform."""
    sys.stdout.buffer.writelines(map(str.encode, lines))
    sys.stdout.buffer.flush()


def _print_sections(question: str, rows: list[dict[str, Any]]) -> None:
    from auditor.reports.history import cell_text, sections

    if not rows:
        say_aside("Nothing that is stored matches.")
    for part, columns, own in sections(question, rows):
        if part:
            say()
            say(f"[{part}]")
        print_table(columns, ([cell_text(row[name]) for name in columns] for row in own))


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@click.option(
    "--token",
    envvar="AUDITOR_TOKEN",
    help="The password; needed off loopback. Prefer AUDITOR_TOKEN, which `ps` does not show.",
)
@click.option(
    "--allow-host",
    "allowed_hosts",
    metavar="NAME",
    multiple=True,
    help="A name by which browsers reach the site, such as a proxy's. May be repeated.",
)
@options.firm
@options.db
def serve(**arguments: Any) -> None:
    """Browse models, runs, findings, trends and reports. Nothing can be changed.

    \b
    auditor serve --port 8000
    """
    with auditor.Viewer(**arguments) as viewer:
        viewer.run()


COMMANDS = (history, serve)
