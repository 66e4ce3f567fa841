"""A decision can be verified, bundled, held and erased by itself, and once erased it stays out."""

import io
import json
import stat
from zipfile import ZipFile

import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import auditor
from auditor.errors import UsageError
from auditor.store import suppression
from auditor.store.intakes import RowCounts
from tests.engine.test_keeping import LOGGED, add_version, exports, kept, log, offer, one, run
from tests.evidence.test_erase import everything
from tests.lender import FEATURES, applications, lender_model, sql

__all__ = ["one"]


def unsampled(db):
    query = (
        "SELECT subject FROM decision_history GROUP BY subject HAVING max(CAST(audited AS int)) = 0"
    )
    return min(sql(db, query)["subject"])


def faults(db):
    return [f"{each.fault}: {each.what}" for each in auditor.verify(db=db).problems]


def test_verify_names_the_very_decision(lender):
    run(lender, log(), **LOGGED)
    sql(lender, "UPDATE kept_decisions SET logged_decision = 'other' WHERE id = 7")
    sql(lender, "DELETE FROM kept_decisions WHERE id = 9")
    sql(lender, "UPDATE kept_decisions SET id = 31 WHERE id = 12")
    assert faults(lender) == [
        "changed: decision 7 (record A5-0006) of run 1",
        "missing: decision 9 of run 1",
        "missing: decision 12 of run 1",
        "added: decision 31 of run 1",
    ]
    with pytest.raises(UsageError, match="not as it was stored"):
        auditor.sign_off("lender", "approved", db=lender)


def test_an_erased_decision_cannot_be_put_back(one):
    run(one, log(4))
    sql(one, "CREATE TABLE spare AS SELECT * FROM kept_decisions WHERE id = 2")
    auditor.erase(record="A5-0001", yes=True, db=one)
    sql(one, "INSERT INTO kept_decisions SELECT * FROM spare")
    assert faults(one) == ["added: decision 2 (record A5-0001) of run 1"]


def test_the_bundle_of_an_unsampled_person_holds_their_decisions_alone(lender, tmp_path):
    table = log()
    head = run(lender, table).head
    run(lender, table, **LOGGED)
    subject = unsampled(lender)
    path = auditor.bundle(output=tmp_path / "one.zip", subject=subject, db=lender).path
    found = auditor.verify(path, head=head)
    assert (found.problems, found.records["decision"], found.records["addition"]) == ([], 2, 2)

    with ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    own = table[table["customer"] == subject]
    shown = pd.read_csv(io.BytesIO(members["tables/kept_decisions.csv"]))
    assert [json.loads(each)["income"] for each in shown["inputs"]] == own["income"].tolist()
    whole = b"".join(members.values())
    assert [each for each in table["id"] if each.encode() in whole] == own["id"].tolist()

    members["rows.jsonl"] = members["rows.jsonl"].replace(subject.encode(), b"Another", 1)
    with ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    assert "changed" in [e.fault for e in auditor.verify(path).problems if "of run" in e.what]


@pytest.mark.parametrize("first", [LOGGED, {}], ids=["timed", "untimed"])
@pytest.mark.parametrize("later", [LOGGED, {}], ids=["then-timed", "then-untimed"])
def test_an_erased_person_stays_out_of_every_export_and_version(one, first, later):
    table = log(8)
    head = run(one, table, **first).head
    subject = unsampled(one)
    assert auditor.erase(subject, yes=True, db=one).counts["decision"] == 2
    # The exact times come first: one copy's cut time is a whole second from another's rounded one.
    assert offer(one, table, **later) == RowCounts(already_kept=6, suppressed=2)
    assert offer(one, exports(table), **later) == RowCounts(already_kept=18, suppressed=6)
    own = table[table["customer"] == subject]
    with pytest.raises(UsageError, match="erased or purged"):
        run(one, table, only=own["id"], **later)

    add_version(one)
    result = run(one, table.drop(columns="housing").assign(savings=3), **later)
    doubtful = 0 if first and later else 2
    assert result.rows_offered == RowCounts(already_kept=6, suppressed=2, doubtful=doubtful)
    assert ("held_back" in [each.check_name for each in result.findings]) == bool(doubtful)
    assert subject.encode() not in everything(one)
    assert auditor.verify(head=head, db=one).problems == []

    next_day = own.assign(at=own["at"] + pd.Timedelta("1D"), debt=own["debt"] + 1)
    assert offer(one, next_day, "lender@1", **later) == RowCounts(new=2)


def test_a_correction_does_not_bring_an_erased_decision_back(lender):
    table = log(4)
    run(lender, table, **LOGGED)
    auditor.erase("C5-0000", yes=True, db=lender)
    corrected = table.assign(debt=table["debt"] + 1)
    assert offer(lender, corrected, **LOGGED) == RowCounts(conflicting=2, suppressed=2)


def test_an_erased_row_without_an_id_stays_out_wherever_it_stands(sqlite):
    auditor.add_model("lender", lender_model(), applications()[FEATURES], db=sqlite)
    table = log(4)
    run(sqlite, table)
    run(sqlite, table, seed=1)
    assert auditor.erase(record=2, yes=True, db=sqlite).runs == [1, 2]
    assert offer(sqlite, table[1:]).suppressed == 1
    assert offer(sqlite, log(4, seed=6)) == RowCounts(new=4)


def test_a_purge_spares_what_is_held_or_in_a_younger_run(lender):
    table = log(12)
    head = run(lender, table, **LOGGED).head
    run(lender, table[8:10], **LOGGED)
    auditor.hold("Inspection", run=2, db=lender)
    auditor.hold("Complaint", subject="c5-0001", db=lender)
    assert auditor.purge(0, db=lender).counts["decision"] == 8 and len(kept(lender)) == 12
    auditor.purge(0, yes=True, db=lender)
    assert [each.record_id for each in kept(lender)] == table["id"][[2, 3, 8, 9]].tolist()

    late = log(3, seed=6)  # Of the very times of the purged ones.
    counts = offer(lender, pd.concat([table, late]), **LOGGED)
    assert counts == RowCounts(new=3, already_kept=4, suppressed=8)
    assert auditor.verify(head=head, db=lender).problems == []


def test_a_run_needs_the_key_that_the_erasure_used(one, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("AUDITOR_CONFIG_DIR", str(tmp_path / "first"))
    table = log(4)
    run(one, table, trust=True)
    auditor.erase("C5-0000", db=one)
    assert not suppression.key_file().exists()
    auditor.erase("C5-0000", yes=True, db=one)
    assert f"Back up {suppression.key_file()}" in caplog.text
    key = suppression.key_file().read_text()
    assert stat.S_IMODE(suppression.key_file().stat().st_mode) == 0o600
    assert key.strip().encode() not in everything(one)

    monkeypatch.setenv("AUDITOR_CONFIG_DIR", str(tmp_path / "second"))
    with pytest.raises(UsageError, match="there is no key here"):
        run(one, table, trust=True)
    with pytest.raises(UsageError, match="there is no key here"):
        auditor.erase("C5-0001", yes=True, db=one)
    for other, cause in (("x" * 64, "is another one"), ("short", "at least 32")):
        monkeypatch.setenv("AUDITOR_SUPPRESSION_KEY", other)
        with pytest.raises(UsageError, match=cause):
            run(one, table, trust=True)
    monkeypatch.setenv("AUDITOR_SUPPRESSION_KEY", key)
    assert offer(one, table, trust=True) == RowCounts(already_kept=2, suppressed=2)


def test_a_copy_has_the_decisions_and_keeps_the_erased_out(one, postgres):
    table, copy = log(), postgres.new_database()
    run(one, table)
    run(one, table, **LOGGED)
    auditor.erase("C5-0003", yes=True, db=one)
    assert auditor.copy_database(copy, db=one).verification.problems == []
    assert kept(copy) == kept(one)
    assert offer(copy, table, **LOGGED) == RowCounts(already_kept=28, suppressed=2)


@pytest.mark.parametrize("named", ["subject", "record"])
@pytest.mark.parametrize("later", [LOGGED, {}], ids=["timed", "untimed"])
def test_someone_outside_a_kept_sample_stays_out_when_all_are_kept(one, named, later):
    table = log(8)
    run(one, table, keep="sample")
    own = table[table["customer"] != kept(one)[0].subject][:2]
    person = {named: own["customer" if named == "subject" else "id"].iloc[0]}
    assert auditor.erase(**person, db=one).kept_out == ["lender"]
    assert not auditor.erase(**person, yes=True, db=one).matched

    counts = offer(one, table, **later)

    assert counts.suppressed == (2 if named == "subject" else 1)
    assert counts.doubtful == (0 if later else counts.suppressed)
    assert person[named].encode() not in everything(one)
    afterwards = own.assign(at=pd.Timestamp.now() + pd.Timedelta("2D"), debt=99.0)
    assert offer(one, afterwards, **LOGGED) == RowCounts(new=2)
    assert auditor.verify(db=one).problems == []


def test_an_erased_row_without_an_id_stays_out_of_a_version_that_drops_inputs(sqlite):
    auditor.add_model("lender", lender_model(), applications()[FEATURES], db=sqlite)
    table = log(4)
    run(sqlite, table)
    auditor.erase(record=2, yes=True, db=sqlite)
    assert offer(sqlite, table, id="id") == RowCounts(new=3, suppressed=1, doubtful=1)
    fewer = applications()[["income", "debt"]]
    model = LogisticRegression().fit(fewer, applications()["outcome"])
    auditor.add_model("lender", model, fewer, db=sqlite)

    assert offer(sqlite, table) == RowCounts(already_kept=3, suppressed=1)
    with pytest.raises(UsageError, match=r"known only by its inputs.*'housing'"):
        run(sqlite, table.drop(columns="housing"))
    afterwards = log(4, seed=6).assign(at=pd.Timestamp.now() + pd.Timedelta("2D"))
    assert offer(sqlite, afterwards.drop(columns="housing"), decided_at="at").new == 4
