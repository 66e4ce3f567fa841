"""A whole audit in one call, on the breast-cancer data that comes with scikit-learn."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from auditor.api.register import add_model
from auditor.api.run import run
from auditor.display import Shown
from auditor.errors import UsageError
from auditor.files import PathLike
from auditor.reports.run_result import RunResult
from auditor.reports.writing import report_model, report_prediction
from auditor.store import predictions, runs
from auditor.store.database import open_database
from auditor.store.engine import DEFAULT_FILE, Location

NAME = "breast-cancer"


@dataclass(frozen=True)
class Demo(Shown):
    database: str
    reports: list[Path]
    result: RunResult


def demo(folder: PathLike = ".", *, db: Location = None) -> Demo:
    """Train a model, audit it, and leave the database and both reports in `folder`.

    The data is Breast Cancer Wisconsin (Diagnostic), by Wolberg, Mangasarian, Street and Street.

    Parameters
    ----------
    folder
        Made if it is missing.
    db
        By default `auditor.db` in `folder`.

    Returns
    -------
    Demo
        The database's name, the paths of the `reports`, and the run's `result`.

    Examples
    --------
    >>> auditor.demo("demo").result.audited
    60
    """
    from sklearn.datasets import load_breast_cancer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import train_test_split
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    folder = Path(folder).resolve()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"The folder {folder} cannot be made: {error.strerror}.") from error
    db = db or folder / DEFAULT_FILE

    data = load_breast_cancer(as_frame=True)
    table = data.data.assign(diagnosis=data.target_names[data.target])
    table["sample"] = [f"S{number:03}" for number in table.index]
    train, test = train_test_split(table, test_size=0.3, random_state=0, stratify=data.target)
    model = make_pipeline(StandardScaler(), LogisticRegression())
    model.fit(train[data.feature_names], train["diagnosis"])

    policy: dict[str, Any] = {"positive": "malignant", "adverse": "malignant"}
    add_model(NAME, model, train, target="diagnosis", id="sample", threshold=0.5, db=db, **policy)
    result = run(NAME, test, sample=60, stock=5, db=db)
    with open_database(db) as database, database.reading() as connection:
        audited = predictions.run_predictions(connection, runs.get_run(connection, result.run_id))
    record = audited[audited["decision"] == "malignant"]["record_id"].iloc[0]
    reports = []
    for suffix in ("pdf", "html"):
        reports.append(report_model(NAME, folder / f"model-report.{suffix}", db=db))
        reports.append(
            report_prediction(NAME, record, folder / f"prediction-report.{suffix}", db=db)
        )
    return Demo(database.name, reports, result)
