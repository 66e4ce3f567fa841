"""The shap, lime and dice-ml libraries, left to sample for themselves.

None of them takes text, missing values and mixed types as they come, so each sees plain numbers.
What it makes up is moved to the nearest value of the reference before the model is asked.
"""

import contextlib
import io
import random
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

from auditor.errors import AuditorError
from auditor.method.audited_row import AuditedRow
from auditor.method.batching import batches
from auditor.method.explainers import STANDARD, Explanation
from auditor.method.space import Codes, Floats

BACKGROUND_ROWS = 100
TRAINING_ROWS = 5000
COUNTERFACTUALS = 200
NONE_FOUND = "no counterfactual was found"


def stock_explanations(audited: AuditedRow, purpose: str) -> list[Explanation]:
    """One explanation from each library. One that fails on this row is recorded as that."""
    explanations = []
    for name, explain in (("shap", _shap), ("lime", _lime), ("dice", _dice)):
        rng = audited.rng(f"{purpose} stock {name}")
        try:
            with _contained(int(rng.integers(2**31))):
                explanations.append(explain(audited, rng))
        except AuditorError:
            raise
        except Exception as error:
            failure = f"the library raised {type(error).__name__}: {str(error)[:200]}"
            explanations.append(Explanation(name, STANDARD, None, failure))
    return explanations


@contextlib.contextmanager
def _contained(seed: int) -> Iterator[None]:
    """The libraries print, warn, and use and reseed both global generators."""
    states = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed)
    sink = io.StringIO()
    try:
        with (
            contextlib.redirect_stdout(sink),
            contextlib.redirect_stderr(sink),
            warnings.catch_warnings(action="ignore"),
        ):
            yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])


def _sample(audited: AuditedRow, count: int, rng: np.random.Generator) -> Codes:
    reference = audited.space.reference
    return reference[rng.choice(len(reference), min(count, len(reference)), replace=False)]


def _shap(audited: AuditedRow, rng: np.random.Generator) -> Explanation:
    import shap

    background = _sample(audited, BACKGROUND_ROWS, rng)
    # As the library does with real rows, leave out features that the background never varies.
    varies = (background != audited.row).any(axis=0)

    def worth(masks: Floats) -> Floats:
        def mean_output(part: slice) -> Floats:
            rows = np.where(masks[part, None] > 0, audited.row, background)
            outputs = audited.output(rows.reshape(-1, len(varies))).reshape(-1, len(background))
            return np.asarray(outputs.mean(axis=1))

        return np.concatenate([mean_output(part) for part in batches(len(masks), background.size)])

    explainer = shap.KernelExplainer(worth, np.zeros((1, len(varies))))
    values = explainer.shap_values(varies.astype(float), l1_reg=0, silent=True)
    return Explanation("shap", STANDARD, np.asarray(values, float))


class _Numbers:
    """Rows as plain numbers and back. A missing number lies below all the others."""

    def __init__(self, audited: AuditedRow) -> None:
        self._audited = audited
        self.positions: dict[int, Floats] = {}
        self._grids: dict[int, Codes] = {}
        for feature, scaled in audited.cache.standardised.items():
            seen = np.unique(audited.space.reference[:, feature])
            numbers = np.asarray(audited.space.features[feature].numbers)
            self.positions[feature] = np.where(np.isnan(numbers), scaled[seen].min() - 1, scaled)
            self._grids[feature] = seen[self.positions[feature][seen].argsort(kind="stable")]

    def of(self, rows: Codes) -> Floats:
        numbers = rows.astype(float)
        for feature, positions in self.positions.items():
            numbers[:, feature] = positions[rows[:, feature]]
        return numbers

    def nearest(self, numbers: Floats) -> Codes:
        rows = numbers.astype(np.int32)
        for feature, grid in self._grids.items():
            column, own = numbers[:, feature], self._audited.row[feature]
            steps = self.positions[feature][grid]
            snapped = grid[np.searchsorted((steps[1:] + steps[:-1]) / 2, column)]
            # dice-ml keeps numbers in single precision.
            is_own = np.isclose(column, self.positions[feature][own], rtol=1e-6, atol=1e-9)
            rows[:, feature] = np.where(is_own, own, snapped)
        return rows


def _lime(audited: AuditedRow, rng: np.random.Generator) -> Explanation:
    from lime.lime_tabular import LimeTabularExplainer

    numbers, width = _Numbers(audited), audited.space.width
    training = numbers.of(_sample(audited, TRAINING_ROWS, rng))
    own = numbers.of(audited.row[None])[0]
    explainer = LimeTabularExplainer(
        training,
        categorical_features=[j for j in range(width) if j not in numbers.positions],
        random_state=int(rng.integers(2**31)),
    )

    def both_sides(samples: Floats) -> Floats:
        outputs = audited.output(numbers.nearest(samples))
        return np.column_stack([1 - outputs, outputs])

    found = explainer.explain_instance(own, both_sides, labels=(1,), num_features=width)
    slopes = np.array([weight for _, weight in sorted(found.local_exp[1])])
    # Each slope is that of being in the row's bin, which counts for little if nearly all are.
    bins = explainer.discretizer.discretize
    contribution = slopes * (bins(training) != bins(own)).mean(axis=0)
    return Explanation("lime", STANDARD, slopes, fit=float(found.score), contribution=contribution)


class _DiceModel:
    """Shows dice-ml a classifier of two classes: 1 inside, 0 outside."""

    def __init__(self, audited: AuditedRow) -> None:
        self._audited, self._numbers = audited, _Numbers(audited)
        self.names = [f"f{feature}" for feature in range(audited.space.width)]
        self.continuous = [self.names[feature] for feature in self._numbers.positions]
        self._categories = [name not in self.continuous for name in self.names]

    def frame(self, rows: Codes) -> pd.DataFrame:
        # The row's own level is -1, because its code may change between batches.
        own = (rows == self._audited.row) & self._categories
        frame = pd.DataFrame(np.where(own, -1, self._numbers.of(rows)), columns=self.names)
        levels = frame.columns[self._categories]
        return frame.astype(dict.fromkeys(levels, int)).astype(dict.fromkeys(levels, str))

    def rows(self, frame: pd.DataFrame) -> Codes:
        rows = self._numbers.nearest(frame[self.names].astype(float).to_numpy())
        return np.where(rows < 0, self._audited.row, rows)

    def predict_proba(self, frame: pd.DataFrame) -> Floats:
        inside = self._audited.inside(self.rows(frame))
        return np.column_stack([~inside, inside]).astype(float)


def _dice(audited: AuditedRow, rng: np.random.Generator) -> Explanation:
    import dice_ml
    from raiutils.exceptions import UserConfigValidationException

    model = _DiceModel(audited)
    training = model.frame(
        np.concatenate([audited.row[None], _sample(audited, TRAINING_ROWS, rng)])
    )
    data = dice_ml.Data(
        dataframe=training.assign(inside=np.arange(len(training)) % 2),
        continuous_features=model.continuous,
        continuous_features_precision=dict.fromkeys(model.continuous, 6),
        outcome_name="inside",
    )
    explainer = dice_ml.Dice(data, dice_ml.Model(model, backend="sklearn"), method="random")
    try:
        # No `random_seed`: it reseeds before each feature, which ties all their draws together.
        found = explainer.generate_counterfactuals(
            training.head(1),
            total_CFs=COUNTERFACTUALS,
            desired_class=0,
            posthoc_sparsity_param=None,
        )
    except UserConfigValidationException as error:
        if "No counterfactuals found" not in str(error):
            raise
        return Explanation("dice", STANDARD, None, NONE_FOUND)
    rows = model.rows(found.cf_examples_list[0].final_cfs_df)
    rows = rows[~audited.inside(rows)]
    if not len(rows):
        return Explanation("dice", STANDARD, None, NONE_FOUND)
    return Explanation("dice", STANDARD, (rows != audited.row).mean(axis=0))
