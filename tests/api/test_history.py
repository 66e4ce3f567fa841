"""Each question, on both databases, against what the views say by other means."""

import csv
import io
import json
import re
import subprocess
import sys
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import auditor
from auditor.store.history.questions import QUESTIONS
from tests.history_story import FORMULA, MARKUP, tell, told_in_sqlite
from tests.lender import sql

DOCS = Path(__file__).parents[2] / "docs"
MANUAL = "".join((DOCS / page).read_text() for page in ("history.md", "views.md", "viewer.md"))


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def story(request, tmp_path_factory):
    """Shared, so no test may change it."""
    if request.param == "sqlite":
        return told_in_sqlite(tmp_path_factory.getbasetemp())
    return tell(request.getfixturevalue("postgres").new_database())


@pytest.fixture
def ask(story):
    return lambda question=None, **filters: auditor.history(question, db=story, **filters)


def test_predictions_come_latest_first_by_decision_or_else_by_audit(ask):
    found = ask()
    assert found["run_id"].tolist() == [3] * 3 + [2] * 10 + [1] * 10
    assert found["dated_at"].is_monotonic_decreasing
    assert found["dated_at"].equals(found["decided_at"].fillna(found["audited_at"]))
    assert str(found["dated_at"].dt.tz) == "UTC"


def test_a_name_means_every_version(ask):
    assert set(ask(model="lender")["version"]) == {"1", "2"}
    assert set(ask(model="lender@1")["run_id"]) == {1, 3}


def test_a_period_includes_both_ends_in_any_zone(ask):
    last = ask(run=1)["dated_at"].max()
    assert (last.second, last.microsecond) == (59, 999_900)
    assert len(ask(until=last.date())) == len(ask(until=last)) == 10
    assert len(ask(until=last - pd.Timedelta("1us"))) == 9
    assert len(ask(run=1, since=last.tz_convert("Asia/Tokyo").isoformat())) == 1
    assert set(ask(on=last.date().isoformat())["dated_at"].dt.date) == {last.date()}


def test_everything_about_a_record_spans_versions_and_tables(ask):
    record = ask(run=2)["record_id"].iloc[0]
    found = ask("everything", record=record)
    assert set(found["record_id"]) == {record}
    assert set(found["version"]) == {"1", "2"}
    assert {"predictions", "scores", "sent_reasons", "importances", "rules"} <= set(found["part"])
    assert "not-replayed" in set(ask("everything", record=FORMULA)["part"])
    assert ask("everything", subject="C17")["inputs"].dropna().iloc[0].keys() >= {"income", "debt"}


def test_scores_are_narrowed_by_bound_and_value(ask):
    scores = ask(feature="income")
    bound = scores["necessity"].sort_values().iloc[12]
    assert len(ask(feature="income", min_necessity=bound)) == (scores["necessity"] >= bound).sum()
    assert set(ask(feature="housing", value="rent")["value"]) == {"rent"}
    assert ask(feature="pets", principal=True).empty


def test_a_trend_is_weighted_and_its_weeks_begin_on_monday_in_utc(ask):
    scores = ask(feature="income", run=1).query("not what_if")
    assert scores["weight"].nunique() > 1
    found = ask("trend", feature="income", by="version").set_index("version").loc["1"]
    for name, figure in (("effect", scores["effect"]), ("reason_share", scores["reason_rank"] > 0)):
        assert found[name] == pytest.approx(np.average(figure, weights=scores["weight"]))
    mondays = scores["dated_at"].dt.tz_localize(None).dt.to_period("W").dt.start_time.dt.date
    weekly = ask("trend", feature="income", model="lender@1").set_index("week")
    assert weekly["predictions"].to_dict() == mondays.value_counts().to_dict()


def test_the_least_agreement_comes_first(ask):
    assert ask("agreement")["tau_influence"].is_monotonic_increasing
    found = ask(explainer="shap", against="necessity")
    assert found["tau_necessity"].is_monotonic_increasing
    assert set(found["explainer"]) == {"shap"}


def test_a_reason_that_the_model_ignores_is_contradicted(ask):
    assert (ask(verdict="contradicted")["reason"] == "pets").sum() == 80  # Sampled or not.


def test_explanations_are_those_of_the_view(ask, story):
    stored = sql(story, "SELECT importance FROM explanation_history WHERE feature = 'debt'")
    assert sorted(ask("explanations", feature="debt")["importance"]) == sorted(stored["importance"])


def test_rules_are_found_by_a_level_or_by_a_number_in_their_range(ask, story):
    terms = sql(story, "SELECT conditions, feature, value, low, high FROM condition_history")
    income = terms[terms["feature"] == "income"].fillna({"low": -np.inf, "high": np.inf})
    admitting = set(income.query("low <= 60 <= high")["conditions"])
    assert set() < admitting < set(income["conditions"])
    assert set(ask("rules", feature="income", value=60, unreliable=True)["conditions"]) == admitting
    owning = set(terms.query("value == 'own'")["conditions"])
    assert (
        set(ask(feature="housing", value="own", unreliable=True)["conditions"]) == owning != set()
    )


@pytest.mark.parametrize(
    ("day", "expected"),
    [
        ("2026-02-28", []),
        ("2026-03-01", [(1, "1", True)]),
        ("2026-03-20", [(1, "1", False)]),
        (date(2026, 3, 25), [(2, "2", True)]),
        (None, [(4, "2", False)]),
    ],
)
def test_what_was_in_force(ask, day, expected):
    found = ask("in-force", on=day)
    assert list(found[["run_id", "version", "covers"]].itertuples(index=False)) == expected
    assert all(settings["sample"] == 10 for settings in found["settings"])


def test_runs_with_their_findings_and_flagged_rows(ask, story):
    runs = ask("runs").set_index("run_id")
    assert runs["predictions"].to_dict() == {4: 0, 3: 3, 2: 10, 1: 10}
    assert runs.loc[2, "last_dated_at"] == pd.Timestamp("2026-04-03T18:00Z")
    findings = ask("findings", run=2)
    assert findings["severity"].iloc[0] == "high"
    assert (findings["severity"] != "note").sum() == runs.loc[2, "findings"]
    assert ask("not-replayed", since="2026-03-20")["record_id"].tolist() == [FORMULA]
    breaking = sql(story, "SELECT record_id FROM flagged_history WHERE kind = 'breaks_rule'")
    assert sorted(ask("breaks-rule")["record_id"]) == sorted(breaking["record_id"])


def test_an_empty_answer_keeps_its_columns_and_text_stays_text(ask):
    found = ask(record="' OR 1=1 --\0%")
    assert found.empty
    assert found.dtypes[["score", "dated_at"]].equals(ask().dtypes[["score", "dated_at"]])


@pytest.mark.parametrize(("command", "query"), re.findall(r"^-- (.*)\n([^;]*);", MANUAL, re.M))
def test_the_manuals_sql_gives_the_same_answers(story, cli, command, query):
    def comparable(table):
        times = {name for name in table if name in ("week", "first_seen", "last_seen")}
        table = table.assign(
            **{n: pd.to_datetime(table[n], utc=True, format="mixed") for n in times}
        )
        table = table.astype(dict.fromkeys(times, "datetime64[us, UTC]"))
        return table.sort_values(list(table), ignore_index=True)

    by_view = sql(story, query)
    asked = json.loads(cli("history", *command.split(), "--format", "json", "--db", story).stdout)
    assert asked
    pd.testing.assert_frame_equal(
        comparable(pd.DataFrame(asked)[list(by_view)]), comparable(by_view)
    )


def test_the_manual_lists_each_views_columns(story):
    views = re.findall(r"^\| `(\w+_history)` \| `(.*)` \|", MANUAL, re.M)
    assert len(views) >= 12
    for view, columns in views:
        found = ", ".join(sql(story, f"SELECT * FROM {view} LIMIT 1"))
        assert re.fullmatch(f"run_id, model, version, (record_id, audited_at, )?{columns}", found)


def test_the_help_and_the_manual_name_every_question_and_option(cli):
    text = cli("history", "--help").stdout
    assert all(f"  {name}  " in text and f"| `{name}` |" in MANUAL for name in QUESTIONS)
    flags = set(re.findall(r"--[a-z-]+", text + cli("serve", "--help").stdout))
    assert {flag for flag in flags if flag not in MANUAL} <= {"--help", "--db"}


def test_only_a_table_is_cut_short_and_it_says_so(story, cli):
    table = cli("history", "scores", "--db", story)
    assert len(table.stdout.splitlines()) == 51
    assert "Only the first 50 rows" in table.stderr
    whole = cli("history", "scores", "--format", "csv", "--db", story)
    assert (len(whole.stdout.splitlines()), whole.stderr) == (1 + 23 * 6, "")
    cut = cli("history", "--format", "json", "--limit", 22, "--db", story)
    assert len(json.loads(cut.stdout)) == 22
    assert "Only the first 22 rows" in cut.stderr
    assert cli("history", "--limit", 23, "--db", story).stderr == ""


@pytest.mark.parametrize("question", QUESTIONS)
def test_each_question_comes_in_each_format(story, cli, question):
    needs = {"trend": ["--feature", "debt"], "everything": ["--record", MARKUP]}.get(question, [])
    table, as_csv, as_json = (
        cli("history", question, *needs, "--format", form, "--db", story).stdout
        for form in ("table", "csv", "json")
    )
    assert len(list(csv.DictReader(io.StringIO(as_csv)))) == len(json.loads(as_json))
    assert ("lender" in table) == bool(json.loads(as_json))


def test_a_formula_leaves_as_text(story, cli):
    text = cli("history", "--record", FORMULA, "--format", "csv", "--db", story).stdout
    assert {row["record_id"] for row in csv.DictReader(io.StringIO(text))} == {f"'{FORMULA}"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("rumours", "no question 'rumours'"),
        ("--model lendr", "no model 'lendr'"),
        ("--model lender@7", "no version '7'"),
        ("--run 99", "no run 99"),
        ("--feature incom", "no feature 'incom', only income"),
        ("--decision denied", "no decision 'denied'"),
        ("--since 03/04/2026", "since should be a date"),
        ("--since 2026-04-01 --until 2026-03-01", "ends before it begins"),
        ("--on 2026-04-01 --until 2026-04-02", "not both"),
        ("--min-effect nan", "min_effect should be"),
        ("--value 3", "value needs a feature"),
        ("runs --record A", "--record does not narrow runs"),
        ("trend", "--feature"),
        ("everything", "--record or a --subject"),
    ],
)
def test_bad_input_gets_one_sentence(story, cli, arguments, cause):
    result = cli("history", *arguments.split(), "--db", story, status=2)
    assert cause in result.stderr
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)


def test_a_reader_that_stops_early_ends_it_quietly(tmp_path_factory):
    db = told_in_sqlite(tmp_path_factory.getbasetemp())
    command = [sys.executable, "-m", "auditor", "history", "--format", "csv", "--db", db]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_the_command_imports_nothing_slow(story):
    command = [sys.executable, "-X", "importtime", "-m", "auditor", "history", "--db", story]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "lender" in done.stdout
    assert not re.findall(r"\| +(pandas|numpy|alembic|flask)$", done.stderr, re.M)


@pytest.mark.parametrize(
    ("question", "worded", "stored"),
    [
        ("scores", {"feature": " INCOME"}, {"feature": "income"}),
        ("decisions", {"decision": "Declined"}, {"decision": "declined"}),
        ("agreement", {"explainer": "SHAP"}, {"explainer": "shap"}),
        (
            "reasons",
            {"reason": "pets", "verdict": "untrue", "what_if": True},
            {"feature": "pets", "verdict": "contradicted", "what_if": True},
        ),
    ],
)
def test_filters_take_the_words_of_the_reports(story, question, worded, stored):
    found = auditor.history(question, **worded, db=story)
    assert len(found)
    assert found.equals(auditor.history(question, **stored, db=story))


def test_open_findings_outlast_later_runs_that_say_nothing_of_the_model(story):
    every, still = (auditor.history("findings", open=each, db=story) for each in (False, True))
    graver = every[every["run_id"].isin([1, 2]) & (every["severity"] != "note")]
    assert set(still["id"]) == set(graver["id"]) != set()
    assert list(still["severity"]) == sorted(still["severity"])
