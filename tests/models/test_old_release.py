"""A model from another release of scikit-learn is refused, with advice that works."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn

from auditor.errors import ModelError
from auditor.models import capture, load
from tests.models.model_examples import (
    NUMBERS,
    OUTCOME,
    decided,
    decider_for,
    own_configuration,  # noqa: F401
    pipeline,
)
from tests.models.test_servers import mlflow_serving

ADVICE = r"saved by scikit-learn 1\.3\.2.*mlflow models serve.*skl2onnx"
IN_THE_OLD_ENVIRONMENT = """
import joblib, mlflow.sklearn, pandas as pd, skl2onnx
from sklearn.ensemble import GradientBoostingClassifier

table = pd.read_csv("loans.csv")
outcome = table.pop("outcome")
model = GradientBoostingClassifier(n_estimators=10, random_state=0).fit(table, outcome)
joblib.dump(model, "model.joblib", compress=3)
pd.DataFrame(model.predict_proba(table), columns=model.classes_).to_csv("own.csv", index=False)

mlflow.sklearn.save_model(
    model, "model", serialization_format="cloudpickle", pyfunc_predict_fn="predict_proba",
    pip_requirements=[],
)
exported = skl2onnx.to_onnx(model, table[:1].to_numpy("float32"))
open("model.onnx", "wb").write(exported.SerializeToString())
"""


@pytest.mark.parametrize("module", [b"_logistic", b"_long_ago"], ids=["loads", "breaks"])
def test_it_is_refused_whether_or_not_it_would_load(module, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sklearn.base, "__version__", "1.3.2")
        content = pickle.dumps(pipeline()[-1])
    (tmp_path / "model.pkl").write_bytes(content.replace(b"_logistic", module))
    with pytest.raises(ModelError, match=ADVICE):
        load(capture(tmp_path / "model.pkl", trust=True))


@pytest.fixture
def old_python():
    folder = Path(__file__).parents[2] / ".venv-old-scikit-learn"
    if not folder.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    packages = ["scikit-learn==1.3.2", "numpy<2", "pandas", "mlflow", "skl2onnx"]
    subprocess.run([folder / "bin/python", "-m", "pip", "install", "-q", *packages], check=True)
    return folder / "bin/python"


@pytest.mark.slow
@pytest.mark.skipif(sys.version_info >= (3, 13), reason="scikit-learn 1.3 has no wheel for it")
def test_serving_it_and_exporting_it_both_give_its_own_answers(old_python, tmp_path):
    NUMBERS.assign(outcome=OUTCOME).to_csv(tmp_path / "loans.csv", index=False)
    subprocess.run([old_python, "-c", IN_THE_OLD_ENVIRONMENT], cwd=tmp_path, check=True)
    own = pd.read_csv(tmp_path / "own.csv")
    for name in ("model.joblib", "model"):
        with pytest.raises(ModelError, match=ADVICE):
            decider_for(tmp_path / name, NUMBERS)

    exported = decider_for(tmp_path / "model.onnx", NUMBERS)
    assert decided(exported, NUMBERS) == list(own.idxmax(axis=1))
    assert np.allclose(exported.scores(NUMBERS), own, atol=1e-6)
    with mlflow_serving(old_python, tmp_path) as url:
        assert np.allclose(decider_for(url, NUMBERS).scores(NUMBERS), own, atol=1e-12)
