"""The report on one prediction, for a reviewer or for the person concerned."""

from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Literal

from auditor.analysis.figures import common_share
from auditor.data.features import by_name
from auditor.errors import UsageError
from auditor.method.explainers import ORDINARY, STANDARD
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
    def inputs(self) -> dict[str, Fields]:
        """Each feature's scores, with its title and its value in words, in the model's order."""
        stored = {each["feature"]: each for each in self.details["scores"]}
        return {name: self._in_words(stored[name]) for name in self.features if name in stored}

    def _in_words(self, scores: Fields) -> Fields:
        about, value = self.features[scores["feature"]], scores["value"]
        return scores | {
            "about": about,
            "title": about.title,
            "said": about.say(value),
            "common": common_share(self.model, about.name, value),
        }

    @cached_property
    def scores(self) -> list[Fields]:
        def strongest_first(each: Fields) -> tuple[bool, float, float]:
            return each["sufficiency"] is None, -(each["sufficiency"] or 0), -(each["effect"] or 0)

        return sorted(self.inputs.values(), key=strongest_first)

    @property
    def reasons(self) -> list[Fields]:
        return sorted((s for s in self.scores if s["reason_rank"]), key=itemgetter("reason_rank"))

    @property
    def against(self) -> list[Fields]:
        opposed = (s for s in self.scores if s["effect_high"] is not None and s["effect_high"] < 0)
        return sorted(opposed, key=itemgetter("effect"))[:3]

    @property
    def sets(self) -> dict[str, Fields]:
        return {
            each["kind"]: each | {"titles": [self.features[f].title for f in each["features"]]}
            for each in self.details["feature_sets"]
        }

    @property
    def sent(self) -> list[Fields]:
        return [each for each in self.details["sent_reasons"] if each["verdict"] != LEFT_OUT]

    @property
    def left_out(self) -> list[str]:
        sent = self.details["sent_reasons"]
        return [self.features[e["feature"]].title for e in sent if e["verdict"] == LEFT_OUT]

    @property
    def changes(self) -> list[list[Fields]]:
        return [
            [
                self.inputs[m["feature"]]
                | {"to": self.features[m["feature"]].say(m["value"]), "gives": m["decision"]}
                for m in moves
            ]
            for _, moves in groupby(self.details["changes"], key=itemgetter("rank"))
        ]

    @cached_property
    def explanations(self) -> list[Fields]:
        """Best agreement first; each with its importances as shares of its largest."""
        cell = itemgetter("explainer", "neighbourhood")
        taus = {cell(each): each for each in self.details["agreement"] if each["group_size"] == 1}
        importances = {
            key: {each["feature"]: each["importance"] for each in own}
            for key, own in groupby(self.details["importances"], key=cell)
        }
        found = []
        for each in self.details["explanations"]:
            own, tau = importances.get(cell(each), {}), taus.get(cell(each), {})
            largest = max(map(abs, own.values()), default=0) or 1
            found.append(
                each
                | {"cell": cell(each), "importance": own, "largest": largest}
                | {name: tau.get(name) for name in ("tau_sufficiency", "tau_necessity")}
            )
        return sorted(
            found, key=lambda e: (e["tau_sufficiency"] is None, -(e["tau_sufficiency"] or 0))
        )

    @property
    def side_by_side(self) -> list[Fields]:
        """As many as there is room for."""
        explained = [each for each in self.explanations if each["importance"]]
        return sorted(explained, key=_precedence)[:MOST_EXPLAINERS_SIDE_BY_SIDE]


def _precedence(explanation: Fields) -> int:
    """The usual ones, the imported, the stock libraries, Regulation B, and then a study's."""
    explainer, neighbourhood = explanation["cell"]
    if neighbourhood != STANDARD:
        return 0 if explanation["cell"] in ORDINARY else 4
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
