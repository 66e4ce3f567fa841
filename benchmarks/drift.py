"""How often a job raises a false alarm, and how small a planted change it catches.

    python -m benchmarks.drift [--german german.csv]

Auditing thousands of nights would take hours, so a pool of rows is audited once for each model. A
night is 1,000 rows drawn from the pool with replacement. It is surveyed, sampled and checked by the
product's own code at its defaults; only the audit of each sampled row is looked up.
"""

import argparse
import copy
import os
import tempfile
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import auditor
from auditor.method.intervals import proportion
from auditor.reports.figures import RunFigures
from auditor.settings import Settings
from auditor.store import models, runs
from auditor.store.database import open_database
from auditor.workflows.checks import CHECKS, drift
from auditor.workflows.registered import Registered
from auditor.workflows.schedule.news import open_findings
from auditor.workflows.survey import survey
from auditor.workflows.table_summary import TableSummary
from auditor.workflows.watching import reference_rules
from tests.lender import applications, lender_model

POOL_ROWS, NIGHT_ROWS = 600, 1000
JOBS, NIGHTS_IN_A_JOB, TRIALS = 20, 20, 30
SETTINGS = Settings(logged_decision="logged")

rng = np.random.default_rng(0)


class Pool:
    """Rows that one model has audited. Each was sent the same reason, true of some and not all."""

    def __init__(self, db, name, estimator, reference, rows, reason):
        auditor.add_model(name, estimator, reference, target="outcome", id="id", db=db)
        self.rows = rows.assign(logged=estimator.predict(rows[estimator.feature_names_in_]))
        reasons = rows[["id"]].assign(reason=reason)
        result = auditor.run(name, rows, sample=len(rows), stock=0, reasons=reasons, db=db)
        with open_database(db) as database, database.reading() as connection:
            stored = models.find_model(connection, name)
            self.figures = RunFigures(connection, stored, runs.get_run(connection, result.run_id))
            self.details = cache(self.figures.details)
            for table in ("scores", "agreement", "sent_reasons", "unseen_combinations"):
                self.details(table)
            self.model = Registered.read(database, stored)
        self.decider = self.model.decider(trust=True)


class Night(RunFigures):
    """What a run would have stored. `odds` makes some rows of the pool likelier."""

    def __init__(self, pool, odds=None):
        drawn = pool.rows.sample(NIGHT_ROWS, replace=True, weights=odds, random_state=rng)
        table = drawn.reset_index(drop=True).assign(id=rng.integers(2**62, size=NIGHT_ROWS))
        watched = reference_rules(pool.model.stored)
        surveyed = survey(table, pool.model, pool.decider, SETTINGS, watched)
        self.summary = TableSummary(surveyed, pool.model, SETTINGS, watched).figures()

        audits = pool.figures.audited.reset_index(names="pool_id").set_index("record_id")
        sampled = audits.loc[drawn["id"].iloc[surveyed.sample.index]].reset_index()
        self.audited = sampled.assign(weight=surveyed.sample.to_numpy())
        self.failed, self.pool = self.audited.head(0), pool
        self.model, self.features = pool.figures.model, pool.figures.features
        self.run = replace(pool.figures.run, summary=self.summary)

    def details(self, name):
        table = self.pool.details(name).drop(columns="weight")
        own = self.audited[["pool_id", "weight"]].reset_index(names="prediction_id")
        return own.merge(table.rename(columns={"prediction_id": "pool_id"}))

    def check(self, baseline=None):
        found = [finding for check in CHECKS for finding in check(self)]
        return found + list(drift.between(baseline, self) if baseline else ())


def false_alarms(title, pool):
    fired = []
    for _ in range(JOBS):
        baseline = Night(pool)
        at_baseline, earlier = baseline.check(), []
        for _ in range(NIGHTS_IN_A_JOB):
            found = Night(pool).check(baseline)
            fired.append({each.check_name for each in open_findings(found, at_baseline, earlier)})
            earlier += found
    alarms = sum(map(bool, fired))
    share, by_check = proportion(alarms, len(fired)), Counter(n for each in fired for n in each)
    print(
        f"{title}, nothing changed: {alarms} of {len(fired)} nights fire, {share.value:.1%} "
        f"({share.low:.1%} to {share.high:.1%}) {dict(by_check)}",
        flush=True,
    )


def catches(title, finding, baselines, pool, **planted):
    caught = sum(
        finding in {(f.check_name, f.topic) for f in drift.between(each, Night(pool, **planted))}
        for each in baselines
    )
    print(f"{title}: named on {caught} of {len(baselines)} nights", flush=True)


def leaning_on_region(log_odds):
    model = copy.deepcopy(lender_model())
    north = list(model[0].get_feature_names_out()).index("onehotencoder__region_north")
    model[-1].coef_[0, north] += log_odds
    return model


def synthetic_lender(db):
    def pool_of(name, model):
        return Pool(db, name, model, applications(), applications(POOL_ROWS, seed=1), "debt")

    pool = pool_of("lender", lender_model())
    false_alarms("Synthetic lender", pool)
    baselines = [Night(pool) for _ in range(TRIALS)]
    for log_odds in (0.5, 1, 2):
        changed = pool_of(f"leaning-{log_odds}", leaning_on_region(log_odds))
        flipped = (changed.rows["logged"] != pool.rows["logged"]).mean()
        title = f"One region gains {log_odds} in log odds, changing {flipped:.1%} of decisions"
        catches(title, ("driver_drift", "region up"), baselines, changed)
    declined = pool.rows["logged"] == "declined"
    for points in (5, 8, 11):
        old = declined.mean()
        new = old + points / 100
        odds = np.where(declined, new / old, (1 - new) / (1 - old))
        title = f"Declines rise from {old:.0%} to {new:.0%}"
        catches(title, ("decision_drift", "declined up"), baselines, pool, odds=odds)


def german_credit(db, path):
    table = pd.read_csv(path).rename(columns={"application_id": "id", "risk": "outcome"})
    reference, rows = table.iloc[POOL_ROWS:], table.iloc[:POOL_ROWS].astype({"id": str})
    text = OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")
    encoder = make_column_transformer(text, remainder="passthrough")
    model = make_pipeline(encoder, GradientBoostingClassifier(n_estimators=50, random_state=0))
    inputs = reference.drop(columns=["id", "outcome"])
    model.fit(inputs, reference["outcome"])
    false_alarms("German credit", Pool(db, "german", model, reference, rows, inputs.columns[0]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--german", type=Path, help="Use Statlog German Credit, from this file.")
    german = parser.parse_args().german
    with tempfile.TemporaryDirectory() as folder:
        os.environ["AUDITOR_CONFIG_DIR"] = folder
        db = Path(folder, "drift.db")
        if german:
            german_credit(db, german)
        else:
            synthetic_lender(db)


if __name__ == "__main__":
    main()
