"""Every row is kept as a decision, once, and every offered row is counted."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import auditor
from auditor.data.features import plain
from auditor.engine import keeping
from auditor.errors import BusyError, TableError
from auditor.store import decisions, intakes
from auditor.store.database import open_database
from auditor.store.intakes import RowCounts
from tests.formats.make import FOLDER, QUICK, ROLES
from tests.lender import FEATURES, applications, lender_model, sql

LOGGED = {"decided_at": "at", "logged_decision": "logged"}


def log(rows=30, seed=5):
    table = applications(rows, seed).drop(columns="outcome")
    times = pd.date_range("2026-03-01 09:00:00.723", periods=rows, freq="7min")
    return table.assign(at=times, logged=lender_model().predict(table[FEATURES]))


def flipped(labels):
    return np.where(labels == "approved", "declined", "approved")


def run(db, table, model="lender", **options):
    options = options if "only" in options else {"sample": 1} | options
    return auditor.run(model, table, **QUICK | {"precision": 0.5} | options, db=db)


def offer(db, table, model="lender", **options):
    return run(db, table, model, **options).rows_offered


def kept(db):
    with open_database(db) as database, database.reading() as connection:
        return decisions.read(connection)


def add_version(db, inputs=("income", "debt", "savings")):
    """One that drops most inputs and adds another."""
    reference = applications().assign(savings=np.arange(400) % 7)
    model = LogisticRegression().fit(reference[list(inputs)], reference["outcome"])
    auditor.add_model("lender", model, reference, **ROLES, db=db)
    return model


@pytest.fixture
def one(sqlite):
    auditor.add_model("lender", lender_model(), applications(), **ROLES, db=sqlite)
    return sqlite


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(keeping, "BATCH_ROWS", 7)


def test_every_row_is_kept_with_all_that_it_states(lender, small_batches):
    table = log().assign(town=["Ayr", "Ely"] * 15, outcome="approved")
    reasons = pd.DataFrame({"id": table["id"], "reason": "income;debt"})
    result = run(lender, table, sample=4, segment="town", reasons=reasons, **LOGGED)
    assert result.rows_offered == RowCounts(new=30)

    scores = lender_model().predict_proba(table[FEATURES])
    for each, row, own in zip(kept(lender), table.to_dict("records"), scores, strict=True):
        assert each.inputs == {name: plain(row[name]) for name in FEATURES}
        assert (each.record_id, each.subject) == (row["id"], row["customer"])
        assert each.decided_at == row["at"].tz_localize("UTC")
        assert each.decision == each.logged_decision == row["logged"] and each.replays
        assert np.isclose(own, each.score).any() and each.made_by
        assert (each.reasons, each.outcome) == (["income", "debt"], "approved")
        assert each.segments == {"town": row["town"]}
    view = sql(lender, "SELECT * FROM decision_history")
    audited = sql(lender, "SELECT record_id FROM prediction_history")["record_id"]
    assert set(view["record_id"][view["audited"].astype(bool)]) == set(audited)
    assert len(view) == 30 and len(audited) == 4 and set(view["version"]) == {"1"}
    counts = sql(lender, 'SELECT offered, "new", already_kept FROM intake_history')
    assert counts.to_numpy().tolist() == [[30, 30, 0]]
    assert auditor.verify(head=result.head, db=lender).records["decision"] == 30


def exports(table):
    """Three more copies of each row, as other programs would write them, in another order."""
    padded = table.assign(at=table["at"].dt.floor("s"), id=" " + table["id"] + "\t")
    rounded = table.assign(at=table["at"].dt.round("s"), logged=table["logged"].str.upper())
    copies = pd.concat([table, padded, rounded]).sample(frac=1, random_state=0)
    return copies.assign(at=copies["at"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))


def test_another_export_or_version_adds_no_decision(lender):
    table = log()
    table.loc[0, "id"] = "İ\0ß"
    offer(lender, table, **LOGGED)
    assert offer(lender, exports(table), **LOGGED) == RowCounts(already_kept=90)
    add_version(lender)
    narrower = table.drop(columns=["housing", "region"]).assign(savings=3)
    assert offer(lender, narrower) == RowCounts(already_kept=30)
    assert sql(lender, "SELECT version FROM decision_history")["version"].tolist() == ["1"] * 30


def test_a_row_that_differs_is_kept_too_with_a_finding(one):
    def outcome_of(table, **options):
        result = run(one, table, **options)
        found = "conflicting_rows" in [each.check_name for each in result.findings]
        return result.rows_offered, found

    table = log(6)
    assert outcome_of(pd.concat([table, table[:1]]), **LOGGED) == (RowCounts(6, 1), False)
    corrected = table.assign(debt=table["debt"] + [1, 1, 0, 0, 0, 0])
    assert outcome_of(corrected, **LOGGED) == (RowCounts(0, 4, conflicting=2), True)
    assert outcome_of(corrected[::-1], **LOGGED) == (RowCounts(0, 6), False)
    later = table.assign(at=table["at"] + pd.Timedelta("1D"))
    assert outcome_of(later, **LOGGED) == (RowCounts(6), False)

    opposite = table.assign(logged=flipped(table["logged"]))
    assert outcome_of(opposite, logged_decision="logged") == (RowCounts(conflicting=6), True)
    assert outcome_of(table.assign(income=table["income"] + 1)) == (RowCounts(6), False)


def test_people_without_ids_never_conflict(sqlite):
    auditor.add_model("lender", lender_model(), applications()[FEATURES], db=sqlite)
    twins = pd.concat([log(3), log(3)], ignore_index=True)
    assert offer(sqlite, twins, **LOGGED) == RowCounts(new=6)
    assert offer(sqlite, twins, **LOGGED, seed=1) == RowCounts(already_kept=6)
    assert offer(sqlite, log(3, seed=6), **LOGGED) == RowCounts(new=3)


def test_what_a_later_run_states_is_added_and_no_sealed_row_changes(lender):
    table = log(4)
    head = run(lender, table).head
    table["logged"] = [*flipped(table["logged"][:1]), *table["logged"][1:]]
    assert offer(lender, table, **LOGGED) == RowCounts(already_kept=4)
    with open_database(lender) as database, database.writing() as connection:
        assert decisions.add_outcomes(connection, {1: "approved", 2: "approved"}) == 2
        assert decisions.add_outcomes(connection, {1: "approved", 2: "declined"}) == 1
    view = sql(lender, "SELECT * FROM decision_history ORDER BY decision_id")
    assert view["logged_decision"].tolist() == table["logged"].tolist()
    assert view["version"].fillna("unknown").tolist() == ["unknown", "1", "1", "1"]
    assert view["outcome"].tolist()[:2] == ["approved", "declined"]
    assert view["decided_at"].notna().all()
    found = auditor.verify(head=head, db=lender)
    assert (found.problems, found.records["decision"]) == ([], 4)


def test_the_version_that_replays_the_log_is_the_one_that_made_the_decision(one):
    table = log().assign(savings=3)
    second = add_version(one, inputs=("debt", "savings"))
    disagree = second.predict(table[["debt", "savings"]]) != table["logged"]
    assert 0 < disagree.sum() < 30
    offer(one, table, "lender@2", **LOGGED)
    assert [each.made_by is None for each in kept(one)] == disagree.tolist()
    offer(one, table, "lender@1", **LOGGED)
    assert [list(each.inputs) == FEATURES for each in kept(one)] == disagree.tolist()
    assert [each.decision for each in kept(one)] == table["logged"].tolist()


def test_a_sample_or_a_named_record_keeps_only_what_is_audited(one, cli):
    table = log()
    table.to_csv("log.csv", index=False)
    assert offer(one, table, keep="sample", sample=3) == RowCounts(new=3, unsampled=27)
    assert offer(one, log(seed=6), only="A6-0007") == RowCounts(new=1)
    assert sql(one, "SELECT audited FROM decision_history")["audited"].tolist() == [1] * 4
    said = cli("run", "lender", "log.csv", "--sample", 1, "--stock", 0, "--db", one).stdout
    assert "Rows offered: 27 new, 3 already kept." in said


def test_a_row_that_the_model_rejects_is_kept_without_an_answer(sqlite):
    reference = applications()
    model = LogisticRegression().fit(reference[["income", "debt"]], reference["outcome"])
    auditor.add_model("lender", model, reference, **ROLES, db=sqlite)
    result = run(sqlite, log(5).assign(income=[np.nan, 40, 50, 60, 70]))
    assert result.rows_offered == RowCounts(new=4, rejected=1)
    assert [each.made_by is None for each in kept(sqlite)] == [True] + [False] * 4
    assert json.loads(json.dumps(result.to_dict()))["rows_offered"]["rejected"] == 1


def test_a_refused_table_leaves_no_decision(one):
    with pytest.raises(TableError, match="No logged decision"):
        run(one, log().assign(logged="maybe"), **LOGGED)
    assert kept(one) == []


@pytest.mark.parametrize(
    ("db", "step"),
    [("sqlite", "decisions.keep"), ("postgres", "runs.add_flagged_rows")],
    indirect=["db"],
)
def test_a_run_that_dies_between_batches_goes_on_where_it_stopped(
    lender, small_batches, monkeypatch, step
):
    table = log().assign(logged=lambda rows: flipped(rows["logged"]))
    module, name = step.split(".")
    real, calls = getattr(getattr(auditor.store, module), name), iter(range(2))

    def dying(*arguments):
        result = real(*arguments)
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return result

    monkeypatch.setattr("auditor.engine.run.BATCH_ROWS", 7)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(f"auditor.store.{step}", dying)
        run(lender, table, **LOGGED)
    assert auditor.verify(db=lender).problems == []
    result = run(lender, table, **LOGGED)
    assert (result.run_id, result.rows_offered) == (1, RowCounts(new=30))
    assert [each.record_id for each in kept(lender)] == table["id"].tolist()
    flagged = sql(lender, "SELECT record_id FROM flagged_history WHERE kind = 'not_replayed'")
    assert sorted(flagged["record_id"]) == table["id"].tolist()


def test_runs_at_the_same_time_keep_each_decision_once(lender, small_batches):
    table = log(90)
    parts = [table[:60], table[30:][::-1], table.sample(frac=1, random_state=0)]
    with ThreadPoolExecutor(3) as pool:
        counts = sum(pool.map(lambda part: offer(lender, part, **LOGGED), parts), RowCounts())
    assert counts == RowCounts(new=90, already_kept=120)
    by_id = {each.id: each.record_id for each in kept(lender)}
    with open_database(lender) as database, database.reading() as connection:
        linked = [intakes.decision_ids(connection, run_id).values() for run_id in (1, 2, 3)]
    assert sorted([by_id[n] for n in own] for own in linked) == sorted(
        part["id"].tolist() for part in parts
    )


def test_someone_who_is_erased_while_a_table_is_read_is_not_stored_again(one, monkeypatch):
    table, real = log(4), keeping.OfferedRows._set_aside

    def erasing(*arguments):
        real(*arguments)
        auditor.erase("C5-0000", yes=True, db=one)

    offer(one, table)
    with monkeypatch.context() as patch, pytest.raises(BusyError, match="erased while"):
        patch.setattr(keeping.OfferedRows, "_set_aside", erasing)
        offer(one, table, seed=1)
    assert offer(one, table, seed=1) == RowCounts(already_kept=2, suppressed=2)


def test_the_predictions_of_the_first_release_become_decisions(tmp_path):
    file = tmp_path / "old.db"
    file.write_bytes(gzip.decompress((FOLDER / "quartiles/0002.db.gz").read_bytes()))
    auditor.upgrade_database(db=file)
    db = f"sqlite:///{file}"
    linked = sql(
        db,
        "SELECT p.record_id, p.inputs, s.first_decision FROM predictions p"
        " LEFT JOIN spans s ON s.run_id = p.run_id AND s.first_row = p.row_number",
    )
    by_id = {each.id: each for each in kept(db)}
    assert len(by_id) == len(linked.drop_duplicates(["record_id", "inputs"])) < len(linked)
    for record_id, inputs, number in linked.to_numpy():
        assert (by_id[number].record_id, by_id[number].inputs) == (record_id, json.loads(inputs))
    assert auditor.verify(db=db).problems == []
