"""Results on standard output."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from auditor.reports.run_result import RunResult

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def say(text: str = "") -> None:
    """Users' text stays text: it cannot move the cursor or restyle the terminal."""
    click.echo(_CONTROL.sub(" ", text))


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2, allow_nan=False, default=lambda time: time.isoformat()))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.cells import cell_len

    lines = [[_CONTROL.sub(" ", str(cell)) for cell in row] for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        padded = (
            cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)
        )
        click.echo("  ".join(padded).rstrip())


def print_run(result: "RunResult") -> None:
    from auditor.analysis.explainer_names import cell_name
    from auditor.wording import counted, figure, listed

    failed = f", {result.failed:,} failed" if result.failed else ""
    say(
        f"Run {result.run_id} of {result.model}@{result.version} is {result.status}: "
        f"{result.audited:,} of {counted(result.planned, 'row')} audited{failed}, "
        f"in {result.seconds:.1f} s."
    )
    for decision, drivers in result.drivers[result.drivers["reason_share"] > 0].groupby("decision"):
        say(f"Decision {decision} rests most often on {listed(drivers['feature'].tolist()[:3])}.")
    if len(result.agreement):
        say()
        print_table(
            ["Agreement (tau) of", "with sufficiency", "with necessity", "rows"],
            (
                (
                    cell_name((e["explainer"], e["neighbourhood"])),
                    figure(e["tau_sufficiency"]),
                    figure(e["tau_necessity"]),
                    e["rows"],
                )
                for e in result.agreement.to_dict("records")
            ),
        )
        say("1 ranks the features as the audit does; 0 is chance.")
    for finding in result.findings:
        say()
        say(f"[{finding.severity}] {finding.headline} (finding {finding.id})")
        say(f"  {finding.evidence}")
    say()
    say(f"Head: {result.head}")
