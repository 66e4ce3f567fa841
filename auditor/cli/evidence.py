"""verify, replay, sign-off, bundle, erase, purge, hold and release."""

from typing import TYPE_CHECKING, Any

import click

import auditor
from auditor.cli import options
from auditor.cli.printing import print_json, print_table, say
from auditor.errors import ExitStatus

if TYPE_CHECKING:
    from auditor.workflows.evidence.replaying import Replay
    from auditor.workflows.evidence.retention import Erasure
    from auditor.workflows.evidence.verification import Verification

DIFFERENCES_PRINTED = 25

_NUMBER = click.IntRange(0, 2**63 - 1)
_NOUNS = {
    "fingerprint": ("fingerprint of an audited table", "fingerprints of audited tables"),
    "work key": ("key by which a run resumes", "keys by which runs resume"),
    "summary": ("summary of an audited table", "summaries of audited tables"),
    "comment": ("sign-off comment", "sign-off comments"),
    "hold": ("released hold", "released holds"),
    "seen row": ("row that a job remembers", "rows that jobs remember"),
}

_subject = click.option(
    "--subject", metavar="S", help="The person, as the subject column has them."
)
_record = click.option("--record", metavar="ID", help="The person, where there is no such column.")
_model = click.option("--model", metavar="NAME", help="Of this model alone.")
_run = click.option("--run", type=_NUMBER, help="Of this run alone.")
_yes = click.option("--yes", is_flag=True, help="Do it. It cannot be undone.")


@click.command()
@click.argument("bundle", metavar="[BUNDLE.zip]", required=False)
@click.option("--head", metavar="H", help="A head that was kept outside the database.")
@options.as_json
@options.db
def verify(as_json: bool, **rest: Any) -> None:
    """Show that no stored record was changed, removed, added or reordered.

    \b
    auditor verify --head 63f38f15915f5522839bd5eea3c8bd63
    auditor verify credit.zip
    """
    found = auditor.verify(**rest)
    if as_json:
        print_json(found.to_dict())
        raise SystemExit(0 if found.ok else ExitStatus.FOUND_SOMETHING)
    print_verification(found)


def print_verification(found: "Verification") -> None:
    """Exits with status 3 if there are problems."""
    for problem in found.problems:
        say(f"{problem.fault.capitalize()}: {problem.what}.")
    matching = _counted(found.records.total(), "record")
    if not found.ok:
        say(f"{_counted(found.problem_count, 'problem')}. Matching their digests: {matching}.")
        raise SystemExit(ExitStatus.FOUND_SOMETHING)
    erased = f"; {found.erased:,} marked as erased" if found.erased else ""
    predictions = _counted(found.records["prediction"], "prediction")
    say(f"Verified {matching}, including {predictions}{erased}.")
    for fingerprint, names in found.signers.items():
        say(f"Signed as {', '.join(names)} with the key {fingerprint}")
    say(f"Head: {found.head}")
    if found.after_kept_head is None:
        say("A rebuilt chain would pass too; --head checks against a head kept elsewhere.")
    elif found.after_kept_head:
        later = _counted(found.after_kept_head, "later record")
        say(f"The given head is in the chain. It covers all but {later}.")
    else:
        say("The given head is in the chain, and covers every one of these records.")


@click.command()
@click.argument("model", metavar="NAME[@VERSION]")
@click.argument("record", metavar="ID")
@options.run
@options.row
@options.trust
@options.as_json
@options.db
def replay(as_json: bool, **rest: Any) -> None:
    """Compute a stored audit again, and show what differs. Nothing is stored.

    \b
    auditor replay credit A0042
    """
    found = auditor.replay(**rest)
    if as_json:
        print_json(found.to_dict())
    else:
        _print_replay(found)
    raise SystemExit(ExitStatus.FOUND_SOMETHING if found.differences else 0)


def _print_replay(found: "Replay") -> None:
    same = found.compared - len(found.differences)
    say(
        f"Record {found.record_id} in run {found.run_id} of {found.model}: "
        f"{same:,} of {found.compared:,} values come out the same."
    )
    if found.not_replayed:
        say(f"Not replayed, for want of their plug-ins: {', '.join(found.not_replayed)}.")
    if shown := found.differences[:DIFFERENCES_PRINTED]:
        say()
        print_table(["Value", "then", "now"], (_cells(d.where, d.then, d.now) for d in shown))
    if len(found.differences) > len(shown):
        say(f"... and {len(found.differences) - len(shown):,} more, which --json lists.")
    say()
    print_table(["Library", "then", "now"], (_cells(n, *v) for n, v in found.libraries.items()))


@click.command("sign-off")
@click.argument("model", metavar="NAME[@VERSION]")
@click.option(
    "--verdict", type=click.Choice(["approved", "conditional", "rejected"]), required=True
)
@click.option("--comment", default="", help="Free text. Erasing a person in the run erases it.")
@options.run
@click.option("--finding", type=_NUMBER, help="Sign this finding, not the whole run.")
@click.option("--reviewer", metavar="NAME", help="Who signs.  [default: your login name]")
@click.option("--key", metavar="FILE", help="An Ed25519 private key.  [default: one made for you]")
@options.db
def sign_off(**arguments: Any) -> None:
    """Record a signed verdict on a run or a finding.

    \b
    auditor sign-off credit --verdict approved --comment "Annual review."
    auditor sign-off credit --finding 4 --verdict conditional --comment "Retest in May."
    """
    made = auditor.sign_off(**arguments)
    finding = "" if made.finding_id is None else f"finding {made.finding_id} of "
    say(f"Sign-off {made.id}: {finding}run {made.run_id} is {made.verdict}, by {made.reviewer}.")
    say(f"Key:  {made.fingerprint}")
    say(f"Head: {made.own_head}")


@click.command()
@click.argument("model", metavar="[NAME[@VERSION]]", required=False)
@options.run
@_subject
@_record
@click.option("-o", "--output", metavar="FILE", required=True, help="A .zip file.")
@options.firm
@options.db
def bundle(**arguments: Any) -> None:
    """Write an archive of a run, or of one person, that verifies without the database.

    \b
    auditor bundle credit --run 12 -o credit.zip
    auditor bundle --subject C0042 -o C0042.zip
    """
    made = auditor.bundle(**arguments)
    say(str(made.path))
    print_verification(made.verification)


@click.command()
@_subject
@_record
@_model
@_run
@click.option("--unsampled", is_flag=True, help="Treat each sampled run as one that held them.")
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
    _print_erasure(auditor.erase(**arguments), nothing if by_subject else "Nothing has this id.")


@click.command()
@click.option(
    "--older-than", "older_than_days", metavar="DAYS", type=int, required=True, help="Of a run."
)
@_model
@_yes
@options.db
def purge(**arguments: Any) -> None:
    """Show what old runs hold about people, and with --yes remove it.

    \b
    auditor purge --older-than 760 --yes
    """
    _print_erasure(auditor.purge(**arguments), "There is nothing to purge.")


def _print_erasure(found: "Erasure", if_nothing: str) -> None:
    from auditor.reports.wording import listed

    if not found.counts:
        say(if_nothing)
    else:
        runs = f" from {'runs' if found.runs[1:] else 'run'} {listed(list(map(str, found.runs)))}"
        say(f"{'Erased' if found.done else 'Would erase'}{runs if found.runs else ''}:")
    for kind, count in found.counts.items():
        say(f"  {_counted(count, kind)}")
    if found.held_runs:
        say(f"Runs kept, in whole or part, by a hold: {listed(list(map(str, found.held_runs)))}.")
    say("This cannot reach:")
    for place in found.out_of_reach:
        say(f"  {place}")
    if found.counts and not found.done:
        say("Nothing was erased. Add --yes to do it.")


@click.command()
@click.option("--reason", help="Why the records must be kept.")
@_subject
@_record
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
        say(f"Hold {placed.id} covers {_covered(placed)}, until `auditor release {placed.id}`.")
    elif in_force := list(auditor.list_holds(db=db).itertuples()):
        lines = ((e.id, _covered(e), f"{e.placed_at:%Y-%m-%d}", e.reason) for e in in_force)
        print_table(["Hold", "covers", "since", "reason"], lines)
    else:
        say("No hold is in force.")


@click.command()
@click.argument("number", metavar="HOLD", type=_NUMBER)
@options.db
def release(**arguments: Any) -> None:
    """End a legal hold.

    \b
    auditor release 3
    """
    ended = auditor.release(**arguments)
    say(f"Hold {ended.id}, on {_covered(ended)}, is released.")


def _covered(hold: Any) -> str:
    """Of a `Hold`, or of its row in `list_holds`."""
    parts = {"subject": hold.subject, "record": hold.record_id, "model": hold.model}
    named = [f"{k} {v}" for k, v in (parts | {"run": hold.run_id}).items() if v is not None]
    return ", ".join(named) or "everything"


def _counted(count: int, noun: str) -> str:
    one, many = _NOUNS.get(noun, (noun, f"{noun}s"))
    return f"{count:,} {one if count == 1 else many}"


def _cells(*values: object) -> list[object]:
    return ["–" if value is None else value for value in values]


COMMANDS = (verify, replay, sign_off, bundle, erase, purge, hold, release)
