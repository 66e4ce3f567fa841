"""What late outcomes cost, and how often a fall is found where there is none and where there is.

The decisions are synthetic.
"""

import argparse
import tempfile
import time
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import auditor
from auditor.analysis.outcomes import GroupName, PeriodFigures, find_falls
from auditor.method.outcomes import KnownOutcomes

INPUTS = ["a", "b", "c"]
YEARS = 300


def decisions(rows: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 3)).round(3), columns=INPUTS)
    return table.assign(
        id=[f"A{number}" for number in range(rows)],
        town=rng.choice(list("VWXYZ"), rows),
        at=pd.date_range("2026-01-01", "2026-12-31", periods=rows).floor("s"),
        outcome=np.where(table["a"] + table["b"] + rng.logistic(size=rows) > 1, "bad", "good"),
    )


def timings(rows: int, db: str, folder: Path) -> None:
    reference, table = decisions(5000, 0), decisions(rows, 1)
    model = LogisticRegression().fit(reference[INPUTS], reference["outcome"])
    auditor.add_model("m", model, reference, id="id", target="outcome", adverse="bad", db=db)
    kept = table.drop(columns="outcome")
    auditor.run("m", kept, sample=10, stock=0, decided_at="at", segment="town", db=db)
    steps = {
        "add every outcome": lambda: auditor.outcomes("m", table, db=db),
        "offer 1,000 again": lambda: auditor.outcomes("m", table[:1000], db=db),
        "history performance": lambda: auditor.history("performance", db=db),
        "report model": lambda: auditor.report_model("m", folder / "m.html", db=db),
        "history everything": lambda: auditor.history("everything", record="A77", db=db),
        "history decisions": lambda: auditor.history("decisions", model="m", limit=50, db=db),
    }
    for name, step in steps.items():
        start = time.perf_counter()
        step()
        print(f"{name}: {time.perf_counter() - start:.2f} s", flush=True)


def year_has_a_fall(seed: int, signal_in_december: float) -> bool:
    """Twelve months of 1,500 outcomes, in five groups. The AUC is about 0.81 at full signal."""
    rng, groups = np.random.default_rng(seed), np.arange(1500) % 5
    months = {}
    for month in range(1, 13):
        scores = rng.normal(0, 1.4, 1500)
        risk = scores * (signal_in_december if month == 12 else 1) + rng.logistic(size=1500)
        months[date(2026, month, 1)] = KnownOutcomes(scores > 1, risk > 1, scores, np.ones(1500))
    members = {None: groups >= 0} | {GroupName("g", "g", str(n)): groups == n for n in range(5)}
    lines = [
        PeriodFigures(month, group, None, known.take(rows).figures(errors=True))
        for group, rows in members.items()
        for month, known in months.items()
    ]
    return bool(find_falls(lines, lambda: None))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--db", help="An empty database; by default, a temporary SQLite file.")
    options = parser.parse_args()
    for name, signal in (("no change", 1), ("AUC down by 0.1 in December", 0.57)):
        found = sum(year_has_a_fall(seed, signal) for seed in range(YEARS))
        print(f"{name}: a finding in {found} of {YEARS} years", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        timings(options.rows, options.db or f"{folder}/audits.db", Path(folder))


if __name__ == "__main__":
    main()
