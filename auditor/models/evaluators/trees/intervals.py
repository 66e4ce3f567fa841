"""Gives codes to any number that a formula may yield: the intervals between the thresholds."""

from copy import copy

import numpy as np

from auditor.method.space import Codes, Floats
from auditor.models.evaluators.base import UnsupportedError
from auditor.models.evaluators.encoding import EncodingTable, Extension
from auditor.models.evaluators.trees.ensemble import Ensemble, Matrix


class Intervals:
    """Each encoded column of a derived feature becomes a feature of its own, before the others."""

    def __init__(self, ensemble: Ensemble, table: EncodingTable) -> None:
        self._recomputed, self._ends = table.recomputed, []
        self._columns = columns = [column for each in table.recomputed for column in each.columns]
        values, features = list(table.columns), table.features + len(columns)
        for place, column in enumerate(columns):
            # An interval's upper end goes the way of all its numbers. NumPy sorts NaN last.
            self._ends.append(np.union1d(_thresholds(ensemble, column), [np.inf, np.nan]))
            values[column], features[column] = self._ends[-1], place
        self.table = EncodingTable.of(values, features)

    def including(self, more: Extension) -> tuple["Intervals", dict[int, Matrix]]:
        """With it come the new numbers of `table`, in which a derived column gains none."""
        wider = copy(self)
        wider._recomputed = more.recomputed
        return wider, {c: own for c, own in more.columns.items() if c not in self._columns}

    def put_before(self, rows: Codes) -> Codes:
        """The rows as `table` takes them."""
        if not self._ends:
            return rows
        numbers = (column for each in self._recomputed for column in each(rows).T)
        codes = (ends.searchsorted(own) for ends, own in zip(self._ends, numbers, strict=True))
        return np.hstack([*(each[:, None] for each in codes), rows], dtype=np.int32)


def _thresholds(ensemble: Ensemble, column: int) -> Floats:
    trees = [tree for group in ensemble.groups for tree in group]
    if any(tree.column[node] == column for tree in trees for node in tree.categories):
        raise UnsupportedError("it takes the result of a formula for a category")
    return np.concatenate([t.threshold[(t.column == column) & (t.left >= 0)] for t in trees])
