"""The decisions that are kept, and all that is known about one record."""

from dataclasses import dataclass

from auditor.reports.prediction import PredictionReport
from auditor.store import decisions, models
from auditor.store.database import Connection
from auditor.store.history.decisions import audits_of, near_ids
from auditor.store.history.questions import prediction_at
from auditor.store.identity import Decision
from auditor.store.ids import plain_id
from auditor.store.records import StoredModel
from auditor.web.listing import listing
from auditor.web.pages.reports import has_letter
from auditor.web.site import Page, arguments, page, reading
from auditor.web.tables import scored_class

DECISIONS_ON_A_PAGE = 10
_ABOUT_A_RECORD = ("reasons", "not-replayed", "affected", "concerned", "flipped", "breaks-rule")


@dataclass(frozen=True)
class KeptDecision:
    stored: Decision
    model: StoredModel
    """The version whose inputs it holds, which need not have made it."""
    audits: list[PredictionReport]

    @property
    def happened(self) -> str | None:
        decision = self.stored.decision if self.stored.made_by else self.stored.logged_decision
        return decision and self.model.say_class(decision)

    @property
    def inputs(self) -> list[tuple[str, str]]:
        cells = self.stored.inputs
        own = ((about, name) for about in self.model.features for name in about.columns)
        return [about.say_cell(name, cells[name]) for about, name in own if name in cells]


def decision_list() -> Page:
    given = arguments("record", "subject", "model", "run", "decision", "since", "until")
    with reading() as connection:
        found, known = listing(connection, "decisions", given), models.list_models(connection)
    return page("decisions", found.fault, listing=found, given=given, models=known)


def one_record() -> Page:
    given = {"record": ""} | arguments("record", "model")
    with reading() as connection:
        found = listing(connection, "decisions", given, DECISIONS_ON_A_PAGE)
        record = plain_id(found.given["record"])
        kept = decisions.get(connection, [row["decision_id"] for row in found.rows])
        lists = (listing(connection, name, found.given, number=1) for name in _ABOUT_A_RECORD)
        others = [each for each in lists if each.rows]
        html, status = page(
            "record",
            found.fault,
            record=record,
            given=given,
            listing=found,
            kept=[_with_audits(connection, each) for each in reversed(kept)],
            others=others,
            near=[each for each in near_ids(connection, record) if each != record],
            has_letter=has_letter,
            scored_class=scored_class,
        )
    return html, status if kept or others or found.fault else 404


def _with_audits(connection: Connection, decision: Decision) -> KeptDecision:
    found = (prediction_at(connection, *place) for place in audits_of(connection, decision.id))
    audits = [PredictionReport(connection, each) for each in found]
    return KeptDecision(decision, models.get_model(connection, decision.model_id), audits)
