"""The attributions that a firm made itself, summed to one importance for each feature."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from auditor.data.columns import Column, label_column
from auditor.data.features import FeatureSpec
from auditor.data.names import column_named, folded, record_column, words_in
from auditor.data.readers import Table, header, read_table
from auditor.errors import TableError
from auditor.notation import UNSTATED, Notation

_VALUE_NAMES = ("importance", "attribution", "shap_value", "value")
_NOT_A_LEVEL = re.compile(r" (shap|lime|value|importance|attribution|contribution|rank)$")
_ENCODER_PREFIX = re.compile(r"^\w+?__")


def read_attributions(
    source: Any,
    features: Sequence[FeatureSpec],
    id_column: str | None,
    classes: Sequence[str],
    notation: Notation = UNSTATED,
    inputs: Sequence[Column] = (),
) -> pd.DataFrame:
    """Importance by feature, NaN where none was given. Encoded columns are summed.

    A table's rows are indexed by record id. A `shap.Explanation` has no ids: its rows are those of
    the audited table, indexed by row number, and where it has one layer for each class, by class.
    Without names, its columns are the model's `inputs`.
    """
    if hasattr(source, "feature_names") and hasattr(source, "base_values"):
        wide = _from_shap(source, inputs, classes)
    else:
        wide = _from_table(source, features, id_column, notation)
    if np.isinf(wide.to_numpy(float)).any():
        raise TableError("The attributions hold an infinite value.")
    owners = _owners(wide.columns, features)
    if unknown := [name for name in wide.columns if name not in owners]:
        raise TableError(f"The attributions name {unknown[0]!r}, which is no feature of the model.")
    summed = wide.astype(float).T.groupby(owners.__getitem__).sum(min_count=1).T
    return summed.reindex(columns=[feature.name for feature in features])


def _from_shap(explanation: Any, inputs: Sequence[Column], classes: Sequence[str]) -> pd.DataFrame:
    values = np.asarray(explanation.values, float)
    names = explanation.feature_names
    if names is None:
        names = [column.name for column in inputs]
    if values.shape[1:] == (len(names),):
        return pd.DataFrame(values, columns=list(names))
    if values.shape[1:] != (len(names), len(classes)):
        raise TableError(
            f"The explanation has shape {values.shape}, not rows by {len(names)} features; "
            "give it the feature_names of its columns."
        )
    index = pd.MultiIndex.from_product([range(len(values)), classes])
    return pd.DataFrame(values.transpose(0, 2, 1).reshape(-1, len(names)), index, list(names))


def _from_table(
    table: Table, features: Sequence[FeatureSpec], id_column: str | None, notation: Notation
) -> pd.DataFrame:
    names = header(table)
    key = record_column(names, id_column, "attributions")
    feature, value = column_named(names, ["feature"]), column_named(names, _VALUE_NAMES)
    if feature and value:
        wanted = [label_column(key), label_column(feature), Column(name=value, kind="number")]
        long = read_table(table, wanted, rest=False, notation=notation)
        _check_unique(long, [key, feature])
        # A feature that a record leaves out had no effect, but a blank value is not known.
        return long.set_index([key, feature])[value].unstack(fill_value=0)
    inputs = _owners((name for name in names if name != key), features)
    if not inputs:
        raise TableError(
            "The attributions need the columns feature and value, or a column for each feature."
        )
    _refuse_values_among(inputs, features)
    wanted = [label_column(key), *(Column(name=name, kind="number") for name in inputs)]
    wide = read_table(table, wanted, rest=False, notation=notation)
    _check_unique(wide, [key])
    return wide.set_index(key)


def _refuse_values_among(owners: dict[str, str], features: Sequence[FeatureSpec]) -> None:
    """`income` beside `income_shap` would be summed, as if they were parts of one attribution."""
    real = {folded(column) for feature in features for column in feature.columns}
    shares = Counter(owners.values())
    for name, owner in owners.items():
        if shares[owner] > 1 and folded(name) not in real and _NOT_A_LEVEL.search(words_in(name)):
            raise TableError(
                f"The attributions have {name!r} beside another column for {owner!r}; "
                "keep only the one that holds the attribution."
            )


def _owners(names: Iterable[Any], features: Sequence[FeatureSpec]) -> dict[Any, str]:
    """The feature, if any, behind each name such as `housing_own` or `cat__housing_own`."""
    known = {
        folded(spelling): feature.name
        for feature in features
        for spelling in (*feature.aliases, feature.title, *feature.columns, feature.name)
    }
    found = {name: [known[stem] for stem in _stems(str(name)) if stem in known] for name in names}
    return {name: owners[0] for name, owners in found.items() if owners}


def _stems(name: str) -> Iterator[str]:
    for text in (folded(name), _ENCODER_PREFIX.sub("", folded(name))):
        text = text.removeprefix("missingindicator_")
        yield from (text[: cut.start()] for cut in reversed([*re.finditer(r"[_=: ]|$", text)]))


def _check_unique(frame: pd.DataFrame, key: list[str]) -> None:
    if (repeated := frame.duplicated(key)).any():
        raise TableError(
            f"Row {repeated.argmax()} of the attributions repeats its {' and '.join(key)}."
        )
