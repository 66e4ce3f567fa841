"""The report on one prediction, for a reviewer or for the person concerned."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Literal

from auditor.analysis.drivers import common_share, works_against
from auditor.data.features import FeatureSpec, by_name
from auditor.errors import UsageError
from auditor.method.explainers import ORDINARY, STANDARD
from auditor.method.ranking import Cell
from auditor.method.reasons import LEFT_OUT
from auditor.method.regulation_b import METHODS
from auditor.reports.evidence import evidence
from auditor.reports.letterhead import Letterhead
from auditor.reports.rendering import render
from auditor.store import models, predictions, runs
from auditor.store.database import Connection
from auditor.store.records import Fields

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
    scores: Fields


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
        stored = predictions.get_prediction(connection, prediction_id)
        self.record, self.details = stored.fields, stored.details
        self.run = runs.get_run(connection, self.record["run_id"])
        self.model = models.get_model(connection, self.run.model_id)
        self.features = by_name(self.model.features)

    @property
    def other_decision(self) -> bool:
        """Whether the log shows that the decision really made was not this model's."""
        return self.record["replays"] is False

    @cached_property
    def inputs(self) -> dict[str, Input]:
        """In the model's order."""
        stored = {each["feature"]: each for each in self.details["scores"]}
        return {name: self._in_words(stored[name]) for name in self.features if name in stored}

    def _in_words(self, scores: Fields) -> Input:
        about, value = self.features[scores["feature"]], scores["value"]
        common = common_share(self.model, about.name, value)
        return Input(about, about.title, about.say(value), common, scores)

    @cached_property
    def strongest(self) -> list[Input]:
        def strongest_first(each: Input) -> tuple[bool, float, float]:
            sufficiency, effect = each.scores["sufficiency"], each.scores["effect"]
            return sufficiency is None, -(sufficiency or 0), -(effect or 0)

        return sorted(self.inputs.values(), key=strongest_first)

    @property
    def reasons(self) -> list[Input]:
        ranked = (each for each in self.strongest if each.scores["reason_rank"])
        return sorted(ranked, key=lambda each: each.scores["reason_rank"])

    @property
    def against(self) -> list[Input]:
        opposed = (each for each in self.strongest if works_against(each.scores))
        return sorted(opposed, key=lambda each: each.scores["effect"])[:3]

    def titles(self, features: list[str]) -> list[str]:
        return [self.features[name].title for name in features]

    @property
    def sent(self) -> list[Fields]:
        return [each for each in self.details["sent_reasons"] if each["verdict"] != LEFT_OUT]

    @property
    def left_out(self) -> list[str]:
        sent = self.details["sent_reasons"]
        return self.titles([each["feature"] for each in sent if each["verdict"] == LEFT_OUT])

    @property
    def changes(self) -> list[list[Move]]:
        ranks = groupby(self.details["changes"], key=itemgetter("rank"))
        return [[self._move(each) for each in moves] for _, moves in ranks]

    def _move(self, change: Fields) -> Move:
        now = self.inputs[change["feature"]]
        return Move(now.title, now.said, now.about.say(change["value"]), change["decision"])

    @cached_property
    def explanations(self) -> list[ExplainerColumn]:
        """Best agreement first."""
        cell = itemgetter("explainer", "neighbourhood")
        taus = {cell(each): each for each in self.details["agreement"] if each["group_size"] == 1}
        importances = {
            key: {each["feature"]: each["importance"] for each in own}
            for key, own in groupby(self.details["importances"], key=cell)
        }
        found = [
            ExplainerColumn(
                cell(each),
                importances.get(cell(each), {}),
                taus.get(cell(each), {}).get("tau_sufficiency"),
                taus.get(cell(each), {}).get("tau_necessity"),
                each["fit"],
                each["failure"],
            )
            for each in self.details["explanations"]
        ]
        return sorted(found, key=lambda e: (e.tau_sufficiency is None, -(e.tau_sufficiency or 0)))

    @property
    def side_by_side(self) -> list[ExplainerColumn]:
        """As many as there is room for."""
        explained = [each for each in self.explanations if each.importance]
        return sorted(explained, key=_precedence)[:MOST_EXPLAINERS_SIDE_BY_SIDE]


def _precedence(explanation: ExplainerColumn) -> int:
    """The usual ones, the imported, the stock libraries, Regulation B, and then a study's."""
    explainer, neighbourhood = explanation.cell
    if neighbourhood != STANDARD:
        return 0 if explanation.cell in ORDINARY else 4
    if explainer in METHODS:
        return 3
    return 2 if explainer in dict(ORDINARY) else 1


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
        evidence=evidence(connection, report.run, prediction_id),
        **context,
    )
