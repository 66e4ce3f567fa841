"""Repeats the experiment of Pawar, Beder, O'Reilly and O'Shea: `python -m benchmarks.paper`.

A linear SVM on each of its three tables. The result depends on the split, so there are five
folds, and every row is studied once as a test row. The paper draws each feature by itself, and
names joint draws as future work. Both are run.
"""

import argparse
import os
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import sqlalchemy as sa
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import auditor
from auditor.method.draws import DRAWS
from auditor.method.explainers import ORDINARY
from benchmarks.workloads import DATA

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
TAUS = ["sufficiency", "necessity", "influence"]
AGREEMENT = """
SELECT explainer, neighbourhood, group_size,
       avg(tau_sufficiency) AS sufficiency, avg(tau_necessity) AS necessity,
       avg(tau_influence) AS influence
FROM agreement_history WHERE model = :name GROUP BY run_id, 1, 2, 3
UNION ALL
SELECT 'shap', 'the ceiling', 1, avg(ceiling_sufficiency), avg(ceiling_necessity),
       avg(ceiling_influence)
FROM predictions WHERE run_id IN (SELECT run_id FROM prediction_history WHERE model = :name)
GROUP BY run_id
"""
MIXES = ["outside", "skewed_opposite", "balanced", "skewed_same", "inside"]


def heart(folder):
    table = pd.read_csv(folder / "heart.csv", index_col=0, na_values="?").dropna()
    return table.drop(columns="Target"), (table["Target"] > 0).astype(int)


def diabetes(folder):
    table = pd.read_csv(folder / "diabetes.csv")
    return table.drop(columns=["Outcome", "Insulin"]), table["Outcome"]


def cervical(folder):
    """The paper does not say how it came to 1,256 rows and 24 features, so we keep the table's."""
    table = pd.read_csv(folder / "cervical.csv", na_values="?")
    table = table.loc[:, (table.isna().mean() < 0.5) & (table.nunique() > 1)]
    return table.drop(columns="Biopsy").fillna(table.median()), table["Biopsy"]


TABLES = {"heart": heart, "diabetes": diabetes, "cervical": cervical}


def study(name, inputs, labels, db, draws, stock, rows):
    """Mean agreement for each fold, cell and group size, with the ceiling as a cell of its own."""
    accuracy = []
    for train, test in FOLDS.split(inputs, labels):
        known, unknown = (inputs.iloc[each].reset_index(drop=True) for each in (train, test))
        model = make_pipeline(StandardScaler(), SVC(kernel="linear")).fit(known, labels.iloc[train])
        accuracy.append(model.score(unknown, labels.iloc[test]))
        auditor.add_model(name, model, known, db=db)
        if rows:
            unknown = unknown.sample(rows, random_state=0)
        auditor.study(name, unknown, sample=len(unknown), draws=draws, stock=stock, db=db)
    query = sa.text(AGREEMENT).bindparams(name=name)
    print(
        f"\n== {name}, {draws} draws: {inputs.shape[1]} features, accuracy {np.mean(accuracy):.3f}"
    )
    return pd.read_sql(query, sa.create_engine(db))


def show(folds):
    cells = folds.groupby(["explainer", "neighbourhood", "group_size"])[TAUS]
    means = cells.mean()
    singles = means.xs(1, level="group_size")
    pairs = singles.map("{:.3f}".format).agg(" / ".join, axis=1)
    print(pairs.unstack("explainer", fill_value="").to_string())

    print("\nThe range over the folds")
    print(cells.agg(["min", "max"]).loc[[(*cell, 1) for cell in ORDINARY]].round(2).to_string())
    print("\nshap by mix, over both generators")
    shap = singles.loc["shap"]
    print(
        shap.groupby(lambda name: name.partition("_")[2]).mean().loc[MIXES].T.round(3).to_string()
    )
    print("\nGrouped")
    print(
        means.drop(columns="influence").unstack("group_size").dropna().round(2).to_string(),
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA, help="folder of the three tables")
    parser.add_argument("--stock", type=int, default=10, help="rows of each fold for the libraries")
    parser.add_argument("--rows", type=int, help="study only so many rows of each fold")
    parser.add_argument("--draws", nargs="+", choices=DRAWS, default=["independent", "joint"])
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["AUDITOR_CONFIG_DIR"] = scratch
        for draws, table in product(arguments.draws, arguments.tables):
            db, sizes = f"sqlite:///{scratch}/{draws}.db", (arguments.stock, arguments.rows)
            show(study(table, *TABLES[table](arguments.data), db, draws, *sizes))
