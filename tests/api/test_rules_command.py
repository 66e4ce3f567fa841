import json

import pytest

import auditor
from auditor.errors import UsageError
from tests.lender import applications, sql
from tests.real_data import real_table

TORTOISE = ["--target", "type", "--id", "animal", "--only", "tortoise"]


def test_the_tortoise_has_exactly_seven_exclusive_triples(cli):
    found = json.loads(
        cli("rules", real_table("zoo"), *TORTOISE, "--max-strength", 3, "--json").stdout
    )
    assert sorted("+".join(rule["features"]) for rule in found["rules"]) == [
        "aquatic+toothed+nlegs",
        "eggs+aquatic+nlegs",
        "hair+aquatic+nlegs",
        "hair+nlegs+catsize",
        "milk+aquatic+nlegs",
        "milk+nlegs+catsize",
        "predator+toothed+nlegs",
    ]
    assert {rule["other_count"] for rule in found["rules"]} == {0}
    singles = [rule["other_count"] for rule in found["single_values"]]
    assert singles == [53, 76, 55, 55, 72, 61, 44, 39, 78, 76, 90, 79, 36, 70, 83, 43]
    assert [rule["other_count"] for rule in found["rarest"]["2"]] == [2, 5, 5, 6, 8]


def test_why_a_reptile_and_not_a_bird(cli):
    printed = cli("rules", real_table("zoo"), *TORTOISE, "--against", "bird").stdout
    assert "of 20 bird" in printed
    assert "feathers is 0" in printed.split("Single value")[0]
    assert (
        "another class"
        in cli("rules", real_table("zoo"), *TORTOISE, "--against", "cat", status=2).stderr
    )


def test_an_id_that_two_rows_share_needs_the_row():
    with pytest.raises(UsageError, match="Rows 25 and 26 share"):
        auditor.rules(real_table("zoo"), target="type", id="animal", only="frog")
    assert (
        auditor.rules(real_table("zoo"), target="type", id="animal", only="frog", row=26).decision
        == "amphibian"
    )


def test_a_search_that_meets_its_budget_is_incomplete(cli, monkeypatch):
    monkeypatch.setattr("auditor.method.rules.LARGE_BUDGET", 1)
    applications().to_csv("t.csv", index=False)
    result = cli(
        "rules",
        "t.csv",
        "--target",
        "outcome",
        "--id",
        "id",
        "--only",
        "A0-0001",
        "--json",
        status=4,
    )
    assert json.loads(result.stdout)["complete"] is False


def test_with_a_model_each_rule_is_checked_against_it(sqlite):
    table = applications().drop(columns=["customer", "outcome"])
    auditor.add_model(
        "m", lambda t: (t["housing"] == "own") & (t["region"] == "north"), table, id="id", db=sqlite
    )
    record = table.query("housing == 'own' and region == 'north'")["id"].iloc[0]
    best = auditor.rules(table, only=record, model="m", db=sqlite).rules[0]
    assert best.conditions == "housing is own and region is north"
    assert (best.beyond_chance, best.precision.value) == (True, 1)


def test_new_rows_that_break_a_stored_rule_are_listed(sqlite):
    table = applications()[["id", "income", "housing", "region"]]
    reference = table[(table["housing"] != "own") | (table["region"] != "west")]
    auditor.add_model(
        "m",
        lambda t: (t["housing"] == "own") & (t["region"] != "west"),
        reference,
        id="id",
        db=sqlite,
    )
    breaking = table.drop(reference.index).head(3)
    result = auditor.run(
        "m", table.loc[[*reference.index[:20], *breaking.index]], stock=0, db=sqlite
    )
    flagged = sql(sqlite, "SELECT record_id FROM flagged_rows WHERE rule = 'housing is own'")
    assert flagged["record_id"].tolist() == breaking["id"].tolist()
    unseen = sql(
        sqlite,
        "SELECT * FROM unseen_combinations JOIN predictions ON id = prediction_id",
    )
    assert (
        sorted(unseen.query("conditions == 'housing is own and region is west'")["record_id"])
        == breaking["id"].tolist()
    )
    assert {"broken_rules", "unseen_combinations"} <= {each.check_name for each in result.findings}


def test_a_rule_that_rests_on_a_correlate_fails_when_it_is_forced(sqlite):
    table = applications()[["id", "housing", "region"]]
    table["mortgage"] = (table["housing"] == "own") & (table["region"] == "west")
    auditor.add_model("m", lambda t: t["housing"] == "own", table, id="id", db=sqlite)
    found = auditor.rules(table, only=table.query("mortgage")["id"].iloc[0], model="m", db=sqlite)
    cause, correlate = (
        next(rule for rule in found.rules if rule.features == [name])
        for name in ("housing", "mortgage")
    )
    assert (cause.forced_precision.value, cause.rests_on_correlate) == (1, False)
    assert (correlate.precision.value, correlate.rests_on_correlate) == (1, True)
    assert correlate.forced_precision.low < 1 / 3 < correlate.forced_precision.high
