"""Checks against a baseline run."""

import copy

import numpy as np
import pandas as pd
import pytest

import auditor
from auditor.analysis.drift.changes import CONCERNS
from auditor.errors import AuditorError
from auditor.method.differences import Count, Ratio, WeightedValues, shift
from tests.cases import slow
from tests.lender import applications, lender_model
from tests.scheduling.jobs import QUICK, ROLES, add_lender, add_version_that_leans_on_region


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    """Run 1 is of lender@1. Version 2 leans on the region."""
    location = tmp_path_factory.mktemp("baseline") / "audits.db"
    add_lender(location)
    audit("lender", applications(600, seed=1), location)
    add_version_that_leans_on_region(location)
    return location


def audit(model, table, db, **options):
    return auditor.run(model, table, db=db, **QUICK | {"sample": 50} | options)


def changes(result):
    return {(f.check_name, f.topic): f for f in result.findings if f.check_name in CONCERNS}


def test_a_new_version_is_found_to_lean_on_a_feature(db, tmp_path):
    result = audit("lender@2", applications(600, seed=2), db, baseline="lender@1")

    assert result.exit_status == 3
    assert result.findings[0].headline == "lender@2 leans more on region than lender@1 did"
    page = auditor.report_model("lender", tmp_path / "r.html", run=result.run_id, db=db).read_text()
    section = page.partition("<h2>Change since the baseline")[2]
    assert "▲ Rose" in section and "▼ Fell" in section

    # The others' shares of influence shrank only to make way.
    (drivers,) = (each for each in result.findings if each.check_name == "driver_drift")
    assert "debt down" in drivers.figures["with"]
    assert "These moved with it: debt (0." in drivers.evidence


def test_without_a_baseline_nothing_is_compared(db, tmp_path):
    result = audit("lender@2", applications(600, seed=2), db, sample=2)
    page = auditor.report_model("lender", tmp_path / "r.html", run=result.run_id, db=db).read_text()
    assert not changes(result)
    assert "No earlier run was named as the baseline" in page
    assert "<h2>Change since the baseline" not in page


def test_like_rows_show_no_change_and_the_same_call_adds_nothing(db):
    first, again = (audit("lender@1", applications(600, 3), db, baseline="lender@1") for _ in "12")
    assert (first.exit_status, changes(first)) == (0, {})
    assert again.run_id == first.run_id


def test_changes_in_the_rows_are_named(db):
    table = applications(600, seed=4)
    table = table.assign(income=table["income"] - 12, region="overseas")
    found = changes(audit("lender@1", table, db, baseline=1, sample=10))
    assert {("decision_drift", "declined up"), ("more_unseen_combinations", "up")} <= set(found)
    assert "overseas" not in str(found)


def test_an_effect_that_keeps_its_size_and_turns_round_is_named(db):
    model = copy.deepcopy(lender_model())
    model[-1].coef_[0, 1] *= -1  # Debt now helps.
    auditor.add_model("miswired", model, applications(), **ROLES, db=db)
    before = audit("lender@1", applications(600, seed=5), db, sample=90)

    after = audit("miswired", applications(600, seed=6), db, sample=90, baseline=before.run_id)

    turned = [topic for check, topic in changes(after) if check == "reversed_effect"]
    assert turned == ["debt high down"]


@pytest.mark.parametrize("owners", [0.3, *slow(0.7)])
def test_a_flag_that_turns_round_is_named_whichever_value_is_commoner(sqlite, owners):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"owner": rng.binomial(1, owners, 400), "income": rng.normal(size=400)})
    for sign in (1, -1):
        auditor.add_model(
            "m", lambda rows, s=sign: s * (2 * rows["owner"] - 1) > rows["income"], table, db=sqlite
        )
    first = audit("m@1", table, sqlite, sample=40)

    found = changes(audit("m@2", table, sqlite, sample=40, baseline=first.run_id))

    assert found["reversed_effect", "owner high down"].headline.endswith("owner has turned round")
    assert auditor.compare("m@1", "m@2", db=sqlite).turned == ["owner"]


def test_a_gap_between_groups_is_named_when_it_widens_and_not_when_it_closes(db):
    def night(seed, poorer, **options):
        table = applications(2000, seed).assign(age=lambda t: 18 + (t.index * (seed + 4)) % 61)
        table["income"] -= poorer * (table["age"] <= table["age"].quantile(0.25))
        return audit("lender@1", table, db, sample=2, segment="age", **options)

    before = night(7, poorer=8)
    wider, closed = (night(n, poorer, baseline=before.run_id) for n, poorer in ((8, 20), (9, 0)))

    found = changes(wider)["widening_gap", "approved for age band 1 of 4 down"]
    assert found.headline == "A gap in decisions by age has widened"
    assert "“up to 33”" in found.evidence
    assert "widening_gap" not in {check for check, _ in changes(closed)}


@pytest.mark.parametrize(("rows", "rate"), [(30, 0.5), (40, 0.95), (200, 0.05), (500, 0.7)])
def test_an_unchanged_ratio_keeps_to_the_level_of_its_test(rows, rate):
    rng = np.random.default_rng(0)

    def ratio():
        return Ratio(*(Count(rng.binomial(n, rate), n) for n in (rows, 4 * rows)))

    assert np.mean([shift(ratio(), ratio()).p_value <= 0.01 for _ in range(2000)]) <= 0.015


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"baseline": 99}, "no run 99"),
        ({"baseline": "lender@7"}, "no version '7'"),
        ({"baseline": 1, "locality": 0.5}, "its locality is 0.25, not 0.5"),
        ({"baseline": "lender@1", "locality": 0.5}, "no complete run with this locality"),
        ({"baseline": 1, "only": "A0-0001"}, "no sample"),
    ],
)
def test_a_baseline_that_cannot_serve_is_refused(db, options, cause):
    with pytest.raises(AuditorError, match=cause):
        auditor.run("lender", applications(), db=db, **QUICK | options)


def test_the_error_that_rows_share_does_not_average_out():
    rng, weights = np.random.default_rng(0), np.ones(5000)

    def run(margin):
        shared = rng.normal(0, 0.005)
        return WeightedValues(shared + rng.normal(0, 0.05, len(weights)), weights, margin)

    alarms = [
        np.mean([shift(run(m), run(m)).p_value < 0.05 for _ in range(200)]) for m in (0, 0.02)
    ]
    assert alarms[0] > 0.5 and alarms[1] <= 0.05


def test_a_rare_event_on_a_small_night_is_no_alarm():
    assert shift(Count(4, 200), Count(0, 30)).p_value == 1
    assert shift(Count(0, 200), Count(6, 30)).p_value < 1e-4


def test_too_few_rows_are_not_compared():
    few, many = (WeightedValues(np.arange(float(rows)), np.ones(rows)) for rows in (29, 200))
    assert shift(many, few) is None
    assert shift(Count(0, 0), Count(5, 10)) is None
