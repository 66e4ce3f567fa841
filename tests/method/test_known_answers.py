"""A small part of `benchmarks/known_answers.py`, on synthetic and scikit-learn's own data."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from auditor.method.audit import AuditPlan, RowOptions, audit
from auditor.method.explainers import imported
from auditor.method.ranking import explainer_fault
from auditor.method.rules import Miner
from benchmarks.known_answers import exposed, judged, misses, realism
from benchmarks.known_models import MODELS, Table, breast_cancer
from tests.method.known_models import audited_row, discrete_space


@cache
def applicants():
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(1500, 2))
    frame = pd.DataFrame(hidden @ rng.normal(size=(2, 6)) + rng.normal(0, 0.4, (1500, 6))).round(1)
    frame = frame.add_prefix("x").assign(
        group=rng.choice(["a", "b"], 1500, p=[0.6, 0.4]),
        foreign=rng.choice(["no", "yes"], 1500, p=[0.03, 0.97]),
    )
    points = frame.iloc[:, :6] @ [1, -0.8, 0.6, 0.4, -0.3, 0.1] + (frame["foreign"] == "yes")
    frame.loc[rng.random(1500) < 0.1, "x3"] = np.nan
    return Table.of(frame, points + rng.logistic(size=1500) > 1.5)


@pytest.mark.parametrize("kind", MODELS)
def test_right_explanations_pass_and_forged_ones_fail(kind):
    figures = judged(applicants(), MODELS[kind](applicants()), 24)
    # On so few rows, one of them can move a mean reversal by 0.04.
    assert min(figures.pop("ahead at 2"), figures.pop("ahead at 4")) > -0.05
    assert misses(("synthetic", kind), figures) == []
    assert figures["supported"] > 0.9 and figures["contradicted"] < 0.03


def test_joint_draws_pass_for_real_rows_where_independent_ones_do_not():
    figures = realism(breast_cancer())
    assert figures["joint AUC"] <= 0.65 and figures["independent AUC"] > 0.95


def test_a_model_that_tells_real_rows_from_mixed_ones_is_exposed():
    assert misses(("synthetic", "group"), exposed(applicants(), "group", 24)) == []


def test_every_built_in_explainer_is_signed_toward_either_decision():
    space = discrete_space([(0.1,) * 10] * 5, numeric=range(5))
    weights = np.array([1, -0.7, 0.5, -0.3, 0.15])
    miner = Miner(space, (space.reference @ weights > 3).astype(np.intp))
    for row in ([9, 1, 0, 9, 8], [0, 8, 9, 0, 1]):
        audited = audited_row(space, lambda x: x @ weights > 3, row)
        found = audit(audited, AuditPlan(miner), RowOptions(stock=True, ceiling=True))
        assert len(found.agreement) == 6
        assert min(each.tau_influence for each in found.agreement) >= 0.6
        assert min(each.reversal_2 for each in found.agreement) > 0.8
        assert found.ceiling[2] >= 0.8


def test_imported_attributions_are_turned_toward_the_decision():
    values = np.array([2.0, -1.0])
    assert imported("a", values, toward=1, decision=1, classes=3).signed.tolist() == [2, -1]
    assert imported("a", values, toward=1, decision=0, classes=2).signed.tolist() == [-2, 1]
    assert np.isnan(imported("a", values, toward=1, decision=0, classes=3).signed).all()


@pytest.mark.parametrize(
    ("tau", "reversal", "rows", "fault"),
    [
        (0.7, 0.1, 30, None),
        (0.2, 0.7, 30, None),
        (0.2, 0.1, 30, "unrelated"),
        (0.0, 0.7, 30, "unrelated"),
        (-0.7, 0.0, 30, "reversed"),
        (-0.7, 0.0, 8, None),
    ],
)
def test_an_explainer_is_faulted_only_on_enough_evidence(tau, reversal, rows, fault):
    taus, ones = tau + np.resize([0.1, -0.1], rows), np.ones(rows)
    assert explainer_fault(taus, reversal * ones, 0.7 * ones, ones) == fault
