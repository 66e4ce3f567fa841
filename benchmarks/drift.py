"""How often a job raises a false alarm, and which planted faults it names.

    python -m benchmarks.drift [--times 10] [--keep FOLDER] [ordinary] [faults] [others] [rules]

Every night is a file of fresh synthetic rows, which a real job takes. `--keep` leaves the nights
for drift_evidently.py.
"""

import argparse
import json
import os
import tempfile
from collections import Counter
from datetime import date, timedelta
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import auditor
from auditor.engine.monitored_rules import reference_rules
from auditor.method.intervals import proportion
from tests.lender import FEATURES, applications, lender_model
from tests.scheduling.jobs import ROLES, Nightly

NIGHT_ROWS, REFERENCE_ROWS, SAMPLE = 1500, 4000, 40
ONE_PERCENT = NIGHT_ROWS // 100
JOBS, NIGHTS_IN_A_JOB, BASELINES, TRIALS = 3, 20, 5, 10

NUMBERS = ["income", "debt", "years", "savings", "enquiries"]
USED, IGNORED = [*NUMBERS, "housing", "channel"], ["pets", "region", "distance"]
INPUTS = USED + IGNORED

seeds = count(1)


def fresh(rows=NIGHT_ROWS):
    """The synthetic lender's rows, with three columns that matter little and one more ignored."""
    seed = next(seeds)
    rng = np.random.default_rng([seed, 1])
    return applications(rows, seed).assign(
        savings=rng.lognormal(8, 0.8, rows).round(),
        enquiries=rng.poisson(2, rows),
        channel=rng.choice(["branch", "web", "broker"], rows),
        distance=rng.gamma(2, 4, rows).round(1),
    )


def fitted(table):
    """It rejects a row whose housing it does not know."""
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), NUMBERS),
        (OneHotEncoder(), ["housing"]),
        (OneHotEncoder(handle_unknown="ignore"), ["channel"]),
        verbose_feature_names_out=False,
    )
    model = make_pipeline(encoder, LogisticRegression()).fit(table[INPUTS], table["outcome"])
    weak = {"savings": -0.25, "enquiries": 0.15, "channel_broker": 0.4, "channel_branch": -0.3}
    for name, weight in weak.items():
        model[-1].coef_[0, list(encoder.get_feature_names_out()).index(name)] = weight
    return model


REFERENCE = fresh(REFERENCE_ROWS)
MODEL = fitted(REFERENCE)


def decided(table):
    return MODEL.predict(table[INPUTS])


def as_logged(table):
    """With its decisions, each input's exact points, and the strongest as a decline's reason."""

    def points(rows):
        terms = MODEL[0].transform(rows[INPUTS]) * MODEL[-1].coef_
        owners = [name.partition("_")[0] for name in MODEL[0].get_feature_names_out()]
        return pd.DataFrame(terms, rows.index).T.groupby(owners).sum().T

    own = (points(table) - points(REFERENCE).mean()).reindex(columns=INPUTS, fill_value=0.0)
    decisions = decided(table)
    reasons = own.idxmax(axis=1).where(decisions == "declined")
    logged = table.drop(columns="outcome").assign(decision=decisions, reason=reasons)
    return logged.join(own.round(4).add_prefix("points_"))


class Job:
    """A job with a database of its own, whose first night is its baseline."""

    numbers = count(1)

    def __init__(self, folder, sample, baseline=None):
        home = folder / f"job-{next(self.numbers)}"
        self.manifest, self.db = folder / "nights.jsonl", f"sqlite:///{home}/auditor.db"
        source = {"files": "in/*.csv", "reasons": ["reason"], "explanations": {"firm": "points_"}}
        self.nightly = Nightly(home, self.db, source=source)
        self.nightly.values["run"] = {"sample": sample, "stock": 0, "progress": False, "jobs": 1}
        self.nightly.change(run={"logged_decision": "decision", "segment": ["region"]})
        roles = {"target": "outcome", "id": "id", "adverse": "declined"}
        auditor.add_model("lender", MODEL, REFERENCE, **roles, db=self.db)
        self.days = (date(2030, 1, 1) + timedelta(days=n) for n in count())
        self.night(as_logged(fresh()) if baseline is None else baseline)

    def night(self, table, kind=None, columns=()):
        day = next(self.days)
        self.nightly.deliver(day, table)
        if kind:
            files = [str(self.nightly.folder / f"in/{each}.csv") for each in ("2030-01-01", day)]
            entry = {"kind": kind, "files": files, "inputs": INPUTS, "broken": columns}
            with self.manifest.open("a") as manifest:
                print(json.dumps(entry), file=manifest)
        return self.nightly(day=day)


def say(title, hits, more=""):
    share = proportion(sum(hits), len(hits))
    interval = f"{share.value:.1%} ({share.low:.1%} to {share.high:.1%})"
    print(f"{title}: {sum(hits)} of {len(hits)}, {interval} {more}", flush=True)


def broken(table, fault, columns, rows):
    """With the fault in its first so many rows."""
    values = table[columns]
    faulty = {
        "zeroed": lambda: values.map(lambda _: 0),
        "emptied": lambda: values.map(lambda _: np.nan),
        "rescaled": lambda: values / 1000,
        "recoded": lambda: values.map(lambda level: f"{level[0]}01"),
        "swapped": lambda: values.iloc[:, ::-1].set_axis(columns, axis=1),
    }[fault]()
    return table.assign(**pd.concat([faulty[:rows], values[rows:]]))


WEAK = {"zeroed": ["enquiries"], "emptied": ["savings"], "rescaled": ["savings"]}
WEAK |= {"recoded": ["channel"], "swapped": ["enquiries", "pets"]}
STRONG = {"zeroed": ["debt"], "emptied": ["income"], "rescaled": ["income"]}
STRONG |= {"swapped": ["income", "debt"]}
HARMLESS = {"zeroed": ["distance"], "emptied": ["pets"], "rescaled": ["distance"]}
HARMLESS |= {"recoded": ["region"], "swapped": ["pets", "distance"]}


def ordinary_nights(folder, times):
    fired, harmless = [], []
    for _ in range(JOBS * times):
        job = Job(folder, SAMPLE)
        for _ in range(NIGHTS_IN_A_JOB):
            fired.append(job.night(as_logged(fresh()), "ordinary").open_findings)
        for fault, columns in HARMLESS.items():
            table = as_logged(broken(fresh(), fault, columns, NIGHT_ROWS))
            harmless.append(job.night(table, "ignored column", columns).open_findings)
    for title, nights in (("Ordinary nights", fired), ("Faults in an ignored column", harmless)):
        checks = Counter(each.check_name for night in nights for each in night)
        say(f"{title} with an open finding", list(map(bool, nights)), dict(checks))


def costly_night(fault, columns, whole):
    """A night whose fault changes at least 1% of decisions; if not `whole`, just that many."""
    while True:
        table = fresh()
        changed = (decided(broken(table, fault, columns, NIGHT_ROWS)) != decided(table)).cumsum()
        if changed[-1] >= ONE_PERCENT:
            rows = NIGHT_ROWS if whole else changed.searchsorted(ONE_PERCENT) + 1
            return as_logged(broken(table, fault, columns, rows)), changed[rows - 1]


def faults(folder, times):
    """The inputs are checked on every row, so these nights audit only two."""
    jobs = [Job(folder, 2) for _ in range(BASELINES)]
    for kind, planted in (("whole column", WEAK), ("some rows", STRONG)):
        everything = []
        for fault, columns in planted.items():
            nights = []
            for trial in range(TRIALS * times):
                table, changed = costly_night(fault, columns, kind == "whole column")
                found = jobs[trial % BASELINES].night(table, kind, columns).open_findings
                costs = [f.figures.get("decisions_changed") for f in found if f.topic in columns]
                nights.append((changed, max(filter(None, costs), default=np.nan)))
            true, estimated = np.array(nights).T
            costs = (
                f"changing {true.mean():.0f} decisions, estimated {pd.Series(estimated).mean():.0f}"
            )
            say(f"{kind}, {fault}: named", list(estimated > 0), costs)
            everything += list(estimated > 0)
        say(f"{kind}, all: named", everything)


def with_shuffled_points(share):
    table, rng = as_logged(fresh()), np.random.default_rng(next(seeds))
    points, rows = table.filter(like="points_").columns, rng.random(NIGHT_ROWS) < share
    table.loc[rows, points] = rng.permuted(table.loc[rows, points].to_numpy(), axis=1)
    return table


def with_rejected(rows):
    table = as_logged(fresh())
    return table.assign(housing=table["housing"].where(table.index >= rows, "barge"))


def say_named(check, what, results):
    named = [any(each.check_name == check for each in own.runs[0].findings) for own in results]
    say(f"{check}, {what}", named)


def other_checks(folder, times):
    job, small = Job(folder, SAMPLE), Job(folder, 2, with_rejected(5))
    for share in (0.25, 0.5):
        results = (job.night(with_shuffled_points(share)) for _ in range(TRIALS * times))
        say_named("falling_agreement", f"{share:.0%} of attributions shuffled", results)
    for rows in (20, 35):
        results = (small.night(with_rejected(rows)) for _ in range(TRIALS * times))
        say_named("more_failed_rows", f"{rows} rows rejected after 5", results)


def broken_rules(folder, times):
    """On the plain lender, whose small reference has rules without an exception."""
    db = f"sqlite:///{folder}/rules/auditor.db"
    nightly = Nightly(folder / "rules", db, run={"sample": 2, "progress": False})
    model = auditor.add_model("lender", lender_model(), applications(), **ROLES, db=db)
    pool, features = fresh(100_000), model.features_by_name
    breaking = [
        np.all([features[term.feature].meets(term, pool) for term in rule.terms], axis=0)
        & (lender_model().predict(pool[FEATURES]) != model.classes[rule.decision])
        for rule in reference_rules(model)
    ]
    pool = pool[max(breaking, key=np.sum)]

    def night(rows):
        table, seed = fresh(), next(seeds)
        both = pd.concat([pool.sample(rows, random_state=seed), table[rows:]], ignore_index=True)
        nightly.deliver(seed, both.assign(id=table["id"], customer=table["customer"]))
        return nightly()

    night(0)
    for rows in (15, 30):
        results = (night(rows) for _ in range(TRIALS * times))
        say_named("more_broken_rules", f"{rows} more rows break one rule", results)


def main():
    parts = {
        "ordinary": ordinary_nights,
        "faults": faults,
        "others": other_checks,
        "rules": broken_rules,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--times", type=int, default=1, help="So many times as many nights.")
    parser.add_argument("--keep", type=Path, help="A new folder to leave the nights in.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["AUDITOR_CONFIG_DIR"] = temporary
        for name in arguments.parts:
            parts[name]((arguments.keep or Path(temporary)).absolute(), arguments.times)


if __name__ == "__main__":
    main()
