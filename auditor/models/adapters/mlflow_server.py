"""MLflow's scoring server: POST /invocations."""

from typing import Any

from auditor.models.adapters.answers import ModelOutput, interpret
from auditor.models.adapters.served import ServedModel
from auditor.models.adapters.transport import json_values
from auditor.models.base import Rows


class MlflowServer(ServedModel):
    def encode(self, rows: Rows) -> dict[str, Any]:
        data = list(zip(*(json_values(column) for _, column in rows.items()), strict=True))
        return {"dataframe_split": {"columns": list(rows.columns), "data": data}}

    def decode(self, body: Any) -> ModelOutput:
        return interpret(body["predictions"])
