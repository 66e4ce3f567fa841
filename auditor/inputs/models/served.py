"""What the two serving protocols share."""

from abc import abstractmethod
from typing import Any

import numpy as np

from auditor.inputs.models.answers import Answer, AnsweringModel, StrangeAnswerError
from auditor.inputs.models.base import Rows
from auditor.inputs.models.transport import Transport


class ServedModel(AnsweringModel):
    takes_dtypes = False

    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self.libraries = {}

    @abstractmethod
    def encode(self, rows: Rows) -> dict[str, Any]: ...

    @abstractmethod
    def decode(self, body: Any) -> Answer: ...

    def answer(self, rows: Rows, **options: Any) -> Answer:
        size = self.transport.settings.batch
        answers = [
            self._exchange(self.encode(rows.iloc[start : start + size]) | options)
            for start in range(0, len(rows), size)
        ]
        labels = np.concatenate([answer.labels for answer in answers])
        scores = [answer.scores for answer in answers if answer.scores is not None]
        if len(scores) < len(answers):
            return Answer(labels)
        return Answer(labels, np.concatenate(scores), answers[0].classes)

    def _exchange(self, request: dict[str, Any]) -> Answer:
        body = self.transport.post(request)
        try:
            return self.decode(body)
        except (LookupError, TypeError, ValueError):
            raise StrangeAnswerError(
                f"The endpoint {self.transport.url} answered with something other than predictions."
            ) from None
