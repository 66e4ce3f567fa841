"""Reasons at decision time, beside shap's TreeExplainer: `python -m benchmarks.explain`."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import shap
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

import auditor
from benchmarks.workloads import CLASSIFIERS, DATA, adult, german, synthetic

MODELS = {
    "XGBoost": CLASSIFIERS["xgboost"],
    "LightGBM": lambda: LGBMClassifier(n_jobs=1, verbose=-1),
    "histogram boosting": CLASSIFIERS["boosting"],
    "XGBoost, 1,000 trees of depth 10": lambda: XGBClassifier(
        n_estimators=1000, max_depth=10, learning_rate=0.03, n_jobs=1
    ),
    "CatBoost, 300 trees": lambda: CatBoostClassifier(
        iterations=300, thread_count=1, verbose=0, allow_writing_files=False
    ),
    "forest": CLASSIFIERS["forest"],
}
TABLES = {
    "german": german,
    "adult": adult,
    "50": lambda _: synthetic(11_000, 50),
    "100": lambda _: synthetic(11_000, 100),
}
TRAINING_ROWS, SHAP_ROWS, SINGLE_ROWS, AUDITED_ROWS = 8000, 100, 40, 100


def milliseconds(call, *arguments):
    start = time.process_time()
    call(*arguments)
    return (time.process_time() - start) * 1000


def command_milliseconds(*arguments):
    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = used()
    subprocess.run([sys.executable, "-m", "auditor", *arguments], check=True, capture_output=True)
    return (used() - start) * 1000


def speeds(model, train, new, db, folder):
    """Every row is unseen, and is timed once."""
    background, encoded = (model[0].transform(each.head(SHAP_ROWS)) for each in (train, new))
    stock = shap.TreeExplainer(model[1], background, feature_perturbation="interventional")
    theirs = milliseconds(lambda: stock.shap_values(encoded, check_additivity=False)) / SHAP_ROWS
    start, explainer = time.process_time(), auditor.Explainer("model", db=db)
    building = time.process_time() - start
    singles = [milliseconds(explainer.explain, new[i : i + 1]) for i in range(SINGLE_ROWS)]
    ours = milliseconds(explainer.explain, new[SINGLE_ROWS:]) / (len(new) - SINGLE_ROWS)
    predict = [milliseconds(model.predict, new[i : i + 1]) for i in range(SINGLE_ROWS)]
    new.to_csv(folder / "new.csv", index=False)
    whole = command_milliseconds(
        "explain", "model", folder / "new.csv", "-o", folder / "out.csv", "--db", db
    )
    return [
        f"{theirs:.2f}",
        f"{ours:.2f}",
        f"{theirs / ours:.1f}",
        f"{np.median(singles):.1f}",
        f"{np.median(predict):.1f}",
        f"{building:.1f}",
        f"{whole / 1000:.1f} for {len(new):,}",
    ]


def quality(new, db):
    """Of the adverse decisions' reasons, as an audit with another seed judges them."""
    new = new.head(5 * AUDITED_ROWS)
    reasons = auditor.explain("model", new, db=db).query("decision == '1'")
    ids = reasons["record_id"].unique()[:AUDITED_ROWS]
    sent = reasons[["record_id", "rank", "feature"]]
    auditor.run("model", new, only=ids, reasons=sent, seed=1, stock=0, db=db)
    verdicts = pd.read_sql("SELECT verdict FROM sent_reasons WHERE reason IS NOT NULL", db)
    ours, audits = pd.read_sql("SELECT sent_reversal_2, reversal_2 FROM predictions", db).mean()
    return [
        f"{(verdicts['verdict'] == 'supported').mean():.1%}",
        str((verdicts["verdict"] == "contradicted").sum()),
        f"{ours:.2f} / {audits:.2f}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--rows", type=int, default=3000, help="the most in a batch")
    options = parser.parse_args()
    print(
        "| Table | Model | shap, ms a row | Batch, ms a row | Times faster | One row, ms "
        "| `predict` of one row, ms | Building, s | Command, s | Supported | Contradicted "
        "| Reversal at 2: ours / audit's |\n" + "|---" * 12 + "|"
    )
    for workload in (TABLES[name](options.data) for name in options.tables):
        count = min(TRAINING_ROWS, len(workload.inputs) * 7 // 10)
        train, new = workload.inputs[:count], workload.inputs[count : count + options.rows]
        for name in options.models:
            model = workload.train(MODELS[name], count)
            with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
                db = f"sqlite:///{folder}/auditor.db"
                auditor.add_model("model", model, train, adverse=1, db=db)
                figures = speeds(model, train, new, db, Path(folder)) + quality(new, db)
            print("|", " | ".join([workload.name, name, *figures]), "|", flush=True)


if __name__ == "__main__":
    main()
