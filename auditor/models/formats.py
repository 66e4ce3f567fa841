"""From what a user points at to an artifact, and from an artifact to a model."""

import os
import re
from importlib import import_module
from pathlib import Path

from auditor.errors import AuditorError, ModelError
from auditor.files import with_home
from auditor.models.artifact import Artifact
from auditor.models.base import Model, missing_library
from auditor.models.causes import cause

ADAPTERS = {
    "joblib": "pickled",
    "pickle": "pickled",
    "pickle+code": "pickled",
    "skops": "skops_file",
    "xgboost": "xgboost_file",
    "lightgbm": "lightgbm_file",
    "onnx": "onnx_file",
    "mlflow": "mlflow_folder",
    "function": "function",
    "endpoint": "endpoint",
}
"""The module whose `load` reads each format, and asks for trust where the format needs it."""

SIGNATURES = {
    "pickle": rb"\x80[\x02-\x05]",
    "joblib": rb"\x78[\x01\x5e\x9c\xda]|\x1f\x8b|BZh|\xfd7zXZ|\x5d\x00|\x04\x22\x4d\x18",
    "skops": rb"PK\x03\x04",
    "xgboost": rb"\{.{0,40}learner",
    "lightgbm": rb"tree\r?\n",
    "onnx": rb"\x08.[\x12\x1a\x22\x28\x32\x3a]",
}
"""How each kind of file begins. Suffixes such as .bin and .model say nothing."""


def capture(source: object, *, trust: bool = False) -> Artifact:
    """Pin a file, MLflow folder, `module:name`, URL or object in memory, running none of it."""
    if isinstance(source, str | os.PathLike):
        artifact = _capture_named(os.fspath(source))
    else:
        artifact, trust = _capture_object(source), True
    if trust or artifact.format == "endpoint":  # Whoever types a URL means to call it.
        artifact.trust()
    return artifact


def load(artifact: Artifact, *, trust: bool = False) -> Model:
    """Load a model. One that runs code or calls a URL needs this user's trust."""
    if artifact.format not in ADAPTERS:
        raise ModelError(f"Reading a model in format {artifact.format!r} needs a newer auditor.")
    if trust:
        artifact.trust()
    adapter = import_module(f"{__package__}.adapters.{ADAPTERS[artifact.format]}")
    try:
        model: Model = adapter.load(artifact)
    except AuditorError:
        raise
    except Exception as error:
        raise _unloadable(artifact, error) from error
    if artifact.missing is not None:
        model.take_as_missing(artifact.missing)
    return model


def _unloadable(artifact: Artifact, error: Exception) -> ModelError:
    absent = error.name if isinstance(error, ModuleNotFoundError) else None
    # Any other name may be the firm's own module, and a stranger's package on PyPI.
    if absent in ("xgboost", "lightgbm", "skops", "onnxruntime", "optbinning", "statsmodels"):
        return missing_library(absent)
    if absent:
        return ModelError(
            f"The {artifact.format} model needs the module {absent!r}; install it or, for a "
            "pickle file, put its source beside the file and add the model again."
        )
    hint = (
        "; it needs the code and library versions that it was saved with"
        if isinstance(error, ImportError | AttributeError)
        else "; it may be cut short or damaged"
    )
    return ModelError(f"The {artifact.format} model cannot be loaded ({cause(error)}){hint}.")


def _capture_named(source: str) -> Artifact:
    if re.match(r"\w+://", source):
        from auditor.models.adapters import endpoint

        return endpoint.capture(source)
    path = with_home(source)
    try:
        if path.is_dir():
            from auditor.models.adapters import mlflow_folder

            return mlflow_folder.capture(path)
        if path.exists() or not (parts := re.fullmatch(r"(.+):([\w.]+)", source)):
            return _capture_file(path)
        holder, attribute = parts.groups()
        if holder.endswith(".py") or _is_module_name(holder):
            from auditor.models.adapters import function

            return function.capture(source)
        return _capture_file(with_home(holder), attribute)
    except OSError as error:
        raise ModelError(f"The model {source} cannot be read: {error.strerror}.") from error


def _is_module_name(text: str) -> bool:
    return bool(re.fullmatch(r"[\w.]+", text)) and not Path(text).is_file()


def _capture_file(path: Path, attribute: str = "") -> Artifact:
    artifact = _recognise(path)
    if artifact.format in ("pickle", "joblib"):
        from auditor.models.adapters import pickled

        return pickled.with_code(artifact, path, attribute)
    if attribute:
        raise ModelError(f"{path} is not a pickle, so give it without :{attribute}.")
    return artifact


def _recognise(path: Path) -> Artifact:
    content = path.read_bytes()
    for name, signature in SIGNATURES.items():
        if re.match(signature, content, re.DOTALL):
            is_joblib = name == "pickle" and b"joblib.numpy_pickle" in content
            return Artifact("joblib" if is_joblib else name, content)
    if path.suffix in (".pkl", ".pickle") and content.endswith(b"."):  # Protocols 0 and 1.
        return Artifact("pickle", content)
    if path.suffix == ".py":
        raise ModelError(f"Name the function in {path} too, as in {path}:predict.")
    raise ModelError(
        f"{path} is not a joblib, pickle, skops, XGBoost (JSON or UBJSON), LightGBM or ONNX model; "
        "load any other kind in a function, and give that as file.py:name."
    )


def _capture_object(thing: object) -> Artifact:
    import cloudpickle

    try:
        return Artifact("pickle", cloudpickle.dumps(thing, protocol=5))
    except Exception as error:
        raise ModelError(
            f"The model cannot be stored ({cause(error)}); give it as module:name instead."
        ) from error
