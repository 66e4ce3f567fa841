"""One feature's scores by week and by version, laid out for a chart."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from auditor.api.history import ask
from auditor.store import models
from auditor.store.database import Connection
from auditor.store.history.questions import Row
from auditor.store.records import StoredModel

MOST_TICKS = 4
RECENT_REASONS = 500


@dataclass(frozen=True)
class Trends:
    model: StoredModel
    feature: str
    weeks: list[Row]
    """Oldest first."""
    versions: list[Row]
    """One for each version and method."""

    @property
    def title(self) -> str:
        labels = {each.name: each.label for each in self.model.features}
        return labels.get(self.feature) or self.feature

    def line(self, version: Row, figure: str) -> list[tuple[float, float]]:
        """Each week's place along the axis, from 0 to 1, with its figure."""
        own = (
            e for e in self.weeks if all(e[key] == version[key] for key in ("version", "method"))
        )
        return [(self._place(e["week"]), e[figure]) for e in own if e[figure] is not None]

    @property
    def ticks(self) -> list[tuple[float, str]]:
        count = self._days // 7 + 1
        steps = range(0, count, math.ceil(count / MOST_TICKS))
        mondays = (self.weeks[0]["week"] + timedelta(weeks=step) for step in steps)
        spelling = "%d %b" if self._days < 300 else "%b %Y"
        return [(self._place(monday), f"{monday:{spelling}}".lstrip("0")) for monday in mondays]

    @property
    def _days(self) -> int:
        return int((self.weeks[-1]["week"] - self.weeks[0]["week"]).days)

    def _place(self, week: date) -> float:
        margin = 0.05 * self._days or 1
        return float(((week - self.weeks[0]["week"]).days + margin) / (self._days + 2 * margin))


def feature_trends(connection: Connection, filters: Mapping[str, Any]) -> Trends:
    """Of `filters["model"]`. Without a feature, of the one that is most often a reason of late."""
    model = models.find_model(connection, filters["model"])
    feature = filters.get("feature") or _commonest_reason(connection, model)
    weeks, versions = (
        list(ask(connection, "trend", {**filters, "feature": feature, "by": by}).rows)
        for by in ("week", "version")
    )
    return Trends(model, feature, weeks, versions)


def _commonest_reason(connection: Connection, model: StoredModel) -> str:
    recent = {"model": model.name, "principal": True, "limit": RECENT_REASONS}
    reasons = [row["feature"] for row in ask(connection, "scores", recent).rows]
    return str(max((each.name for each in model.features), key=reasons.count))
