"""How often a job raises a false alarm, and how small a planted change it catches.

    python -m benchmarks.drift [--german german.csv]

Auditing thousands of nights would take hours, so a pool of rows is audited once for each model. A
night is 1,000 rows drawn from the pool with replacement. It is scan, sampled and checked by the
product's own code at its defaults; only the audit of each sampled row is looked up.
"""

import argparse
import copy
import os
import tempfile
from collections import Counter
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import auditor
from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.checks import CHECKS
from auditor.analysis.drift import findings as drift
from auditor.engine.group_figures import group_figures
from auditor.engine.monitored_rules import reference_rules
from auditor.engine.registered import RegisteredModel
from auditor.engine.scan import scan_table
from auditor.engine.summary import table_figures
from auditor.method.intervals import proportion
from auditor.scheduling.alert_state import open_findings
from auditor.settings import Settings
from auditor.store import models, runs
from auditor.store.database import open_database
from tests.lender import applications, lender_model

POOL_ROWS, NIGHT_ROWS = 600, 1000
JOBS, NIGHTS_IN_A_JOB, TRIALS = 20, 20, 30

rng = np.random.default_rng(0)


class Pool:
    """Rows that one model has audited. Each was sent the same reason, true of some and not all."""

    def __init__(self, db, name, estimator, reference, rows, *, reason, segment, adverse):
        self.settings = Settings(logged_decision="logged", segment=segment)
        roles = {"target": "outcome", "id": "id", "adverse": adverse}
        auditor.add_model(name, estimator, reference, **roles, db=db)
        self.rows = rows.assign(logged=estimator.predict(rows[estimator.feature_names_in_]))
        reasons = rows[["id"]].assign(reason=reason)
        result = auditor.run(name, rows, sample=len(rows), stock=0, reasons=reasons, db=db)
        with open_database(db) as database, database.reading() as connection:
            stored = models.find_model(connection, name)
            self.audit = AuditedRun(connection, stored, runs.get_run(connection, result.run_id))
            self.details, self.origins = cache(self.audit.details), self.audit.origins
            for table in ("scores", "agreement", "sent_reasons", "unseen_combinations"):
                self.details(table)
            self.model = RegisteredModel.read(database, stored)
        self.decider = self.model.decider(trust=True)


class Night(AuditedRun):
    """What a run would have stored. `odds` makes some rows likelier; `edit` alters the table."""

    def __init__(self, pool, odds=None, edit=lambda table: table):
        drawn = pool.rows.sample(NIGHT_ROWS, replace=True, weights=odds, random_state=rng)
        table = drawn.reset_index(drop=True).assign(id=rng.integers(2**62, size=NIGHT_ROWS))
        rules = reference_rules(pool.model.stored)
        scan = scan_table(edit(table), pool.model, pool.decider, pool.settings, rules)
        self.summary = table_figures(scan, pool.model)
        self.segments = group_figures(scan, pool.model, pool.decider, 0)
        self.origins = pool.origins

        audits = pool.audit.audited.reset_index(names="pool_id").set_index("record_id")
        sampled = audits.loc[drawn["id"].iloc[scan.sample.index]].reset_index()
        self.audited = sampled.assign(weight=scan.sample.to_numpy())
        self.failed, self.pool = self.audited.head(0), pool
        self.model, self.features = pool.audit.model, pool.audit.features
        self.run = replace(pool.audit.run, summary=self.summary)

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
        any(
            f"{found.check_name} {found.topic}".startswith(finding)
            for found in drift.between(each, Night(pool, **planted))
        )
        for each in baselines
    )
    print(f"{title}: named on {caught} of {len(baselines)} nights", flush=True)


def reweighted(column, change):
    model = copy.deepcopy(lender_model())
    place = list(model[0].get_feature_names_out()).index(column)
    model[-1].coef_[0, place] = change(model[-1].coef_[0, place])
    return model


def odds_for(members, share):
    """Makes these rows of the pool that share of a night."""
    return np.where(members, share / members.mean(), (1 - share) / (1 - members.mean()))


def planted_in_the_model(pool, baselines, pool_of):
    for gain in (0.5, 1, 2):
        model = reweighted("onehotencoder__region_north", partial(np.add, gain))
        changed = pool_of(f"gaining {gain}", model)
        flipped = (changed.rows["logged"] != pool.rows["logged"]).mean()
        title = f"One region gains {gain} in log odds, changing {flipped:.1%} of decisions"
        catches(title, "driver_drift region up", baselines, changed)
    for name in ("years", "debt"):
        changed = pool_of(name, reweighted(f"pipeline__{name}", np.negative))
        catches(f"The weight of {name} changes sign", f"reversed_effect {name}", baselines, changed)


def planted_in_the_rows(pool, baselines):
    def holding(table):
        return pool.rows["id"].isin(table["record_id"]).to_numpy()

    declined = (pool.rows["logged"] == "declined").to_numpy()
    contradicted = holding(pool.details("sent_reasons").query("verdict == 'contradicted'"))
    unseen = holding(pool.details("unseen_combinations"))
    for name, finding, members, rises in (
        ("Declines", "decision_drift declined up", declined, (0.05, 0.08, 0.11)),
        ("Contradicted reasons", "more_contradicted_reasons", contradicted, (0.1, 0.2)),
        ("Unseen values and pairs", "more_unseen_combinations", unseen, (0.05, 0.1)),
    ):
        for share in members.mean() + np.array(rises):
            title = f"{name} rise from {members.mean():.0%} to {share:.0%}"
            catches(title, finding, baselines, pool, odds=odds_for(members, share))

    north = (pool.rows["region"] == "north").to_numpy()
    for kept in (0.8, 0.7):
        odds, old = np.ones(len(north)), 1 - declined[north].mean()
        odds[north] = odds_for(~declined[north], kept * old)
        title = f"Approvals in one region fall from {old:.0%} to {kept * old:.0%}"
        catches(title, "widening_gap approved for region north", baselines, pool, odds=odds)

    for count in (10, 20):
        title = f"{count} logged decisions no longer replay"
        catches(title, "more_not_replayed", baselines, pool, edit=partial(overridden, count))


def overridden(count, table):
    other = table["logged"].map({"approved": "declined", "declined": "approved"})
    return table.assign(logged=table["logged"].where(table.index >= count, other))


def synthetic_lender(db):
    def pool_of(name, model):
        rows = applications(POOL_ROWS, seed=1)
        about = {"reason": "debt", "segment": "region", "adverse": "declined"}
        return Pool(db, name, model, applications(), rows, **about)

    pool = pool_of("lender", lender_model())
    false_alarms("Synthetic lender", pool)
    baselines = [Night(pool) for _ in range(TRIALS)]
    planted_in_the_model(pool, baselines, pool_of)
    planted_in_the_rows(pool, baselines)


def german_credit(db, path):
    table = pd.read_csv(path).rename(columns={"application_id": "id", "risk": "outcome"})
    reference, rows = table.iloc[POOL_ROWS:], table.iloc[:POOL_ROWS].astype({"id": str})
    text = OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")
    encoder = make_column_transformer(text, remainder="passthrough")
    model = make_pipeline(encoder, GradientBoostingClassifier(n_estimators=50, random_state=0))
    inputs = reference.drop(columns=["id", "outcome"])
    model.fit(inputs, reference["outcome"])
    about = {"reason": inputs.columns[0], "segment": "housing", "adverse": "bad"}
    false_alarms("German credit", Pool(db, "german", model, reference, rows, **about))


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
