"""One archive for an outside examiner: of a run, or of all that is stored about one person."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from auditor.display import Shown
from auditor.errors import NotFoundError, UsageError
from auditor.evidence.archive import pack, verify_archive
from auditor.evidence.scopes import find_person, read_scope
from auditor.evidence.verification import Verification
from auditor.exports import csv_text
from auditor.files import PathLike, write_file
from auditor.reports.letterhead import Letterhead, read_letterhead
from auditor.reports.model import model_html
from auditor.reports.pdf import pdf_or_html
from auditor.reports.prediction import prediction_html
from auditor.reports.writing import with_letters
from auditor.store import audits, chain, decisions, extracts, models, people, runs
from auditor.store.chain import Link
from auditor.store.database import Connection, open_database
from auditor.store.documents import BATCHED, KINDS, MODEL, PREDICTION
from auditor.store.engine import Location
from auditor.store.extracts import Extract
from auditor.store.records import StoredRun
from auditor.store.seals import Document, canonical
from auditor.store.types import now

log = logging.getLogger(__name__)

Files = dict[str, bytes]

README = """\
This archive holds records of audits of a model's decisions.

reports/       reports to read
tables/        the records as CSV; blobs appear as their SHA-256 digests
records.jsonl  the records exactly as they were digested, each with its salt
rows.jsonl     the same for decisions and flagged rows, whose digests the batches among those list
chain.jsonl    one salted digest for each record in the database, in the order of storing
manifest.json  the SHA-256 digest of each file

To check it, with no database:  auditor verify THIS-FILE.zip --head HEAD
Get HEAD from somewhere other than this archive, such as a report that was filed at the time.
"""
WHAT_IFS = """
A what-if is an audit by a version that is not known to have made the decision. It shows what that
version would decide, not what happened, and has no page for the person. These predictions are
what-ifs: {}.
"""


@dataclass(frozen=True)
class Bundle(Shown):
    path: Path
    verification: Verification
    """Of the file as it was written."""


def bundle(
    model: str | None = None,
    output: PathLike = "",
    *,
    run: int | None = None,
    subject: object = None,
    record: object = None,
    firm: PathLike | None = None,
    db: Location = None,
) -> Bundle:
    """Write an archive of a run, or of one person, that verifies without the database.

    Parameters
    ----------
    output
        A .zip file.
    subject, record
        The person, by the subject column or else by a record's id.
    model, run, firm, db
        See `help(auditor)`.

    Returns
    -------
    Bundle
        The file's `path`, and its `verification`.

    Examples
    --------
    >>> auditor.bundle("lender", "lender.zip").verification.ok
    True
    """
    if Path(output).suffix.lower() != ".zip":
        raise UsageError("A bundle needs an output file whose name ends in .zip.")
    letterhead = read_letterhead(firm)
    with open_database(db) as database, database.reading() as connection:
        if subject is not None or record is not None:
            person = read_scope(connection, subject, record, model, run)
            whole_run, (extract, reports) = None, _of_person(connection, person, letterhead)
        elif model is not None:
            chosen = runs.find_run(connection, model, run)
            whole_run, (extract, reports) = chosen.id, _of_run(connection, chosen, letterhead)
        else:
            raise UsageError("Name a model, or a person with --subject or --record.")
        about = {"made_at": now().isoformat(), "head": chain.tip(connection)[1]}
        entries = (entry for page in chain.entries(connection) for entry, _ in page)
        files = {"README.txt": _readme(connection, extract)} | reports | _tables(extract)
        content = pack(
            about | {"whole_run": whole_run}, entries, extract.links, extract.rows, files
        )
    path = write_file(output, content, private=True)
    return Bundle(path, verify_archive(path))


def _of_run(connection: Connection, run: StoredRun, firm: Letterhead) -> tuple[Extract, Files]:
    extract = extracts.whole_run(connection, run)
    html = model_html(connection, models.get_model(connection, run.model_id), run, firm)
    reports = {
        f"reports/prediction-{each}.html": prediction_html(connection, each, firm).encode()
        for each in _prediction_ids(extract.links)
    }
    return extract, _reports({"model": html}) | reports


def _of_person(
    connection: Connection, person: people.Scope, firm: Letterhead
) -> tuple[Extract, Files]:
    """The page for the person stands in for the reviewer's, whose comments may name others."""
    found = find_person(connection, person)
    extract = extracts.personal(connection, people.rows_by_run(found), people.decision_ids(found))
    if not extract.links:
        raise NotFoundError("No decision or audit of this person is stored.")
    if not _prediction_ids(extract.links):
        log.warning("There is no audit to report on; `auditor run NAME --only ID` makes one.")
    pages = {
        f"prediction-{each}": prediction_html(connection, each, firm, "subject")
        for each in with_letters(connection, _prediction_ids(extract.links))
    }
    return extract, _reports(pages)


def _reports(pages: Mapping[str, str]) -> Files:
    written = {name: pdf_or_html(html) for name, html in pages.items()}
    return {f"reports/{name}{suffix}": content for name, (suffix, content) in written.items()}


def _readme(connection: Connection, extract: Extract) -> bytes:
    what_ifs = [str(e) for e in _prediction_ids(extract.links) if audits.is_what_if(connection, e)]
    return (README + (WHAT_IFS.format(", ".join(what_ifs)) if what_ifs else "")).encode()


def _prediction_ids(links: Iterable[Link]) -> list[int]:
    return [e.entry.item for e in links if e.entry.kind == PREDICTION.name and e.document]


def _tables(extract: Extract) -> Files:
    """The records, put back into the tables that they came from."""
    rows: dict[str, dict[object, Document]] = defaultdict(dict)
    for link in extract.links:
        if link.document is None:
            continue
        kind, own = KINDS[link.entry.kind], json.loads(canonical(link.document))
        for owner in kind.parts:
            for place, row in enumerate(own.pop(owner.table.name, ())):
                rows[owner.table.name][link.entry.item, place] = {owner.name: link.entry.item} | row
        if not kind.only_parts:
            rows[kind.table.name].setdefault((link.entry.run_id, link.entry.item), {}).update(own)
    for row in extract.rows:
        readable = _with_readable_inputs(row.record, rows[MODEL.table.name])
        rows[BATCHED[row.kind].table.name][row.batch, row.item] = readable
    return {f"tables/{name}.csv": _csv(name, list(own.values())) for name, own in rows.items()}


def _with_readable_inputs(record: Document, versions: Mapping[object, Document]) -> Document:
    if "inputs" not in record:
        return record
    names = [each["name"] for each in json.loads(versions[None, record["model_id"]]["inputs"])]
    inputs = decisions.unpack_inputs(bytes.fromhex(record["inputs"]), names)
    return record | {"inputs": json.dumps(inputs, ensure_ascii=False)}


def _csv(table: str, rows: Sequence[Document]) -> bytes:
    headings = extracts.column_names(table)
    cells = ([row.get(name) for name in headings] for row in rows)
    plain = ([c["sha256"] if isinstance(c, dict) else c for c in line] for line in cells)
    return csv_text(headings, plain).encode()
