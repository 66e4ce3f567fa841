"""Every command finds an id in the same way, however its table padded it."""

import json
from zipfile import ZipFile

import pytest
import sqlalchemy as sa

import auditor
from auditor.errors import NotFoundError, TableError, UsageError
from auditor.store.database import open_database
from auditor.store.ids import LONGEST_ID, PADDING, same_id, same_or_near_id
from auditor.store.people import PERSONAL_TABLES
from tests.evidence.test_erase import count, everything
from tests.formats.make import QUICK, remember_as_a_job
from tests.lender import applications, sql
from tests.scheduling.jobs import Nightly


def people(*subjects):
    table = applications(len(subjects), seed=5)
    return table.assign(customer=subjects)


def subjects(db):
    return sorted(sql(db, "SELECT subject FROM predictions")["subject"])


def test_padding_hides_nobody(lender, tmp_path):
    db, table = lender, people("Zy17", " Zy17", f"{PADDING}Zy17{PADDING}", "Zy 17")
    table["id"] = ["Rec-1", "Rec-2\t", " Rec-3", "Other"]
    remember_as_a_job(db, auditor.run("lender", table, **QUICK, db=db).run_id, table)

    for spelling in ("Zy17", "Zy17 "):
        assert len(auditor.history(subject=spelling, db=db)) == 3
    assert len(auditor.history(record="Rec-3", db=db)) == 1
    assert auditor.replay("lender", "Rec-3", db=db).differences == []
    assert auditor.report_prediction("lender", "Rec-2", tmp_path / "r.html", db=db).exists()
    assert auditor.rules(table, only="Rec-3", model="lender", db=db).record_id == "Rec-3"
    with ZipFile(auditor.bundle(output=tmp_path / "b.zip", record="Rec-3", db=db).path) as bundle:
        kinds = [json.loads(line)["kind"] for line in bundle.open("records.jsonl")]
    assert kinds.count("prediction") == 1
    assert auditor.run("lender", table, only=["Rec-3", " Rec-1"], **QUICK, db=db).audited == 2

    placed = auditor.hold("Complaint", subject="Zy17", db=db)
    assert (placed.matched, placed.near) == (5, [])
    auditor.purge(0, yes=True, db=db)
    assert count(db, "predictions") == 5
    auditor.release(placed.id, db=db)
    assert auditor.erase("Zy17", yes=True, db=db).counts["prediction"] == 5
    assert b"Zy17" not in everything(db) and b"Rec-" not in everything(db)
    assert auditor.verify(db=db).problems == []


def test_a_near_id_is_named_and_never_erased(lender, cli):
    def erase(subject):
        return cli("erase", "--subject", subject, "--yes", "--db", lender).stdout

    auditor.run("lender", people("aB7", "Ab7", "0042", "MÜLLER"), **QUICK, db=lender)
    for given, near in (("ab7", "'Ab7' and 'aB7'"), ("42", "'0042'"), ("müller", "'MÜLLER'")):
        said = erase(given)
        assert "Nothing is stored" in said and near in said
    assert count(lender, "predictions") == 4
    assert auditor.history(subject="ab7", db=lender).empty
    with pytest.raises(NotFoundError):
        auditor.replay("lender", "a5-0000", db=lender)
    for _ in range(2):  # The second time, the other person is the only one like it.
        assert "'Ab7'" in erase("aB7")
        assert subjects(lender) == ["0042", "Ab7", "MÜLLER"]


def test_a_hold_in_another_letter_case_keeps_the_person(lender, cli):
    def hold(subject):
        return cli("hold", "--subject", subject, "--reason", "Complaint", "--db", lender).stdout

    said = hold("later")
    assert "Nothing is stored under this id" in said and "Near" not in said
    auditor.run("lender", people("C17", "C18", " LATER"), **QUICK, db=lender)
    said = hold("c17")
    assert "Nothing is stored under this id" in said and "keeps too: 'C17'" in said
    with pytest.raises(UsageError, match="Legal hold 2 "):
        auditor.erase("C17", yes=True, db=lender)
    auditor.purge(0, yes=True, db=lender)
    assert subjects(lender) == [" LATER", "C17"]


def test_ids_are_looked_up_in_an_index(db):
    with open_database(db, create=True) as database, database.reading() as connection:
        if not database.file:
            connection.exec_driver_sql("SET enable_seqscan = off")
        explain = "EXPLAIN QUERY PLAN" if database.file else "EXPLAIN"
        for column in (c for table in PERSONAL_TABLES for c in table.c["record_id", "subject"]):
            for match in (same_id, same_or_near_id):
                query = sa.select(column.table).where(match(column, "C17"))
                text = query.compile(connection, compile_kwargs={"literal_binds": True})
                plan = connection.exec_driver_sql(f"{explain} {text}").all()
                assert f"ix_{column.table.name}_{column.name}_key" in str(plan)


@pytest.mark.parametrize("column", ["id", "customer"])
def test_an_id_has_one_limit_on_both_databases(lender, column):
    # Four bytes each, and all different, so that Postgres cannot compress them.
    longest = "".join(chr(0x20000 + n * 7919 % 40000) for n in range(LONGEST_ID))
    table = applications(2, seed=5)
    table.loc[1, column] = f"{longest}x"
    with pytest.raises(TableError, match=f"Row 1 has an id of over 500 characters in .*{column}"):
        auditor.run("lender", table, **QUICK, db=lender)
    assert count(lender, "runs") == 0

    table.loc[1, column] = longest
    remember_as_a_job(lender, auditor.run("lender", table, **QUICK, db=lender).run_id, table)
    key = "record" if column == "id" else "subject"
    assert len(auditor.history(**{key: longest}, db=lender)) == 1
    assert auditor.history(**{key: longest[:-1]}, db=lender).empty


def test_a_job_refuses_a_row_with_too_long_an_id_and_takes_the_others(lender, tmp_path):
    job = Nightly(tmp_path / "job", lender)
    job.deliver("bad", people("C1", "x" * 3000))
    job.deliver("good", applications(1, seed=6))
    with pytest.raises(TableError, match="over 500 characters"):
        job()
    assert job.audited() == ["A5-0000", "A6-0000"]
