"""Writing reports, from the database alone."""

import hashlib
import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from auditor.engine.record_ids import plain_ids
from auditor.errors import UsageError
from auditor.files import PathLike
from auditor.progress import progress_bar
from auditor.reports.letterhead import read_letterhead
from auditor.reports.model import model_html
from auditor.reports.prediction import Audience, lacking_words, prediction_html
from auditor.reports.rendering import check_suffix, save
from auditor.store import audits, decisions, models, predictions, runs, seen
from auditor.store.database import Connection, open_database
from auditor.store.engine import Location
from auditor.store.ids import plain_id
from auditor.wording import counted

log = logging.getLogger(__name__)

LONGEST_NAME = 150
"""Bytes of a file's name that an id may fill. File systems allow 255 in all."""


def report_model(
    model: str,
    output: PathLike,
    *,
    run: int | None = None,
    firm: PathLike | None = None,
    db: Location = None,
) -> Path:
    """Write the report on what drives a model's decisions, and which explainer to trust.

    Parameters
    ----------
    output
        A .pdf or .html file.
    model, run, firm, db
        See `help(auditor)`.

    Returns
    -------
    Path
        The file.

    Examples
    --------
    >>> auditor.report_model("lender", "lender.html").name
    'lender.html'
    """
    return save_model_report(model, output, run, firm, db, or_html=False)


def save_model_report(
    model: str,
    output: PathLike,
    run: int | None,
    firm: PathLike | None,
    db: Location,
    or_html: bool,
) -> Path:
    check_suffix(output)
    letterhead = read_letterhead(firm)
    with open_database(db) as database, database.reading() as connection:
        chosen = runs.find_run(connection, model, run)
        stored = models.get_model(connection, chosen.model_id)
        html = model_html(connection, stored, chosen, letterhead)
    return save(html, output, or_html)


def report_prediction(
    model: str,
    record: object,
    output: PathLike,
    *,
    run: int | None = None,
    row: int | None = None,
    audience: Audience = "reviewer",
    firm: PathLike | None = None,
    db: Location = None,
) -> Path:
    """Write the report on why one record got its decision.

    Parameters
    ----------
    output, audience
        A .pdf or .html file; for the "reviewer", or one plain page for the "subject".
    model, record, run, row, firm, db
        See `help(auditor)`.

    Returns
    -------
    Path
        The file.

    Examples
    --------
    >>> auditor.report_prediction("lender", "A1-0000", "why.html").name
    'why.html'
    """
    check_suffix(output)
    letterhead = read_letterhead(firm)
    with open_database(db) as database, database.reading() as connection:
        found = predictions.find_prediction(connection, model, record, run, row)
        html = prediction_html(connection, found, letterhead, audience)
        if run is None and row is None:
            _tell_of_other_decisions(connection, model, record)
    return save(html, _named(output, plain_id(record)))


def report_predictions(
    model: str,
    output: PathLike,
    records: Iterable[object] | None = None,
    *,
    run: int | None = None,
    audience: Audience = "reviewer",
    firm: PathLike | None = None,
    db: Location = None,
) -> list[Path]:
    """Write a report on each of several records.

    Parameters
    ----------
    output, audience
        As for `report_prediction`, with `{id}` in the file's name, and `{run}` for a given `run`.
    records
        Their ids. By default, every record of the run.
    model, run, firm, db
        See `help(auditor)`.

    Returns
    -------
    list of Path
        The files. What-ifs have no page for the subject, and are passed over with a warning.
        A PDF for which a font is lacking is written as HTML, with a warning that names the font.

    Examples
    --------
    >>> len(auditor.report_predictions("lender", "{id}.html", audience="subject"))
    4
    """
    check_suffix(output)
    if "{id}" not in str(output):
        raise UsageError("For several reports the file name must hold {id}, as in out/{id}.pdf.")
    letterhead, pattern = read_letterhead(firm), str(output)
    if run is not None:
        pattern = pattern.replace("{run}", str(run))
    written = []
    with open_database(db) as database, database.reading() as connection:
        names = _file_names(connection, model, records, run, "{run}" in str(output))
        if audience == "subject":
            names = {each: names[each] for each in with_letters(connection, list(names))}
        for found, name in progress_bar(names.items(), unit="report"):
            html = prediction_html(connection, found, letterhead, audience)
            written.append(save(html, _named(pattern, name), or_html=True))
    return written


def with_letters(connection: Connection, prediction_ids: Sequence[int]) -> list[int]:
    """Those for which there is a page for the person. The log says how many have none."""
    real = [each for each in prediction_ids if not audits.is_what_if(connection, each)]
    if passed_over := len(prediction_ids) - len(real):
        log.warning(
            "No page for the person is written for %s, whose version is not known to have made "
            "the decision; `auditor history --what-if` lists them.",
            counted(passed_over, "audit"),
        )
    faults = {each: lacking_words(predictions.model_of(connection, each)) for each in real}
    for fault, count in Counter(filter(None, faults.values())).items():
        log.warning("No page for the person is written for %s: %s.", counted(count, "audit"), fault)
    return [each for each in real if not faults[each]]


def _tell_of_other_decisions(connection: Connection, model: str, record: object) -> None:
    if (count := len(decisions.of_record(connection, model.partition("@")[0], record))) > 1:
        log.warning(
            "%d decisions have this id, and the report is on the last to be audited; "
            "`auditor history everything --record ID` shows what to give as --run and --row.",
            count,
        )


def _file_names(
    connection: Connection,
    model: str,
    records: Iterable[object] | None,
    run: int | None,
    by_run: bool,
) -> dict[int, str]:
    """What stands for `{id}`, for each prediction."""
    if records is not None:
        asked = map(plain_id, [records] if isinstance(records, str) else records)
        return {predictions.find_prediction(connection, model, each, run): each for each in asked}
    chosen = runs.find_run(connection, model, run)
    rows = predictions.run_predictions(connection, chosen)
    # Ids may repeat, and some file systems do not tell letter case apart.
    ids = plain_ids(rows["record_id"])
    shared = ids.str.casefold().duplicated(keep=False)
    names = ids.mask(shared, ids + " row " + rows["row_number"].astype(str))
    if not by_run:  # A job's letter must not take the place of one on an earlier decision.
        again = rows.index.isin(seen.with_earlier_namesakes(connection, chosen.id))
        names = names.mask(again, names + f" run {chosen.id}")
    return dict(zip(rows.index, names, strict=True))


def _named(output: PathLike, record: str) -> str:
    """An id is escaped, so that it can name no other folder."""
    escaped = "".join(c if c.isalnum() or c in "-_ " else f"%{ord(c):02X}" for c in record)
    if len(whole := escaped.encode()) > LONGEST_NAME:
        digest = hashlib.sha256(whole).hexdigest()[:16]
        escaped = f"{whole[: LONGEST_NAME - 17].decode(errors='ignore')}~{digest}"
    return str(output).replace("{id}", escaped)
