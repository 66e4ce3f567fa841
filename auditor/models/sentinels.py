"""The number that stood for a missing value in training, which XGBoost's own files do not keep."""

import math
import re
from collections.abc import Sequence

import pandas as pd

from auditor.data.columns import Column
from auditor.errors import UsageError
from auditor.models.base import Model

_NINES = re.compile(r"-9+(\.9+)?|9{3,}(\.9+)?")


def parse_missing(given: float | str | None) -> float | None:
    """None where nothing was said, and where it was said that only a blank is missing."""
    if given is None or str(given).casefold() in ("none", "nan"):
        return None
    try:
        if math.isfinite(number := float(given)):
            return number
    except (TypeError, ValueError):
        pass
    raise UsageError(f"--missing takes a number or the word none, not {given!r}.")


def check_no_sentinel(model: Model, reference: pd.DataFrame, inputs: Sequence[Column]) -> None:
    if not model.forgets_missing:
        return
    for name in (each.name for each in inputs if each.kind == "number" and not each.categories):
        if sentinel := _sentinel(reference[name].dropna()):
            raise UsageError(
                f"Column {name!r} holds {sentinel}, and an XGBoost file or Booster does not record "
                f"whether that stood for a missing value; give --missing {sentinel} if it was "
                "trained so, or else --missing none."
            )


def _sentinel(values: "pd.Series[float]") -> str | None:
    """By custom, a run of nines at one end of a column, or -1 as its only negative value."""
    if values.empty:
        return None
    if set(values[values < 0]) == {-1}:
        return "-1"
    ends = (str(end).removesuffix(".0") for end in (values.min(), values.max()))
    return next(filter(_NINES.fullmatch, ends), None)
