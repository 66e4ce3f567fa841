"""Writing reports, from the database alone."""

from collections.abc import Sequence
from pathlib import Path

from tqdm.auto import tqdm

from auditor.errors import UsageError
from auditor.files import PathLike
from auditor.reports.letterhead import read_letterhead
from auditor.reports.model import model_html
from auditor.reports.prediction import Audience, prediction_html
from auditor.reports.rendering import check_suffix, save
from auditor.store import models, predictions, runs
from auditor.store.database import open_database
from auditor.store.engine import Location


def report_model(
    model: str,
    output: PathLike,
    *,
    run: int | None = None,
    firm: PathLike | None = None,
    db: Location = None,
) -> Path:
    """Write the report on NAME or NAME@VERSION, as PDF or HTML by the suffix of `output`."""
    check_suffix(output)
    letterhead = read_letterhead(firm)
    with open_database(db) as database, database.reading() as connection:
        chosen = runs.find_run(connection, model, run)
        html = model_html(
            connection, models.get_model(connection, chosen.model_id), chosen, letterhead
        )
    return save(html, output, private=True)  # It lists records and some of their values.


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
    """Write the report on one record's latest audit. `row` tells apart records with one id."""
    check_suffix(output)
    letterhead = read_letterhead(firm)
    with open_database(db) as database, database.reading() as connection:
        found = predictions.find_prediction(connection, model, str(record), run, row)
        html = prediction_html(connection, found, letterhead, audience)
    return save(html, _named(output, str(record)), private=True)


def report_predictions(
    model: str,
    output: PathLike,
    records: Sequence[object] | None = None,
    *,
    run: int | None = None,
    audience: Audience = "reviewer",
    firm: PathLike | None = None,
    db: Location = None,
) -> list[Path]:
    """Write a report on each of `records`, or on every record of a run. `output` holds `{id}`."""
    check_suffix(output)
    if "{id}" not in str(output):
        raise UsageError("For several reports the file name must hold {id}, as in out/{id}.pdf.")
    letterhead = read_letterhead(firm)
    with open_database(db) as database, database.reading() as connection:
        if records is None:
            rows = predictions.run_predictions(connection, runs.find_run(connection, model, run))
            ids = rows["record_id"]
            # Ids may repeat, and some file systems do not tell letter case apart.
            shared = ids.str.casefold().duplicated(keep=False)
            names = ids.mask(shared, ids + " row " + rows["row_number"].astype(str)).to_dict()
        else:
            names = {
                predictions.find_prediction(connection, model, str(r), run): str(r) for r in records
            }
        return [
            save(
                prediction_html(connection, each, letterhead, audience),
                _named(output, name),
                private=True,
            )
            for each, name in tqdm(names.items(), unit="report", disable=None, leave=False, delay=1)
        ]


def _named(output: PathLike, record: str) -> str:
    """An id is escaped, so that it can name no other folder."""
    escaped = "".join(c if c.isalnum() or c in "-_ " else f"%{ord(c):02X}" for c in record)
    return str(output).replace("{id}", escaped)
