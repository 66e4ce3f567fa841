"""compare."""

from typing import TYPE_CHECKING, Any

import click

import auditor
from auditor.cli import options
from auditor.cli.printing import print_json, print_table, say

if TYPE_CHECKING:
    from auditor.reports.comparison import Comparison, Flips

RECORDS_PRINTED = 5


@click.command()
@click.argument("before", metavar="NAME@A")
@click.argument("after", metavar="NAME@B")
@click.argument("table", required=False)
@options.query
@options.notation
@click.option(
    "--runs",
    nargs=2,
    type=click.IntRange(0, 2**63 - 1),
    metavar="RUN RUN",
    help="The two runs.  [default: each version's latest]",
)
@click.option(
    "--periods", nargs=2, metavar="WHEN WHEN", help="Such as 2026-03 or 2026-03-01..2026-03-14."
)
@click.option("--sample", type=int, help="Rows of TABLE to measure scores on.  [default: 200]")
@click.option("--seed", type=int, help="Seed of that sample and its scores.  [default: 0]")
@click.option("--id", metavar="COL", help="TABLE's column of record ids, if not the model's.")
@click.option("-o", "--output", metavar="FILE", help="Also write a .pdf or .html report.")
@options.firm
@options.trust
@options.as_json
@options.db
def compare(table: str | None, query: str | None, as_json: bool, **rest: Any) -> None:
    """What changed between two versions, runs or periods.

    With TABLE, flips are counted over all its rows. Without, the rows are those last audited.

    \b
    auditor compare credit@1 credit@2 applications.csv -o changes.pdf
    auditor compare credit credit --periods 2026-02 2026-03
    """
    if query and not table:
        raise click.UsageError("--query needs TABLE, the URL of its database.")
    found = auditor.compare(table=options.table_from(table, query) if table else None, **rest)
    if as_json:
        print_json(found.to_dict())
    else:
        _print_comparison(found)


def _print_comparison(found: "Comparison") -> None:
    say(f"From {found.before} to {found.after}. {found.basis}")
    details = _print_flips, _print_moves, _print_rules
    for sentence, print_detail in zip(found.conclusion, details, strict=True):
        say()
        say(sentence)
        print_detail(found)
    if found.notes:
        say()
    for note in found.notes:
        say(f"Note: {note}")


def _print_flips(found: "Comparison") -> None:
    from auditor.wording import percent

    if found.flips and found.flips.count:
        print_table(
            ["From", "To", "Rows", "Share", "Such as"],
            (
                (before, after, f"{count:,}", percent(share), _examples(found.flips, before, after))
                for before, after, count, share in found.flips.kinds.to_numpy()
            ),
        )


def _examples(flips: "Flips", before: str, after: str) -> str:
    own = flips.records[(flips.records["before"] == before) & (flips.records["after"] == after)]
    return ", ".join(own["record_id"].head(RECORDS_PRINTED))


def _print_moves(found: "Comparison") -> None:
    from auditor.wording import figure

    if len(found.moved):
        print_table(
            ["Feature", "Score", "Before", "After", "Change", "95% interval"],
            (
                (
                    each["title"],
                    each["score"],
                    *(figure(each[name]) for name in ("before", "after", "change")),
                    f"{figure(each['low'])} to {figure(each['high'])}",
                )
                for each in found.moved.to_dict("records")
            ),
        )


def _print_rules(found: "Comparison") -> None:
    if found.rules:
        print_table(
            ["Rule", "Decision", "Before", "After", "Where"],
            (
                (r.change, r.decision, r.before or "no input", r.after or "no input", r.conditions)
                for r in found.rules
            ),
        )


COMMANDS = (compare,)
