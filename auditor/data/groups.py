"""The groups that the feature file draws: bands of a number, and the control group."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd

from auditor.data.columns import Column, label_column
from auditor.data.features import FeatureSpec
from auditor.data.readers import Table, read_table
from auditor.errors import UsageError
from auditor.method.space import Floats, Ints
from auditor.notation import Notation


@dataclass(frozen=True)
class Bands:
    cuts: Sequence[float]
    names: list[str]
    keys: list[str]
    side: Literal["left", "right"]
    """The band that a number on a cut belongs to."""

    def of(self, numbers: Floats) -> Ints:
        return np.searchsorted(self.cuts, numbers, self.side)

    def named(self, control: str) -> str | None:
        """The band that has this name, or holds this number."""
        if np.isnan(number := pd.to_numeric(control, errors="coerce")):
            return control if control in self.names else None
        return self.names[int(self.of(np.array([number]))[0])]


def declared_bands(cuts: Sequence[float]) -> Bands:
    """Each cut begins a band, as a law's "62 and over" does."""
    ends = [f"{cut:.15g}" for cut in cuts]
    between = (f"{low} to under {high}" for low, high in pairwise(ends))
    names = [f"under {ends[0]}", *between, f"{ends[-1]} and over"]
    return Bands(cuts, names, names, "right")


def quartile_bands(cuts: Sequence[float]) -> Bands:
    ends = [f"{cut:.15g}" for cut in cuts]
    between = (f"over {low} to {high}" for low, high in pairwise(ends))
    names = [f"up to {ends[0]}", *between, f"over {ends[-1]}"] if ends else ["any number"]
    return Bands(cuts, names, [f"band {n + 1} of {len(names)}" for n in range(len(names))], "left")


def as_segment(entry: FeatureSpec) -> FeatureSpec:
    """Settles an entry that is no input."""
    kind = "number" if entry.bands else "category"
    return entry.model_copy(update={"columns": (entry.name,), "kind": kind})


def group_columns(entry: FeatureSpec) -> list[Column]:
    """How to read an entry's groups from a table, where it is no input."""
    if entry.probabilities or entry.bands:
        names = entry.probabilities.values() or entry.columns[:1]
        return [Column(name=name, kind="number") for name in names]
    return [label_column(entry.columns[0])]


def check_groups(
    entries: Sequence[FeatureSpec], inputs: pd.DataFrame, reference: Table, notation: Notation
) -> None:
    for entry in (each for each in entries if each.bands or each.control or each.probabilities):
        if entry.columns and entry.columns[0] in inputs:
            values = set(entry.texts(inputs))
        elif entry.probabilities:
            values = set()
        else:
            entry = as_segment(entry)
            column = read_table(reference, group_columns(entry), rest=False, notation=notation)
            values = set(entry.texts(column))
        if fault := _fault(entry, values):
            raise UsageError(f"In the feature file, {entry.name!r} {fault}.")


def _fault(entry: FeatureSpec, values: set[str | None]) -> str | None:
    if entry.probabilities:
        if entry.bands or values:
            return "has probabilities, so it can have no bands and cannot be an input"
        is_known = entry.control in (None, *entry.probabilities)
        return None if is_known else "has a control that is not among its probabilities"
    if entry.bands and entry.kind != "number":
        return "has bands, which need numbers"
    if entry.control is None:
        return None
    if entry.bands:
        is_known = bool(declared_bands(entry.bands).named(entry.control))
        return None if is_known else "has a control that is neither a number nor one of its bands"
    is_known = entry.control in {*values, *(entry.wording.get(each or "") for each in values)}
    return None if is_known else "has a control that no row of the reference holds"
