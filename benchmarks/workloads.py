"""The tables and models that the benchmarks share."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

DATA = Path(__file__).parents[2] / "shared" / "data"

CLASSIFIERS = {
    "logistic": lambda: LogisticRegression(max_iter=1000),
    "boosting": lambda: HistGradientBoostingClassifier(random_state=0),
    "forest": lambda: RandomForestClassifier(random_state=0),
    "xgboost": lambda: XGBClassifier(n_jobs=1, random_state=0),
    "lightgbm": lambda: LGBMClassifier(n_jobs=1, random_state=0, verbose=-1),
    "deep": lambda: XGBClassifier(n_estimators=1000, max_depth=10, learning_rate=0.02, n_jobs=1),
    "mlp": lambda: MLPClassifier(early_stopping=True, random_state=0),
}


@dataclass(frozen=True)
class Workload:
    name: str
    inputs: pd.DataFrame
    adverse: pd.Series
    """1 where the outcome goes against the person."""

    @property
    def categories(self):
        return self.inputs.select_dtypes(exclude="number").columns.tolist()

    def train(self, classifier, rows=50_000):
        """`classifier` is a name in CLASSIFIERS, or a function that makes one."""
        one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        encoder = ColumnTransformer(
            [("text", one_hot, self.categories)], remainder=StandardScaler()
        )
        model = make_pipeline(encoder, CLASSIFIERS.get(classifier, classifier)())
        return model.fit(self.inputs.head(rows), self.adverse.head(rows))


def german(folder=DATA):
    table = pd.read_csv(folder / "german.csv").drop(columns="application_id")
    return Workload("German", table.drop(columns="risk"), (table["risk"] == "bad").astype(int))


def adult(folder=DATA):
    table = pd.read_csv(folder / "adult.csv")
    return Workload("Adult", table.drop(columns="income"), (table["income"] == "<=50K").astype(int))


def synthetic(rows, features, adverse_from=1):
    """Four numbers to each category of five levels; the weights fall off slowly."""
    rng = np.random.default_rng(0)
    columns, points = {}, rng.normal(size=rows)
    for index in range(features):
        values = rng.normal(size=rows).round(6)
        points += values / np.sqrt(index + 1)
        levels = pd.cut(values, [-np.inf, -1, -0.3, 0.3, 1, np.inf], labels=list("abcde"))
        columns[f"x{index}"] = pd.Series(levels).astype(str) if index % 5 == 4 else values
    inputs = pd.DataFrame(columns, copy=False)
    adverse = pd.Series(points > adverse_from).astype(int)
    return Workload(f"synthetic, {features} wide", inputs, adverse)
