"""compare."""

from typing import TYPE_CHECKING, Any

import click

import auditor
from auditor.cli import options
from auditor.cli.printing import (
    print_result,
    print_table,
    say,
)
from auditor.wording import figure, percent

if TYPE_CHECKING:
    from auditor.reports.comparison import Comparison

RECORDS_PRINTED = 5


@click.command()
@click.argument("before", metavar="NAME@A")
@click.argument("after", metavar="NAME@B")
@click.argument("table", required=False)
@options.query("table")
@options.notation
@click.option(
    "--runs", nargs=2, type=options.NUMBER, metavar="RUN RUN", help="Two runs, not the latest."
)
@click.option(
    "--periods", nargs=2, metavar="WHEN WHEN", help="Such as 2026-03 or 2026-03-01..2026-03-14."
)
@click.option(
    "--decided", metavar="WHEN", help="In place of TABLE, the decisions kept of a period."
)
@click.option("--sample", type=int, help="Rows of TABLE to measure scores on.  [default: 200]")
@click.option("--seed", type=int, help="Seed of that sample and its scores.  [default: 0]")
@click.option("--id", metavar="COL", help="TABLE's column of record ids, if not the model's.")
@click.option("-o", "--output", metavar="FILE", help="Also write a .pdf or .html report.")
@options.firm
@options.trust
@options.as_json
@options.db
def compare(as_json: bool, **rest: Any) -> None:
    """What changed between two versions, runs or periods.

    With TABLE, flips are counted over all its rows. Without, the rows are those last audited.

    \b
    auditor compare credit@1 credit@2 applications.csv -o changes.pdf
    auditor compare credit@1 credit@2 --decided 2026-03
    auditor compare credit credit --periods 2026-02 2026-03
    """
    print_result(auditor.compare(**rest), as_json, _print_comparison)


def _print_comparison(found: "Comparison") -> None:
    say(f"From {found.before} to {found.after}. {found.basis}")
    details = _print_flips, _print_moves, _print_rules
    for sentence, print_detail in zip(found.conclusion, details, strict=True):
        say()
        say(sentence)
        print_detail(found)
    if found.on_groups:
        say()
        say(found.on_groups)
    if found.notes:
        say()
    for note in found.notes:
        say(f"Note: {note}")


def _print_flips(found: "Comparison") -> None:
    if found.flips and found.flips.count:
        ids = found.flips.records.groupby(["before", "after"])["record_id"]
        examples = ids.agg(lambda own: ", ".join(own.head(RECORDS_PRINTED)))
        lines = (
            (*map(found.say_class, kind), f"{count:,}", percent(share), examples.get((*kind,), ""))
            for *kind, count, share in found.flips.kinds.to_numpy()
        )
        print_table(["From", "To", "Rows", "Share", "Such as"], lines)


def _print_moves(found: "Comparison") -> None:
    columns = ["title", "score", "before", "after", "change", "low", "high"]
    if len(found.moved):
        lines = (
            (title, score, *map(figure, means), f"{figure(low)} to {figure(high)}")
            for title, score, *means, low, high in found.moved[columns].to_numpy()
        )
        print_table(["Feature", "Score", "Before", "After", "Change", "95% interval"], lines)


def _print_rules(found: "Comparison") -> None:
    if found.rules:
        lines = (
            (
                r.change,
                found.say_class(r.decision),
                r.before or "no input",
                r.after or "no input",
                r.conditions,
            )
            for r in found.rules
        )
        print_table(["Rule", "Decision", "Before", "After", "Where"], lines)


COMMANDS = (compare,)
