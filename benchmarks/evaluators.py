"""The tree evaluator beside each library and ONNX Runtime: `python -m benchmarks.evaluators`."""

import argparse
import time
import timeit
from pathlib import Path

import numpy as np
import onnxmltools
import onnxruntime
from catboost import CatBoostClassifier
from catboost.utils import convert_to_onnx_object
from lightgbm import LGBMClassifier
from onnxmltools.convert.common.data_types import FloatTensorType
from skl2onnx import to_onnx
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import GradientBoostingClassifier
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

from auditor.data.codebook import Codebook
from auditor.data.feature_file import settle_features
from auditor.data.readers import describe, read_table
from auditor.method.draws import IndependentDraws
from auditor.models import Decider, Policy, capture, load
from auditor.models.base import library_of
from auditor.models.evaluators import choose_evaluator
from benchmarks.workloads import CLASSIFIERS, DATA, adult, german, synthetic

TRAINING_ROWS, ROWS = 10_000, 4000
MODELS = {
    "XGBoost": CLASSIFIERS["xgboost"],
    "LightGBM": lambda: LGBMClassifier(n_jobs=1, verbose=-1),
    "histogram boosting": CLASSIFIERS["boosting"],
    "gradient boosting": lambda: GradientBoostingClassifier(random_state=0),
    "forest": CLASSIFIERS["forest"],
    "CatBoost, 300 trees": lambda: CatBoostClassifier(
        300, thread_count=1, verbose=0, allow_writing_files=False
    ),
    "XGBoost, 1,000 trees of depth 10": lambda: XGBClassifier(
        n_estimators=1000, max_depth=10, learning_rate=0.02, n_jobs=1
    ),
    "XGBoost, isotonic over 5 folds": lambda: CalibratedClassifierCV(
        CLASSIFIERS["xgboost"](), method="isotonic"
    ),
}
ON_EVERY_TABLE = ("XGBoost", "LightGBM", "forest")


def microseconds(predict, rows):
    """CPU time for one row, in the best of five calls."""
    trials = timeit.repeat(lambda: predict(rows), timer=time.process_time, number=1, repeat=5)
    return 1e6 * min(trials) / len(rows)


def as_onnx(classifier, example):
    inputs = [("rows", FloatTensorType([None, example.shape[1]]))]
    match library_of(classifier):
        case "xgboost":
            return onnxmltools.convert_xgboost(classifier, initial_types=inputs)
        case "lightgbm":
            return onnxmltools.convert_lightgbm(classifier, initial_types=inputs, zipmap=False)
        case "catboost":
            return convert_to_onnx_object(classifier)
    return to_onnx(classifier, example, options={"zipmap": False})


def by_onnx(classifier, encoded):
    """Blank where the converters fail."""
    rows, options = encoded.astype(np.float32), onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    try:
        graph = as_onnx(classifier, rows[:1])
    except (KeyError, TypeError, ValueError):
        return ""
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    given, label = session.get_inputs()[0].name, session.get_outputs()[0].name
    return f"{microseconds(lambda rows: session.run([label], {given: rows}), rows):.2f}"


def measure(workload, codebook, name):
    model = load(capture(workload.train(MODELS[name], TRAINING_ROWS)))
    decider = Decider(model, Policy(), model.classes)
    choose_evaluator(decider, codebook)  # Loads the compiled code.
    start = time.process_time()
    evaluator = choose_evaluator(decider, codebook)
    building = time.process_time() - start

    rows = IndependentDraws(codebook.space).sample(ROWS, np.random.default_rng(1))
    frame, last = codebook.decode(rows), model.estimator[-1]
    assert evaluator.name == "trees"
    assert np.array_equal(evaluator.decide(rows), decider.decide(frame))
    encoded = model.estimator[:-1].transform(frame)
    ours, theirs = microseconds(evaluator.decide, rows), microseconds(last.predict, encoded)
    whole = microseconds(model.estimator.predict, frame)
    figures = f"{whole:.2f} | {theirs:.2f} | {by_onnx(last, encoded)} | {ours:.2f} | {building:.2f}"
    print(f"| {workload.name} | {name} | {figures} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    folder = parser.parse_args().data
    print("| Table | Model | Pipeline | Last step | ONNX Runtime | Ours | Seconds to build |")
    print("|---" * 7 + "|")
    for workload in (german(folder), adult(folder), synthetic(3000, 100)):
        reference = read_table(workload.inputs.head(TRAINING_ROWS))
        columns = describe(reference)
        codebook = Codebook.of(reference, columns, settle_features(reference, columns))
        for name in MODELS if workload.name == "German" else ON_EVERY_TABLE:
            measure(workload, codebook, name)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
