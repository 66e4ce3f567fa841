"""Cells such as `007` and `NA`, which a CSV file cannot mark as levels, numbers or missing."""

from collections.abc import Sequence

import pandas as pd

from auditor.data.columns import Column
from auditor.data.readers import Lookalikes
from auditor.errors import TableError
from auditor.models.adapters.scikit_columns import unwrap
from auditor.models.base import Model, library_of

_MOST_NAMED = 8


def is_open(column: Column) -> bool:
    """Whether nothing is known of it that says how to read such cells."""
    return column.kind in (None, "text") and not (column.dtype or column.levels or column.verbatim)


def never_missing(model: Model | None, names: Sequence[str]) -> set[str]:
    """CatBoost refuses a missing category, so an `NA` that it was trained on was a level."""
    step = unwrap(model.estimator) if model else None
    if step is None or library_of(step) != "catboost":
        return set()
    places = set(step.get_cat_feature_indices())
    return {name for place, name in enumerate(names) if place in places}


def refuse_open_levels(frame: pd.DataFrame, found: Lookalikes) -> None:
    """Among numbers or dates, `NA` is missing beyond doubt."""
    if found.padded:
        raise TableError(
            f"The reference has numbers with leading zeros in {_named(found.padded)}, and the "
            'model does not say how it takes them; in the feature file, say kind = "text" for '
            'codes such as 007, or else kind = "number".'
        )
    if words := [name for name in found.missing_words if pd.api.types.is_string_dtype(frame[name])]:
        raise TableError(
            f"The reference has a word such as NA or None in {_named(words)}, and the model does "
            'not say how it takes it; in the feature file, say kind = "text" if it is a level, '
            "or list the other levels if it means missing."
        )


def _named(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(map(repr, names[:_MOST_NAMED])) + more
