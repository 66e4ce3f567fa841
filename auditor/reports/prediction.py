"""The report on one prediction, for a reviewer or for the person concerned."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any, Literal

from auditor.analysis.audited_run import agreement_scores, signed_score
from auditor.analysis.drivers import working_against
from auditor.data.features import FeatureSpec
from auditor.data.sent_reasons import features_meant
from auditor.errors import UsageError
from auditor.method import neighbourhoods
from auditor.method.explainers import ORDINARY
from auditor.method.ranking import Cell
from auditor.method.verdicts import LEFT_OUT
from auditor.reports.changes import Suggestion, suggestions
from auditor.reports.curves import CurveChart, record_charts
from auditor.reports.evidence import evidence
from auditor.reports.letterhead import Letterhead
from auditor.reports.rendering import render
from auditor.store import audits, decisions, models, predictions, runs
from auditor.store.database import Connection
from auditor.store.records import StoredModel
from auditor.store.results import Importance, PackedNeighbourhood, Score, SentReason

Audience = Literal["reviewer", "subject"]

MOST_EXPLAINERS_SIDE_BY_SIDE = 6


@dataclass(frozen=True)
class Input:
    about: FeatureSpec
    title: str
    said: str
    """Its value, in words."""
    scores: Score

    @property
    def reason_text(self) -> str | None:
        """The firm's wording, where it can stand as our finding.

        A category's cannot: nothing shows that "No guarantor" is true of this level.
        """
        return self.about.true_text(self.scores.side) if self.about.numeric else None

    @property
    def side(self) -> str:
        """In the words of the page for the person."""
        of_time = {"high": "late", "low": "early"} if self.about.kind == "timestamp" else {}
        return ({"band": "mid-range"} | of_time).get(side := str(self.scores.side), side)


@dataclass(frozen=True)
class ExplainerColumn:
    cell: Cell
    importance: dict[str, float]
    """Positive toward the decision, where the run stored which way it points."""
    taus: dict[str, float | None]
    """By score."""
    tau: float | None
    """The one that decides."""
    reversal: float | None
    fit: float | None
    failure: str | None

    @property
    def largest(self) -> float:
        return max(map(abs, self.importance.values()), default=0) or 1


def _toward_decision(stored: Importance) -> float:
    return stored.importance if stored.contribution is None else stored.contribution


class PredictionReport:
    def __init__(self, connection: Connection, prediction_id: int) -> None:
        self.record = predictions.get_prediction(connection, prediction_id)
        self.run = runs.get_run(connection, self.record.run_id)
        self.model = models.get_model(connection, self.run.model_id)
        self.features = self.model.features_by_name
        self.origins = runs.run_origins(connection, self.run)
        self.signed_score = signed_score(self.run)
        self.agreement_scores = agreement_scores(self.run)
        self.what_if = audits.is_what_if(connection, prediction_id)
        self.kept = decisions.of_prediction(connection, self.record)
        self.happened = self.kept or self.record
        """What was logged may have come to be known since the audit."""
        made_by = self.kept and self.kept.made_by
        self.maker = models.get_model(connection, made_by) if made_by else None

    @property
    def why_no_letter(self) -> str:
        if self.maker:
            return (
                f"The decision counts as made by {self.maker.title}, so this audit by "
                f"{self.model.title} is a what-if and has no page for the person; "
                f"`auditor run {self.model.name} --only ID` audits it by the version that made it."
            )
        return (
            f"{self.model.title} does not give the decision that was made, so there is no page for "
            "the person; the reviewer's report shows the difference."
        )

    @cached_property
    def inputs(self) -> dict[str, Input]:
        """In the model's order."""
        stored = {each.feature: each for each in self.record.scores}
        return {name: self._in_words(stored[name]) for name in self.features if name in stored}

    def _in_words(self, scores: Score) -> Input:
        about = self.features[scores.feature]
        return Input(about, about.title, about.say(scores.value), scores)

    @cached_property
    def strongest(self) -> list[Input]:
        def strongest_first(each: Input) -> tuple[bool, float, float]:
            first, effect = getattr(each.scores, self.agreement_scores[0]), each.scores.effect
            return first is None, -(first or 0), -(effect or 0)

        return sorted(self.inputs.values(), key=strongest_first)

    @property
    def reasons(self) -> list[Input]:
        ranked = (each for each in self.strongest if each.scores.reason_rank)
        return sorted(ranked, key=attrgetter("scores.reason_rank"))

    @cached_property
    def curves(self) -> list[CurveChart]:
        stored = {each.feature: each for each in self.record.curves}
        own = [stored[each.about.name] for each in self.reasons if each.about.name in stored]
        return list(record_charts(own, self.features, self.model.policy.threshold))

    @property
    def details(self) -> list[tuple[str, str]]:
        """Every input that the model was given, by title, with its value in words."""
        cells, found = self.record.inputs, []
        for about in self.features.values():
            if audited := self.inputs.get(about.name):
                found.append((audited.title, audited.said))
            if not (audited and about.kind == "one_hot"):
                found += [
                    about.say_cell(name, cells[name]) for name in about.columns[bool(audited) :]
                ]
        return found

    @property
    def protected(self) -> list[str]:
        """The titles of the protected features among its reasons, measured or sent."""
        named = {each.about.name for each in self.reasons} | {each.feature for each in self.sent}
        others = self.model.profile.other_columns
        named |= {others[j].name for e in self.sent for j in features_meant(e.reason or "", others)}
        about = [*self.features.values(), *others]
        return [each.title for each in about if each.protected and each.name in named]

    @property
    def against(self) -> list[Input]:
        opposed = working_against(self.record.scores, self.signed_score)
        return [self.inputs[name] for name in opposed[:3]]

    def titles(self, features: list[str]) -> list[str]:
        return [self.features[name].title for name in features]

    @property
    def sent(self) -> list[SentReason]:
        return [each for each in self.record.sent_reasons if each.verdict != LEFT_OUT]

    @property
    def left_out(self) -> list[str]:
        sent = self.record.sent_reasons
        return self.titles([e.feature for e in sent if e.feature and e.verdict == LEFT_OUT])

    @cached_property
    def changes(self) -> list[Suggestion]:
        return suggestions(self.record, self.model)

    @property
    def sought(self) -> list[str]:
        return self.model.policy.sought(str(self.record.decision), self.model.classes)

    @property
    def advises(self) -> bool:
        """Whether better decisions were looked for, by changes that work as they are worded."""
        was_searched = self.run.method > 1 and not self.record.failure
        return was_searched and self.model.policy.adverse is not None and bool(self.sought)

    @cached_property
    def explanations(self) -> list[ExplainerColumn]:
        """Best agreement first."""
        cell = attrgetter("explainer", "neighbourhood")
        agreement = {cell(each): each for each in self.record.agreement if each.group_size == 1}
        importances = {
            key: {each.feature: _toward_decision(each) for each in own}
            for key, own in groupby(self.record.importances, key=cell)
        }
        found = []
        for each in self.record.explanations:
            own = agreement.get(cell(each))
            taus = {of: getattr(own, f"tau_{of}", None) for of in self.agreement_scores}
            found.append(
                ExplainerColumn(
                    cell(each),
                    importances.get(cell(each), {}),
                    taus,
                    taus[self.agreement_scores[0]],
                    own.reversal_2 if own else None,
                    each.fit,
                    each.failure,
                )
            )
        return sorted(found, key=lambda each: (each.tau is None, -(each.tau or 0)))

    @property
    def short_neighbourhoods(self) -> list[PackedNeighbourhood]:
        return [each for each in self.record.neighbourhoods if each.size < neighbourhoods.SIZE]

    @property
    def imported(self) -> list[ExplainerColumn]:
        return [each for each in self.explanations if self.origins.get(each.cell) == "imported"]

    @property
    def side_by_side(self) -> list[ExplainerColumn]:
        """As many as there is room for."""
        explained = [each for each in self.explanations if each.importance]
        return sorted(explained, key=self._precedence)[:MOST_EXPLAINERS_SIDE_BY_SIDE]

    def _precedence(self, column: ExplainerColumn) -> int:
        """The usual ones, the imported, the stock libraries, Regulation B, and then a study's."""
        places = {"imported": 1, "stock": 2, "regulation_b": 3}
        return 0 if column.cell in ORDINARY else places.get(self.origins.get(column.cell, ""), 4)


def lacking_words(model: StoredModel) -> str | None:
    """Why a person could not read this model's outcomes, and the remedy."""
    codes = [name for name in model.classes if model.description.lacks_words(name)]
    if not codes:
        return None
    return (
        f"an outcome would read “{codes[-1]}”; name the decisions under [classes] in the feature "
        f"file, and give it to `auditor model describe {model.title} FILE`"
    )


def prediction_html(
    connection: Connection,
    prediction_id: int,
    firm: Letterhead,
    audience: Audience = "reviewer",
    **more: Any,
) -> str:
    if audience not in ("reviewer", "subject"):
        raise UsageError(f"The audience must be reviewer or subject, not {audience!r}.")
    report = PredictionReport(connection, prediction_id)
    if audience == "subject" and report.what_if:
        raise UsageError(report.why_no_letter)
    if audience == "subject" and (fault := lacking_words(report.model)):
        raise UsageError(f"There is no page for the person while {fault}.")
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
