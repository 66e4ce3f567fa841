"""A whole review in one call, on a synthetic lender with planted faults."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from auditor.api.compare import compare
from auditor.api.demo.lender import FEATURE_FILE, FIRM_FILE, synthetic_lender
from auditor.api.history import history
from auditor.api.register import add_model
from auditor.api.run import run
from auditor.display import Shown
from auditor.errors import UsageError
from auditor.files import PathLike
from auditor.reports.run_result import RunResult
from auditor.reports.writing import report_model, report_prediction
from auditor.store.database import open_database
from auditor.store.engine import DEFAULT_FILE, Location

NAME = "demo-loans"
FIRST, SECOND = f"{NAME}@1", f"{NAME}@2"
SAMPLE = 60


@dataclass(frozen=True)
class Demo(Shown):
    database: str
    reports: list[Path]
    result: RunResult


def demo(folder: PathLike = ".", *, db: Location = None) -> Demo:
    """Review two versions of a synthetic lender's model, and leave the database and the reports.

    Five faults are planted in the model, its log and the reasons that it sent.

    Parameters
    ----------
    folder
        Made if it is missing.
    db
        By default `auditor.db` in `folder`.

    Returns
    -------
    Demo
        The database's name, the paths of the `reports`, and the second version's `result`.

    Examples
    --------
    >>> auditor.demo("demo").result.audited
    60
    """
    folder = Path(folder).resolve()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"The folder {folder} cannot be made: {error.strerror}.") from error
    db = db or folder / DEFAULT_FILE

    lender = synthetic_lender()
    roles: dict[str, Any] = {"target": "outcome", "id": "application", "adverse": "declined"}
    for model in lender.versions:
        add_model(NAME, model, lender.past, features=FEATURE_FILE, db=db, **roles)
    winter = pd.date_range("2026-01-05", "2026-02-22", len(lender.past)).floor("min")
    dated: dict[str, Any] = {"sample": SAMPLE, "decided_at": "decided_at", "db": db}
    baseline = run(FIRST, lender.past.assign(decided_at=winter), stock=0, **dated)
    result = run(
        SECOND,
        lender.log,
        stock=5,
        baseline=str(baseline.run_id),
        reasons=lender.letters,
        logged_decision="decision",
        logged_score="score",
        **dated,
    )
    # A what-if, from which the viewer lists the decisions that the two versions make differently.
    run(FIRST, lender.log, stock=0, **dated)

    reports = []
    record, firm = _wrongly_told(result, db), FIRM_FILE
    for suffix in ("pdf", "html"):
        model, prediction = (folder / f"{of}-report.{suffix}" for of in ("model", "prediction"))
        reports.append(report_model(SECOND, model, firm=firm, db=db))
        reports.append(report_prediction(SECOND, record, prediction, firm=firm, db=db))
        reports.append(folder / f"comparison-report.{suffix}")
        compare(FIRST, SECOND, lender.log, sample=SAMPLE, output=reports[-1], firm=firm, db=db)
    with open_database(db) as database:
        return Demo(database.name, reports, result)


def _wrongly_told(result: RunResult, db: Location) -> str:
    """An audited record whose letter gave a reason that is not true."""
    audited = history("predictions", run=result.run_id, db=db)
    untrue = history("reasons", run=result.run_id, verdict="contradicted", db=db)
    return str(min(set(audited["record_id"]) & set(untrue["record_id"])))
