"""demo, run, study and rules."""

import shlex
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import auditor
from auditor.cli import options
from auditor.cli.printing import (
    print_findings,
    print_more,
    print_result,
    print_run,
    print_table,
    say,
    say_aside,
)
from auditor.cli.schedule import run_job
from auditor.errors import ExitStatus
from auditor.exports import write_table
from auditor.settings import Execution, OutcomeColumns, Settings
from auditor.wording import counted, figure, percent

if TYPE_CHECKING:
    from auditor.api.outcomes import OutcomesResult

RULES_PRINTED = 25


@click.command()
@click.argument("folder", metavar="[DIR]", default=".")
@options.db
def demo(folder: str, db: str | None) -> None:
    """Review a synthetic lender, and write the reports."""
    made = auditor.demo(folder, db=db)
    print_run(made.result)
    say()
    say(f"Database: {made.database}")
    for path in made.reports:
        say(f"Report:   {path}")
    say()
    say("The lender is synthetic, and its faults are planted. To browse the results:")
    say(f"auditor serve --db {shlex.quote(made.database)}")


_run_options = options.together(
    options.query("table"),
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
)


def _named_table(given: str) -> tuple[str, str]:
    """A path may hold `=` too, as in `day=31/shap.csv`."""
    name, separator, path = given.partition("=")
    return (name, path) if separator and not Path(given).exists() else ("firm", given)


def _audit(
    audit: Callable[..., "auditor.RunResult"], explanations: list[str], as_json: bool, **rest: Any
) -> None:
    named = dict(map(_named_table, explanations))
    if len(named) < len(explanations):
        raise click.UsageError("Give each --explanations its own name, as NAME=TABLE.")
    result = audit(explanations=named, **options.given(rest))
    print_result(result, as_json, print_run)
    raise SystemExit(result.exit_status)


@click.command()
@click.argument("model", metavar="[NAME[@VERSION]", required=False)
@click.argument("table", metavar="[TABLE]]", required=False)
@click.option("--config", metavar="FILE.toml", help="Do what this job file says.")
@click.option(
    "--day",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="YYYY-MM-DD",
    help="The day that a job's run is for.  [default: today in UTC]",
)
@click.option(
    "--decision-id", type=options.NUMBER, help="Which kept decision, of those with an id."
)
@_run_options
def run(config: str | None, day: datetime | None, **arguments: Any) -> None:
    """Audit a sample of a table's rows, and store the results.

    Without TABLE, --only names a kept decision, which is audited by the version that made it.

    \b
    auditor run credit applications.csv --sample 500 --jobs 2
    auditor run credit@2 log.csv --logged-decision decision --reasons letters.csv
    auditor run credit@2 applications.csv --baseline credit@1
    auditor run credit --only A0042
    auditor run --config nightly.toml
    """
    if config:
        run_job(config, day.date() if day else None, **options.given(arguments))
    elif day or not (arguments["table"] or (arguments["model"] and arguments["only"])):
        raise click.UsageError(
            "Give a model and a table or --only, or else --config, which --day is for."
        )
    else:
        _audit(auditor.run, **arguments)


@click.command()
@options.model
@click.argument("table")
@_run_options
def study(**arguments: Any) -> None:
    """Try every explainer on every neighbourhood, and recommend one.

    \b
    auditor study credit applications.csv --explanations firm=shap_values.csv
    """
    _audit(auditor.study, **arguments)


@click.command()
@click.argument("model", metavar="NAME")
@click.argument("table")
@options.query("table")
@options.fields_of(OutcomeColumns)
@click.option(
    "-o", "--output", metavar="FILE", help="Write each row's status, as .csv or .parquet."
)
@options.as_json
@options.db
def outcomes(output: str | None, as_json: bool, **rest: Any) -> None:
    """Add outcomes that arrived later, and check whether performance fell.

    \b
    auditor outcomes credit defaults.csv
    auditor outcomes credit defaults.csv --decided-at applied_on -o statuses.csv
    """
    result = auditor.outcomes(**rest)
    print_result(result, as_json, _print_outcomes)
    if output:
        write_table(result.rows, output)
    raise SystemExit(result.exit_status)


def _print_outcomes(result: "OutcomesResult") -> None:
    say(f"Run {result.run_id} added outcomes." if result.run_id else "Nothing new was stored.")
    print_findings(result.findings)
    say()
    say("`auditor history performance` gives the figures by period.")
    if result.head:
        say(f"Head: {result.head}")


@click.command()
@click.argument("table")
@options.query("table")
@options.notation
@options.target_and_id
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
def rules(as_json: bool, **rest: Any) -> None:
    """Find the combinations of values that set one record's class apart.

    \b
    auditor rules zoo.csv --target type --id animal --only tortoise --max-strength 3
    """
    found = auditor.rules(**rest)
    print_result(found, as_json, _print_rules)
    if not found.complete:
        say_aside(f"The search met its budget after strength {found.completed_strength}.")
        raise SystemExit(ExitStatus.INCOMPLETE)


def _print_rules(found: "auditor.Rules") -> None:
    counts = [f"of {total} {name}" for name, total in found.totals]
    say(
        f"{found.record_id} is {found.decision}. {counted(found.found, 'minimal rule')} of up to "
        f"{counted(found.completed_strength, 'condition')}, "
        f"from {counted(found.searched, 'combination')}."
    )
    lines = [
        (
            rule.conditions,
            rule.same_count,
            rule.other_count,
            figure(rule.expected_other, 1),
            "yes" if rule.beyond_chance else "no",
            percent(rule.precision.value if rule.precision else None),
            percent(rule.forced_precision.value if rule.forced_precision else None),
        )
        for rule in found.best(RULES_PRINTED)
    ]
    if lines:
        say()
        print_table(["Rule", *counts, "by chance", "beyond chance", "precision", "forced"], lines)
    if any(rule.rests_on_correlate for rule in found.best(RULES_PRINTED)):
        say("A rule that fails when it is forced rests on something that goes with its conditions.")
    print_more(found.rules, RULES_PRINTED)
    rarest = {f"Rarest of {strength}": each for strength, each in found.rarest.items()}
    for title, own in ({"Single value": found.single_values} | rarest).items():
        say()
        print_table([title, *counts], ((r.conditions, r.same_count, r.other_count) for r in own))


COMMANDS = (demo, run, study, outcomes, rules)
