"""MLflow's scoring server: POST /invocations."""

from typing import Any

from auditor.inputs.models.answers import Answer, interpret
from auditor.inputs.models.base import Rows
from auditor.inputs.models.served import ServedModel
from auditor.inputs.models.transport import json_values


class MlflowServer(ServedModel):
    def encode(self, rows: Rows) -> dict[str, Any]:
        data = list(zip(*(json_values(column) for _, column in rows.items()), strict=True))
        return {"dataframe_split": {"columns": list(rows.columns), "data": data}}

    def decode(self, body: Any) -> Answer:
        return interpret(body["predictions"])
