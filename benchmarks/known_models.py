"""Tables and models whose right explanation is known, on the method's own rows of codes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from xgboost import XGBClassifier

from auditor.method.draws import IndependentDraws
from auditor.method.shapley import shapley_by_row
from auditor.method.space import Feature, Space

MOST_REFERENCE_ROWS = 8000
BACKGROUND_ROWS = 400


@dataclass(frozen=True)
class Table:
    space: Space
    labels: np.ndarray
    """Of the reference."""
    unseen: np.ndarray
    """Real rows that are not in the reference."""
    values: list

    @classmethod
    def of(cls, inputs, labels):
        """Seven rows in ten are the reference. A last feature is noise, which no model sees."""
        rng = np.random.default_rng(0)
        order = rng.permutation(len(inputs))[: round(MOST_REFERENCE_ROWS / 0.7)]
        inputs = inputs.iloc[order].assign(ignored=rng.integers(2, size=len(order)))
        count = round(0.7 * len(order))
        features, columns, values = [], [], []
        for name, column in inputs.items():
            known = column.iloc[:count].drop_duplicates().sort_values()
            values.append(pd.Index(pd.concat([known, column]).drop_duplicates()))
            numbers = values[-1].to_numpy(float) if column.dtype.kind in "if" else None
            features.append(Feature(name, len(values[-1]), numbers))
            columns.append(values[-1].get_indexer(column).astype(np.int32))
        rows, labels = np.column_stack(columns), pd.factorize(labels.iloc[order][:count], True)[0]
        return cls(Space(tuple(features), rows[:count]), labels, rows[count:], values)

    @cached_property
    def encodings(self):
        """For each feature but the last, its columns by code: standardised, or one-hot."""
        tables = []
        for feature, column in zip(self.space.features[:-1], self.space.reference.T, strict=False):
            if feature.numbers is None:
                tables.append(np.eye(feature.size))
            else:
                numbers = pd.Series(feature.numbers)
                numbers = numbers.fillna(numbers[column].median()).to_numpy()
                scaled = (numbers - numbers[column].mean()) / (numbers[column].std() or 1)
                tables.append(scaled[:, None])
        return tables

    def matrix(self, rows):
        return _encode(self.encodings, rows)

    def column(self, name, rows):
        feature = [each.name for each in self.space.features].index(name)
        return self.values[feature][rows[:, feature]]


def _encode(encodings, rows):
    return np.hstack([each[codes] for each, codes in zip(encodings, rows.T, strict=False)])


def breast_cancer():
    return Table.of(*load_breast_cancer(return_X_y=True, as_frame=True))


def read_tables(folder):
    def read(name, target, *dropped, **options):
        table = pd.read_csv(folder / f"{name}.csv", **options).drop(columns=list(dropped))
        labels = table.pop(target)
        return Table.of(table, labels > 0 if name == "heart" else labels)

    return {
        "german": read("german", "risk", "application_id"),
        "adult": read("adult", "income", "education_num"),  # It is tied to `education`.
        "heart": read("heart", "Target", index_col=0, na_values="?"),
        "diabetes": read("diabetes", "Outcome"),
        "cervical": read("cervical", "Biopsy", na_values="?"),
        "zoo": read("zoo", "type", "animal"),
        "cancer": breast_cancer(),
    }


@dataclass(frozen=True)
class KnownModel:
    score: Callable | None
    decide: Callable
    truth: Callable
    """The right explanation of a row, toward its decision."""


def _scored(score, truth):
    return KnownModel(score, lambda rows: score(rows).argmax(axis=1), truth)


def _additive(table, encodings):
    """A logistic model, whose points against the reference's average are its SHAP values."""
    reference = table.space.reference
    fit = LogisticRegression(max_iter=2000).fit(_encode(encodings, reference), table.labels)
    weights, intercept = fit.coef_.T, fit.intercept_
    if len(intercept) == 1:
        weights, intercept = weights * [-0.5, 0.5], intercept * [-0.5, 0.5]
    parts = np.split(weights, np.cumsum([each.shape[1] for each in encodings])[:-1])
    points = [each @ part for each, part in zip(encodings, parts, strict=True)]
    means = [each[codes].mean(axis=0) for each, codes in zip(points, reference.T, strict=False)]

    def score(rows):
        total = sum(each[codes] for each, codes in zip(points, rows.T, strict=False))
        return softmax(total + intercept, axis=1)

    def truth(row, decision):
        own = [each[code] - mean for each, mean, code in zip(points, means, row, strict=False)]
        return np.append(np.array(own)[:, decision], 0)

    return _scored(score, truth)


def linear(table):
    return _additive(table, table.encodings)


def scorecard(table):
    """Points for each level, and for each fifth of a number."""
    encodings = []
    for each, column in zip(table.encodings, table.space.reference.T, strict=False):
        if each.shape[1] == 1:
            edges = np.unique(np.quantile(each[column, 0], [0.2, 0.4, 0.6, 0.8], method="lower"))
            each = np.eye(len(edges) + 1)[edges.searchsorted(each[:, 0])]
        encodings.append(each)
    return _additive(table, encodings)


def _trees(table, classifier):
    """With the interventional values of shap's TreeExplainer."""
    from shap import TreeExplainer, maskers

    matrix = table.matrix(table.space.reference)
    classifier.fit(matrix, table.labels)
    explainer = TreeExplainer(classifier, maskers.Independent(matrix, BACKGROUND_ROWS))
    owners = np.arange(len(table.encodings)).repeat([each.shape[1] for each in table.encodings])

    def truth(row, decision):
        values = explainer.shap_values(table.matrix(row[None]), check_additivity=False)[0]
        layers = values if values.ndim == 2 else np.column_stack([-values, values])
        # What a feature adds to every class alike does not bear on the decision.
        toward = layers[:, decision] - layers.mean(axis=1)
        return np.bincount(owners, toward, table.space.width)

    return _scored(lambda rows: classifier.predict_proba(table.matrix(rows)).astype(float), truth)


def boosting(table):
    return _trees(table, XGBClassifier(max_depth=4, learning_rate=0.1, n_jobs=1))


def forest(table):
    return _trees(table, RandomForestClassifier(50, random_state=0))


def planted_rules(table):
    """`(a and b) or (c and d)`, as labels only. Its Shapley values are enumerated."""
    reference, tests = table.space.reference, {}
    for feature, column in enumerate(reference.T[:-1]):
        numbers = table.space.features[feature].numbers
        codes = np.arange(table.space.features[feature].size)
        commonest = codes == np.bincount(column).argmax()
        tests[feature] = commonest if numbers is None else numbers > np.nanmedian(numbers[column])
    used = sorted(tests, key=lambda j: abs(tests[j][reference[:, j]].mean() - 0.5))[:4]

    def decide(rows):
        a, b, c, d = (tests[j][rows[:, j]] for j in used)
        return ((a & b) | (c & d)).astype(np.intp)

    def truth(row, decision):
        def output(rows):
            return (decide(rows) == decision).astype(float)

        background = np.where(np.isin(np.arange(len(row)), used), reference[:500], row)
        values = shapley_by_row(output, row, background, 1, np.random.default_rng(0))
        return values.mean(axis=0)

    return KnownModel(None, decide, truth)


MODELS = {each.__name__: each for each in (linear, scorecard, boosting, forest, planted_rules)}


def two_faced(table, feature):
    """Decides real-looking rows by `feature`, and mixed ones by the noise (Slack and others).

    The unseen rows that look real to it are returned too.
    """
    reference, rng = table.space.reference, np.random.default_rng(0)
    real = np.tile(reference, (max(1, 5000 // len(reference)), 1))
    matrix = table.matrix(
        np.concatenate([real, IndependentDraws(table.space).sample(len(real), rng)])
    )
    detector = XGBClassifier(max_depth=4, n_jobs=1).fit(matrix, np.arange(len(matrix)) < len(real))
    favoured = np.bincount(reference[:, feature]).argmax()

    def decide(rows):
        looks_real = detector.predict(table.matrix(rows)) == 1
        return np.where(looks_real, rows[:, feature] == favoured, rows[:, -1]).astype(np.intp)

    passing = table.unseen[detector.predict(table.matrix(table.unseen)) == 1]
    return passing, KnownModel(None, decide, lambda row, _: np.eye(len(row))[feature])
