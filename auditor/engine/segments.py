"""The groups of an audited table's rows, by their values in one column."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from auditor.data.features import FeatureSpec
from auditor.engine.record_ids import plain_ids
from auditor.method.groups import MOST_BANDS, quartile_cuts
from auditor.store.erasure import FEWEST_IN_A_GROUP

MOST_GROUPS = 50


@dataclass(frozen=True)
class Grouping:
    description: FeatureSpec
    groups: "pd.Series[str]"
    """Each row's group, in the reader's words."""
    quartiles: dict[str, str] = field(default_factory=dict)
    """Where groups are ranges of a number, the name that each keeps from run to run."""

    @classmethod
    def of(
        cls, about: FeatureSpec, values: "pd.Series[str]", rows: pd.DataFrame, is_input: bool
    ) -> "Grouping":
        """Many numbers are cut into quartiles, and rare levels pooled. No label is one person's."""
        numbers, persons = pd.to_numeric(values, errors="coerce"), _persons(rows)
        are_codes = bool(about.wording or about.levels) or (is_input and not about.numeric)
        if numbers.nunique() > MOST_BANDS and numbers.count() == values.count() and not are_codes:
            cuts = quartile_cuts(
                _once_per_person(numbers, persons).to_numpy(float), FEWEST_IN_A_GROUP
            )
            labels = _band_labels(cuts)
            bands = pd.Series(
                np.array(labels, object)[np.searchsorted(cuts, numbers)], values.index
            )
            quartiles = {name: f"band {n} of {len(labels)}" for n, name in enumerate(labels, 1)}
            return cls(about, bands.where(numbers.notna(), "missing"), quartiles)
        said = values.map({value: about.say(value) for value in values.dropna().unique()})
        said = said.astype(object).fillna("missing")
        counts = _once_per_person(said, persons).value_counts()
        common = counts.index[counts >= FEWEST_IN_A_GROUP][:MOST_GROUPS]
        return cls(about, said.where(said.isin(common), "all others"))


def _persons(rows: pd.DataFrame) -> "pd.Series[str]":
    """Whose each row is: its subject's, or else its record's."""
    records = plain_ids(rows["record_id"])
    if "subject" not in rows:
        return records
    subjects = plain_ids(rows["subject"]).fillna("")
    return subjects.where(subjects != "", records)


def _once_per_person(values: "pd.Series[Any]", persons: "pd.Series[str]") -> "pd.Series[Any]":
    """Someone who was decided many times is still one person."""
    return values[~pd.DataFrame({"value": values, "person": persons}).duplicated()]


def _band_labels(cuts: list[float]) -> list[str]:
    ends = [f"{cut:.15g}" for cut in cuts]
    if not ends:
        return ["any number"]
    between = (f"over {low} to {high}" for low, high in pairwise(ends))
    return [f"up to {ends[0]}", *between, f"over {ends[-1]}"]
