"""ONNX files, with one input for each column or one tensor for all of them."""

import re
from collections.abc import Iterable
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from auditor.data.columns import Column, ColumnKind
from auditor.errors import ModelError
from auditor.models.adapters.answers import AnsweringModel, ModelOutput, as_tensor, from_outputs
from auditor.models.artifact import Artifact
from auditor.models.base import Model, Rows, need, versions

DTYPES = {"float": "float32", "double": "float64", "string": "object"}
KINDS: dict[str, ColumnKind] = {"O": "text", "b": "boolean"}


def load(artifact: Artifact) -> Model:
    runtime = need("onnxruntime")
    runtime.disable_telemetry_events()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # Errors are raised anyway, and its log may quote values.
    return OnnxModel(
        runtime.InferenceSession(artifact.content, options, providers=["CPUExecutionProvider"])
    )


class OnnxModel(AnsweringModel):
    takes_dtypes = False

    def __init__(self, session: Any) -> None:
        self._session = session
        self.libraries = versions("onnxruntime", "numpy")
        inputs = session.get_inputs()
        widths = [_width(tensor) for tensor in inputs]
        if None in widths and len(inputs) > 1:
            raise ModelError("The ONNX model does not say how many columns each input takes.")
        if any(tensor.shape and isinstance(tensor.shape[0], int) for tensor in inputs):
            raise ModelError(
                "The ONNX model takes a fixed number of rows; export it with a dynamic first axis."
            )
        edges = [0, *accumulate(widths)]
        self.width = edges[-1]
        self._inputs = [
            (tensor.name, _dtype(tensor), slice(start, stop), len(tensor.shape) == 1)
            for tensor, start, stop in zip(inputs, edges, edges[1:], strict=False)
        ]
        if len(inputs) > 1 and set(widths) == {1}:
            self.columns = tuple(
                Column(name=name, kind=KINDS.get(dtype.kind)) for name, dtype, *_ in self._inputs
            )

    def columns_among(self, names: Iterable[str]) -> tuple[Column, ...] | None:
        if self.columns is None:
            return None
        sources: dict[str, list[str]] = {}
        for name in names:
            for spelling in _spellings(name):
                sources.setdefault(spelling, []).append(name)
        unmatched = {column.name for column in self.columns} - sources.keys()
        return tuple(
            column.model_copy(update={"name": _source(column.name, sources, unmatched)})
            for column in self.columns
        )

    def answer(self, rows: Rows) -> ModelOutput:
        feed = {
            name: _tensor(rows.iloc[:, span], dtype, flat)
            for name, dtype, span, flat in self._inputs
        }
        outputs = self._session.run(None, feed)
        # ZipMap gives each row's scores as a dictionary.
        return from_outputs([pd.DataFrame(o) if isinstance(o, list) else o for o in outputs])


def _spellings(name: str) -> set[str]:
    """What a column may be called once converted: skl2onnx keeps more signs than onnxmltools."""
    plain = {re.sub(signs, "_", name) for signs in (r"[^\w+]", r"\W", r"[^0-9a-zA-Z]")}
    return {name, *plain, *(f"_{each}" for each in plain if each[:1].isdecimal())}


def _source(name: str, sources: dict[str, list[str]], unmatched: set[str]) -> str:
    """The table's column for an input. Converters number the inputs whose names come out alike."""
    rivals = sources.get(name, [name])
    if len(rivals) == 1:
        return rivals[0]
    if name in rivals and f"{name}1" not in unmatched:
        return name
    raise ModelError(
        f"The ONNX input {name!r} could be {' or '.join(map(repr, rivals))}; "
        "give those columns the names that the ONNX file has for them."
    )


def _width(tensor: Any) -> Any:
    width = tensor.shape[-1] if len(tensor.shape) > 1 else 1
    return width if isinstance(width, int) else None


def _dtype(tensor: Any) -> np.dtype[Any]:
    name = tensor.type.removeprefix("tensor(").removesuffix(")")
    return np.dtype(DTYPES.get(name, name))


def _tensor(columns: pd.DataFrame, dtype: np.dtype[Any], flat: bool) -> NDArray[Any]:
    if dtype.kind == "O":  # ONNX has no missing text; converters take "" for it.
        columns = columns.astype(object).fillna("").astype(str)
    values = as_tensor(columns, dtype)
    return values[:, 0] if flat else values
