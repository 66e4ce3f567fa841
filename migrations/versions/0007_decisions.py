"""Decisions, the batches in which they are sealed, and the suppression lists.

Each prediction that is stored becomes a decision, or an audit of one that an earlier run held.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC
from itertools import count, groupby
from secrets import token_urlsafe
from typing import Any

import msgpack
import sqlalchemy as sa
from alembic import op
from more_itertools import chunked

from auditor.store.batches import BATCH_ROWS, row_digest
from auditor.store.chain import seal_documents
from auditor.store.identity import Decision, completed, match
from auditor.store.seals import Document

revision = "0007"
down_revision = "0006"

PADDING = " \t\r\n\xa0\u2007\u2009\u200b\u202f\u3000\ufeff"
ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")
INTEGER, TEXT, TIME = sa.BigInteger, sa.Text, sa.DateTime(timezone=True)
COUNTS = ("new", "already_kept", "conflicting", "suppressed", "rejected", "unsampled", "doubtful")
PARENTS = {
    "run_id": "runs",
    "model_id": "models",
    "decision_id": "kept_decisions",
    "intake_id": "intakes",
    "batch_id": "chain_batches",
    "list_id": "suppression_lists",
}
AS_STORED: dict[str, Any] = {"ensure_ascii": False, "separators": (",", ":")}
STATED = {
    "decision": TEXT,
    "score": sa.Double,
    "replays": sa.Boolean,
    "subject": TEXT,
    "decided_at": TIME,
    "logged_decision": TEXT,
    "logged_score": sa.Double,
    "reasons": TEXT,
    "outcome": TEXT,
    "segments": TEXT,
}


def latest(name: str) -> str:
    return f"coalesce(a.{name}, d.{name})"


SHOWN = ("subject", "decided_at", "decision", "score", "logged_decision")
VIEWS = {
    "decision_history": f"""
        SELECT m.name AS model,
               CASE WHEN {latest("decision")} IS NOT NULL
                     AND coalesce(a.replays, d.replays, TRUE) THEN m.version END AS version,
               d.record_id, {", ".join(f"{latest(name)} AS {name}" for name in SHOWN)},
               EXISTS (
                   SELECT 1 FROM spans s
                   JOIN predictions p ON p.run_id = s.run_id AND p.row_number = s.first_row
                   WHERE s.first_decision = d.id AND p.failure IS NULL
               ) AS audited,
               {latest("logged_score")} AS logged_score, {latest("replays")} AS replays,
               {latest("outcome")} AS outcome, d.id AS decision_id, d.run_id
        FROM kept_decisions d
        LEFT JOIN additions a ON a.id = (SELECT max(id) FROM additions WHERE decision_id = d.id)
        JOIN models m ON m.id = {latest("model_id")}
    """,
    "audit_history": f"""
        SELECT p.run_id, m.name AS model, m.version, p.record_id, p.audited_at, d.id AS decision_id,
               NOT CASE WHEN d.id IS NULL THEN coalesce(p.replays, TRUE)
                        ELSE {latest("decision")} IS NOT NULL
                             AND coalesce(a.replays, d.replays, TRUE) AND maker.digest = m.digest
                             AND maker.fingerprint = m.fingerprint AND maker.policy = m.policy
                   END AS what_if
        FROM predictions p
        JOIN runs r ON r.id = p.run_id
        JOIN models m ON m.id = r.model_id
        LEFT JOIN spans s ON s.run_id = p.run_id AND s.first_row = p.row_number
        LEFT JOIN kept_decisions d ON d.id = s.first_decision
        LEFT JOIN additions a ON a.id = (SELECT max(id) FROM additions WHERE decision_id = d.id)
        LEFT JOIN models maker ON maker.id = {latest("model_id")}
        WHERE p.failure IS NULL
    """,
    "intake_history": f"""
        SELECT i.run_id, m.name AS model, m.version,
               CAST(sum({" + ".join(f"i.{name}" for name in COUNTS[:-1])}) AS bigint) AS offered,
               {", ".join(f'CAST(sum(i.{name}) AS bigint) AS "{name}"' for name in COUNTS[:-1])}
        FROM intakes i
        JOIN runs r ON r.id = i.run_id
        JOIN models m ON m.id = r.model_id
        WHERE r.format IS NOT NULL
        GROUP BY i.run_id, m.name, m.version
    """,
}


def upgrade() -> None:
    op.add_column("flagged_rows", sa.Column("salt", TEXT))
    own = {"run_id": ID, "record_id": TEXT, "numbered": sa.Boolean, "model_id": ID, "salt": TEXT}
    decisions = create("kept_decisions", own | {"inputs": sa.LargeBinary}, STATED)
    added = {"decision_id": ID, "model_id": ID, "salt": TEXT}
    create("additions", added, STATED | {"inputs": sa.LargeBinary})
    batch = {"kind": TEXT, "first": INTEGER, "length": INTEGER, "digests": TEXT}
    batches = create("chain_batches", batch, {"run_id": INTEGER})
    create("erased_rows", {"batch_id": ID, "items": TEXT})
    intakes = create("intakes", {"run_id": ID} | dict.fromkeys(COUNTS, INTEGER))
    span = {"run_id": ID, "first_decision": INTEGER, "length": INTEGER}
    spans = create("spans", span, keys={"intake_id": ID, "first_row": INTEGER})
    about = {"model": TEXT, "key_check": INTEGER, "timed": sa.Boolean, "inputs": TEXT}
    create("suppression_lists", about | {"kind": TEXT, "listed_at": TIME})
    create("suppressions", {}, keys={"list_id": ID, "digest": INTEGER})

    for table, *columns in (
        ("additions", "decision_id", "id"),
        ("chain_batches", "kind", "first"),
        ("chain_batches", "run_id", "kind", "first"),
        ("erased_rows", "batch_id"),
        ("intakes", "run_id"),
        ("spans", "run_id", "first_row"),
        ("spans", "first_decision"),
        ("suppression_lists", "model"),
        ("suppressions", "digest"),
    ):
        op.create_index(f"ix_{table}_{'_'.join(columns)}", table, columns)
    for table, column, *others in (
        ("kept_decisions", "record_id", "decided_at"),
        ("kept_decisions", "subject"),
        ("additions", "subject"),
    ):
        key = f"substr(lower(ltrim(rtrim({column}, '{PADDING}'), '{PADDING}0')), 1, 200)"
        op.create_index(f"ix_{table}_{column}_key", table, [sa.text(key), *others])
    for name, query in VIEWS.items():
        op.execute(f"CREATE VIEW {name} AS {query}")

    found, places = decisions_of_predictions()
    store_decisions(found, decisions, batches)
    store_places(places, intakes, spans)


def create(
    table: str,
    required: dict[str, Any],
    optional: dict[str, Any] | None = None,
    keys: dict[str, Any] | None = None,
) -> sa.Table:
    required = (keys or {"id": ID}) | required
    return op.create_table(
        table,
        *(sa.Column(name, type_, nullable=False) for name, type_ in required.items()),
        *(sa.Column(name, type_) for name, type_ in (optional or {}).items()),
        *(
            sa.ForeignKeyConstraint([name], [f"{PARENTS[name]}.id"], name=f"fk_{table}_{name}")
            for name in required
            if name in PARENTS
        ),
        sa.PrimaryKeyConstraint(*(keys or ["id"]), name=f"pk_{table}"),
        sqlite_with_rowid=not keys,
    )


def decisions_of_predictions() -> tuple[list[Decision], dict[int, dict[int, int]]]:
    """With the decision of each audited row, by run and row number."""
    kin: dict[object, list[Decision]] = defaultdict(list)
    places: dict[int, dict[int, int]] = defaultdict(dict)
    ids = count(1)
    for model, row_number, row in predictions():
        kept = kin[model, row.key]
        status, place = match(row, kept)
        if status == "already kept":
            kept[place] = completed(kept[place], row)
        else:
            kept.append(row._replace(id=next(ids)))
        places[row.run_id][row_number] = kept[place].id
    return sorted((each for own in kin.values() for each in own), key=lambda e: e.id), places


def predictions() -> Iterator[tuple[str, int, Decision]]:
    """Their groups are left behind, since a label of 0.1.0 may hold another person's value."""
    connection = op.get_bind()
    facts = [name for name in STATED if name not in ("decided_at", "reasons", "segments")]
    of_run = sa.text(
        f"SELECT id, row_number, record_id, inputs, decided_at, {', '.join(facts)}"
        " FROM predictions WHERE run_id = :run ORDER BY row_number"
    )
    sent = sa.text(
        "SELECT prediction_id, reason FROM sent_reasons JOIN predictions p ON p.id = prediction_id"
        " WHERE run_id = :run AND reason IS NOT NULL ORDER BY prediction_id, rank"
    )
    runs = sa.text(
        "SELECT r.id, r.settings, r.model_id, m.name, m.roles, m.inputs"
        " FROM runs r JOIN models m ON m.id = r.model_id ORDER BY r.id"
    )
    read_time = TIME.dialect_impl(connection.dialect).result_processor(connection.dialect, None)
    for run in connection.execute(runs).all():
        listed = groupby(connection.execute(sent, {"run": run.id}), lambda row: row.prediction_id)
        reasons = {number: [row.reason for row in rows] for number, rows in listed}
        for row in connection.execute(of_run, {"run": run.id}).mappings().all():
            # A damaged record gives no decision, and `verify` goes on naming it.
            with suppress(AttributeError, KeyError, TypeError, ValueError):
                cells = json.loads(row["inputs"])
                time = read_time(row["decided_at"]) if read_time else row["decided_at"]
                decision = Decision(
                    row["record_id"],
                    not (json.loads(run.settings)["id"] or json.loads(run.roles)["id"]),
                    run.model_id,
                    {each["name"]: cells[each["name"]] for each in json.loads(run.inputs)},
                    decided_at=time and time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC),
                    reasons=reasons.get(row["id"]),
                    run_id=run.id,
                    **{name: row[name] for name in facts},
                )
                replays = None if decision.replays is None else bool(decision.replays)
                yield run.name, row["row_number"], decision._replace(replays=replays)


def store_decisions(found: list[Decision], decisions: sa.Table, batches: sa.Table) -> None:
    connection, numbers = op.get_bind(), count(1)
    for run_id, own in groupby(found, lambda each: each.run_id):
        for page in chunked(own, BATCH_ROWS):
            rows = [
                each._asdict()
                | {
                    "inputs": msgpack.packb(list(each.inputs.values())),
                    "reasons": each.reasons and json.dumps(each.reasons, **AS_STORED),
                    "salt": token_urlsafe(16),
                }
                for each in page
            ]
            connection.execute(decisions.insert(), rows)
            stored = documents(f"kept_decisions WHERE id >= {page[0].id} ORDER BY id")
            digests = "".join(row_digest(e | {"inputs": e["inputs"].hex()}) for e in stored)
            batch = {"id": (number := next(numbers)), "run_id": run_id, "kind": "decision"}
            batch |= {"first": page[0].id, "length": len(page), "digests": digests}
            connection.execute(batches.insert(), batch)
            seal_documents(connection, "batch", {number: batch}, run_id)


def documents(source: str) -> list[Document]:
    """As the chain reads them: a flag is 0 or 1, and NULL is left out."""
    return [
        {name: int(v) if isinstance(v, bool) else v for name, v in row.items() if v is not None}
        for row in op.get_bind().execute(sa.text(f"SELECT * FROM {source}")).mappings()
    ]


def store_places(places: dict[int, dict[int, int]], intakes: sa.Table, spans: sa.Table) -> None:
    connection = op.get_bind()
    for number, (run_id, own) in enumerate(places.items(), start=1):
        intake = {"id": number, "run_id": run_id} | dict.fromkeys(COUNTS, 0)
        rows = [
            {"first_row": row, "run_id": run_id, "first_decision": decision, "length": 1}
            for row, decision in own.items()
        ]
        connection.execute(intakes.insert(), intake)
        connection.execute(spans.insert(), [each | {"intake_id": number} for each in rows])
        seal_documents(connection, "intake", {number: intake | {"spans": rows}}, run_id)
