"""Suggested changes beside dice-ml's `random` method, on the same declined German-credit rows.

Both may move the same features, ask for three suggestions, and call the same fitted pipeline.
Every suggestion is checked with that pipeline. Times are CPU time on one thread, with set-up.
"""

import argparse
import contextlib
import io
import random
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import dice_ml
import numpy as np
import pandas as pd
from raiutils.exceptions import UserConfigValidationException
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

import auditor
from auditor.data.readers import read_table
from auditor.engine.changes import ChangeFinder
from auditor.engine.registered import RegisteredModel
from auditor.method.audited_row import AuditedRow, DrawCache
from auditor.method.draws import IndependentDraws
from auditor.method.recourse import MOST_SUGGESTIONS
from auditor.models.evaluators import WholeModel, choose_evaluator
from auditor.store.database import open_database
from benchmarks.workloads import DATA

FIXED = ["age", "personal_status", "foreign_worker", "credit_history", "dependents"]
CLASSIFIERS = {
    "logistic": LogisticRegression(max_iter=1000),
    "forest": RandomForestClassifier(100, random_state=0),
    "boosting": HistGradientBoostingClassifier(random_state=0),
}


def fitted(classifier, train, approved):
    numbers = list(train.select_dtypes("number"))
    encoder = make_column_transformer(
        (StandardScaler(), numbers),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return make_pipeline(encoder, classifier).fit(train, approved)


def registered(model, train):
    features = {"features": {name: {"immutable": True} for name in FIXED}}
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder) / "auditor.db"
        stored = auditor.add_model("credit", model, train, features=features, adverse=0, db=db)
        with open_database(db) as database:
            return RegisteredModel.read(database, stored)


def ours(stored, decider, rows, as_in_a_run):
    """A run encodes each value once and calls the pipeline's last step, where that is exact."""
    stored, codes = stored.including(rows)
    finder = ChangeFinder(stored)
    codebook = finder.codebook
    whole = WholeModel(decider, codebook.decode)
    evaluator = choose_evaluator(decider, codebook) if as_in_a_run else whole
    cache = DrawCache(
        codebook.space, IndependentDraws(codebook.space), evaluator.decide, evaluator.score, seed=0
    )
    return [codebook.decode(finder.find(AuditedRow(cache, row, 0), {})) for row in codes]


def dice(model, train, rows):
    data = dice_ml.Data(
        dataframe=train.assign(approved=model.predict(train)),
        continuous_features=list(train.select_dtypes("number")),
        outcome_name="approved",
    )
    explainer = dice_ml.Dice(data, dice_ml.Model(model, backend="sklearn"), method="random")
    return [dice_row(explainer, rows.iloc[[place]]) for place in range(len(rows))]


def dice_row(explainer, row):
    silence = io.StringIO()
    # Its own `random_seed` reseeds before each feature, which ties all their draws together.
    random.seed(1)
    np.random.seed(1)
    with contextlib.redirect_stdout(silence), contextlib.redirect_stderr(silence):
        try:
            found = explainer.generate_counterfactuals(
                row,
                MOST_SUGGESTIONS,
                desired_class=1,
                features_to_vary=[name for name in row if name not in FIXED],
                posthoc_sparsity_param=None,  # Its fastest setting.
            )
        except UserConfigValidationException:
            return row[:0]
    return found.cf_examples_list[0].final_cfs_df[row.columns].astype(row.dtypes)


def measure(method, model, rows):
    start = time.process_time()
    suggestions = method(rows)
    seconds = time.process_time() - start
    valid = [own[model.predict(own) == 1] if len(own) else own for own in suggestions]
    changed = [
        (own.to_numpy() != row).sum(axis=1)
        for own, row in zip(valid, rows.to_numpy(), strict=True)
        if len(own)
    ]
    return {
        "solved": f"{len(changed)} of {len(rows)}",
        "suggestions": np.mean([len(own) for own in changed]),
        "fewest changed": np.mean([own.min() for own in changed]),
        "mean changed": np.concatenate(changed).mean(),
        "ms a row": 1000 * seconds / len(rows),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--rows", type=int, default=50)
    options = parser.parse_args()
    table = read_table(options.data / "german.csv").drop(columns="application_id")
    table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), object))
    approved = (table.pop("risk") == "good").astype(int)
    train, test = table[:700], table[700:]
    results = {}
    for name, classifier in CLASSIFIERS.items():
        model = fitted(classifier, train, approved[:700])
        rows = test[model.predict(test) == 0].head(options.rows)
        stored = registered(model, train)
        search = partial(ours, stored, stored.decider(trust=True))
        methods = {
            "auditor": partial(search, as_in_a_run=True),
            "auditor, whole pipeline": partial(search, as_in_a_run=False),
            "dice-ml": partial(dice, model, train),
        }
        for label, method in methods.items():
            results[name, label] = measure(method, model, rows)
    print(pd.DataFrame.from_dict(results, orient="index").round(2).to_string())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main()
