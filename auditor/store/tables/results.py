"""A prediction, and everything that is stored about it."""

from typing import Any

from sqlalchemy import Boolean, Column, Index, LargeBinary, Table, UniqueConstraint

from auditor.store.tables.base import estimate, key, link, metadata, required
from auditor.store.types import Id, Integer, Json, Real, Text, Timestamp

predictions = Table(
    "predictions",
    metadata,
    key("id", Id),
    link("run_id", "runs"),
    required("row_number", Integer),
    required("record_id", Text),
    Column("subject", Text),
    required("audited_at", Timestamp),
    required("inputs", Json),
    Column("failure", Text),  # Why the row could not be audited.
    Column("decision", Text),
    Column("score", Real),  # For the policy's positive class, or else for the decision.
    required("weight", Real),  # The rows of the audited table that it stands for.
    Column("decided_at", Timestamp),
    Column("logged_decision", Text),
    Column("logged_score", Real),
    Column("replays", Boolean),
    Column("outcome", Text),
    Column("segments", Json),
    Column("locality", Real),
    Column("ceiling_sufficiency", Real),
    Column("ceiling_necessity", Real),
    Column("rule_search", Json),
    Column("model_rows", Integer),
    UniqueConstraint("run_id", "row_number"),
    Index(None, "record_id"),
    Index(None, "subject"),
)

DETAILS: dict[str, Table] = {}
"""The tables whose rows belong to one prediction."""


def _detail(name: str, *columns: Any) -> Table:
    owner = link("prediction_id", "predictions", primary_key=True)
    DETAILS[name] = Table(name, metadata, owner, *columns, sqlite_with_rowid=False)
    return DETAILS[name]


scores = _detail(
    "scores",
    key("feature", Text),
    Column("value", Text),
    Column("oddity", Text),  # missing, unseen or out of range
    *estimate("sufficiency"),
    *estimate("necessity"),
    *estimate("effect"),
    Column("undefined", Text),
    Column("reason_rank", Integer),
    required("both_outside", Integer),
    required("reversed", Integer),
    required("decisive", Integer),
    required("both_inside", Integer),
)

feature_sets = _detail(
    "feature_sets",
    key("kind", Text),  # sufficient or necessary
    required("features", Json),
    *estimate("score"),
)

neighbourhoods = _detail(
    "neighbourhoods",
    key("name", Text),
    required("size", Integer),
    required("outside", Integer),
    required("content", LargeBinary),
)

explanations = _detail(
    "explanations",
    key("explainer", Text),
    key("neighbourhood", Text),
    Column("failure", Text),
    Column("fit", Real),
    Column("stability", Real),
)

importances = _detail(
    "importances",
    key("explainer", Text),
    key("neighbourhood", Text),
    key("feature", Text),
    required("importance", Real),
)

agreement = _detail(
    "agreement",
    key("explainer", Text),
    key("neighbourhood", Text),
    key("group_size", Integer),
    Column("tau_sufficiency", Real),
    Column("tau_necessity", Real),
)

rules = _detail(
    "rules",
    key("rank", Integer),
    required("strength", Integer),
    required("conditions", Text),
    required("same_count", Integer),
    required("other_count", Integer),
    required("expected_other", Real),
    required("p_value", Real),
    *estimate("precision"),
    required("reliable", Boolean),
)

# A value; or a range of numbers, NULL at an open end; or, with all three NULL, a missing value.
rule_conditions = _detail(
    "rule_conditions",
    key("rank", Integer),
    key("feature", Text),
    Column("value", Text),
    Column("low", Real),
    Column("high", Real),
)

unseen_combinations = _detail(
    "unseen_combinations",
    key("rank", Integer),
    required("conditions", Text),
    required("expected", Real),
)

changes = _detail(
    "changes",
    key("rank", Integer),
    key("feature", Text),
    Column("value", Text),
    required("decision", Text),
)

# A principal reason that was not sent has the verdict "left out".
sent_reasons = _detail(
    "sent_reasons",
    key("rank", Integer),
    Column("reason", Text),
    Column("feature", Text),
    required("verdict", Text),
)
