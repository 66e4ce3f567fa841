"""erase, purge, hold and release."""

from typing import TYPE_CHECKING, Any

import click

import auditor
from auditor.cli import options
from auditor.cli.printing import (
    print_table,
    say,
)
from auditor.wording import counted, listed

if TYPE_CHECKING:
    from auditor.evidence.removal import Erasure

_NOUNS = {
    "fingerprint": ("fingerprint of an audited table", "fingerprints of audited tables"),
    "work key": ("key by which a run resumes", "keys by which runs resume"),
    "summary": ("summary of an audited table", "summaries of audited tables"),
    "groups": ("set of figures on groups", "sets of figures on groups"),
    "inputs": ("set of figures on inputs", "sets of figures on inputs"),
    "input counts": ("set of counts of inputs", "sets of counts of inputs"),
    "curves": ("set of response curves", "sets of response curves"),
    "addition": ("later addition to a decision", "later additions to decisions"),
    "comment": ("sign-off comment", "sign-off comments"),
    "hold": ("released hold", "released holds"),
    "seen row": ("row that a job remembers", "rows that jobs remember"),
}

_model = click.option("--model", metavar="NAME", help="Of this model alone.")
_run = click.option("--run", type=options.NUMBER, help="Of this run alone.")
_yes = click.option("--yes", is_flag=True, help="Do it. It cannot be undone.")


@click.command()
@options.person
@_model
@_run
@click.option(
    "--unsampled", is_flag=True, help="Treat each run that kept only a sample as holding them."
)
@_yes
@options.db
def erase(**arguments: Any) -> None:
    """Show what is stored about a person, and with --yes remove it.

    \b
    auditor erase --subject C0042
    auditor erase --record A0042 --model credit --yes
    """
    nothing = "Nothing is stored under this name; where there is no subject column, use --record."
    by_subject = arguments["subject"] is not None
    found = auditor.erase(**arguments)
    if not found.matched:
        say(nothing if by_subject else "Nothing has this id.")
    if found.near:
        say(f"Near matches, which stay unless named as they are spelt: {_quoted(found.near)}.")
    _print_erasure(found)


@click.command()
@click.option("--older-than", metavar="DAYS", type=int, required=True, help="Of a run.")
@_model
@_yes
@options.db
def purge(**arguments: Any) -> None:
    """Show what old runs hold about people, and with --yes remove it.

    \b
    auditor purge --older-than 760 --yes
    """
    found = auditor.purge(**arguments)
    if not (found.counts or found.amended):
        say("There is nothing to purge.")
    _print_erasure(found)


def _print_counts(counts: dict[str, int]) -> None:
    for kind, count in counts.items():
        say(f"  {counted(count, *_NOUNS.get(kind, [kind]))}")


def _print_erasure(found: "Erasure") -> None:
    if found.counts:
        runs = f" from {'runs' if found.runs[1:] else 'run'} {listed(list(map(str, found.runs)))}"
        say(f"{'Erased' if found.done else 'Would erase'}{runs if found.runs else ''}:")
        _print_counts(found.counts)
    if found.amended:
        verb = "Took" if found.done else "Would take"
        say(f"{verb} the exact ends of quartiles and periods, which version 0.1.0 stored, out of:")
        _print_counts(found.amended)
    if found.kept_out:
        say(
            f"Tables of {listed(found.kept_out)} had rows that were not stored, so later runs "
            f"{'will' if found.done else 'would'} leave out any row with this id that is not dated "
            "after the erasure."
        )
    if found.held_runs:
        say(f"Runs kept, in whole or part, by a hold: {listed(list(map(str, found.held_runs)))}.")
    say("This cannot reach:")
    for place in found.out_of_reach:
        say(f"  {place}")
    if (found.counts or found.amended or found.kept_out) and not found.done:
        say("Nothing was erased. Add --yes to do it.")


@click.command()
@click.option("--reason", help="Why the records must be kept.")
@options.person
@_model
@_run
@click.option("--list", "listing", is_flag=True, help="Show the holds that are in force.")
@options.db
def hold(reason: str | None, listing: bool, db: str | None, **scope: Any) -> None:
    """Keep records from erase and purge: a person's, a model's, a run's, or else all.

    \b
    auditor hold --subject C0042 --reason "Complaint 2026-118"
    auditor hold --list
    """
    if listing == (reason is not None):
        raise click.UsageError("Give --reason to place a hold, or else --list.")
    if reason is not None:
        placed = auditor.hold(reason, db=db, **scope)
        say(f"Hold {placed.id} is on {_covered(placed)}, until `auditor release {placed.id}`.")
        if placed.matched == 0:
            say("Nothing is stored under this id; the hold covers what is stored under it later.")
        elif placed.matched:
            say(f"Rows stored under this id: {placed.matched:,}.")
        if placed.near:
            say(f"Near matches, which it keeps too: {_quoted(placed.near)}.")
    elif in_force := list(auditor.list_holds(db=db).itertuples()):
        lines = ((e.id, _covered(e), f"{e.placed_at:%Y-%m-%d}", e.reason) for e in in_force)
        print_table(["Hold", "covers", "since", "reason"], lines)
    else:
        say("No hold is in force.")


@click.command()
@click.argument("number", metavar="HOLD", type=options.NUMBER)
@options.db
def release(**arguments: Any) -> None:
    """End a legal hold.

    \b
    auditor release 3
    """
    ended = auditor.release(**arguments)
    say(f"Hold {ended.id}, on {_covered(ended)}, is released.")


def _quoted(ids: list[str]) -> str:
    return listed(list(map(repr, ids)))


def _covered(hold: Any) -> str:
    """Of a `Hold`, or of its row in `list_holds`."""
    parts = {"subject": hold.subject, "record": hold.record_id, "model": hold.model}
    named = [f"{k} {v}" for k, v in (parts | {"run": hold.run_id}).items() if v is not None]
    return ", ".join(named) or "everything"


COMMANDS = (erase, purge, hold, release)
