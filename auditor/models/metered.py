"""Counts the rows that a model is asked about, whoever asks."""

from dataclasses import dataclass, field
from typing import Any

from auditor.models.adapters.served import ServedModel
from auditor.models.base import Rows
from auditor.models.decision import Decider, Floats, Ints


@dataclass
class Meter:
    rows: int = 0
    reported: int = 0


@dataclass(frozen=True)
class MeteredDecider(Decider):
    meter: Meter = field(default_factory=Meter)

    def decide(self, rows: Rows) -> Ints:
        self.meter.rows += rows.shape[0]
        return super().decide(rows)

    def scores(self, rows: Rows) -> Floats | None:
        self.meter.rows += rows.shape[0] if self.has_scores else 0
        return super().scores(rows)

    def count(self, rows: int) -> None:
        self.meter.rows += rows

    def on(self, final_estimator: Any) -> "MeteredDecider":
        return MeteredDecider(**vars(super().on(final_estimator)), meter=self.meter)

    def take_row_count(self) -> int:
        """The rows since the last call. A server is also sent control rows and retries."""
        total = self.model.rows_sent if isinstance(self.model, ServedModel) else self.meter.rows
        new, self.meter.reported = total - self.meter.reported, total
        return new
