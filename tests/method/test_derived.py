"""A synthetic lender whose model is given `payment = amount / term`, and uses it and `income`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from auditor.method.audit import AuditPlan, RowOptions, audit
from auditor.method.audited_row import AuditedRow, DrawCache
from auditor.method.draws import DRAWS
from auditor.method.explainers import imported
from auditor.method.reasons import left_out, verdict
from auditor.method.rules import Miner
from auditor.method.space import RECOMPUTED, Derived
from tests.method.rule_tables import encode

AMOUNT, TERM, PAYMENT, INCOME, NOISE = range(5)


def lender(amount=8123.0, term=12, payment=None):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"amount": rng.uniform(500, 9000, 600), "term": rng.choice([12, 24, 48], 600)}
    )
    frame.loc[600] = amount, term
    frame["payment"] = (frame["amount"] / frame["term"]).round(2)
    frame["income"], frame["noise"] = rng.normal(size=(2, 601))
    frame.loc[600, ["payment", "income"]] = payment or frame.loc[600, "payment"], -0.5
    space, rows = encode(frame, 600)

    def formula(x):
        return (
            space.features[AMOUNT].numbers[x[:, AMOUNT]] / space.features[TERM].numbers[x[:, TERM]]
        ).round(2)

    return replace(space, derived=(Derived(PAYMENT, (AMOUNT, TERM), formula),)), rows[600]


def numbers(space, rows):
    values = np.column_stack([f.numbers[c] for f, c in zip(space.features, rows.T, strict=True)])
    pending = rows[:, PAYMENT] == RECOMPUTED
    values[pending, PAYMENT] = space.derived[0].formula(rows[pending])
    return values


def margin(space, rows):
    return numbers(space, rows) @ [0, 0, 0.01, -1, 0] - 3


def audited_with(space, row, draws="joint", asked=None, **options):
    def decide(rows):
        if asked is not None:
            asked.append(rows)
        return (margin(space, rows) > 0).astype(np.intp)

    cache = DrawCache(
        space, DRAWS[draws](space), decide, lambda x: expit(np.outer(margin(space, x), [-1, 1])), 0
    )
    plan = AuditPlan(Miner(space, decide(space.reference)))
    return audit(AuditedRow(cache, row, int(decide(row[None])[0])), plan, RowOptions(**options))


@pytest.mark.parametrize("draws", DRAWS)
def test_the_parts_get_the_credit_and_the_result_has_scores_of_its_own(draws):
    space, row = lender()
    found = audited_with(space, row, draws)
    assert [each.side for each in found.scores] == ["high", "low", "high", "low", None]
    assert [verdict(each) for each in found.scores] == ["supported"] * 4 + ["contradicted"]
    sizes = [abs(found.scores[j].influence.value) for j in (AMOUNT, TERM, INCOME, NOISE)]
    assert sum(sizes) == pytest.approx(1)
    assert {TERM, PAYMENT} <= set(found.reasons) <= {AMOUNT, TERM, PAYMENT, INCOME}
    for each in found.explanations:
        assert np.isnan(each.importance[PAYMENT])
        assert each.signed[[AMOUNT, TERM]].min() > 0


def test_neighbours_obey_the_formula():
    space, row = lender()
    for each in audited_with(space, row).neighbourhoods:
        values = numbers(space, each.rows)
        assert values[:, PAYMENT] == pytest.approx(values[:, AMOUNT] / values[:, TERM], abs=0.006)


def test_a_record_that_breaks_its_formula_is_audited_as_it_was_decided():
    space, row = lender(amount=1000.0, term=48, payment=700.0)
    asked = []
    found = audited_with(space, row, asked=asked)
    rows = np.concatenate(asked)
    same_parts = (rows[:, :2] == row[:2]).all(axis=1)
    assert same_parts.any() and (rows[same_parts, PAYMENT] != RECOMPUTED).all()
    assert found.reasons[0] == PAYMENT


def test_exact_points_that_credit_the_derived_column_pass():
    space, row = lender()
    points = (numbers(space, row[None]) - numbers(space, space.reference).mean(axis=0))[0]
    given = imported("points", points * [0, 0, 0.01, -1, 0], toward=1, decision=1, classes=2)
    found = audited_with(space, row, imported=[given], sent=[[PAYMENT], [INCOME]])
    judged = found.agreement[-1]
    assert (judged.tau_influence, judged.reversal_2, found.sent_reversal.at_2) == (1, 1, 1)


def test_a_sent_result_covers_its_parts_and_a_part_its_result_but_not_the_other_part():
    space, _ = lender()
    reasons = [PAYMENT, AMOUNT, TERM, INCOME]
    assert left_out(space, reasons, {PAYMENT}) == [INCOME]
    assert left_out(space, reasons, {AMOUNT}) == [TERM, INCOME]
