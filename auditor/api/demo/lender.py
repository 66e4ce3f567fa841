"""A synthetic lender with five planted faults, or its faultless twin."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

FEATURE_FILE = Path(__file__).with_name("features.toml")
FIRM_FILE = Path(__file__).with_name("firm.toml")
REASON_CODES = {
    "income": "R01",
    "debt_ratio": "R02",
    "late_payments": "R03",
    "years_employed": "R04",
    "recent_inquiries": "R05",
    "store_cards": "R06",
}
FEATURES = list(REASON_CODES)
POINTS = np.array([1.0, -1.0, -0.9, 0.7, -0.4, -0.7])
"""What one standard deviation of each feature adds to an applicant's standing."""
CUT_OFF = -0.8


@dataclass(frozen=True, eq=False)
class Lender:
    versions: tuple[Pipeline, Pipeline]
    past: pd.DataFrame
    """The applications that they were trained on."""
    log: pd.DataFrame
    """March's decisions, all said to be by the second version."""
    letters: pd.DataFrame


def applicants(rng: np.random.Generator, rows: int, prefix: str, proxy: bool) -> pd.DataFrame:
    woman = rng.random(rows) < 0.5
    holds_many_cards = rng.random(rows) < (np.where(woman, 0.93, 0.07) if proxy else 0.5)
    return pd.DataFrame(
        {
            "application": [f"{prefix}{number:04}" for number in range(rows)],
            "sex": np.where(woman, "female", "male"),
            "income": rng.normal(48_000, 13_000, rows).clip(12_000).round(-2).astype(int),
            "debt_ratio": rng.normal(32, 11, rows).clip(0).round().astype(int),
            "late_payments": rng.poisson(1.2, rows),
            "years_employed": rng.integers(0, 21, rows),
            "recent_inquiries": rng.poisson(2, rows),
            "store_cards": rng.integers(0, 3, rows) + 3 * holds_many_cards,
        }
    )


def with_outcomes(
    rng: np.random.Generator, table: pd.DataFrame, points: np.ndarray
) -> pd.DataFrame:
    """`outcome` is the decision that hindsight would have made."""
    standing = StandardScaler().fit_transform(table[FEATURES]) @ points
    standing += rng.logistic(0, 0.5, len(table))
    return table.assign(outcome=np.where(standing > CUT_OFF, "approved", "declined"))


def scaled(points: np.ndarray, feature: str, factor: float) -> np.ndarray:
    return np.where(np.array(FEATURES) == feature, factor * points, points)


def trained(table: pd.DataFrame) -> Pipeline:
    scaler = make_column_transformer((StandardScaler(), FEATURES))
    return make_pipeline(scaler, LogisticRegression()).fit(table[FEATURES], table["outcome"])


def decided(table: pd.DataFrame, model: Pipeline) -> pd.DataFrame:
    rows = table[FEATURES]
    return table.assign(
        decision=model.predict(rows), score=model.predict_proba(rows)[:, 1].round(4)
    )


def letters(log: pd.DataFrame, model: Pipeline, codes: dict[str, str]) -> pd.DataFrame:
    """For each applicant who was declined, up to three factors that are well below average."""
    declined = log[log["decision"] == "declined"]
    shortfalls = model[0].transform(declined[FEATURES]) * model[1].coef_[0]
    sent = [
        (application, codes[FEATURES[factor]])
        for application, own in zip(declined["application"], shortfalls, strict=True)
        for factor in np.argsort(-own)[:3]
        if own[factor] >= min(0.7, own.max())
    ]
    return pd.DataFrame(sent, columns=["application", "reason_code"])


def synthetic_lender(faulty: bool = True, seed: int = 0) -> Lender:
    rng = np.random.default_rng(seed)
    # Fault 1: the number of store cards all but gives away the applicant's sex.
    # Fault 5: the labels count years in work against an applicant, and the letters say "too short".
    points = scaled(POINTS, "years_employed", -1 if faulty else 1)
    past = with_outcomes(rng, applicants(rng, 4000, "P", proxy=faulty), points)
    log = with_outcomes(rng, applicants(rng, 1500, "A", proxy=faulty), points)
    log["decided_at"] = pd.date_range("2026-03-01", "2026-03-31", len(log)).floor("min")

    # Fault 2: version 2 learns from labels in which the debt ratio counts three times over.
    leaning = scaled(points, "debt_ratio", 3)
    first = trained(past.head(3500))
    second = trained(with_outcomes(rng, past, leaning) if faulty else past)

    # Fault 3: one server in ten still runs version 1.
    stale = rng.random(len(log)) < (0.1 if faulty else 0)
    log = decided(log, second).mask(pd.Series(stale), decided(log, first), axis=0)

    # Fault 4: the letters give the code for inquiries where they mean the debt ratio.
    codes = REASON_CODES | ({"debt_ratio": REASON_CODES["recent_inquiries"]} if faulty else {})

    return Lender((first, second), past, log, letters(log, second, codes))
