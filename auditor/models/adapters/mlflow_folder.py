"""An MLflow model folder, stored as a zip whose bytes depend on the files alone."""

import io
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from zipfile import ZipFile, ZipInfo

from auditor.data.columns import Column, ColumnKind
from auditor.data.names import spelt
from auditor.errors import ModelError
from auditor.models.adapters.answers import FunctionModel, as_tensor
from auditor.models.adapters.objects import adapt
from auditor.models.adapters.pickled import check_release, same_scikit_learn
from auditor.models.artifact import Artifact
from auditor.models.base import Model, Rows, need, versions

KINDS: dict[str, ColumnKind] = {"string": "text", "boolean": "boolean", "datetime": "timestamp"}
DTYPES = {"float": "float32", "double": "float64", "integer": "int32", "long": "int64"}


def capture(folder: Path) -> Artifact:
    if not (folder / "MLmodel").is_file():
        raise ModelError(f"{folder} is not an MLflow model folder: it has no MLmodel file.")
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for path in sorted(folder.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                archive.writestr(ZipInfo(path.relative_to(folder).as_posix()), path.read_bytes())
    return Artifact("mlflow", buffer.getvalue())


def load(artifact: Artifact) -> Model:
    artifact.require_trust("is an MLflow folder, which runs code when it is loaded")
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    mlflow = need("mlflow", "mlflow-skinny")
    folder = tempfile.mkdtemp(prefix="auditor-model-")
    try:
        ZipFile(io.BytesIO(artifact.content)).extractall(folder)
        model = _load_folder(mlflow, folder)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    weakref.finalize(model, shutil.rmtree, folder, ignore_errors=True)  # It may read files late.
    return model


def _load_folder(mlflow: Any, folder: str) -> Model:
    description = mlflow.models.Model.load(folder)
    signature = _signature_columns(description.get_input_schema())
    # The library's own object has scores, where MLflow's generic wrapper often has labels only.
    flavor = next((f for f in ("sklearn", "xgboost", "lightgbm") if f in description.flavors), None)
    if saved := description.flavors.get("sklearn", {}).get("sklearn_version"):
        check_release(str(saved))
    with same_scikit_learn():
        if flavor:
            model = adapt(getattr(mlflow, flavor).load_model(folder))
        else:
            model = PyfuncModel(mlflow.pyfunc.load_model(folder), signature)
    if model.columns is None and signature:
        model.columns = _untyped(signature)
        model.width = len(signature)
    model.libraries = model.libraries | versions("mlflow")
    return model


def _signature_columns(schema: Any) -> list[Column]:
    if schema is None or schema.is_tensor_spec() or not schema.has_input_names():
        return []
    types = {str(spec.name): getattr(spec.type, "name", "") for spec in schema.inputs}
    return [Column(name=name, kind=KINDS.get(t), dtype=DTYPES.get(t)) for name, t in types.items()]


def _untyped(signature: list[Column]) -> tuple[Column, ...]:
    return tuple(Column(name=column.name, kind=column.kind) for column in signature)


class PyfuncModel(FunctionModel):
    def __init__(self, pyfunc: Any, signature: list[Column]) -> None:
        super().__init__(self._predict)
        self._pyfunc = pyfunc
        self._dtypes = {column.name: column.dtype for column in signature if column.dtype}
        self.columns = _untyped(signature) or None

    def columns_among(self, names: Iterable[str]) -> tuple[Column, ...] | None:
        """An optional column is an input where the table has it."""
        if self.columns is None:
            return None
        present = list(names)
        optional = self._pyfunc.metadata.get_input_schema().optional_input_names()
        return tuple(
            c for c in self.columns if c.name not in optional or spelt(c.name, present) in present
        )

    def _predict(self, rows: Rows) -> Any:
        """MLflow refuses int64 for a double, or a double for a float; its server converts first."""
        numbers = {n: as_tensor(rows[n], dtype) for n, dtype in self._dtypes.items() if n in rows}
        return self._pyfunc.predict(rows.assign(**numbers))
