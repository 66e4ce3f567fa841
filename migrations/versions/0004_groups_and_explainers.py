"""Tables for a run's groups, its explainers' origins and a study's winners.

Version 0.1.0 kept these in JSON, or not at all. What it sealed cannot change, so the rows are
derived from it and sealed as new records.
"""

import json
from collections import defaultdict
from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from alembic import op

from auditor.store.chain import seal_documents
from auditor.store.seals import Document

revision = "0004"
down_revision = "0003"

MEASURES = {"rate": "decision_rate", "ratio": "rate_ratio", "missed": "false_positive_rate"}
BUILT_IN = ("shap", "lime", "dice")
REGULATION_B = ("just_passed", "all_applicants")

OF_GROUPS = """
CREATE VIEW {view} AS
SELECT g.run_id, m.name AS model, m.version, g.segment, g.name AS group_name, {columns},
       c.name AS control, s.decision, s.adverse
FROM {table} d
JOIN segment_groups g ON (g.run_id, g.segment, g.position) = (d.run_id, d.segment, d.position)
JOIN segments s ON (s.run_id, s.segment) = (d.run_id, d.segment)
LEFT JOIN segment_groups c ON (c.run_id, c.segment, c.position) = (s.run_id, s.segment, s.control)
JOIN runs r ON r.id = d.run_id
JOIN models m ON m.id = r.model_id
"""
VIEWS = {
    "group_history": (
        "group_measures",
        "d.measure, d.value, d.low, d.high, d.row_count, d.gap, d.gap_low, d.gap_high, d.p_value",
    ),
    "disparity_history": ("gap_shares", "d.feature, d.share, d.low, d.high"),
}


def upgrade() -> None:
    segment = {"segment": sa.Text}
    placed = segment | {"position": sa.BigInteger}
    by_feature = placed | {"feature": sa.Text}
    cell = {"explainer": sa.Text, "neighbourhood": sa.Text}
    tables = [
        create(
            "segments",
            segment,
            {"control": sa.BigInteger, "estimated": sa.Boolean, "parts": sa.Text},
            position=sa.BigInteger,
            title=sa.Text,
            protected=sa.Boolean,
            decision=sa.Text,
            other=sa.Text,
            adverse=sa.Boolean,
        ),
        create(
            "segment_groups",
            placed,
            name=sa.Text,
            key=sa.Text,
            row_count=sa.BigInteger,
            too_small=sa.Boolean,
        ),
        create(
            "group_measures",
            placed | {"measure": sa.Text},
            {"row_count": sa.BigInteger}
            | dict.fromkeys(("low", "high", "gap", "gap_low", "gap_high", "p_value"), sa.Double),
            value=sa.Double,
        ),
        create("gap_shares", by_feature, share=sa.Double, low=sa.Double, high=sa.Double),
        create("joint_proxies", by_feature, auc_lost=sa.Double),
        create(
            "operating_points",
            placed | {"step": sa.BigInteger},
            {"threshold": sa.Double, "accuracy": sa.Double},
            adverse_rate=sa.Double,
            ratio=sa.Double,
        ),
        create("proxies", placed, feature=sa.Text, strength=sa.Double),
        create("explainers", cell, origin=sa.Text),
        create("winners", {"position": sa.BigInteger}, **cell),
    ]
    for view, (table, columns) in VIEWS.items():
        op.execute(OF_GROUPS.format(view=view, table=table, columns=columns))
    connection = op.get_bind()
    derivations = {"groups": groups, "explainers": explainers, "winners": winners}
    for run_id in connection.scalars(sa.text("SELECT id FROM runs ORDER BY id")).all():
        for kind, derive in derivations.items():
            parts: Document = {}
            # A damaged record gives no rows, and `verify` goes on naming it.
            with suppress(AttributeError, KeyError, TypeError, ValueError):
                parts = {name: rows for name, rows in derive(run_id).items() if rows}
            for table in (each for each in tables if each.name in parts):
                rows = parts[table.name]
                rows.sort(key=lambda row: [row[c.name] for c in list(table.primary_key)[1:]])
                blank = dict.fromkeys(table.c.keys()) | {"run_id": run_id}
                connection.execute(table.insert(), [blank | row for row in rows])
            if parts:
                seal_documents(connection, kind, {run_id: {"id": run_id} | parts}, run_id)


def create(
    table: str, keys: dict[str, Any], optional: dict[str, Any] | None = None, /, **others: Any
) -> sa.Table:
    return op.create_table(
        table,
        sa.Column("run_id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), nullable=False),
        *(sa.Column(name, type_, nullable=False) for name, type_ in (keys | others).items()),
        *(sa.Column(name, type_) for name, type_ in (optional or {}).items()),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=f"fk_{table}_run_id"),
        sa.PrimaryKeyConstraint("run_id", *keys, name=f"pk_{table}"),
    )


def read(query: str, run_id: int) -> list[Any]:
    return list(op.get_bind().execute(sa.text(query), {"run": run_id}))


def text(value: str) -> str:
    """JSON can hold NUL, which Postgres refuses in a column."""
    return value.replace("\0", "\ufffd")


def groups(run_id: int) -> Document:
    """Values are spelt as the chain reads them back: a flag is 0 or 1, and NULL is left out."""
    [(summary,)] = read("SELECT summary FROM runs WHERE id = :run", run_id)
    parts = defaultdict(list)
    for position, segment in enumerate(json.loads(summary or "{}").get("segments", ())):
        owner = {"segment": text(segment["name"])}
        about = {"title": text(segment["title"])} | sides(run_id, segment["counted"])
        about |= {"position": position, "protected": int(bool(segment["protected"]))}
        rates = {
            n: g["rate"]["value"] for n, g in enumerate(segment["groups"]) if not g["too_small"]
        }
        if rates:  # Its ratios were to the group that was favoured most.
            about["control"] = max(rates, key=rates.__getitem__)
        parts["segments"].append(owner | about)
        for n, (feature, strength) in enumerate(segment["stand_ins"]):
            proxy = {"position": n, "feature": text(feature), "strength": strength + 0.0}
            parts["proxies"].append(owner | proxy)
        for n, group in enumerate(segment["groups"]):
            own = owner | {"position": n}
            names = {"name": text(group["level"]), "key": text(group["key"])}
            sizes = {"row_count": int(group["rows"]), "too_small": int(bool(group["too_small"]))}
            parts["segment_groups"].append(own | names | sizes)
            favoured = group["rate"]
            opposite = {"value": "value", "low": "high", "high": "low"}
            group["rate"] = {end: 1 - favoured[other] for end, other in opposite.items()}
            for old, measure in MEASURES.items():
                if (found := group[old]) is not None:
                    ends = ("value", "low", "high") if isinstance(found, dict) else ()
                    figures = {end: found[end] + 0.0 for end in ends} or {"value": found + 0.0}
                    parts["group_measures"].append(own | {"measure": measure} | figures)
    return parts


def sides(run_id: int, counted: str) -> Document:
    """Version 0.1.0 gave the rates of `counted`, and these tables give those of the rest."""
    query = "SELECT m.classes, m.policy FROM models m JOIN runs r ON r.model_id = m.id"
    [(classes, policy)] = read(f"{query} WHERE r.id = :run", run_id)
    adverse = json.loads(policy).get("adverse")
    rest = [each for each in json.loads(classes) if each != counted]
    decision = adverse or (rest[0] if len(rest) == 1 else f"other than {counted}")
    return {"decision": text(decision), "other": text(counted), "adverse": int(bool(adverse))}


def explainers(run_id: int) -> Document:
    [(grid,)] = read("SELECT grid FROM runs WHERE id = :run", run_id)
    used = read(
        "SELECT DISTINCT explainer, neighbourhood FROM explanations"
        " JOIN predictions ON predictions.id = prediction_id WHERE run_id = :run",
        run_id,
    )
    standard = [(name, "standard") for name in (*BUILT_IN, *REGULATION_B)]
    cells = {(text(name), text(where)) for name, where in (*json.loads(grid), *used, *standard)}
    rows = [{"explainer": e, "neighbourhood": n, "origin": origin(e, n)} for e, n in cells]
    return {"explainers": rows}


def origin(explainer: str, neighbourhood: str) -> str:
    if neighbourhood != "standard":
        return "ours" if explainer in BUILT_IN else "plug_in"
    if explainer in REGULATION_B:
        return "regulation_b"
    return "stock" if explainer in BUILT_IN else "imported"


def winners(run_id: int) -> Document:
    query = "SELECT figures FROM findings WHERE run_id = :run AND check_name = 'recommendation'"
    cells = [cell for (figures,) in read(query, run_id) for cell in json.loads(figures)["winners"]]
    return {
        "winners": [
            {"position": n, "explainer": text(explainer), "neighbourhood": text(neighbourhood)}
            for n, (explainer, neighbourhood) in enumerate(cells)
        ]
    }
