"""A synthetic scorecard, whose true reasons can be read off its points."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import auditor
from auditor.store import runs
from auditor.store.database import open_database
from auditor.store.groups import run_segments

POINTS = {"income": 0.12, "debt": -0.12, "years": 0.15, "cards": -0.5, "pets": 0.0}
FEATURE_FILE = {
    "income": {
        "label": "Income",
        "reason_code": "01",
        "reason_text": "Income too low",
        "worse": "low",
    }
    | {"direction": "up", "range": [0, 75]},
    "debt": {"label": "Debt", "reason_code": "02", "reason_text": "Debt too high", "worse": "high"},
    "years": {"reason_code": "03", "immutable": True},
    "pets": {"reason_code": "04"},
    "sex": {"protected": True, "wording": {"f": "women", "m": "men"}},
}
QUICK = {"stock": 0, "precision": 0.1, "max_strength": 1}


def scorecard(points=POINTS, intercept=-3.5):
    model = LogisticRegression()
    model.classes_ = np.array(["declined", "granted"])
    model.coef_, model.intercept_ = np.array([list(points.values())]), np.array([intercept])
    model.feature_names_in_, model.n_features_in_ = np.array(list(points), object), len(points)
    return model


def logbook(rows=600, seed=0):
    """`cards` gives away `sex`. Outcomes follow the scores, so the scorecard is calibrated."""
    rng = np.random.default_rng(seed)
    woman = rng.random(rows) < 0.5
    table = pd.DataFrame(
        {
            "id": [f"L{seed}-{number:04}" for number in range(rows)],
            "sex": np.where(woman, "f", "m"),
            "income": rng.integers(20, 90, rows),
            "debt": rng.integers(0, 40, rows),
            "years": rng.integers(0, 15, rows),
            "cards": rng.integers(0, 3, rows) + 3 * woman,
            "pets": rng.integers(0, 3, rows),
        }
    )
    score = scorecard().predict_proba(table[list(POINTS)])[:, 1]
    return table.assign(
        score=score,
        decision=np.where(score > 0.5, "granted", "declined"),
        outcome=np.where(rng.random(rows) < score, "granted", "declined"),
    )


def add_scorecard(db, **features):
    described = {"features": FEATURE_FILE | features}
    roles = {"id": "id", "target": "outcome", "adverse": "declined"}
    auditor.add_model("card", scorecard(), logbook(), features=described, **roles, db=db)
    return db


def summary(db, result):
    with open_database(db) as database, database.reading() as connection:
        return runs.get_run(connection, result.run_id).summary, run_segments(
            connection, result.run_id
        )


def findings(result):
    return {(each.check_name, each.topic): each for each in result.findings}
