"""Jobs go by the kept decisions, and the gaps that erased rows left give way to one rule.

A job holds back every unknown row up to the hour of its last gap. If a gap has no time, the job
reads its whole source again, and holds back every unknown row that it finds there then.
"""

import json
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")
TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("jobs", sa.Column("erased_until", TIME))
    op.add_column("jobs", sa.Column("erased_undated", sa.Boolean))
    with op.batch_alter_table("seen_files") as files:
        files.drop_column("place")
        files.add_column(sa.Column("run_id", ID))
        files.create_foreign_key("fk_seen_files_run_id", "runs", ["run_id"], ["id"])
    replace_gaps()
    op.drop_table("gaps")


def replace_gaps() -> None:
    connection = op.get_bind()
    places = sa.text(
        "SELECT DISTINCT j.job, g.place, r.settings FROM gaps g"
        " JOIN job_runs j ON j.run_id = g.run_id JOIN runs r ON r.id = g.run_id ORDER BY g.place"
    )
    last_hours, undated = {}, set()
    for job, place, settings in connection.execute(places):
        if json.loads(settings)["decided_at"] and place != "no time":
            last_hours[job] = datetime.strptime(place, "%Y-%m-%d %Hh").replace(tzinfo=UTC)
        else:
            undated.add(job)
    cut_off = sa.text("UPDATE jobs SET erased_until = :end WHERE name = :job")
    for job, hour in last_hours.items():
        end = sa.bindparam("end", hour + timedelta(hours=1), TIME)
        connection.execute(cut_off.bindparams(end, job=job))
    for job in undated:
        for statement in (
            "UPDATE jobs SET erased_undated = TRUE, watermark = NULL WHERE name = :job",
            "UPDATE seen_files SET modified_ns = NULL WHERE job = :job",
        ):
            connection.execute(sa.text(statement), {"job": job})
