"""demo, run, study and rules."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

import click

import auditor
from auditor.cli import options
from auditor.cli.printing import print_json, print_run, print_table, say
from auditor.cli.schedule import run_job
from auditor.errors import ExitStatus
from auditor.settings import Execution, Settings

RULES_PRINTED = 25


@click.command()
@click.argument("folder", metavar="[DIR]", default=".")
@options.db
def demo(folder: str, db: str | None) -> None:
    """Train a small model, audit it, and write both reports."""
    made = auditor.demo(folder, db=db)
    print_run(made.result)
    say()
    say(f"Database: {made.database}")
    for path in made.reports:
        say(f"Report:   {path}")


def _run_options(command: Callable[..., None]) -> Callable[..., None]:
    decorators = [
        options.query,
        options.fields_of(Settings),
        click.option("--reasons", metavar="TABLE", help="The reasons that were sent, to judge."),
        click.option(
            "--explanations",
            metavar="[NAME=]TABLE",
            multiple=True,
            help="Attributions made elsewhere, to judge.",
        ),
        options.fields_of(Execution),
        options.as_json,
        options.db,
    ]
    for decorate in reversed(decorators):
        command = decorate(command)
    return command


def _named_table(given: str) -> tuple[str, str]:
    """A path may hold `=` too, as in `day=31/shap.csv`."""
    name, separator, path = given.partition("=")
    return (name, path) if separator and not Path(given).exists() else ("firm", given)


def _audit(
    workflow: Callable[..., "auditor.RunResult"],
    model: str,
    table: str,
    query: str | None,
    explanations: tuple[str, ...],
    as_json: bool,
    **rest: Any,
) -> None:
    named = dict(map(_named_table, explanations))
    if len(named) < len(explanations):
        raise click.UsageError("Give each --explanations its own name, as NAME=TABLE.")
    result = workflow(
        model, options.table_from(table, query), explanations=named, **options.given(rest)
    )
    if as_json:
        print_json(result.to_dict())
    else:
        print_run(result)
    raise SystemExit(result.exit_status)


@click.command()
@click.argument("model", metavar="[NAME[@VERSION]", required=False)
@click.argument("table", metavar="TABLE]", required=False)
@click.option("--config", metavar="FILE.toml", help="Do what this job file says.")
@click.option(
    "--day",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="YYYY-MM-DD",
    help="The day that a job's run is for.  [default: today in UTC]",
)
@_run_options
def run(config: str | None, day: datetime | None, **arguments: Any) -> None:
    """Audit a sample of a table's rows, and store the results.

    \b
    auditor run credit applications.csv --sample 500 --jobs 2
    auditor run credit@2 log.csv --logged-decision decision --reasons letters.csv
    auditor run credit@2 applications.csv --baseline credit@1
    auditor run --config nightly.toml
    """
    if config:
        run_job(config, day.date() if day else None, **options.given(arguments))
    elif day or arguments["table"] is None:
        raise click.UsageError("Give a model and a table, or else --config, which --day is for.")
    else:
        _audit(auditor.run, **arguments)


@click.command()
@click.argument("model", metavar="NAME[@VERSION]")
@click.argument("table")
@_run_options
def study(**arguments: Any) -> None:
    """Try every explainer on every neighbourhood, and recommend one.

    \b
    auditor study credit applications.csv --explanations firm=shap_values.csv
    """
    _audit(auditor.study, **arguments)


@click.command()
@click.argument("table")
@options.query
@options.notation
@options.target
@options.record_id
@click.option("--only", metavar="ID", required=True, help="The record to explain.")
@options.row
@click.option("--against", metavar="CLASS", help="Why this class and not that one.")
@click.option("--max-strength", default=4, show_default=True, help="Most conditions in a rule.")
@click.option("--limit", type=int, help="Keep only this many, without near-duplicates.")
@options.features
@click.option("--model", metavar="NAME[@VERSION]", help="Use this model's decisions, not labels.")
@options.trust
@options.as_json
@options.db
def rules(table: str, query: str | None, as_json: bool, **rest: Any) -> None:
    """Find the combinations of values that set one record's class apart.

    \b
    auditor rules zoo.csv --target type --id animal --only tortoise --max-strength 3
    """
    found = auditor.rules(options.table_from(table, query), **rest)
    if as_json:
        print_json(found.to_dict())
    else:
        _print_rules(found)
    if not found.complete:
        click.echo(
            f"The search met its budget after strength {found.completed_strength}.",
            err=True,
        )
        raise SystemExit(ExitStatus.INCOMPLETE)


def _print_rules(found: "auditor.Rules") -> None:
    from auditor.wording import counted, figure, percent

    counts = [
        f"of {found.same_total} {found.decision}",
        f"of {found.other_total} {found.against or 'others'}",
    ]
    say(
        f"{found.record_id} is {found.decision}. {counted(found.found, 'minimal rule')} of up to "
        f"{counted(found.completed_strength, 'condition')}, "
        f"from {counted(found.searched, 'combination')}."
    )
    best = sorted(found.rules, key=lambda rule: not rule["beyond_chance"])[:RULES_PRINTED]
    if best:
        say()
        print_table(
            ["Rule", *counts, "by chance", "beyond chance", "precision"],
            (
                (
                    r["conditions"],
                    r["same_count"],
                    r["other_count"],
                    figure(r["expected_other"], 1),
                    "yes" if r["beyond_chance"] else "no",
                    percent(r["precision"] and r["precision"]["value"]),
                )
                for r in best
            ),
        )
    if len(found.rules) > len(best):
        say(f"... and {len(found.rules) - len(best):,} more, which --json lists.")
    views = {"Single value": found.single_values} | {
        f"Rarest of {t}": each for t, each in found.rarest.items()
    }
    for heading, listed in views.items():
        say()
        print_table(
            [heading, *counts],
            ((r["conditions"], r["same_count"], r["other_count"]) for r in listed),
        )


COMMANDS = (demo, run, study, rules)
