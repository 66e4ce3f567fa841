"""Whatever is changed, removed, added or reordered, `verify` reports it."""

import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

import auditor
from auditor.evidence.verifying import verify_database
from auditor.store import chain, predictions, runs, seals, types
from auditor.store.documents import BATCHED, FINDING, KINDS, PREDICTION
from auditor.store.tables import evidence, metadata
from auditor.store.tables.schedule import alerts, job_runs, jobs, seen_files, seen_rows
from tests.lender import applications, sql
from tests.store.stocked import stock, unguarded

WORKING_STATE = {jobs, job_runs, seen_files, seen_rows, alerts}
SEALED = [table for table in metadata.sorted_tables if table not in WORKING_STATE]
COLUMNS = [column for table in SEALED for column in table.c]

TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=8)
VALUES = {
    sa.Boolean: st.booleans(),
    sa.LargeBinary: st.binary(max_size=8),
    sa.BigInteger: st.integers(-2, 50),
    types.Integer: st.integers(-2, 50),
    types.Real: st.floats(allow_nan=False),
    types.Text: TEXT,
    types.Json: st.lists(TEXT, max_size=2),
    types.Timestamp: st.datetimes(
        datetime(1990, 1, 1), datetime(2090, 1, 1), timezones=st.just(UTC)
    ),
}


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def shared(request, tmp_path_factory):
    if request.param == "sqlite":
        db = tmp_path_factory.mktemp("verify") / "audits.db"
    else:
        db = request.getfixturevalue("postgres").new_database()
    head = stock(db)
    with unguarded(db) as connection:
        yield connection, head


@pytest.fixture
def connection(shared):
    with shared[0].begin_nested() as changes:
        yield shared[0]
        changes.rollback()


def problems(connection, head=None):
    return [f"{p.fault}: {p.what}" for p in verify_database(connection, head).problems]


def own_row(table, row):
    return sa.and_(*(column == row._mapping[column] for column in table.primary_key))


def rebuild_chain(connection):
    """What someone who controls the database can do."""
    head = seals.ORIGIN
    for link in list(chain.links(connection)):
        entry = link.entry
        if link.document:
            entry = replace(entry, digest=seals.digest(link.document, entry.salt))
        head = entry.head_after(head)
        own = sa.update(evidence.chain).filter_by(position=entry.position)
        connection.execute(own.values(digest=entry.digest, head=head))


def test_every_column_belongs_to_exactly_one_kind_of_record():
    covered = [
        c
        for kind in (KINDS | BATCHED).values()
        for c in kind.columns
        if not kind.only_parts and (kind.only is None or c is kind.only)
    ]
    covered += [c for kind in KINDS.values() for owner in kind.parts for c in owner.table.c]
    checked_otherwise = [*evidence.chain.c, *metadata.tables["runs"].c["status", "finished_at"]]
    assert sorted(map(str, covered + checked_otherwise)) == sorted(map(str, COLUMNS))


def test_an_untouched_database_verifies_with_the_same_head_on_both(shared):
    found = verify_database(*shared)
    assert (found.problems, found.head, found.after_kept_head) == ([], shared[1], 0)


@settings(max_examples=30, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_any_changed_value_is_reported(shared, data):
    change_a_value(shared[0], data.draw(st.sampled_from(COLUMNS)), data)


@pytest.mark.slow
@pytest.mark.parametrize("column", COLUMNS, ids=str)
@settings(max_examples=2, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_a_change_in_each_column_is_reported(shared, column, data):
    change_a_value(shared[0], column, data)


def change_a_value(connection, column, data):
    table = column.table
    rows = connection.execute(sa.select(table).order_by(*table.primary_key)).all()
    row = data.draw(st.sampled_from(rows))
    value = data.draw(VALUES[type(column.type)] | (st.none() if column.nullable else st.nothing()))
    assume(value != row._mapping[column])
    with connection.begin_nested() as change:
        try:
            connection.execute(sa.update(table).where(own_row(table, row)).values({column: value}))
        except sa.exc.IntegrityError:
            assume(False)
        assert problems(connection)
        change.rollback()


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        (
            "UPDATE scores SET effect = 9 WHERE prediction_id = 2",
            "changed: prediction 2 (record A1-",
        ),
        ("UPDATE models SET policy = policy || ' ' WHERE id = 2", "changed: model 2"),
        ("UPDATE runs SET status = 'complete' WHERE id = 3", "changed: the status of run 3"),
        ("UPDATE runs SET summary = '{}' WHERE id = 2", "added: summary of run 2"),
        ("UPDATE seen_rows SET subject = 'other'", "what a job remembers"),
        ("UPDATE chain SET salt = 'x' WHERE kind = 'erasure'", "after it was erased"),
        ("UPDATE chain SET salt = NULL WHERE kind = 'model'", "changed: model 1"),
        ("DELETE FROM predictions WHERE id = 1", "missing: prediction 1 of run 1"),
        ("DELETE FROM flagged_rows", "missing: flagged row 0 of run 1"),
        ("DELETE FROM gap_shares", "changed: groups of run 3"),
        ("DELETE FROM winners", "missing: winners of run 1"),
        ("INSERT INTO winners VALUES (2, 0, 'shap', 'standard')", "winners of run 2"),
        ("DELETE FROM sign_offs", "missing: sign-off 1 of run 1"),
        ("DELETE FROM chain WHERE position = 3", "missing: chain entry 3"),
        ("DELETE FROM chain WHERE kind = 'erasure'", "missing: prediction"),
        ("INSERT INTO releases VALUES (7, '2026-01-01 00:00:00')", "added: release 7"),
        ("INSERT INTO changes VALUES (99, 1, 'debt', '0', 'x')", "added: changes of prediction 99"),
    ],
)
def test_the_record_is_named(connection, statement, expected):
    connection.exec_driver_sql(statement)
    assert any(expected in each for each in problems(connection)), problems(connection)


def test_entries_that_swap_places_are_reordered(connection):
    for old, new in ((3, 0), (4, 3), (0, 4)):
        connection.execute(sa.update(evidence.chain).filter_by(position=old).values(position=new))
    assert problems(connection)[0].startswith("reordered: chain entry 3, for model 2")


def test_a_rebuilt_chain_is_caught_by_a_kept_head_or_a_signature(connection, shared):
    connection.exec_driver_sql("UPDATE predictions SET decision = 'other' WHERE run_id = 1")
    rebuild_chain(connection)
    assert {each.partition(":")[0] for each in problems(connection)} == {"bad signature"}
    assert problems(connection, shared[1])[-1].startswith(f"missing: head {shared[1]}")


def test_a_forged_verdict_fails_its_signature(connection):
    connection.exec_driver_sql("UPDATE sign_offs SET verdict = 'approved' WHERE id = 2")
    rebuild_chain(connection)
    assert problems(connection) == ["bad signature: sign-off 2 of run 1 is not what its key signed"]


def test_nothing_can_be_slipped_into_a_finished_run_after_its_head(connection, shared):
    stored = predictions.get_prediction(connection, 1)
    chain.erase(connection, PREDICTION, [1], 1)
    predictions.insert_predictions(connection, runs.get_run(connection, 1), [stored])
    finding = dict.fromkeys(["check_name", "topic", "severity", "headline", "evidence"], "note")
    chain.add(connection, FINDING, finding | {"figures": {}, "run_id": 1}, 1)
    assert [p.endswith("after that run had finished") for p in problems(connection, shared[1])] == [
        True,
        True,
    ]


def test_a_verdict_cannot_be_passed_off_as_erased(connection, shared):
    chain.erase(connection, KINDS["sign-off"], [2], 1)
    assert problems(connection, shared[1]) == ["missing: sign-off 2 of run 1"]


def test_a_record_cannot_be_erased_and_then_replaced(connection, shared):
    chain.erase(connection, KINDS["summary"], [1], 1)
    connection.exec_driver_sql("UPDATE runs SET summary = '{}' WHERE id = 1")
    chain.seal(connection, KINDS["summary"], [1], 1)
    assert "added: a second chain entry for summary of run 1" in problems(connection, shared[1])


def test_a_run_prints_a_head_that_verifies(lender, cli):
    applications(2, seed=3).to_csv("log.csv", index=False)
    run = ("run", "lender", "log.csv", "--stock", 0, "--precision", 0.2, "--db", lender)
    head = json.loads(cli(*run, "--json").stdout)["head"]
    assert f"Head: {head}" in cli(*run).stdout
    assert "covers every one" in cli("verify", "--head", head[:32].upper(), "--db", lender).stdout
    cli("hold", "--reason", "Inspection", "--db", lender)
    assert "all but 1 later record" in cli("verify", "--head", head, "--db", lender).stdout
    assert "64 hexadecimal" in cli("verify", "--head", "abc", "--db", lender, status=2).stderr

    sql(lender, "UPDATE predictions SET weight = 2 WHERE id = 1")
    assert "Changed: prediction 1 (record A3-" in cli("verify", "--db", lender, status=3).stdout
    assert not json.loads(cli("verify", "--json", "--db", lender, status=3).stdout)["ok"]
    record = sql(lender, "SELECT record_id FROM predictions WHERE id = 1").iloc[0, 0]
    report = auditor.report_prediction("lender", record, "record.html", db=lender)
    assert "not as it was stored" in report.read_text()
    refusal = cli("sign-off", "lender", "--verdict", "approved", "--db", lender, status=2)
    assert "not as it was stored" in refusal.stderr


def test_values_that_only_sqlite_allows_are_reported_not_fatal(sqlite):
    stock(sqlite)
    sql(sqlite, "UPDATE predictions SET audited_at = 'soon', inputs = x'00ff' WHERE id = 1")
    sql(sqlite, "UPDATE predictions SET replays = 2 WHERE id = 2")
    sql(sqlite, "UPDATE chain SET item = 'one', written_at = 5 WHERE position = 1")
    found = [each.what.partition(" (")[0] for each in auditor.verify(db=sqlite).problems]
    assert {"prediction 1", "prediction 2", "dataset 1"} <= set(found)
