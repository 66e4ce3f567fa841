"""An ensemble as a scikit-learn classifier that takes rows of codes."""

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from auditor.method.batching import batches
from auditor.method.space import Codes, Space
from auditor.models.evaluators.base import WholeModel
from auditor.models.evaluators.encoding import EncodingTable
from auditor.models.evaluators.trees.binning import binned
from auditor.models.evaluators.trees.bins import Columns
from auditor.models.evaluators.trees.ensemble import Ensemble, Matrix, Tree
from auditor.models.evaluators.trees.intervals import Intervals
from auditor.models.evaluators.trees.masks import Masks
from auditor.models.evaluators.trees.walks import Walks

VALUES_AT_ONCE = 1 << 17
"""So that their bins are still in the processor's cache when the trees read them."""


class LeafSums:
    """Adds up a group of trees in their own order, so that the sums are rounded as the model's."""

    def __init__(self, trees: Sequence[Tree], table: EncodingTable, mask_bytes: int) -> None:
        on_bins = binned(trees, table)
        masks_pay = Masks.size(on_bins) <= mask_bytes and Masks.cost(on_bins) < Walks.cost(on_bins)
        self.leaves = Masks(on_bins) if masks_pay else Walks(on_bins)
        self.cost = self.leaves.cost(on_bins)
        self.bins = on_bins.bins

    def including(self, new: Columns) -> "LeafSums":
        wider = copy(self)
        wider.bins = self.bins.including(new)
        return wider

    def __call__(self, rows: Codes, start: Matrix) -> Matrix:
        sums = np.full((len(rows), len(start)), start)
        for part in batches(len(rows), rows.shape[1], VALUES_AT_ONCE):
            self.leaves.add(self.bins.of(rows[part]), sums[part])
        return sums


class CompiledEnsemble(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """It changes nothing once built, so threads can share it."""

    def __init__(
        self, model: Any, ensemble: Ensemble, table: EncodingTable, mask_bytes: int
    ) -> None:
        share, self._intervals = mask_bytes // len(ensemble.groups), Intervals(ensemble, table)
        self.groups = [LeafSums(trees, self._intervals.table, share) for trees in ensemble.groups]
        self._table, self.rounding = table, ensemble.rounding
        self.classes_ = getattr(model, "classes_", None)
        self._starts = np.split(ensemble.start, len(self.groups))
        self._probabilities = ensemble.probabilities
        self._gives_margins = hasattr(model, "decision_function")

    def including(self, whole: WholeModel, space: Space) -> "CompiledEnsemble":
        wider = copy(self)
        wider._intervals, new = self._intervals.including(self._table.extension(whole, space))
        wider.groups = [group.including(new) for group in self.groups]
        return wider

    def predict_proba(self, rows: Codes) -> Matrix:
        return self._probabilities(self._sums(rows))

    # A calibrator prefers margins, so they are offered only where the model offers them.
    @available_if(lambda self: self._gives_margins)  # type: ignore[untyped-decorator]
    def decision_function(self, rows: Codes) -> Matrix:
        sums = self._sums(rows)
        return sums[:, 0] if sums.shape[1] == 1 else sums

    def _sums(self, rows: Codes) -> Matrix:
        rows = self._intervals.put_before(rows)
        pairs = zip(self.groups, self._starts, strict=True)
        return np.hstack([group(rows, start) for group, start in pairs])
