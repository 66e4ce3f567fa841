"""Making, opening and upgrading a database."""

import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import auditor
from auditor.errors import StoreError
from auditor.resources import resource_folder
from auditor.store import documents, migration, upkeep
from auditor.store.database import Database, open_database
from auditor.store.tables import metadata
from tests.lender import sql
from tests.store.stocked import stock

NEXT_MIGRATION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9999", "{latest}"

def upgrade():
    op.add_column("predictions", sa.Column("note", sa.Text))
    op.create_table("notes", sa.Column("prediction_id", sa.BigInteger, primary_key=True))
    {last_step}
"""


@pytest.fixture
def release_with_a_migration(tmp_path, monkeypatch):
    """Makes the package one format newer than it is."""

    def release(last_step="pass"):
        folder = shutil.copytree(resource_folder("migrations"), tmp_path / "100% new")
        script = NEXT_MIGRATION.format(latest=migration.known_revisions()[-1], last_step=last_step)
        (folder / "versions" / "9999_next.py").write_text(script)
        monkeypatch.setattr(migration, "resource_folder", lambda _: folder)

    return release


def revision(db):
    with Database(db) as database:
        return database.revision()


@pytest.mark.filterwarnings("ignore:.*expression-based index")
def test_the_migrations_build_the_tables(db):
    with open_database(db, create=True) as database, database.reading() as connection:
        options = {"version_table": migration.VERSION_TABLE, "compare_server_default": True}
        assert (
            compare_metadata(MigrationContext.configure(connection, opts=options), metadata) == []
        )
        keys = sa.inspect(connection).get_multi_pk_constraint()
    for table in metadata.sorted_tables:  # Alembic does not compare these.
        assert keys[None, table.name]["constrained_columns"] == table.primary_key.columns.keys()


def test_plain_alembic_and_auditor_can_migrate_at_once(db):
    commands = [["alembic", "upgrade", "head"], ["auditor", "db", "upgrade"]]
    checkout, environment = Path(__file__).parents[2], os.environ | {"AUDITOR_DB": db}
    started = [
        subprocess.Popen([sys.executable, "-m", *command], cwd=checkout, env=environment)
        for command in commands
    ]
    assert [process.wait() for process in started] == [0, 0]
    assert revision(db) == migration.known_revisions()[-1]


def test_an_older_database_is_upgraded_on_request_and_keeps_its_digests(
    db, release_with_a_migration, monkeypatch
):
    head = stock(db)
    before = revision(db)
    release_with_a_migration()
    with pytest.raises(StoreError, match="run `auditor db upgrade`"):
        open_database(db, create=True)
    said = auditor.upgrade_database(db=db)

    newer = sa.MetaData()
    with open_database(db) as database, database.reading() as connection:
        newer.reflect(connection, only=["notes"])
        for backup in upkeep.backups(database):
            assert str(backup) in said and stat.S_IMODE(backup.stat().st_mode) == 0o600
            assert revision(backup) == before
            assert len(sql(f"sqlite:///{backup}", "SELECT id FROM predictions")) == 6
        assert len(upkeep.backups(database)) == (1 if database.file else 0)
    table = metadata.tables["predictions"].to_metadata(newer)
    table.append_column(sa.Column("note", sa.Text))
    parts = [*documents.PREDICTION.parts, newer.tables["notes"].c.prediction_id]
    monkeypatch.setitem(
        documents.KINDS, "prediction", documents.RecordKind("prediction", table.c.id, parts=parts)
    )
    assert auditor.verify(head=head, db=db).problems == []
    sql(db, "UPDATE predictions SET note = 'new' WHERE id = 1")
    sql(db, "INSERT INTO notes VALUES (2)")
    assert auditor.verify(db=db).problem_count == 2


def test_a_failed_upgrade_changes_nothing(db, release_with_a_migration):
    stock(db)
    before = revision(db)
    release_with_a_migration("op.execute('DELETE FROM scores'); op.execute('SELECT nonsense')")
    with pytest.raises(StoreError, match="nonsense"):
        auditor.upgrade_database(db=db)
    assert revision(db) == before
    assert "note" not in sql(db, "SELECT * FROM predictions")
    assert len(sql(db, "SELECT * FROM scores")) == 36


def test_a_newer_database_asks_for_a_newer_package(db):
    auditor.upgrade_database(db=db)
    sql(db, f"UPDATE {migration.VERSION_TABLE} SET version_num = '9999'")
    for call in (auditor.list_models, auditor.upgrade_database):
        with pytest.raises(StoreError, match="needs a newer auditor"):
            call(db=db)


def test_a_percent_sign_may_stand_in_a_url(postgres, tmp_path):
    encoded = postgres.new_database().replace("auditor@", "auditor:p%25ss%40word@")
    for db in (encoded, tmp_path / "100%.db"):
        assert "is now at format" in auditor.upgrade_database(db=db)
    assert stat.S_IMODE((tmp_path / "100%.db").stat().st_mode) == 0o600


def test_an_unreachable_database_is_named_without_its_password(cli, tmp_path):
    url = f"postgresql://auditor:hunter2@/audits?host={tmp_path}"
    said = cli("verify", "--db", url, status=2).output
    assert "/audits cannot be used" in said and "hunter2" not in said and said.count("\n") == 1


def test_reading_makes_no_database(cli):
    assert "no audits" in cli("verify", status=2).stderr
    assert list(Path().iterdir()) == []


def test_verify_and_history_load_no_numpy(sqlite):
    stock(sqlite)
    script = """if True:
        import sys, auditor
        from auditor.api.history import asking

        assert auditor.verify(db=sys.argv[1]).ok
        filters = {"model": "lender", "run": 1, "feature": "debt"}
        with asking("scores", filters, sys.argv[1]) as found:
            assert len(list(found.rows)) == 4
        assert "numpy" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script, sqlite], check=True)
