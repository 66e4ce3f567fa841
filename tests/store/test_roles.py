"""The Postgres roles of the manual can do what it says, and no more."""

import re
from pathlib import Path

import pytest
import sqlalchemy as sa

import auditor
from auditor.errors import StoreError
from tests.formats.make import QUICK, ROLES
from tests.lender import applications, lender_model, sql
from tests.scheduling.jobs import Nightly

MANUAL = Path(__file__).parents[2] / "docs" / "database.md"


def test_the_documented_roles(postgres, tmp_path):
    owner = postgres.new_database()
    auditor.upgrade_database(db=owner)
    sql(owner, "CREATE ROLE auditor_writer LOGIN; CREATE ROLE auditor_reader LOGIN")
    sql(owner, re.search(r"```sql(.*?)```", MANUAL.read_text(), re.S)[1])
    writer, reader = (owner.replace("auditor@", f"auditor_{r}@") for r in ("writer", "reader"))

    auditor.add_model("lender", lender_model(), applications(), **ROLES, db=writer)
    head = auditor.run("lender", applications(1, seed=1), **QUICK, db=writer).head
    auditor.sign_off("lender", "approved", db=writer)
    job = Nightly(tmp_path, writer, reports={"subjects": "{id}.html"})
    job.deliver("log", applications(3, seed=2).drop(columns="outcome"))
    job()
    auditor.erase("C2-0001", yes=True, db=owner)
    job.deliver("log", applications(3, seed=2))
    assert str(job().runs[0].rows_offered) == "2 already kept, 1 suppressed"
    assert auditor.verify(head=head, db=reader).ok

    with pytest.raises(StoreError, match="permission denied"):
        auditor.hold("Complaint", db=reader)
    with pytest.raises(StoreError, match="permission denied"):
        auditor.erase("C1-0000", yes=True, db=writer)
    with pytest.raises(sa.exc.ProgrammingError, match="permission denied"):
        sql(writer, "UPDATE chain SET head = ''")
