"""The tables of a prediction, whose columns are the fields of the records in `store.results`."""

from sqlalchemy import Index, Table, UniqueConstraint

from auditor.store import results
from auditor.store.tables.base import columns_of, key, link, metadata
from auditor.store.types import Id

DETAILS: dict[str, Table] = {}
"""The tables whose rows belong to one prediction."""


def _detail(name: str, record: type, *keys: str) -> Table:
    columns = [link("prediction_id", "predictions", primary_key=True), *columns_of(record, keys)]
    DETAILS[name] = Table(name, metadata, *columns, sqlite_with_rowid=False)
    return DETAILS[name]


_CELL = ("explainer", "neighbourhood")

scores = _detail("scores", results.Score, "feature")
feature_sets = _detail("feature_sets", results.FeatureSet, "kind")
neighbourhoods = _detail("neighbourhoods", results.PackedNeighbourhood, "name")
explanations = _detail("explanations", results.Explanation, *_CELL)
importances = _detail("importances", results.Importance, *_CELL, "feature")
agreement = _detail("agreement", results.Agreement, *_CELL, "group_size")
rules = _detail("rules", results.StoredRule, "rank")
rule_conditions = _detail("rule_conditions", results.RuleCondition, "rank", "feature")
unseen_combinations = _detail("unseen_combinations", results.UnseenCombination, "rank")
changes = _detail("changes", results.Change, "rank", "feature")
curves = _detail("curves", results.OwnCurve, "feature")
changed_columns = _detail("changed_columns", results.ChangedColumn, "rank", "column_name")
sent_reasons = _detail("sent_reasons", results.SentReason, "rank")

predictions = Table(
    "predictions",
    metadata,
    key("id", Id),
    link("run_id", "runs"),
    *columns_of(results.Prediction, without=["id", "run_id", *DETAILS]),
    UniqueConstraint("run_id", "row_number"),
    Index(None, "record_id"),
    Index(None, "subject"),
)
