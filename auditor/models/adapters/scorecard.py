"""optbinning's Scorecard, which decides by its probabilities or by its points."""

from typing import Any

import numpy as np
import pandas as pd

from auditor.data.columns import Column
from auditor.errors import ModelError
from auditor.models.base import Labels, Model, Rows, Scores, class_name, encoded, versions


class ScorecardModel(Model):
    def __init__(self, card: Any) -> None:
        if card.estimator_ is None:
            raise ModelError("The model (Scorecard) has not been fitted.")
        if not hasattr(card.estimator_, "classes_"):
            raise ModelError(
                "The scorecard's target is continuous; only classifiers can be audited."
            )
        self._card = card
        self.classes = tuple(map(class_name, card.estimator_.classes_))
        self.libraries = versions("optbinning", "sklearn", "numpy", "pandas")
        binning = card.binning_process_
        self.columns = tuple(
            _column(str(name), binning.get_binned_variable(name))
            for name in binning.get_support(names=True)
        )
        self.width = len(self.columns)

    def labels(self, rows: Rows) -> Labels:
        return np.asarray(self._card.predict(self._completed(rows)))

    def scores(self, rows: Rows) -> Scores:
        if hasattr(self._card.estimator_, "predict_proba"):
            return np.asarray(self._card.predict_proba(self._completed(rows)))
        margins = self._card.decision_function(self._completed(rows))
        return np.column_stack([-margins, margins])

    def check_policy(self, positive: str | None, threshold: float | None) -> None:
        if hasattr(self._card.estimator_, "predict_proba") and (threshold or 0) > 1:
            raise ModelError(
                f"--threshold {threshold:g} is no probability; for a cut-off in points, "
                "give the scorecard as FILE:score, or in Python as card.score."
            )

    def _completed(self, rows: pd.DataFrame) -> pd.DataFrame:
        """It asks even for the variables that it did not select, and never reads them."""
        return rows.reindex(columns=self._card.binning_process_.variable_names)


class PointsModel(ScorecardModel):
    """The points are the score of the class that they rise with."""

    def __init__(self, card: Any) -> None:
        super().__init__(card)
        # Unscaled points are log odds of the second class. Scaling turns them round by default.
        rise_with_second = card.scaling_method is None or card.reverse_scorecard
        self._signs = np.array([-1.0, 1.0] if rise_with_second else [1.0, -1.0])
        self._favoured = class_name(card.estimator_.classes_[int(rise_with_second)])

    def scores(self, rows: Rows) -> Scores:
        return np.outer(self._card.score(self._completed(rows)), self._signs)

    def check_policy(self, positive: str | None, threshold: float | None) -> None:
        if threshold is None or positive != self._favoured:
            raise ModelError(
                f"The scorecard's points rise with class {self._favoured!r}, so give --positive "
                f"{self._favoured} and, as --threshold, the fewest points that get that decision."
            )


def _column(name: str, binning: Any) -> Column:
    if binning.dtype != "categorical":
        return Column(name=name, kind="number")
    return encoded(name, [level for levels in binning.splits for level in levels])
