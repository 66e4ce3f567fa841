"""Runs and comparisons on a synthetic scorecard, in which `cards` carries the gap by sex."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import auditor
from auditor.analysis.groups.gaps import find_gaps
from auditor.errors import TableError, UsageError
from auditor.method.groups.measures import decision_rates
from auditor.method.groups.membership import Membership
from auditor.store.groups import Group, Segment
from tests.lender import sql
from tests.scorecard import FEATURE_FILE, POINTS, QUICK, findings, logbook, scorecard

ROLES = {"id": "id", "target": "outcome", "adverse": "declined"}
CHECKS = ("group_rates", "group_errors", "group_reasons", "stand_in")


def people(rows=2000, seed=1):
    """`race` and `age` have nothing to do with anything."""
    rng = np.random.default_rng(seed + 100)
    race = rng.choice(["a", "b", "c"], rows, p=[0.5, 0.3, 0.2])
    return logbook(rows, seed).assign(race=race, age=rng.integers(18, 80, rows))


LOG = people()
HONEST = LOG.assign(sex=np.random.default_rng(0).permutation(LOG["sex"]))


def add(db, model=None, **features):
    described = {"features": FEATURE_FILE | features}
    auditor.add_model(
        "card", model or scorecard(), people(400, 0), features=described, **ROLES, db=db
    )
    return db


def run(db, table, sample=2, **options):
    return auditor.run("card", table, sample=sample, db=db, **QUICK | {"precision": 0.3} | options)


def about_groups(result):
    return {key: each.severity for key, each in findings(result).items() if key[0] in CHECKS}


def measure(db, segment, name="decision_rate"):
    table = sql(db, "SELECT * FROM group_history")
    return table[(table["segment"] == segment) & (table["measure"] == name)].set_index("group_name")


def report(db, folder):
    page = auditor.report_model("card", folder / "report.html", db=db).read_text()
    return " ".join(
        html.unescape(re.sub(r"<style>.*?</style>|<[^>]*>", " ", page, flags=re.S)).split()
    )


def test_a_gap_is_found_and_traced_to_the_input_that_carries_it(db, tmp_path):
    result = run(add(db, sex=FEATURE_FILE["sex"] | {"control": "men"}), LOG)
    assert about_groups(result)["group_rates", "sex"] == "high"
    assert about_groups(result)["stand_in", "cards for sex"] == "high"

    rates = LOG["decision"].eq("declined").groupby(LOG["sex"]).mean()
    women, ratio = measure(db, "sex").loc["women"], measure(db, "sex", "rate_ratio").loc["women"]
    assert (women["value"], women["control"]) == (pytest.approx(rates["f"]), "men")
    assert ratio["value"] == pytest.approx((1 - rates["f"]) / (1 - rates["m"]))
    shares = sql(db, "SELECT * FROM disparity_history").set_index("feature")
    assert set(shares["group_name"]) == {"women"}
    assert shares["share"].sum() == pytest.approx(rates["f"] - rates["m"])
    assert shares["share"].idxmax() == "cards" and shares["share"]["pets"] == 0

    text = report(db, tmp_path)
    assert re.search(r"By sex\. The decision is “declined” for \S+ in “women”.{80,120}cards", text)
    assert "The ratio as the threshold moves" in text and "Where base rates differ" in text
    assert auditor.verify(db=db).problems == []


def test_groups_that_are_treated_alike_raise_nothing_and_are_told_what_could_hide(sqlite, tmp_path):
    db = add(sqlite, race={"protected": True}, age={"protected": True, "bands": [25, 62]})
    assert set(about_groups(run(db, HONEST)).values()) <= {"note"}
    assert re.search(r"By sex\. No clear gap .* up to \S+ points", report(db, tmp_path))

    ages = measure(db, "age")["row_count"].to_dict()
    young, old = (LOG["age"] < 25).sum(), (LOG["age"] >= 62).sum()
    assert ages == {"under 25": young, "25 to under 62": 2000 - young - old, "62 and over": old}
    pairs = measure(db, "sex × race")
    assert pairs["row_count"]["women, b"] == len(HONEST.query("sex == 'f' and race == 'b'"))


def test_a_column_of_many_groups_does_not_hide_the_gap_of_another(sqlite):
    counts = {("f", "declined"): 110, ("f", "granted"): 90}
    counts |= {("m", "declined"): 78, ("m", "granted"): 122}
    cells = LOG.groupby(["sex", "decision"])
    table = pd.concat(cells.get_group(cell).head(count) for cell, count in counts.items())
    table["branch"] = [f"b{n % 35}" for n in range(400)]
    found = about_groups(run(add(sqlite), table, segment="branch"))
    assert found["group_rates", "sex"] == "medium"
    assert found.get(("group_rates", "branch"), "note") == "note"


def test_the_finding_is_the_same_whichever_group_is_the_control(tmp_path):
    said = []
    for control in "fm":
        db = add(f"sqlite:///{tmp_path / control}.db", sex={"protected": True, "control": control})
        said.append(findings(run(db, LOG))["group_rates", "sex"].evidence)
    assert said[0] == said[1] and "Its largest source is cards" in said[0]


@pytest.mark.parametrize("positive", ["granted", "declined"])
def test_no_decision_is_favourable_or_adverse_until_one_is_declared(sqlite, tmp_path, positive):
    threshold = 0.50001 if positive == "granted" else 0.5  # The log has a tie as declined.
    options = {"id": "id", "target": "outcome", "positive": positive, "threshold": threshold}
    features = {"features": {"sex": {"protected": True}, "cards": {"protected": True}}}
    auditor.add_model("card", scorecard(), people(400, 0), features=features, **options, db=sqlite)
    said = findings(run(sqlite, LOG))["group_rates", "sex"].evidence
    assert "--adverse" in said and "ratio" not in said and f"is “{positive}” for" in said

    table = sql(sqlite, "SELECT * FROM group_history")
    assert (set(table["decision"]), table["adverse"].any()) == ({positive}, False)
    assert not table["measure"].str.contains("adverse|favourable|rate_ratio").any()
    own = table[table["segment"] == "sex"].pivot(index="group_name", columns="measure")["value"]
    decided = LOG["decision"].eq(positive)
    wrongly = decided[LOG["outcome"] != positive].groupby(LOG["sex"]).mean()
    assert own["decision_rate"].to_dict() == pytest.approx(dict(decided.groupby(LOG["sex"]).mean()))
    assert own["false_positive_rate"].to_dict() == pytest.approx(dict(wrongly))
    page = report(sqlite, tmp_path)
    assert not re.findall(r"favourable|(?<!--|d )adverse", page)
    assert "If cards alone were changed" in page


@pytest.mark.parametrize("rates", [(0.02, 0.06), (0.94, 0.98), (0.2, 0.27), (0.5, 0.52)])
def test_without_an_adverse_decision_a_gap_is_as_grave_whichever_one_is_counted(rates):
    def standing(rates, adverse=False):
        members = Membership.known(np.repeat([0, 1], 5000), 2, None)
        decided = np.concatenate([np.arange(5000) < 5000 * each for each in rates])
        found = decision_rates(members, 0, decided)["decision_rate"]
        groups = [Group("", "", 5000, False, {"decision_rate": found[n]}) for n in found]
        segment = Segment("s", "s", True, "a", "b", adverse, groups, 0)
        return find_gaps([segment], ["decision_rate"])[0].standing

    opposite = [1 - each for each in rates]
    gravest = max(standing(rates, adverse=True), standing(opposite, adverse=True))
    assert standing(rates) == standing(opposite) == gravest


def test_among_many_groups_that_are_treated_alike_seldom_is_one_even_named():
    rng, named = np.random.default_rng(0), 0
    members = Membership.known(np.arange(1200) % 20, 20, None)
    for _ in range(20):
        found = decision_rates(members, 0, rng.random(1200) < 0.3)["decision_rate"]
        groups = [Group("", "", 60, False, {"decision_rate": found[n]}) for n in found]
        gaps = find_gaps([Segment("s", "s", True, "a", "b", True, groups, 0)], ["decision_rate"])
        named += any(gap.standing or gap.is_material for gap in gaps)
    assert named <= 4


def test_a_small_group_is_no_yardstick_and_its_large_gap_is_a_note(sqlite):
    declined = HONEST["decision"] == "declined"
    race = pd.Series("a", HONEST.index)
    race[[*HONEST.index[declined][:23], *HONEST.index[~declined][:12]]] = "b"
    race[HONEST.index[~declined][-7:]] = "c"
    db = add(sqlite, race={"protected": True, "control": "c"})
    assert about_groups(run(db, HONEST.assign(race=race)))["group_rates", "race"] == "note"
    assert set(measure(db, "race")["control"]) == {"a"}


def test_a_gap_that_only_a_pair_of_features_shows_is_found(sqlite):
    table = HONEST.assign(race=np.where((HONEST["cards"] > 2) == (HONEST["sex"] == "f"), "a", "b"))
    found = about_groups(run(add(sqlite, race={"protected": True}), table))
    assert [t for (c, t), grade in found.items() if c == "group_rates" and grade != "note"] == [
        "sex × race"
    ]


def test_errors_that_fall_on_one_group_are_a_finding_though_its_rate_is_the_same(sqlite):
    wronged = (HONEST["sex"] == "f") & (HONEST["decision"] == "declined")
    table = HONEST.assign(outcome=HONEST["outcome"].mask(wronged, "granted"))
    found = about_groups(run(add(sqlite), table))
    assert found["group_errors", "sex"] == "high" and ("group_rates", "sex") not in found


def test_inputs_that_give_a_group_away_only_together_are_named(sqlite):
    table = LOG.assign(sex=np.where((LOG["pets"] == 1) == (LOG["debt"] % 40 < 20), "f", "m"))
    found = findings(run(add(sqlite), table))["stand_in", "all inputs for sex"]
    assert re.search("comes from (Debt and pets|pets and Debt)", found.evidence)


def test_a_protected_input_has_the_decisions_that_it_alone_changes(sqlite, tmp_path):
    db = add(sqlite, pets={"protected": True}, cards={"protected": True, "control": 0})
    run(db, LOG)
    five = LOG[LOG["cards"] == 5]
    changed = scorecard().predict(five[list(POINTS)].assign(cards=0)) != five["decision"]
    assert measure(db, "cards", "switched_to_favourable")["value"]["5"] == pytest.approx(
        changed.mean()
    )
    assert not measure(db, "pets", "switched_to_favourable")["value"].any()
    assert f"5 as in “0” about {changed.sum()} " in report(db, tmp_path)


@pytest.mark.parametrize("faulty", [False, True])
def test_untrue_reasons_for_one_group_are_a_finding(sqlite, tmp_path, faulty):
    poor = HONEST.query("decision == 'declined' and income < 30").groupby("sex").head(11)
    letters = poor[["id"]].assign(reason=np.where(faulty & (poor["sex"] == "f"), "pets", "income"))
    found = about_groups(run(add(sqlite), poor, sample=22, reasons=letters))
    assert found.get(("group_reasons", "sex")) == ("high" if faulty else None)
    assert re.search(f"women \\(11\\) Income.{{0,40}}? {100 * faulty}% ", report(sqlite, tmp_path))


def estimated(table):
    """Calibrated probabilities, from a clue that is right four times in five."""
    right = np.random.default_rng(0).random(len(table)) < 0.8
    return table.assign(p_woman=np.where(table["sex"].eq("f") == right, 0.8, 0.2)).drop(
        columns="sex"
    )


def test_membership_may_be_given_as_probabilities(sqlite, tmp_path):
    db = add(sqlite, sex={"protected": True, "probabilities": {"women": "p_woman"}})
    table = people(6000)
    assert ("group_rates", "sex") in about_groups(run(db, estimated(table)))
    rates = table["decision"].eq("declined").groupby(table["sex"]).mean()
    found = measure(db, "sex")["value"]
    assert found["women"] - found["all others"] == pytest.approx(rates["f"] - rates["m"], abs=0.04)
    assert sql(db, "SELECT segments FROM predictions")["segments"].isna().all()
    assert "By sex, as estimated" in report(db, tmp_path)
    with pytest.raises(TableError, match="row 0 must be from 0 to 1"):
        run(db, LOG.assign(p_woman=80))


def test_no_figure_is_stored_about_fewer_than_five_people(sqlite):
    table = HONEST.assign(who=HONEST["id"], age=HONEST["age"].clip(25))
    table.loc[:59, ["who", "age", "race"]] = ["one person", 19, "Zyxwv"]
    db = add(sqlite, race={"protected": True}, age={"protected": True, "bands": [25, 62]})
    run(db, table, subject="who")
    names = " ".join(sql(db, "SELECT name FROM segment_groups")["name"])
    assert "Zyxwv" not in names and "under 25" not in names
    assert not sql(db, "SELECT * FROM group_history")["group_name"].str.contains("others").any()


@pytest.mark.parametrize(
    ("name", "entry", "cause"),
    [
        ("race", {"control": "A"}, "control that no row of the reference holds"),
        ("pets", {"control": 7}, "control that no row of the reference holds"),
        ("age", {"bands": [62, 25]}, "from low to high"),
        ("age", {"bands": [62], "control": "old"}, "nor one of its bands"),
        ("pets", {"bands": [1], "kind": "category"}, "bands, which need numbers"),
        ("pets", {"probabilities": {"a": "p"}}, "cannot be an input"),
        ("origin", {"probabilities": {"a": "p"}, "control": "b"}, "not among its probabilities"),
    ],
)
def test_groups_that_cannot_be_drawn_are_refused(sqlite, name, entry, cause):
    with pytest.raises(UsageError, match=cause):
        add(sqlite, **{name: entry | {"protected": True}})


def test_a_challenger_is_said_to_narrow_a_gap_at_no_cost_only_if_it_does(sqlite, tmp_path):
    without_cards = scorecard(POINTS | {"cards": 0.0}, -4.75)
    add(add(sqlite), without_cards)
    by_merit = LOG.assign(outcome=without_cards.predict(LOG[list(POINTS)]))

    def compared(table, versions=("card@1", "card@2"), **options):
        return auditor.compare(*versions, table, sample=2, db=sqlite, **options)

    found = compared(by_merit, output=tmp_path / "changes.html")
    (gap,), accuracy = found.groups.gaps, found.groups.accuracy
    rates = by_merit[["decision", "outcome"]].eq("declined").groupby(LOG["sex"]).mean()
    assert [gap.before, gap.after] == pytest.approx(list(rates.loc["f"] - rates.loc["m"]))
    assert (accuracy.before, accuracy.after) == (by_merit.eval("decision == outcome").mean(), 1)
    assert "card@2 narrows a gap at no clear cost." in (tmp_path / "changes.html").read_text()
    assert found.to_dict()["groups"]["gaps"][0]["moved"] == "narrower"

    costly = compared(LOG.assign(outcome=LOG["decision"])).on_groups
    assert "narrowed" in costly and "no clear cost" not in costly
    assert "widened" in compared(by_merit, ("card@2", "card@1")).on_groups
    assert "No gap between groups changed" in compared(LOG, ("card@1", "card@1")).on_groups


def three_ways(rows):
    return np.select([rows["cards"] > 3, rows["debt"] > 30], ["declined", "referred"], "granted")


@pytest.mark.parametrize(("adverse", "said"), [("declined", "“declined”"), (None, "“referred”")])
def test_a_model_of_three_classes_has_its_gap_traced(sqlite, tmp_path, adverse, said):
    table = LOG[["id", "sex", "cards", "debt"]].assign(debt=LOG["debt"] + 10 * LOG["sex"].eq("f"))
    tree = DecisionTreeClassifier().fit(table[["cards", "debt"]], three_ways(table))
    features = {"features": {"sex": {"protected": True, "control": "m"}}}
    auditor.add_model("card", tree, table, id="id", adverse=adverse, features=features, db=sqlite)
    run(sqlite, table)
    decided = pd.Series(three_ways(table))
    rates = decided.eq(adverse or "referred").groupby(LOG["sex"]).mean()
    shares = sql(sqlite, "SELECT share FROM disparity_history")["share"]
    assert shares.sum() == pytest.approx(rates["f"] - rates["m"])
    assert f"By sex. The decision is {said}" in report(sqlite, tmp_path)


def test_a_finding_on_groups_lists_just_those_whom_it_concerns(db):
    found = findings(run(add(db, sex=FEATURE_FILE["sex"] | {"control": "men"}), LOG))
    woman, declined = LOG["sex"] == "f", LOG["decision"] == "declined"
    wrong = LOG["decision"] != LOG["outcome"]
    expected = {"group_rates": woman & declined, "group_errors": ~woman & ~declined & wrong}
    assert list(found["group_errors", "sex"].figures) == ["false_negative_rate"]
    for check, concerned in expected.items():
        listed = auditor.history("concerned", finding=found[check, "sex"].id, db=db)
        assert sorted(listed["record_id"]) == sorted(LOG["id"][concerned])

    auditor.erase(record=(gone := listed["record_id"][0]), yes=True, db=db)
    assert gone not in set(sql(db, "SELECT record_id FROM flagged_rows")["record_id"])
    assert auditor.verify(db=db).problems == []


def test_nobody_is_stored_only_because_a_finding_concerns_them(sqlite):
    run(add(sqlite), LOG, sample=20, keep="sample")
    listed, kept = (auditor.history(each, db=sqlite) for each in ("concerned", "decisions"))
    assert len(listed) and set(listed["record_id"]) <= set(kept["record_id"])


def test_a_repeated_run_does_not_trace_its_gaps_again(sqlite):
    asked = []

    def decide(rows):
        asked.append(len(rows))
        return scorecard().predict(rows)

    auditor.add_model(
        "card", decide, people(400, 0)[["id", *POINTS]], id="id", columns="reference", db=sqlite
    )
    first = run(sqlite, LOG, segment="sex").run_id
    assert len(sql(sqlite, "SELECT * FROM disparity_history"))
    asked.clear()
    assert run(sqlite, LOG, segment="sex").run_id == first
    assert sum(asked) < 3 * len(LOG)
