"""Reasons as they are worded, on a synthetic model whose every point is known."""

import html
import re
import tomllib
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import auditor
from auditor.errors import UsageError
from auditor.store import curves, predictions
from auditor.store.database import open_database
from tests.lender import sql

POINTS = {"payment": -0.02, "debt": 0.1, "age": -0.05, "fee": 0.0}
"""Toward class 1. A higher payment helps, whatever the letters say."""
CLASSES = {"1": "declined", "0": "approved"}
QUICK = {"stock": 0, "precision": 0.2, "progress": False}
LONG_ID = "2026-0001-" * 6


def people(rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "payment": rng.uniform(20, 300, rows).round(1),
            "debt": rng.integers(0, 50, rows),
            "age": rng.integers(20, 70, rows),
            "fee": rng.integers(1, 9, rows),
        }
    )
    outcome = (rng.random(rows) < chance(table)).astype(int)
    table["married"] = np.arange(rows) % 2
    return table.assign(id=[f"{LONG_ID}{n}" for n in range(rows)], outcome=outcome)


def chance(table):
    return expit(table[list(POINTS)] @ pd.Series(POINTS) + 2.5)


def add(db, features, **file):
    model = LogisticRegression().fit(REFERENCE[list(POINTS)], REFERENCE["outcome"])
    model.coef_, model.intercept_ = np.array([list(POINTS.values())]), np.array([2.5])
    policy = {"positive": 1, "threshold": 0.5, "adverse": 1, "id": "id", "target": "outcome"}
    file["features"] = features
    return auditor.add_model("m", model, REFERENCE, features=file, db=db, **policy)


def audited(db, table, reasons, **options):
    sent = pd.DataFrame({"id": table["id"][chance(table) >= 0.5], "reason": reasons})
    return auditor.run("m", table, reasons=sent, db=db, **QUICK, **options)


def text_of(path):
    body = re.sub(r"<style>.*?</style>|<[^>]+>", "", path.read_text(), flags=re.DOTALL)
    return " ".join(html.unescape(body).replace("\u200b", "").split())


def page(db, folder, audience="subject"):
    return text_of(
        auditor.report_prediction("m", WORST, folder / "p.html", audience=audience, db=db)
    )


REFERENCE, TABLE = people(600, 0), people(300, 1)
WORST = TABLE["id"][0]
TABLE.loc[0, list(POINTS)] = [39.5, 45, 22, 3]
PAYMENT = {"label": "Payment", "unit": "DM", "reason_code": "R1", "reason_text": "Payment too high"}
DEBT = {"label": "Debt", "reason_code": "R2", "reason_text": "Debt too high", "worse": "high"}


@pytest.mark.parametrize(
    ("worse", "verdict"), [("high", "backwards"), ("low", "supported"), (None, "inconclusive")]
)
def test_a_reason_is_held_to_the_side_that_it_claims(worse, verdict, sqlite, tmp_path):
    add(sqlite, {"payment": PAYMENT | {"worse": worse}, "debt": DEBT}, classes=CLASSES)
    result = audited(sqlite, TABLE[:1], "R1; R2")
    sent = sql(sqlite, "SELECT verdict FROM sent_reasons WHERE reason IS NOT NULL ORDER BY rank")
    assert sent["verdict"].tolist() == [verdict, "supported"]
    unstated = [each for each in result.findings if each.check_name == "unstated_sides"]
    assert ["Payment (low)" in each.evidence for each in unstated] == [True] * (worse is None)

    ours = page(sqlite, tmp_path).partition("What mattered most")[2]
    assert "Debt too high" in ours and "Payment: 39.50 DM" in ours
    assert ("Payment too high" in ours) == (verdict == "supported")


def test_a_levels_text_is_never_given_as_our_own_finding(sqlite, tmp_path):
    age = {"kind": "category", "reason_code": "R3", "reason_text": "Too old"}
    add(sqlite, {"age": age}, classes=CLASSES)
    audited(sqlite, TABLE[:1], "R3")
    sent, _, ours = page(sqlite, tmp_path).partition("What mattered most")
    assert "Too old" in sent and "Too old" not in ours and "age: 22" in ours.partition("contest")[0]


def test_the_firms_text_is_backwards_for_an_approval_and_a_bare_name_is_not(sqlite):
    add(sqlite, {"debt": DEBT})
    table = TABLE[:2].assign(debt=0, payment=200.0)
    sent = pd.DataFrame({"id": table["id"], "reason": ["R2", "debt"]})
    auditor.run("m", table, reasons=sent, db=sqlite, **QUICK)
    verdicts = sql(sqlite, "SELECT reason, verdict FROM sent_reasons").dropna()
    assert dict(verdicts.to_numpy()) == {"R2": "backwards", "debt": "supported"}


def test_nobody_is_told_that_a_value_is_low_and_then_to_lower_it(sqlite):
    """Payments up to 100 are declined, but for those from 30 to 40. High is said to be worse."""

    def model(rows):
        return np.where(
            rows["payment"].between(40, 100) | (rows["payment"] < 30), "declined", "approved"
        )

    reference = REFERENCE[["id", "payment", "debt"]]
    features = {"features": {"payment": {"worse": "high"}}}
    auditor.add_model(
        "m", model, reference, id="id", adverse="declined", features=features, db=sqlite
    )
    auditor.run("m", TABLE[:1].assign(payment=45.0), db=sqlite, **QUICK)
    assert sql(sqlite, "SELECT side FROM scores WHERE reason_rank = 1")["side"].item() == "low"
    assert sql(sqlite, "SELECT * FROM changes").empty


@pytest.fixture(scope="module")
def backwards(tmp_path_factory):
    db = tmp_path_factory.mktemp("letters") / "audits.db"
    features = {"payment": PAYMENT | {"worse": "high"}, "debt": DEBT, "age": {"protected": True}}
    add(db, features, classes=CLASSES, model={"purpose": "Small loans", "owner": "Retail risk"})
    return db, audited(db, TABLE, "R1; age", sample=16)


def test_a_model_that_runs_against_worse_is_a_finding_with_its_range_and_people(backwards):
    (finding,) = [each for each in backwards[1].findings if each.check_name == "against_worse"]
    ((low, high),) = finding.figures["ranges"]
    assert finding.topic == "payment" and low < 40 and high > 280
    assert finding.figures["people"] == pytest.approx(
        TABLE["payment"].between(low, high).sum(), abs=10
    )


def test_a_protected_feature_that_was_sent_is_a_high_finding(backwards):
    found = {(each.check_name, each.topic, each.severity) for each in backwards[1].findings}
    assert ("protected_reason", "age", "high") in found


def test_so_is_a_protected_column_that_the_model_does_not_take(sqlite, tmp_path):
    others = {"married": {"label": "Marital status", "protected": True, "reason_code": "R9"}}
    add(sqlite, others, classes=CLASSES)
    result = audited(sqlite, TABLE, "debt; R9; R8", only=WORST)
    (finding,) = [each for each in result.findings if each.check_name == "protected_reason"]
    assert (finding.topic, finding.severity, finding.figures) == ("married", "high", {"sent": 1})
    assert "protected characteristic: Marital status" in page(sqlite, tmp_path)


def test_stored_curves_are_the_models_own(backwards):
    with open_database(backwards[0]) as database, database.reading() as connection:
        records = [predictions.get_prediction(connection, n) for n in range(1, 17)]
        over_all = curves.run_curves(connection, backwards[1].run_id)
    for record in records:
        reasons = {each.feature for each in record.scores if each.reason_rank}
        assert {each.feature for each in record.curves} == reasons
        for curve in record.curves:
            rows = pd.DataFrame({**record.inputs, curve.feature: map(float, curve.points)})
            assert curve.scores == pytest.approx(chance(rows).tolist(), abs=1e-5)
            assert curve.scores[0] == pytest.approx(record.score, abs=1e-5)
    assert set(over_all) == {"payment", "debt", "age"}
    assert not set(over_all["payment"].points) & set(TABLE["payment"][TABLE["payment"] % 1 > 0])


def test_no_report_names_a_class_by_its_code(backwards, tmp_path):
    db, result = backwards
    texts = [text_of(auditor.report_model("m", tmp_path / "m.html", db=db))]
    texts += map(text_of, auditor.report_predictions("m", tmp_path / "{id}.html", db=db)[:2])
    for text in texts:
        assert "“declined”" in text and "How the score moves" in text
        assert not re.search("“[01]”", text)
    assert "Small loans" in texts[0] and "Retail risk" in texts[0]
    assert auditor.verify(db=db).ok and result.say_class("1") == "declined"


def test_a_purge_takes_each_persons_curves_and_leaves_the_models(sqlite):
    add(sqlite, {})
    audited(sqlite, TABLE, "debt", sample=4)
    assert len(sql(sqlite, "SELECT * FROM curves"))
    auditor.purge(0, yes=True, db=sqlite)
    assert sql(sqlite, "SELECT * FROM curves").empty
    assert len(sql(sqlite, "SELECT * FROM response_curves"))
    assert auditor.verify(db=sqlite).ok


def test_the_page_waits_for_words_which_a_stored_model_can_be_given(sqlite, tmp_path, caplog):
    add(sqlite, {"debt": {"columns": ["debt", "fee"]}, "age": {"protected": True}})
    head = audited(sqlite, TABLE[:1], "age").head
    with pytest.raises(UsageError, match=r"would read “1”.*auditor model describe m@1"):
        page(sqlite, tmp_path)
    assert (
        auditor.report_predictions("m", tmp_path / "{id}.html", audience="subject", db=sqlite) == []
    )
    assert auditor.bundle(record=WORST, output=tmp_path / "a.zip", db=sqlite).verification.ok
    assert caplog.text.count("No page for the person is written for 1 audit") == 2

    auditor.describe_model("m", {"classes": {1: "declined", 0: "approved"}}, db=sqlite)
    text = page(sqlite, tmp_path)
    assert "The outcome was" not in text  # No log says so.
    assert "its outcome is declined" in text and f"Your reference: {WORST}" in text
    assert "Fee: 3" in text and "a protected characteristic: age" in text
    assert auditor.verify(head=head, db=sqlite).ok
    bundle = auditor.bundle(record=WORST, output=tmp_path / "b.zip", db=sqlite)
    assert bundle.verification.ok
    assert "tables/descriptions.csv" in zipfile.ZipFile(bundle.path).namelist()


def test_new_words_make_no_new_version(sqlite):
    add(sqlite, {})
    assert add(sqlite, {}, classes=CLASSES).title == "m@1"
    assert add(sqlite, {}).say_class("1") == "declined"


@pytest.mark.parametrize(
    ("features", "file", "cause"),
    [
        ({}, {"classes": {"2": "declined"}}, "names '2', but the model's classes are 0 and 1"),
        ({}, {"classes": {"1": "declined", "0": "Declined"}}, "the same words"),
        ({}, {"classes": {"1": " "}}, "classes"),
        ({}, {"model": {"ownr": "Risk"}}, "ownr"),
        ({"fee": {"kind": "category", "worse": "high"}}, {}, "needs a number"),
    ],
)
def test_faulty_words_are_refused(features, file, cause, sqlite):
    with pytest.raises(UsageError, match=cause):
        add(sqlite, features, **file)


@pytest.mark.parametrize(("adverse", "debt", "payment"), [(1, "high", "low"), (0, "low", "high")])
def test_a_first_feature_file_proposes_worse_from_the_outcomes(adverse, debt, payment, tmp_path):
    roles = {"target": "outcome", "id": "id", "adverse": adverse}
    written = auditor.init_features(REFERENCE, tmp_path / "f.toml", **roles)
    entries = tomllib.loads(written.read_text())["features"]
    sides = [entries[name].get("worse") for name in ("debt", "payment", "fee")]
    assert sides == [debt, payment, None]


def test_curves_of_times_missing_values_and_labels_alone_are_drawn(sqlite, tmp_path):
    def model(rows):
        is_new = rows["opened"] > pd.Timestamp("2025-06-01")
        return np.where(rows["debt"].isna(), "refer", np.where(is_new, "decline", "accept"))

    table = TABLE[["id"]].assign(
        opened=pd.date_range("2025-01-01", periods=len(TABLE)),
        debt=TABLE["debt"].where(TABLE["fee"] > 2),
    )
    auditor.add_model("m", model, table, id="id", adverse="decline", db=sqlite)
    auditor.run("m", table, sample=6, db=sqlite, **QUICK)
    paths = auditor.report_predictions("m", tmp_path / "{id}.html", db=sqlite)
    paths += auditor.report_predictions("m", tmp_path / "{id}.htm", audience="subject", db=sqlite)
    paths.append(auditor.report_model("m", tmp_path / "m.html", db=sqlite))
    charts = "".join(re.findall("<svg.*?</svg>", "".join(p.read_text() for p in paths), re.DOTALL))
    assert "debt: missing" in charts and "opened: 2025-" in charts and "nan" not in charts
    assert any("against you for being late" in text_of(each) for each in paths)


def test_a_log_and_outcomes_may_be_in_the_firms_words(sqlite):
    add(sqlite, {}, classes=CLASSES)
    coded = TABLE.assign(log=(chance(TABLE) >= 0.5).astype(int)).drop(columns="outcome")
    coded.loc[0, "log"] = 1 - coded.loc[0, "log"]
    worded = coded.assign(log=coded["log"].map({1: "Declined", 0: "approved"}))
    for table in (worded, coded.iloc[::-1]):
        auditor.run("m", table, logged_decision="log", sample=2, db=sqlite, **QUICK)
    assert list(auditor.history("not-replayed", db=sqlite)["record_id"]) == [WORST] * 2
    late = TABLE[["id"]].assign(outcome=TABLE["outcome"].astype(str).map(CLASSES))
    auditor.outcomes("m", late, db=sqlite)
    kept = auditor.history("decisions", db=sqlite).set_index("record_id").loc[TABLE["id"]]
    assert list(kept["version"].notna()) == [False] + [True] * (len(TABLE) - 1)
    assert list(kept["outcome"]) == list(TABLE["outcome"].astype(str))


@pytest.mark.parametrize("options", [{"only": WORST}, {"sample": 1}])
def test_a_run_is_reported_once_its_whole_sample_is_erased(options, sqlite, tmp_path):
    add(sqlite, {"debt": DEBT}, classes=CLASSES)
    run = audited(sqlite, TABLE.head(30), "debt", **options).run_id
    for record in auditor.history(db=sqlite)["record_id"]:
        auditor.erase(record=record, yes=True, db=sqlite)
    for _ in ("erased", "purged"):
        report = auditor.report_model("m", tmp_path / "m.html", run=run, db=sqlite)
        assert "erased" in text_of(report)
        auditor.purge(0, yes=True, db=sqlite)
