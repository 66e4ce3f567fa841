"""The stock libraries on a whole pipeline, called as their manuals do, on one row at a time."""

import contextlib
import io
import random
import time
import timeit
from functools import partial

import dice_ml
import numpy as np
import pandas as pd
import shap
from lime.lime_tabular import LimeTabularExplainer
from raiutils.exceptions import UserConfigValidationException


def stock_calls(workload, model):
    """For each library, a function that explains the row at a position."""
    inputs, categories = workload.inputs.head(5000), workload.categories
    levels = {name: np.array(sorted(set(inputs[name])), object) for name in categories}
    coded = inputs.assign(**{n: np.searchsorted(levels[n], inputs[n]) for n in categories})
    coded = coded.to_numpy(float)

    def predict(rows):
        columns = {
            name: pd.Series(levels[name][column.astype(int)], dtype=object)
            if name in levels
            else column
            for name, column in zip(inputs, rows.T, strict=True)
        }
        return model.predict_proba(pd.DataFrame(columns))

    background = shap.sample(coded, 100)
    permutation = shap.PermutationExplainer(lambda rows: predict(rows)[:, 1], background)
    places = [inputs.columns.get_loc(name) for name in categories]
    lime = LimeTabularExplainer(coded, categorical_features=places, random_state=0)
    dice = _dice(workload, inputs, model)
    return {
        "permutation": lambda at: permutation(coded[[at]], silent=True),
        "lime": lambda at: lime.explain_instance(coded[at], predict, num_features=coded.shape[1]),
        "dice": lambda at: dice(inputs.iloc[[at]]),
    }


def _dice(workload, inputs, model):
    data = dice_ml.Data(
        dataframe=inputs.assign(adverse=workload.adverse),
        continuous_features=[name for name in inputs if name not in workload.categories],
        outcome_name="adverse",
    )
    explainer = dice_ml.Dice(data, dice_ml.Model(model, backend="sklearn"), method="random")

    def explain(row):
        # Its own `random_seed` reseeds before each feature, which ties all their draws together.
        random.seed(0)
        np.random.seed(0)
        with (
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(io.StringIO()),
            contextlib.suppress(UserConfigValidationException),
        ):
            explainer.generate_counterfactuals(
                row,
                total_CFs=200,
                desired_class="opposite",
                posthoc_sparsity_param=None,
            )

    return explain


def stock_seconds(workload, model, rows=3):
    """Each call's CPU time: the median over some rows, each at its best of three."""
    return {
        name: float(np.median([_least_seconds(partial(call, at)) for at in range(1, 1 + rows)]))
        for name, call in stock_calls(workload, model).items()
    }


def _least_seconds(call):
    return min(timeit.repeat(call, timer=time.process_time, repeat=3, number=1))
