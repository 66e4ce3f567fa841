"""The report on one prediction, for a reviewer or for the person concerned."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Literal

from auditor.analysis.drivers import common_share, works_against
from auditor.data.features import FeatureSpec
from auditor.errors import UsageError
from auditor.method.explainers import ORDINARY
from auditor.method.ranking import Cell
from auditor.method.reasons import LEFT_OUT
from auditor.reports.evidence import evidence
from auditor.reports.letterhead import Letterhead
from auditor.reports.rendering import render
from auditor.store import models, predictions, runs
from auditor.store.database import Connection
from auditor.store.results import Change, Score, SentReason

Audience = Literal["reviewer", "subject"]

MOST_EXPLAINERS_SIDE_BY_SIDE = 6


@dataclass(frozen=True)
class Input:
    about: FeatureSpec
    title: str
    said: str
    """Its value, in words."""
    common: float | None
    """The share of the reference that holds that value, if it is nearly all."""
    scores: Score


@dataclass(frozen=True)
class Move:
    """One feature's part in a suggested change."""

    title: str
    said: str
    to: str
    gives: str


@dataclass(frozen=True)
class ExplainerColumn:
    cell: Cell
    importance: dict[str, float]
    tau_sufficiency: float | None
    tau_necessity: float | None
    fit: float | None
    failure: str | None

    @property
    def largest(self) -> float:
        return max(map(abs, self.importance.values()), default=0) or 1


class PredictionReport:
    def __init__(self, connection: Connection, prediction_id: int) -> None:
        self.record = predictions.get_prediction(connection, prediction_id)
        self.run = runs.get_run(connection, self.record.run_id)
        self.model = models.get_model(connection, self.run.model_id)
        self.features = self.model.features_by_name
        self.origins = runs.run_origins(connection, self.run)

    @property
    def other_decision(self) -> bool:
        """Whether the log shows that the decision really made was not this model's."""
        return self.record.replays is False

    @cached_property
    def inputs(self) -> dict[str, Input]:
        """In the model's order."""
        stored = {each.feature: each for each in self.record.scores}
        return {name: self._in_words(stored[name]) for name in self.features if name in stored}

    def _in_words(self, scores: Score) -> Input:
        about, value = self.features[scores.feature], scores.value
        common = common_share(self.model, about.name, value)
        return Input(about, about.title, about.say(value), common, scores)

    @cached_property
    def strongest(self) -> list[Input]:
        def strongest_first(each: Input) -> tuple[bool, float, float]:
            sufficiency, effect = each.scores.sufficiency, each.scores.effect
            return sufficiency is None, -(sufficiency or 0), -(effect or 0)

        return sorted(self.inputs.values(), key=strongest_first)

    @property
    def reasons(self) -> list[Input]:
        ranked = (each for each in self.strongest if each.scores.reason_rank)
        return sorted(ranked, key=attrgetter("scores.reason_rank"))

    @property
    def against(self) -> list[Input]:
        opposed = (each for each in self.strongest if works_against(each.scores))
        return sorted(opposed, key=attrgetter("scores.effect"))[:3]

    def titles(self, features: list[str]) -> list[str]:
        return [self.features[name].title for name in features]

    @property
    def sent(self) -> list[SentReason]:
        return [each for each in self.record.sent_reasons if each.verdict != LEFT_OUT]

    @property
    def left_out(self) -> list[str]:
        sent = self.record.sent_reasons
        return self.titles([e.feature for e in sent if e.feature and e.verdict == LEFT_OUT])

    @property
    def changes(self) -> list[list[Move]]:
        ranks = groupby(self.record.changes, key=attrgetter("rank"))
        return [[self._move(each) for each in moves] for _, moves in ranks]

    def _move(self, change: Change) -> Move:
        now = self.inputs[change.feature]
        return Move(now.title, now.said, now.about.say(change.value), change.decision)

    @cached_property
    def explanations(self) -> list[ExplainerColumn]:
        """Best agreement first."""
        cell = attrgetter("explainer", "neighbourhood")
        taus = {
            cell(each): (each.tau_sufficiency, each.tau_necessity)
            for each in self.record.agreement
            if each.group_size == 1
        }
        importances = {
            key: {each.feature: each.importance for each in own}
            for key, own in groupby(self.record.importances, key=cell)
        }
        found = [
            ExplainerColumn(
                cell(each),
                importances.get(cell(each), {}),
                *taus.get(cell(each), (None, None)),
                each.fit,
                each.failure,
            )
            for each in self.record.explanations
        ]
        return sorted(found, key=lambda e: (e.tau_sufficiency is None, -(e.tau_sufficiency or 0)))

    @property
    def side_by_side(self) -> list[ExplainerColumn]:
        """As many as there is room for."""
        explained = [each for each in self.explanations if each.importance]
        return sorted(explained, key=self._precedence)[:MOST_EXPLAINERS_SIDE_BY_SIDE]

    def _precedence(self, column: ExplainerColumn) -> int:
        """The usual ones, the imported, the stock libraries, Regulation B, and then a study's."""
        places = {"imported": 1, "stock": 2, "regulation_b": 3}
        return 0 if column.cell in ORDINARY else places.get(self.origins.get(column.cell, ""), 4)


def prediction_html(
    connection: Connection,
    prediction_id: int,
    firm: Letterhead,
    audience: Audience = "reviewer",
    **more: object,
) -> str:
    if audience not in ("reviewer", "subject"):
        raise UsageError(f"The audience must be reviewer or subject, not {audience!r}.")
    report = PredictionReport(connection, prediction_id)
    template = "prediction.html" if audience == "reviewer" else "subject.html"
    context = {"record": report.record, "model": report.model, "run": report.run, **more}
    return render(
        template,
        firm,
        report=report,
        origins=report.origins,
        evidence=evidence(connection, report.run, prediction_id),
        **context,
    )
