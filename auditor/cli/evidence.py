"""verify, replay, sign-off, bundle and db."""

from typing import TYPE_CHECKING, Any

import click

import auditor
from auditor.cli import options
from auditor.cli.printing import (
    print_more,
    print_result,
    print_table,
    say,
)
from auditor.errors import ExitStatus
from auditor.wording import counted

if TYPE_CHECKING:
    from auditor.evidence.replaying import Replay
    from auditor.evidence.verification import Verification

DIFFERENCES_PRINTED = 25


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
    print_result(found, as_json, _print_verification)
    raise SystemExit(ExitStatus.DONE if found.ok else ExitStatus.FOUND_SOMETHING)


def _print_verification(found: "Verification") -> None:
    """Exits with status 3 if there are problems."""
    for problem in found.problems:
        say(f"{problem.fault.capitalize()}: {problem.what}.")
    if unlisted := found.problem_count - len(found.problems):
        say(f"... and {unlisted:,} more.")
    matching = counted(found.records.total(), "record")
    if not found.ok:
        say(f"{counted(found.problem_count, 'problem')}. Matching their digests: {matching}.")
        raise SystemExit(ExitStatus.FOUND_SOMETHING)
    erased = f"; {found.erased:,} marked as erased" if found.erased else ""
    predictions = counted(found.records["prediction"], "prediction")
    decisions = counted(found.records["decision"], "decision")
    say(f"Verified {matching}, including {decisions} and {predictions}{erased}.")
    if found.amended:
        amended = counted(found.amended, "record")
        say(f"An erasure changed and sealed again {amended}, which no earlier head covers.")
    for fingerprint, names in found.signers.items():
        say(f"Signed as {', '.join(names)} with the key {fingerprint}")
    say(f"Head: {found.head}")
    if found.after_kept_head is None:
        say("A rebuilt chain would pass too; --head checks against a head kept elsewhere.")
    elif found.after_kept_head:
        later = counted(found.after_kept_head, "later record")
        say(f"The given head is in the chain. It covers all but {later}.")
    else:
        say("The given head is in the chain, and covers every one of these records.")


@click.command()
@options.model
@options.record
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
    print_result(found, as_json, _print_replay)
    raise SystemExit(ExitStatus.FOUND_SOMETHING if found.differences else ExitStatus.DONE)


def _print_replay(found: "Replay") -> None:
    same = found.compared - len(found.differences)
    say(
        f"Record {found.record_id} in run {found.run_id} of {found.model}: "
        f"{same:,} of {found.compared:,} values {'come out the same' if found.exact else 'hold'}."
    )
    if not found.exact:
        say(
            f"It was audited by method {found.method}, which this release cannot repeat exactly. "
            "The decision and the model's score were computed again. Sufficiency, necessity and "
            "effect were measured again with the run's settings and independent draws, and held "
            "to their intervals. Reasons, explanations and rules were not replayed."
        )
    if found.not_replayed:
        say(f"Not replayed, for want of their plug-ins: {', '.join(found.not_replayed)}.")
    if shown := found.differences[:DIFFERENCES_PRINTED]:
        say()
        print_table(["Value", "then", "now"], ((d.where, d.then, d.now) for d in shown))
    print_more(found.differences, DIFFERENCES_PRINTED)
    say()
    print_table(["Library", "then", "now"], ((n, *v) for n, v in found.libraries.items()))


@click.command("sign-off")
@options.model
@click.option(
    "--verdict", type=click.Choice(["approved", "conditional", "rejected"]), required=True
)
@click.option("--comment", default="", help="Free text. Erasing a person in the run erases it.")
@options.run
@click.option("--finding", type=options.NUMBER, help="Sign this finding, not the whole run.")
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
@options.person
@options.output("A .zip file.")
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
    _print_verification(made.verification)


@click.group("db")
def database() -> None:
    """Look after the database."""


@database.command()
@options.db
def upgrade(db: str | None) -> None:
    """Bring the database up to this package's format, backing up a SQLite file first."""
    say(auditor.upgrade_database(db=db))


@database.command()
@click.argument("target", metavar="TARGET")
@options.db
def copy(target: str, db: str | None) -> None:
    """Copy everything into an empty database, and verify the copy.

    \b
    auditor db copy postgresql://auditor@db.internal/audits
    auditor db copy archive.db --db postgresql://auditor@db.internal/audits
    """
    made = auditor.copy_database(target, db=db)
    say(f"Copied {made.rows:,} rows to {made.target}.")
    _print_verification(made.verification)


COMMANDS = (verify, replay, sign_off, bundle, database)
