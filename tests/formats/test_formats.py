"""Databases that earlier releases wrote still open, verify, print and replay."""

import gzip
import json
from dataclasses import asdict

import pytest
import sqlalchemy as sa

import auditor
from auditor.store import migration, runs
from auditor.store.database import Database, open_database
from auditor.store.groups import run_segments
from auditor.store.migration import known_revisions
from auditor.store.rows import insert_rows
from tests.formats.make import FOLDER
from tests.lender import sql


def test_todays_format_has_a_database():
    made = FOLDER / f"{known_revisions()[-1]}.db.gz"
    assert made.exists(), "Run `python -m tests.formats.make`."


@pytest.mark.parametrize("packed", sorted(FOLDER.glob("*.db.gz")), ids=lambda path: path.name)
def test_a_kept_database_verifies_against_its_head_and_renders(packed, tmp_path):
    db = tmp_path / "old.db"
    db.write_bytes(gzip.decompress(packed.read_bytes()))
    head = (FOLDER / packed.name.replace(".db.gz", ".head")).read_text()
    auditor.upgrade_database(db=db)

    found = auditor.verify(head=head, db=db)
    assert found.problems == []
    assert found.records["prediction"] and found.records["sign-off"] and found.erased

    model = auditor.report_model("lender", tmp_path / "model.html", run=1, db=db)
    record = auditor.report_prediction("lender", "A1-0000", tmp_path / "record.html", db=db)
    assert "Annual review." in model.read_text()
    assert "It matched its digest" in record.read_text()
    assert auditor.replay("lender", "A1-0002", run=1, trust=True, db=db).differences == []


@pytest.fixture
def old(tmp_path):
    """Four runs of version 0.1.0, not yet upgraded."""
    file = tmp_path / "old.db"
    file.write_bytes(gzip.decompress((FOLDER / "quartiles" / "0002.db.gz").read_bytes()))
    return f"sqlite:///{file}"


def test_an_upgrade_derives_the_groups_from_the_sealed_summary(old):
    summaries = sql(old, "SELECT summary FROM runs ORDER BY id")["summary"].map(json.loads)
    auditor.upgrade_database(db=old)
    with open_database(old) as database, database.reading() as connection:
        found = [run_segments(connection, run_id) for run_id in (1, 2, 3, 4)]
    for summary, segments in zip(summaries, found, strict=True):
        for sealed, segment in zip(summary["segments"], segments, strict=True):
            assert (segment.name, segment.other) == (sealed["name"], sealed["counted"])
            assert (segment.decision, segment.adverse) == ("declined", True)
            assert list(map(list, segment.proxies)) == sealed["stand_ins"]
            for old_group, group in zip(sealed["groups"], segment.groups, strict=True):
                kept = old_group["level"], old_group["key"], old_group["rows"]
                assert (group.name, group.key, group.row_count) == kept
                own = {name: asdict(each.estimate) for name, each in group.measures.items()}
                assert own["decision_rate"]["value"] == 1 - old_group["rate"]["value"]
                assert own["decision_rate"]["low"] == 1 - old_group["rate"]["high"]
                assert own.get("rate_ratio") == old_group["ratio"]
                assert own.get("false_positive_rate", {}).get("value") == old_group["missed"]
    segment = found[3][0]
    assert any(len(group.measures) == 3 for group in segment.groups)
    assert "rate_ratio" not in segment.groups[segment.control].measures


def test_an_upgrade_derives_the_origins_and_a_studys_winners(old):
    rename = "UPDATE explanations SET explainer = :new WHERE explainer = :old"
    sql(old, rename, old="just_passed", new="firm")
    sql(old, rename, old="lime", new="mine")
    sql(
        old,
        "INSERT INTO findings VALUES (99, 1, 'recommendation', '', 'note', '', '', :figures)",
        figures='{"winners":[["lime","random_balanced"],["shap","standard"]]}',
    )
    auditor.upgrade_database(db=old)
    with open_database(old) as database, database.reading() as connection:
        run = runs.get_run(connection, 1)
        origins, winners = runs.run_origins(connection, run), runs.run_winners(connection, run)
    assert winners == [("lime", "random_balanced"), ("shap", "standard")]
    assert origins.items() >= {
        (("shap", "perturb_outside"), "ours"),
        (("shap", "standard"), "stock"),
        (("all_applicants", "standard"), "regulation_b"),
        (("firm", "standard"), "imported"),
        (("mine", "perturb_balanced"), "plug_in"),
    }
    assert auditor.verify(db=old).records["winners"] == 1


def test_a_damaged_summary_neither_stops_an_upgrade_nor_is_hidden_by_it(old):
    sql(old, "UPDATE runs SET summary = 'damaged' WHERE id = 2")
    auditor.upgrade_database(db=old)
    found = auditor.verify(db=old)
    assert [each.what for each in found.problems] == ["summary of run 2"]
    assert found.records["groups"] == 3


@pytest.mark.filterwarnings("ignore:.*expression-based index")
def test_the_first_release_upgrades_on_postgres_too(old, postgres):
    migration.upgrade(Database(db := postgres.new_database()).url, "0002")
    with Database(old) as source, Database(db) as target:
        tables = sa.MetaData()
        tables.reflect(source.engine, only=lambda name, _: name != migration.VERSION_TABLE)
        with source.reading() as reading, target.writing() as writing:
            writing.exec_driver_sql("SET LOCAL timezone = 'UTC'")
            for table in tables.sorted_tables:
                insert_rows(writing, table, reading.execute(table.select()).mappings().all())
    auditor.upgrade_database(db=db)
    found = auditor.verify(head=(FOLDER / "quartiles" / "0002.head").read_text(), db=db)
    # Four runs audited 42 different records, and the second audited none before the first did.
    derived = {"groups": 4, "explainers": 4, "intake": 4, "decision": 42, "batch": 3}
    assert found.problems == [] and found.records.items() >= derived.items()
    assert found.after_kept_head == sum(derived.values())
