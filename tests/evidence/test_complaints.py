"""A complaint is answered from the database alone, and a what-if is never taken for the answer."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import auditor
from auditor.errors import NotFoundError, UsageError
from auditor.store.intakes import RowCounts
from tests.lender import FEATURES, applications, lender_model, sql

ROLES = {"target": "outcome", "id": "id", "subject": "customer", "adverse": "declined"}
QUICK = {"stock": 0, "precision": 0.2, "progress": False}


def march(rows=40, seed=3):
    table = applications(rows, seed).drop(columns="outcome")
    table["at"] = pd.date_range("2026-03-02", periods=rows, freq="3h")
    table["score"] = lender_model().predict_proba(table[FEATURES])[:, 1].round(4)
    return table.assign(logged=lender_model().predict(table[FEATURES]))


def add_lenient_version(db, inputs=("income", "debt"), threshold=0.999):
    """It approves nearly everyone."""
    table = applications().assign(savings=np.arange(400) % 7)
    model = LogisticRegression().fit(table[list(inputs)], table["outcome"])
    auditor.add_model(
        "lender", model, table, **ROLES, positive="declined", threshold=threshold, db=db
    )


def unsampled(db, decision="declined"):
    kept = auditor.history("decisions", decision=decision, db=db)
    return kept[~kept["audited"]].sort_values("score").iloc[0]


@pytest.fixture
def decided(sqlite):
    """March's decisions, without a log, and then a newer version."""
    auditor.add_model("lender", lender_model(), applications(), **ROLES, db=sqlite)
    sent = pd.DataFrame({"id": march()["id"], "reason": "income;pets"})
    auditor.run("lender", march(), sample=6, decided_at="at", reasons=sent, **QUICK, db=sqlite)
    add_lenient_version(sqlite)
    return sqlite


def test_a_complaint_by_an_unsampled_person_is_answered_without_the_source(lender, cli, tmp_path):
    table, source = march(), tmp_path / "march.csv"
    table.to_csv(source, index=False)
    sent = pd.DataFrame({"id": table["id"], "reason": "income;pets"})
    logged = {"decided_at": "at", "logged_decision": "logged", "logged_score": "score"}
    night = auditor.run("lender", source, sample=2, reasons=sent, **logged, **QUICK, db=lender)
    source.unlink()
    add_lenient_version(lender)
    record, subject = unsampled(lender)[["record_id", "subject"]]
    row = table.set_index("id").loc[record]

    found = auditor.history("everything", subject=subject, db=lender).set_index("record_id")
    own = found.loc[record].set_index("part")
    assert set(own.index) == {"decisions", "letters"}
    assert own.loc["decisions", ["version", "decision"]].tolist() == ["1", "declined"]
    assert own.loc["decisions", "inputs"]["income"] == row["income"]
    assert "--only ID" in cli("history", "--record", record, "--db", lender).output
    letter = ("report", "prediction", "lender", record, "--audience", "subject", "-o", "a.html")
    assert "`auditor run lender --only ID`" in cli(*letter, "--db", lender, status=2).output

    result = auditor.run("lender", only=record, **QUICK, db=lender)
    assert (result.version, result.audited) == ("1", 1)
    assert result.rows_offered == RowCounts(already_kept=1)
    assert "run 2" in cli("run", "lender", "--only", record, "--stock", 0, "--precision", 0.2,
                          "--db", lender, status=result.exit_status).output.lower()  # fmt: skip
    (audit,) = auditor.history(record=record, db=lender).itertuples()
    assert (audit.decision, audit.replays, audit.what_if) == ("declined", True, False)
    assert (audit.subject, audit.decided_at) == (subject, row["at"].tz_localize("UTC"))
    judged = auditor.history("reasons", record=record, reason="pets", db=lender)
    # The night's run judged the letter, though it did not audit the record.
    assert judged.set_index("run_id")["verdict"].to_dict() == {1: "contradicted", 2: "contradicted"}

    cli(*letter, "--db", lender)
    page = (tmp_path / "a.html").read_text()
    assert f"The outcome on {row['at'].date()} was <b>declined</b>" in page
    assert not auditor.replay("lender", record, db=lender).differences
    made = auditor.bundle(record=record, output=tmp_path / "case.zip", db=lender)
    assert sum(name.endswith(".pdf") for name in zipfile.ZipFile(made.path).namelist()) == 1
    assert auditor.verify(made.path, head=night.head).ok
    assert auditor.verify(head=night.head, db=lender).ok
    assert len(auditor.history("decisions", db=lender)) == len(table)
    assert auditor.run("lender@2", only=record, **QUICK, db=lender).exit_status == 0


def test_a_kept_decision_is_audited_as_its_row_of_the_table_would_be(decided):
    table = march()
    ids = table.loc[table["years"].isna(), "id"].tolist()[:1] + table["id"].tolist()[:1]
    results = [
        auditor.run("lender@1", each, only=ids, **QUICK, db=decided) for each in (table, None)
    ]
    query = "SELECT record_id, feature, value, influence FROM score_history WHERE run_id = :run"
    first, second = (sql(decided, f"{query} ORDER BY 1, 2", run=r.run_id) for r in results)
    assert len(first) and first.equals(second)


def test_a_what_if_is_shown_as_one_and_never_reaches_the_person(decided, tmp_path, caplog):
    record, page = unsampled(decided)["record_id"], tmp_path / "page.html"
    result = auditor.run("lender@2", only=record, **QUICK, db=decided)
    checks = {each.check_name for each in result.findings}
    assert "what_if" in checks and "contradicted_reasons" not in checks
    listed = auditor.history(what_if=True, db=decided)
    assert listed[["record_id", "decision"]].to_numpy().tolist() == [[record, "approved"]]
    assert auditor.history("decisions", record=record, db=decided)["decision"][0] == "declined"
    reviewed = auditor.report_prediction("lender", record, page, db=decided).read_text()
    assert "This is a what-if" in reviewed and "lender@1, the first version to be run" in reviewed
    whole = auditor.report_model("lender", page, run=result.run_id, db=decided)
    assert "This is a what-if" in whole.read_text()

    with pytest.raises(UsageError, match="made by lender@1"):
        auditor.report_prediction("lender", record, page, audience="subject", db=decided)
    many = {"run": result.run_id, "audience": "subject", "db": decided}
    assert auditor.report_predictions("lender", tmp_path / "{id}.html", **many) == []
    assert "No page for the person is written for 1 audit" in caplog.text
    with zipfile.ZipFile(
        auditor.bundle(record=record, output=tmp_path / "a.zip", db=decided).path
    ) as a:
        assert b"what-ifs: 7." in a.read("README.txt")
        assert not [name for name in a.namelist() if name.startswith("reports/")]

    auditor.run("lender", only=record, **QUICK, db=decided)
    auditor.run("lender@2", only=record, seed=1, **QUICK, db=decided)
    auditor.report_prediction("lender", record, page, audience="subject", db=decided)
    assert "its outcome is <b>declined</b>" in page.read_text()


def test_an_override_has_no_page_for_the_person(lender, tmp_path):
    table = march(2)
    table.loc[0, "logged"] = "approved" if table.loc[0, "logged"] == "declined" else "declined"
    auditor.run("lender", table, logged_decision="logged", **QUICK, db=lender)
    written = auditor.report_predictions(
        "lender", tmp_path / "{id}.html", audience="subject", db=lender
    )
    assert [each.stem for each in written] == [table.loc[1, "id"]]
    (kept,) = auditor.history("decisions", record=table.loc[0, "id"], db=lender).itertuples()
    assert kept.decision == table.loc[0, "logged"] and pd.isna(kept.version)


def test_a_model_added_again_with_better_wording_still_made_its_decisions(decided, tmp_path):
    features = tmp_path / "features.toml"
    features.write_text('[features.income]\nlabel = "Yearly income"\n')
    auditor.add_model(
        "lender", lender_model(), applications(), features=features, **ROLES, db=decided
    )
    record = unsampled(decided)["record_id"]
    assert auditor.run("lender@3", only=record, **QUICK, db=decided).version == "3"
    page = auditor.report_prediction(
        "lender", record, tmp_path / "a.html", audience="subject", db=decided
    )
    assert "Yearly income" in page.read_text()


def test_trends_and_latest_runs_are_about_decisions(lender, tmp_path):
    def trend(**filters):
        return auditor.history("trend", feature="income", by="version", **filters, db=lender)

    table = march(8)
    auditor.run("lender", table, sample=6, decided_at="at", **QUICK, db=lender)
    before = trend()
    auditor.run("lender", only=table["id"].tolist(), **QUICK, db=lender)
    pd.testing.assert_frame_equal(trend(), before, rtol=1e-14, atol=0)  # SQL sums in any order.
    assert before["predictions"].tolist() == [6]
    assert auditor.status(db=lender)["run_id"].tolist() == [1]
    assert "run 1" in auditor.report_model("lender", tmp_path / "m.html", db=lender).read_text()

    for seed in (1, 2):
        auditor.run("lender", table.iloc[::-seed], decided_at="at", seed=seed, **QUICK, db=lender)
    assert trend()["predictions"].tolist() == [8]
    assert auditor.history("rules", unreliable=True, db=lender)["predictions"].max() <= 8
    both = auditor.compare("lender", "lender", periods=["2026-03", "2026"], db=lender)
    assert "8 and 8" in both.basis

    add_lenient_version(lender)
    auditor.run("lender", table, only=table["id"][0], **QUICK, db=lender)
    with pytest.raises(NotFoundError, match=r"only chosen records.*--run 5"):
        auditor.report_model("lender", tmp_path / "m.html", db=lender)
    auditor.run("lender", table, sample=3, **QUICK, db=lender)
    assert trend()["version"].tolist() == ["1"]
    assert trend(what_if=True)[["version", "predictions"]].to_numpy().tolist() == [["2", 3]]
    assert auditor.history("runs", db=lender)["what_ifs"].tolist() == [3, 1, 0, 0, 0, 0]
    assert set(sql(lender, "SELECT run_id FROM audit_history WHERE what_if")["run_id"]) == {5, 6}


def test_decisions_are_listed_by_each_filter(lender):
    table = march()
    auditor.run("lender", table[:30], sample=1, decided_at="at", **QUICK, db=lender)
    auditor.run("lender", table[20:], sample=1, decided_at="at", **QUICK, db=lender)
    cases = [
        ({"run": 2}, table.index >= 20),
        ({"on": "2026-03-03"}, table["at"].dt.day == 3),
        ({"model": "lender@1", "decision": "declined"}, table["logged"] == "declined"),
        ({"subject": table["customer"][4]}, table["customer"] == table["customer"][4]),
    ]
    for filters, wanted in cases:
        found = auditor.history("decisions", **filters, db=lender)
        assert found["record_id"].tolist()[::-1] == table["id"][wanted].tolist()


def test_versions_are_compared_on_the_kept_decisions_of_a_period(decided):
    table = march()
    auditor.run("lender", table[:20], sample=1, decided_at="at", **QUICK, db=decided)
    versions = ("lender@1", "lender@2")
    kept = auditor.compare(*versions, decided="2026-03-02..2026-03-04", sample=4, db=decided)
    given = auditor.compare(*versions, table[:24], sample=4, db=decided)
    assert "24 rows decided in" in kept.basis and kept.flips.count == given.flips.count > 0
    assert kept.scores.equals(given.scores)
    with pytest.raises(NotFoundError, match="No decision of lender in 2025"):
        auditor.compare(*versions, decided="2025", db=decided)


def test_what_cannot_be_audited_is_refused_with_its_cause(decided):
    def refused(why, model="lender", **options):
        with pytest.raises(auditor.AuditorError, match=why):
            auditor.run(model, **options, **QUICK, db=decided)

    record = march()["id"][0]
    refused("Give a table")
    refused("No decision of lender with that id", only="nobody")
    refused("--decided-at needs a table", only=record, decided_at="at")
    again = march(1).assign(at=pd.Timestamp("2026-06-01"))
    auditor.run("lender@2", again, decided_at="at", **QUICK, db=decided)
    refused("Decisions 1 and 41 were made by different versions", only=record)
    refused("Decision 2 is not one", only=record, decision_id=2)
    assert auditor.run("lender", only=record, decision_id=1, **QUICK, db=decided).version == "1"
    add_lenient_version(decided, ("income", "savings"), 0.5)
    refused("kept without savings", "lender@3", only=record)


def test_a_row_number_is_audited_only_where_it_is_one_persons(sqlite):
    auditor.add_model("lender", lender_model(), applications()[FEATURES], db=sqlite)
    for seed in (1, 2):
        auditor.run("lender", march(5, seed), sample=1, **QUICK, db=sqlite)
    with pytest.raises(UsageError, match="Decisions 4 and 9 share only a row number"):
        auditor.run("lender", only=3, **QUICK, db=sqlite)
    result = auditor.run("lender", only=3, decision_id=9, **QUICK, db=sqlite)
    found = auditor.history("scores", run=result.run_id, feature="income", db=sqlite).iloc[0]
    assert (found["record_id"], float(found["value"])) == ("3", march(5, 2)["income"][3])
