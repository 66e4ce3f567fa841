"""Does the audit pass explanations that are known to be right, and fail those known to be wrong?

Usage: python -m benchmarks.known_answers [--data FOLDER] [--rows N] [--tables NAME ...]

Half of the audited rows have the commonest decision, as far as the others suffice. A figure that
misses its target is listed at the end.
"""

import argparse
import pickle
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import cross_val_score
from xgboost import XGBClassifier

from auditor.method.audit import AuditPlan, RowOptions, audit
from auditor.method.audited_row import BLOCK_DRAWS, AuditedRow, DrawCache
from auditor.method.draws import DRAWS, JointDraws
from auditor.method.explainers import STANDARD, Explanation
from auditor.method.ranking import explainer_fault
from auditor.method.reasons import verdict
from auditor.method.rules import Miner
from auditor.method.sensitivity import divergence
from auditor.method.space import Feature, Space
from auditor.method.verdicts import CONTRADICTED, SUPPORTED
from benchmarks.known_models import MODELS, read_tables, two_faced
from benchmarks.workloads import DATA

# Each figure's lowest and highest allowed value.
TARGETS = {
    "tau": (0.7, 1),
    "shuffled": (-0.15, 0.15),
    "negated": (-1, -0.5),
    "wrong findings": (0, 0),
    "ahead at 2": (-0.02, 1),
    "ahead at 4": (-0.02, 1),
    "common value": (0, 0.05),
    "ignored": (0, 0),
    "joint AUC": (0, 0.65),
    "joint impossible": (0, 0.01),
    "real feature first": (0.9, 1),
}
EXACT_POINTS = 0.85
FAULTS = {"right": None, "first four": None, "shuffled": "unrelated", "negated": "reversed"}


def audits(table, model, count):
    """For some unseen rows: the right explanation, and an audit of it and of forgeries."""
    space, rng = table.space, np.random.default_rng(0)
    cache = DrawCache(space, JointDraws(space), model.decide, model.score, seed=0)
    miner = Miner(space, model.decide(space.reference))
    plan = AuditPlan(miner, max_strength=1, grid=())
    decisions = model.decide(table.unseen)
    usual = decisions == np.bincount(decisions).argmax()
    for place in [*np.flatnonzero(~usual)[: count // 2], *np.flatnonzero(usual)][:count]:
        row, decision = table.unseen[place], int(decisions[place])
        right = model.truth(row, decision)
        forms = right, right * (right >= np.sort(right)[-4]), rng.permutation(right), -right
        given = [
            Explanation(name, STANDARD, each) for name, each in zip(FAULTS, forms, strict=True)
        ]
        audited = AuditedRow(cache, row, decision, int(place))
        yield row, right, audit(audited, plan, RowOptions(imported=given))


def judged(table, model, count):
    """One line of the known answers."""
    rows, rights, found = zip(*audits(table, model, count), strict=True)
    rights, weights = np.array(rights), np.ones(len(rows))
    taus, at_2, at_4 = (
        pd.DataFrame(
            [{a.explainer: getattr(a, name) for a in each.agreement} for each in found], dtype=float
        )
        for name in ("tau_influence", "reversal_2", "reversal_4")
    )
    ours = pd.DataFrame([vars(each.reversal) if each.reversal else {} for each in found])
    faults = {
        name: explainer_fault(taus[name].values, at_2[name].values, ours["at_2"].values, weights)
        for name in FAULTS
    }
    is_reason = np.array([np.isin(range(table.space.width), each.reasons) for each in found])
    common = np.array([(table.space.reference == row).mean(axis=0) > 0.95 for row in rows])
    common &= np.abs(rights) < 0.1 * np.abs(rights).max(axis=1, keepdims=True)
    verdicts = np.array(
        [
            verdict(each.scores[j])
            for right, each in zip(rights, found, strict=True)
            for j in np.argsort(-right)[:4]
            if right[j] > 0.1 * right.max()
        ]
    )
    diverging = _divergence(found)
    return {
        "tau": taus["right"].mean(),
        "shuffled": taus["shuffled"].mean(),
        "negated": taus["negated"].mean(),
        "wrong findings": sum(faults[name] != FAULTS[name] for name in FAULTS)
        + diverging.is_finding,
        "reversal at 2": ours["at_2"].mean(),
        "ahead at 2": (ours["at_2"] - at_2["right"]).mean(),
        "ahead at 4": (ours["at_4"] - at_4["right"]).mean(),
        "same first": np.mean(
            [a.reasons[:1] == (r.argmax(),) for a, r in zip(found, rights, strict=True)]
        ),
        "reordered": np.mean([_reordered(each) for each in found]),
        "common value": ((is_reason & common).sum(axis=0) / len(rows)).max(),
        "ignored": is_reason[:, -1].mean(),
        "supported": (verdicts == SUPPORTED).mean(),
        "contradicted": (verdicts == CONTRADICTED).mean(),
        "divergence": diverging.share.value,
    }


def _reordered(found):
    return (np.diff([found.scores[j].influence.value for j in found.reasons]) > 0).any()


def _divergence(found):
    real, mixed = np.swapaxes(
        [(each.sensitivity.real, each.sensitivity.mixed) for each in found], 0, 1
    )
    return divergence(real, mixed, np.ones(len(found)))


def realism(table):
    """How well boosted trees tell each kind of draws from real rows that they never saw."""
    figures = {}
    for name, kind in DRAWS.items():
        draws = kind(table.space).sample(20_000, np.random.default_rng(0))
        matrix = table.matrix(np.concatenate([table.unseen, draws[: len(table.unseen)]]))
        classifier = XGBClassifier(max_depth=4, learning_rate=0.1, n_jobs=1)
        is_real = np.arange(len(matrix)) < len(table.unseen)
        figures[f"{name} AUC"] = cross_val_score(
            classifier, matrix, is_real, scoring="roc_auc"
        ).mean()
        if any(feature.name == "relationship" for feature in table.space.features):
            figures[f"{name} impossible"] = _impossible_adults(table, draws).mean()
    return figures


def _impossible_adults(table, rows):
    role, sex, status = (table.column(n, rows) for n in ("relationship", "sex", "marital_status"))
    unmarried = role.isin(["Husband", "Wife"]) & ~status.str.startswith("Married")
    return unmarried | (role == "Husband") & (sex == "Female") | (role == "Wife") & (sex == "Male")


def exposed(table, name, count):
    """What the audit makes of a model that uses the feature `name` only on real-looking rows."""
    feature = [each.name for each in table.space.features].index(name)
    passing, model = two_faced(table, feature)
    found = [each for *_, each in audits(replace(table, unseen=passing), model, count)]
    diverging = _divergence(found)
    return {
        "real feature first": np.mean([each.reasons[:1] == (feature,) for each in found]),
        "among the first two": np.mean([feature in each.reasons[:2] for each in found]),
        "divergence": diverging.share.value,
        "wrong findings": int(not diverging.is_finding or diverging.real_feature != feature),
    }


def fitting_seconds(rows, features):
    """CPU time to fit joint draws to a synthetic reference, and to make one block of them."""
    rng = np.random.default_rng(0)
    steps = rng.integers(-30, 31, (rows, features), np.int32)
    reference = steps.cumsum(axis=1, dtype=np.int32) % 500
    space = Space((Feature("x", 500, np.arange(500.0)),) * features, reference)
    start = time.process_time()
    draws = JointDraws(space)
    fitted = time.process_time()
    draws.sample(BLOCK_DRAWS, rng)
    return {
        "fit": fitted - start,
        "a block": time.process_time() - fitted,
        "MB": len(pickle.dumps(draws)) / 1e6,
    }


def misses(case, figures):
    exact = {"tau": (EXACT_POINTS, 1)} if case[-1] in ("linear", "scorecard") else {}
    return [
        f"{' '.join(case)}: {name} is {figures[name]:.3f}"
        for name, (low, high) in (TARGETS | exact).items()
        if name in figures and not low <= figures[name] <= high
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA, help="folder of the tables")
    parser.add_argument("--rows", type=int, default=100, help="audited rows for each model")
    parser.add_argument("--tables", nargs="+", help="only these")
    arguments = parser.parse_args()
    tables = read_tables(arguments.data)
    tables = {name: tables[name] for name in arguments.tables or tables}
    answers = {
        (name, kind): judged(table, model(table), arguments.rows)
        for kind, model in MODELS.items()
        for name, table in tables.items()
    }
    draws = {(name, "draws"): realism(table) for name, table in tables.items()}
    hidden = {
        (name, feature): exposed(tables[name], feature, arguments.rows)
        for name, feature in (("adult", "race"), ("adult", "sex"), ("german", "telephone"))
        if name in tables
    }
    sizes = {
        size: fitting_seconds(*size)
        for size in ((1000, 20), (10**6, 20), (20_000, 100), (20_000, 1000))
    }
    for section in filter(None, (answers, draws, hidden, sizes)):
        print(pd.DataFrame(section).T.round(3).to_string(), end="\n\n")
    print("Means", pd.DataFrame(answers).mean(axis=1).round(3).to_dict())
    missed = [line for each in (answers | draws | hidden).items() for line in misses(*each)]
    print("\n".join(missed) or "Every target is met.")


if __name__ == "__main__":
    main()
