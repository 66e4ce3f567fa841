"""The Open Inference protocol (KServe V2): POST /v2/models/NAME/infer."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from auditor.data.columns import Column, ColumnKind
from auditor.errors import RowsRejectedError
from auditor.models.adapters.answers import ModelOutput, as_tensor, from_outputs
from auditor.models.adapters.served import ServedModel, json_values
from auditor.models.adapters.transport import Transport
from auditor.models.base import Rows, Scores, are_certain

DATATYPES = {"b": "BOOL", "i": "INT64", "u": "INT64", "f": "FP64"}
KINDS: dict[str, ColumnKind] = {"BYTES": "text", "BOOL": "boolean"}
PROBABILITIES = [{"name": "predict_proba"}]


class OpenInferenceServer(ServedModel):
    """Sends the inputs that the server declares, or else one for each column."""

    def __init__(self, transport: Transport) -> None:
        super().__init__(transport)
        metadata = transport.get(transport.url.removesuffix("/infer")) or {}
        self._declared = metadata.get("inputs") or []
        self._gives_probabilities_if_asked = False
        shapes = [tensor["shape"] for tensor in self._declared]
        self._one_tensor = len(shapes) == 1 and len(shapes[0]) == 2
        if self._one_tensor:
            self.width = shapes[0][1] if shapes[0][1] > 0 else None
        elif self._declared:
            self.columns = tuple(
                Column(name=tensor["name"], kind=KINDS.get(tensor["datatype"]))
                for tensor in self._declared
            )
            self.width = len(self.columns)

    def scores(self, rows: Rows) -> Scores | None:
        if self._gives_probabilities_if_asked:
            return self.answer(rows, outputs=PROBABILITIES).scores
        unasked = self.answer(rows).scores
        if unasked is not None and not are_certain(unasked):  # Labels may come as 0.0 and 1.0.
            return unasked
        try:
            asked = self.answer(rows, outputs=PROBABILITIES).scores
        except RowsRejectedError:  # It has just taken these rows, so it refuses the output.
            return unasked
        self._gives_probabilities_if_asked = asked is not None
        return unasked if asked is None else asked

    def encode(self, rows: Rows) -> dict[str, Any]:
        if self._one_tensor:
            row_major = pd.Series(rows.to_numpy().ravel())
            return {"inputs": [_tensor(self._declared[0], row_major, list(rows.shape))]}
        columns = [_plain(column) for _, column in rows.items()]
        declared = self._declared or map(_declare, columns)
        inputs = [
            _tensor(spec, column, [len(rows), 1][: len(spec["shape"])])
            for spec, column in zip(declared, columns, strict=True)
        ]
        return {"parameters": {"content_type": "pd"}, "inputs": inputs}

    def decode(self, body: Any) -> ModelOutput:
        return from_outputs([_array(output) for output in body["outputs"]])


def _plain(column: "pd.Series[Any]") -> "pd.Series[Any]":
    return pd.Series(column.to_numpy(), name=column.name) if column.dtype == "category" else column


def _declare(column: "pd.Series[Any]") -> dict[str, Any]:
    datatype = DATATYPES.get(column.dtype.kind, "BYTES")
    return {"name": str(column.name), "datatype": datatype, "shape": [-1, 1]}


def _tensor(spec: dict[str, Any], values: "pd.Series[Any]", shape: list[int]) -> dict[str, Any]:
    datatype = spec["datatype"]
    if datatype.startswith("FP"):
        values = values.astype(float)
    elif "INT" in datatype:
        values = pd.Series(as_tensor(values, datatype.lower()))
    return {"name": spec["name"], "datatype": datatype, "shape": shape, "data": json_values(values)}


def _array(output: dict[str, Any]) -> NDArray[Any]:
    dtype = {"FP32": np.float32, "FP64": np.float64, "BOOL": bool}.get(output["datatype"])
    return np.array(output["data"], dtype=dtype).reshape(output["shape"])
