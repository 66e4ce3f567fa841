"""Results on standard output."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click

import auditor
from auditor.wording import NOTHING, counted, figure, listed, moment, percent

if TYPE_CHECKING:
    import pandas as pd

    from auditor.store.records import Finding

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def say(text: str = "") -> None:
    """Users' text stays text: it cannot move the cursor or restyle the terminal."""
    click.echo(_CONTROL.sub(" ", text))


def say_aside(text: str) -> None:
    click.echo(text, err=True)


def print_result(result: Any, as_json: bool, print_text: Callable[[Any], None]) -> None:
    if as_json:
        _print_json(result.to_dict())
    else:
        print_text(result)


def print_frame(frame: "pd.DataFrame", as_json: bool, time_column: str) -> None:
    cells = frame.astype(object).where(frame.notna(), None)
    if as_json:
        _print_json(cells.to_dict("records"))
    else:
        cells[time_column] = list(map(moment, cells[time_column]))
        print_table(list(cells.columns), cells.to_numpy())


def _print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, allow_nan=False, default=lambda time: time.isoformat()))


def print_more(items: Sequence[object], printed: int) -> None:
    if len(items) > printed:
        say(f"... and {len(items) - printed:,} more, which --json lists.")


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.cells import cell_len

    lines = [
        [NOTHING if cell is None else _CONTROL.sub(" ", str(cell)) for cell in row]
        for row in (headings, *rows)
    ]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        padded = (
            cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)
        )
        click.echo("  ".join(padded).rstrip())


def _print_agreement(result: "auditor.RunResult") -> None:
    from auditor.analysis.explainer_names import cell_name

    scores = result.agreement_scores
    lines = (
        (
            cell_name((each["explainer"], each["neighbourhood"]), result.origins),
            *(figure(each[f"tau_{score}"]) for score in scores),
            percent(each["reversal_2"]),
            percent(each["principal_reversal_2"]),
            each["rows"],
        )
        for each in result.agreement.to_dict("records")
    )
    headings = ["Agreement of", *(f"with {score}" for score in scores)]
    print_table([*headings, "reversal", "by our reasons", "rows"], lines)
    say("Agreement: 1 ranks the features as the audit does, and 0 is chance.")
    say("Reversal: how often changing the first two reasons changes the decision.")


def print_run(result: "auditor.RunResult") -> None:
    failed = f", {result.failed:,} failed" if result.failed else ""
    say(
        f"Run {result.run_id} of {result.model}@{result.version} is {result.status}: "
        f"{result.audited:,} of {counted(result.planned, 'row')} audited{failed}, "
        f"in {result.seconds:.1f} s."
    )
    if result.rows_offered and result.rows_offered.offered:
        say(f"Rows offered: {result.rows_offered}.")
    for decision, drivers in result.drivers[result.drivers["reason_share"] > 0].groupby("decision"):
        leading = listed(drivers["feature"].tolist()[:3])
        say(f"Decision {result.say_class(str(decision))} rests most on {leading}.")
    if len(result.agreement):
        say()
        _print_agreement(result)
    print_findings(result.findings)
    say()
    say(f"Head: {result.head}")


def print_findings(findings: Iterable["Finding"]) -> None:
    for finding in findings:
        say()
        quiet = f", {finding.quiet}" if finding.quiet else ""
        number = f" (finding {finding.id})" if finding.id else ""
        say(f"[{finding.severity}{quiet}] {finding.headline}{number}")
        say(f"  {finding.evidence}")
