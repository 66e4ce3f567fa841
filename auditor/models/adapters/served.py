"""What the two serving protocols share: batches, and telling the model's answers from accidents.

A server may be redeployed or fail between any two requests. So each request carries control rows,
whose answers must not change, and a refusal counts only once it has been traced to one row.
"""

from abc import abstractmethod
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from auditor.errors import ModelError, RowsRejectedError
from auditor.models.adapters.answers import AnsweringModel, ModelOutput, StrangeAnswerError
from auditor.models.base import Rows
from auditor.models.trials import differ, spread

if TYPE_CHECKING:  # Only a served model waits for the HTTP libraries to load.
    from auditor.models.adapters.transport import Transport

Options = dict[str, Any]
"""What a request holds beside its rows."""

CONTROLS_WITH_SCORES = 32
CONTROLS_WITH_LABELS = 256
"""Another model moves nearly every score, but few labels."""
SUSPECTS_TURNS = tuple(turn.bit_count() % 2 == 0 for turn in range(12))
"""When a refused row is sent again, and when a good one. The order (Thue-Morse) has no period, so
a broken replica that takes every second or third request cannot pass for a bad row."""


class PassingError(ModelError):
    """A failure that may pass if the request is sent again."""

    def __init__(self, message: str, retry_after: str = "") -> None:
        super().__init__(message)
        self.retry_after = int(retry_after) if retry_after.isdecimal() else 0


class ServedModel(AnsweringModel):
    takes_dtypes = False

    def __init__(self, transport: "Transport") -> None:
        self.transport = transport
        self.libraries = {}
        self.rows_sent = 0
        self._controls = pd.DataFrame()
        self._control_answers: dict[str, ModelOutput] = {}
        self._accepted: tuple[Rows, Options] | None = None
        self._rejected: dict[str, str] = {}

    @abstractmethod
    def encode(self, rows: Rows) -> dict[str, Any]: ...

    @abstractmethod
    def decode(self, body: Any) -> ModelOutput: ...

    def use_controls(self, rows: pd.DataFrame, *, has_scores: bool) -> None:
        """From now on some of these go in every request, and must be answered as in the first."""
        wanted = CONTROLS_WITH_SCORES if has_scores else CONTROLS_WITH_LABELS
        self._controls = spread(rows, min(wanted, (self.transport.settings.batch + 2) // 4))
        self._control_answers = {}

    def answer(self, rows: Rows, **options: Any) -> ModelOutput:
        if self._rejected:
            for key in _keys(rows, options):
                if key in self._rejected:
                    raise RowsRejectedError(self._rejected[key])
        size = self.transport.settings.batch - len(self._controls)
        batches = (rows.iloc[start : start + size] for start in range(0, len(rows), size))
        return _joined([self._answer_or_halve(batch, options) for batch in batches])

    def _answer_or_halve(self, rows: Rows, options: Options) -> ModelOutput:
        try:
            return self.transport.retrying(self._answer_or_blame, rows, options)
        except RowsRejectedError as error:
            if self._accepted is None:
                raise
            if len(rows) == 1:
                self._rejected[_keys(rows, options)[0]] = str(error)
                raise
        halves = rows.iloc[: len(rows) // 2], rows.iloc[len(rows) // 2 :]
        return _joined([self._answer_or_halve(half, options) for half in halves])

    def _answer_or_blame(self, rows: Rows, options: Options) -> ModelOutput:
        """Rows are to blame only if they fail every time, while a good row never does."""
        try:
            return self._exchange(rows, options)
        except RowsRejectedError:
            if (good := self._accepted) is None:
                raise
            for is_suspects_turn in SUSPECTS_TURNS if len(rows) == 1 else SUSPECTS_TURNS[:3]:
                if is_suspects_turn:
                    with suppress(RowsRejectedError):
                        return self._exchange(rows, options)
                else:
                    self._check_still_accepted(*good)
            raise

    def _check_still_accepted(self, row: Rows, options: Options) -> None:
        try:
            self._exchange(row, options)
        except RowsRejectedError:
            raise PassingError(
                f"The endpoint {self.transport.url} fails on rows that it took before."
            ) from None

    def _exchange(self, rows: Rows, options: Options) -> ModelOutput:
        if self._controls.empty:
            answer = self._post(rows, options)
        else:
            answer = self._post_with_controls(rows, options)
        self._accepted = rows.iloc[:1], options
        return answer

    def _post_with_controls(self, rows: Rows, options: Options) -> ModelOutput:
        both = pd.concat([rows, self._controls[rows.columns]], ignore_index=True)
        try:
            answer = self._post(both, options)
        except StrangeAnswerError as error:
            raise PassingError(str(error)) from None
        if len(answer.labels) != len(both):
            raise PassingError(f"The endpoint {self.transport.url} did not answer for each row.")
        controls = _part(answer, slice(len(rows), None))
        if not _alike(controls, self._control_answers.setdefault(repr(options), controls)):
            raise PassingError(f"The endpoint {self.transport.url} began to serve another model.")
        return _part(answer, slice(len(rows)))

    def _post(self, rows: Rows, options: Options) -> ModelOutput:
        request = self.encode(rows) | options
        self.rows_sent += len(rows)
        body = self.transport.post(request)
        try:
            return self.decode(body)
        except (LookupError, TypeError, ValueError):
            raise StrangeAnswerError(
                f"The endpoint {self.transport.url} answered with something other than predictions."
            ) from None


def _keys(rows: Rows, options: Options) -> list[str]:
    request = repr((options, list(rows.columns)))
    cells = zip(*(json_values(column) for _, column in rows.items()), strict=True)
    return [f"{request}{row!r}" for row in cells]


def _part(answer: ModelOutput, rows: slice) -> ModelOutput:
    scores = None if answer.scores is None else answer.scores[rows]
    return answer._replace(labels=answer.labels[rows], scores=scores)


def _joined(answers: list[ModelOutput]) -> ModelOutput:
    labels = np.concatenate([answer.labels for answer in answers])
    scores = [answer.scores for answer in answers if answer.scores is not None]
    if len(scores) < len(answers):
        return ModelOutput(labels)
    return answers[0]._replace(labels=labels, scores=np.concatenate(scores))


def _alike(first: ModelOutput, second: ModelOutput) -> bool:
    if first.scores is None or second.scores is None:
        return not differ(first, second).any()
    same_classes = (first.scores.shape, first.classes) == (second.scores.shape, second.classes)
    return same_classes and not differ(first, second).any()


def json_values(column: "pd.Series[Any]") -> list[Any]:
    """Missing values become null. Unlike `to_json`, this keeps every digit."""
    if column.dtype.kind == "M":
        column = column.map(pd.Timestamp.isoformat, na_action="ignore")
    values: list[Any] = np.where(column.isna(), np.array(None), column.astype(object)).tolist()
    return values
