"""Every letter judged, however they are written: `python -m benchmarks.letters`."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from threadpoolctl import threadpool_limits

import auditor
from auditor.wording import listed
from benchmarks.workloads import DATA, adult, german

TRAINING_ROWS, REASONS = 8000, 4
CHECKS = {"contradicted_reasons": "untrue", "reasons_left_out": "left out"}


def by_feature(model, rows, figures):
    """Adds up the figures of each feature's encoded columns."""
    encoder, (text, rest) = model[0], (each[2] for each in model[0].transformers_)
    sizes = map(len, encoder.named_transformers_["text"].categories_)
    rest = [each if isinstance(each, str) else rows.columns[each] for each in rest]
    owners = [*np.repeat(text, list(sizes)), *rest]
    tied = [each.removesuffix("_num") for each in owners]
    return pd.DataFrame(figures.T).groupby(tied).sum().T


def scorecard_methods(model, train, rows):
    def points(table):
        return by_feature(model, table, model[0].transform(table) * model[1].coef_)

    theirs, own = points(train), points(rows)
    passed = theirs[model.predict(train) == 0]
    narrowly = passed.loc[passed.sum(axis=1).nlargest(max(20, len(passed) // 10)).index]
    return {
        "below all applicants": own - theirs.mean(),
        "below those who just passed": own - narrowly.mean(),
        "points below the maximum": own - theirs.min(),
    }


def tree_methods(model, train, rows):
    values = model[1].predict(model[0].transform(rows), pred_contrib=True)[:, :-1]
    shap = by_feature(model, rows, values)
    strongest, weakest = shap.abs().mean().sort_values().index[[-1, 0]]
    swapped = shap.rename(columns={strongest: weakest, weakest: strongest})
    return {"TreeSHAP": shap, "TreeSHAP, two codes swapped": swapped, "TreeSHAP, negated": -shap}


def letters(figures):
    long = figures.stack().rename_axis(["id", "reason"]).sort_values(ascending=False)
    return long[long > 1e-9].groupby("id").head(REASONS).reset_index()[["id", "reason"]]


def adverse_rows(workload, model, count):
    """Synthetic: real rows, with a third of their values taken from other rows."""
    rng, real = np.random.default_rng(0), workload.inputs
    base, donors = (real.sample(6 * count, replace=True, random_state=rng) for _ in range(2))
    base, donors = base.reset_index(drop=True), donors.reset_index(drop=True)
    free = [name for name in real if not name.startswith("education")]  # Adult's two are tied.
    base[free] = base[free].mask(rng.random(base[free].shape) < 1 / 3, donors[free])
    return base[model.predict(base) == 1].head(count).reset_index(drop=True)


def judged(model, train, rows, sent):
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder, "auditor.db")
        auditor.add_model("model", model, train, adverse=1, db=db)
        start, table = time.process_time(), rows.rename_axis("id")
        result = auditor.run("model", table, id="id", reasons=sent, sample=10, stock=0, db=db)
        seconds = time.process_time() - start
        query = "SELECT verdict FROM reason_history WHERE reason IS NOT NULL"
        shares = pd.read_sql(query, f"sqlite:///{db}")["verdict"].value_counts(normalize=True)
        query = "SELECT sum(pgsize) FROM dbstat WHERE name LIKE '%letters%'"
        size = pd.read_sql(query, f"sqlite:///{db}").iloc[0, 0]
    found = [
        f"{each.topic or 'the strongest'} {CHECKS[each.check_name]}"
        for each in result.findings
        if each.check_name in CHECKS
    ]
    return [
        f"{len(rows):,}",
        f"{seconds:.0f}",
        f"{size / len(rows):.0f}",
        f"{shares.get('supported', 0):.1%}",
        f"{shares.get('contradicted', 0):.1%}",
        listed(found, 3) if found else "none",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--letters", type=int, default=100_000)
    parser.add_argument("--method", default="", help="Only those whose names end so.")
    options = parser.parse_args()
    print("| Table | Written by | Letters | CPU, s | Bytes each ", end="")
    print("| Supported | Contradicted | Findings |")
    print("|---" * 8 + "|")
    kinds = {"logistic": scorecard_methods, (lambda: LGBMClassifier(verbose=-1)): tree_methods}
    for workload in german(options.data), adult(options.data):
        train = workload.inputs.head(TRAINING_ROWS)
        for kind, methods in kinds.items():
            model = workload.train(kind, TRAINING_ROWS)
            rows = adverse_rows(workload, model, options.letters)
            for name, figures in methods(model, train, rows).items():
                if name.endswith(options.method):
                    line = [workload.name, name, *judged(model, train, rows, letters(figures))]
                    print("|", " | ".join(line), "|", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
