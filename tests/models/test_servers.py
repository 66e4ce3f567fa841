"""The real MLflow and MLServer servers, on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.svm import LinearSVC
from tenacity import Retrying, stop_after_delay, wait_fixed

from auditor.errors import RowsRejectedError
from tests.models.model_examples import (
    DEFAULTED,
    LOANS,
    assert_same_answers,
    decided,
    decider_for,
    own_configuration,  # noqa: F401
    pipeline,
)

pytestmark = pytest.mark.slow

WITH_MISSING = LOANS.assign(**{"loan amount": LOANS["loan amount"].mask(LOANS.index % 7 == 0)})


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(command, ready_url, folder):
    path = os.pathsep.join([str(Path(command[0]).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "MLFLOW_DISABLE_TELEMETRY": "true"}
    process = subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True)

    def wait_until_ready():
        if process.poll() is not None:
            pytest.fail("the server stopped")
        httpx.get(ready_url).raise_for_status()

    try:
        Retrying(stop=stop_after_delay(90), wait=wait_fixed(0.3))(wait_until_ready)
        yield
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@contextmanager
def mlflow_serving(python, folder):
    port = free_port()
    options = f"-m model --env-manager local --host 127.0.0.1 --port {port}".split()
    command = [python, "-m", "mlflow", "models", "serve", *options]
    with serving(command, f"http://127.0.0.1:{port}/ping", folder):
        yield f"http://127.0.0.1:{port}/invocations"


@pytest.fixture(scope="module")
def mlserver():
    """In an environment of its own, since its pins conflict with ours."""
    folder = Path(__file__).parents[2] / ".venv-mlserver"
    if not (folder / "bin/mlserver").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    packages = ["mlserver", "mlserver-sklearn", f"scikit-learn=={sklearn.__version__}"]
    subprocess.run([folder / "bin/python", "-m", "pip", "install", "-q", *packages], check=True)
    return folder / "bin/mlserver"


@pytest.mark.parametrize("method", ["predict", "predict_proba"])
def test_mlflow(method, tmp_path):
    import mlflow.sklearn

    mlflow.sklearn.save_model(
        model := pipeline(),
        tmp_path / "model",
        pip_requirements=[],
        serialization_format="cloudpickle",
        pyfunc_predict_fn=method,
        signature=mlflow.models.infer_signature(LOANS),
    )
    with mlflow_serving(sys.executable, tmp_path) as url:
        decider = decider_for(url)
        if method == "predict":
            assert decided(decider, WITH_MISSING) == list(model.predict(WITH_MISSING))
            assert not decider.has_scores
        else:
            assert np.allclose(
                decider.scores(WITH_MISSING), model.predict_proba(WITH_MISSING), atol=1e-12
            )
        with pytest.raises(RowsRejectedError) as caught:
            decider.decide(LOANS.assign(branch="south"))
        assert "south" not in str(caught.value)


def test_mlflow_with_a_label_beside_a_probability_and_an_optional_column(tmp_path):
    import mlflow.pyfunc
    from mlflow.types import ColSpec, Schema

    def predict(model_input):
        risk = model_input["age"] / 100
        return pd.DataFrame({"decision": np.where(risk > 0.3, "no", "yes"), "probability": risk})

    inputs = Schema([ColSpec("long", "age"), ColSpec("double", "bonus", required=False)])
    signature = mlflow.models.ModelSignature(inputs)
    mlflow.pyfunc.save_model(
        tmp_path / "model", python_model=predict, signature=signature, pip_requirements=[]
    )
    with mlflow_serving(sys.executable, tmp_path) as url:
        decider, expected = decider_for(url, LOANS[["age"]]), predict(LOANS)
        assert decided(decider, LOANS[["age"]]) == list(expected["decision"])
        scores = decider.scores(LOANS[["age"]])[:, decider.classes.index("no")]
        assert np.allclose(scores, expected["probability"])


def test_mlserver(mlserver, tmp_path):
    models = {"logistic": pipeline(), "margin": pipeline(LinearSVC())}
    models["floats"] = pipeline(target=DEFAULTED * 1.0)
    for name, model in models.items():
        (tmp_path / name).mkdir()
        joblib.dump(model, tmp_path / name / "model.joblib")
        settings = {"name": name, "implementation": "mlserver_sklearn.SKLearnModel"}
        (tmp_path / name / "model-settings.json").write_text(json.dumps(settings))
    port = free_port()
    settings = {"host": "127.0.0.1", "http_port": port, "grpc_port": free_port()}
    quiet = {"metrics_endpoint": None, "tracing_server": None, "parallel_workers": 0}
    (tmp_path / "settings.json").write_text(json.dumps(settings | quiet))
    root = f"http://127.0.0.1:{port}/v2/models"
    with serving([mlserver, "start", tmp_path], f"{root}/margin/ready", tmp_path):
        decider = assert_same_answers(f"{root}/logistic/infer", models["logistic"], WITH_MISSING)
        with pytest.raises(RowsRejectedError):
            decider.decide(LOANS.assign(branch="south"))
        floats = decider_for(f"{root}/floats/infer", positive="1", threshold=0.1)
        expected = models["floats"].predict_proba(LOANS)[:, 1] >= 0.1
        assert np.array_equal(floats.decide(LOANS), expected)
        labels_only = decider_for(f"{root}/margin/infer")
        assert decided(labels_only) == list(models["margin"].predict(LOANS))
        assert not labels_only.has_scores
