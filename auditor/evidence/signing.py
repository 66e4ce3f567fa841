"""A reviewer's signed verdict on a run or on one of its findings."""

import getpass
from typing import Literal, get_args

from auditor.errors import NotFoundError, UsageError
from auditor.evidence.signatures import Signer
from auditor.files import PathLike
from auditor.store import batches, chain, runs, sign_offs
from auditor.store.chain import Link
from auditor.store.database import Connection, open_database
from auditor.store.documents import BATCH
from auditor.store.engine import Location
from auditor.store.records import StoredRun
from auditor.store.sign_offs import SignOff, Statement

Verdict = Literal["approved", "conditional", "rejected"]


def sign_off(
    model: str,
    verdict: Verdict,
    *,
    comment: str = "",
    run: int | None = None,
    finding: int | None = None,
    reviewer: str | None = None,
    key: PathLike | None = None,
    db: Location = None,
) -> SignOff:
    """Sign a verdict on a run, by default the one that the model report shows.

    To correct a verdict, sign again: both stay on record.

    Parameters
    ----------
    verdict, comment
        "approved", "conditional" or "rejected", and any free text.
    finding
        Sign the finding with this number, not the whole run.
    reviewer, key
        By default your login name, and an Ed25519 private key that is made for you.
    model, run, db
        See `help(auditor)`.

    Returns
    -------
    SignOff
        With the key's `fingerprint`.

    Examples
    --------
    >>> auditor.sign_off("lender", "approved", reviewer="Model risk").run_id
    1
    """
    if verdict not in get_args(Verdict):
        raise UsageError(f"The verdict must be approved, conditional or rejected, not {verdict!r}.")
    reviewer = (_login_name() if reviewer is None else reviewer).strip()
    if not reviewer or not reviewer.isprintable():
        raise UsageError("The reviewer's name must be one line of text.")
    with open_database(db) as database:
        with database.reading() as connection:
            chosen = _chosen_run(connection, model, run, finding)
            _check_signable(connection, chosen)
        with database.writing() as connection:
            signer = Signer(key)  # In turn, or two first sign-offs would each make a key.
            said = Statement(
                chosen.id, finding and int(finding), verdict, reviewer, signer.public_key
            )
            return sign_offs.insert_sign_off(connection, said, comment, signer.sign)


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError) as error:  # As in a container that runs under a bare number.
        raise UsageError("This account has no name; give --reviewer.") from error


def _chosen_run(
    connection: Connection, title: str, run: int | None, finding: int | None
) -> StoredRun:
    if finding is not None:
        its_run = runs.run_of_finding(connection, finding)
        if run not in (None, its_run):
            raise NotFoundError(f"Finding {finding} is of run {its_run}, not of run {run}.")
        run = its_run
    return runs.find_run(connection, title, run)


def _check_signable(connection: Connection, run: StoredRun) -> None:
    if run.finished_at is None:
        raise UsageError(f"Run {run.id} is {run.status}; finish it before signing it off.")
    links = chain.links(connection, chain.of_run(run.id))
    if any(link.entry.salt and not _is_intact(connection, link) for link in links):
        raise UsageError(f"Run {run.id} is not as it was stored; `auditor verify` says how.")


def _is_intact(connection: Connection, link: Link) -> bool:
    if not link.intact or link.document is None or link.entry.kind != BATCH.name:
        return link.intact
    states = batches.check(link.document, batches.contents(connection, link.document))
    return all(state in ("intact", "erased") for _, state in states)
