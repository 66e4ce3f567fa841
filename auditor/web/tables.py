"""The rows of an answer as cells: in the reports' words, and with every id a link."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from flask import url_for

from auditor import wording
from auditor.analysis.explainer_names import explainer_name
from auditor.reports.history import cell_text, sections
from auditor.store import models
from auditor.store.database import Connection
from auditor.store.history.questions import Row
from auditor.store.records import StoredModel
from auditor.web.wording import heading

_AUDIT = "audit"
_SAID_IN_ANOTHER = {"version", "what_if", "decision_id", "effect", "p_value"}
_SCORED = ("predictions", "decisions")


@dataclass(frozen=True)
class Cell:
    text: str
    address: str | None = None
    style: str = ""
    tag: str | None = None
    """The class of the label in which the text stands."""
    aside: str = ""


@dataclass(frozen=True)
class Column:
    name: str
    heading: str
    cells: list[Cell]

    @property
    def is_number(self) -> bool:
        return any(cell.style == "number" for cell in self.cells)


@dataclass(frozen=True)
class Table:
    title: str | None
    """Where an answer has several."""
    columns: list[Column]


def tables(connection: Connection, question: str, rows: Sequence[Row]) -> list[Table]:
    known: dict[tuple[str, str | None], StoredModel] = {}
    for model in models.list_models(connection) if rows else ():
        known[model.name, model.version] = known[model.name, None] = model
    found = []
    for part, names, own in sections(question, rows):
        kind = part or question
        if "what_if" in own[0]:
            names.append(_AUDIT)
        columns = [
            Column(
                name,
                heading(name, kind),
                [_cell(kind, name, row, known[row["model"], row["version"]]) for row in own],
            )
            for name in names
            if _is_shown(kind, name, names)
        ]
        filled = [each for each in columns if any(c.text != wording.NOTHING for c in each.cells)]
        found.append(Table(part and heading(part.replace("-", " ")), filled))
    return found


def _is_shown(kind: str, name: str, names: Sequence[str]) -> bool:
    match name:
        case "logged_score":
            return "score" in names
        case "score":
            return kind in _SCORED
        case "rank":
            return kind != "reasons"
        case "effect":
            return "influence" not in names
    return name not in _SAID_IN_ANOTHER


def scored_class(model: StoredModel, decision: str) -> str:
    """In words, the class that a stored score is for."""
    return model.say_class(model.policy.positive or decision)


def _cell(kind: str, name: str, row: Row, model: StoredModel) -> Cell:
    if name == _AUDIT and row["row_number"] is not None and row["what_if"] is not None:
        report = url_for("audit", run=row["run_id"], row=row["row_number"])
        return Cell("What-if" if row["what_if"] else "Report", report, "whole")
    if (value := row.get(name)) is None or (name == "dated_at" and _is_undated(row)):
        return Cell(wording.NOTHING, style="quiet")
    return _link(name, row, model) or _in_words(kind, name, row, model) or _plain(value)


def _is_undated(row: Row) -> bool:
    """The time of an audit, or of a run, must not pass for that of the decision."""
    return row.get("decided_at", True) is None or row["dated_at"] == row.get("audited_at")


def _link(name: str, row: Row, model: StoredModel) -> Cell | None:
    value = row[name]
    match name:
        case "run_id":
            return Cell(f"Run {value}", url_for("run", run=value), "whole")
        case "id" | "finding":
            return Cell(f"Finding {value}", url_for("finding", finding=value), "whole")
        case "model" if row["version"] is None:
            return Cell(value, url_for("model", model=value), "whole", aside="version unknown")
        case "model":
            return Cell(model.title, url_for("model", model=model.title), "whole")
        case "record_id":
            return Cell(value, url_for("record", record=value, model=model.name))
        case "subject":
            return Cell(value, url_for("decisions", subject=value))
        case "feature" if about := model.features_by_name.get(value):
            return Cell(about.title, url_for("feature", model=model.title, feature=value), "name")
    return None


def _in_words(kind: str, name: str, row: Row, model: StoredModel) -> Cell | None:
    value = row[name]
    match name:
        case "decision" if row.get("what_if"):
            return Cell(f"would be {model.say_class(value)}")
        case "decision" | "logged_decision" | "kept_decision" | "outcome":
            return Cell(model.say_class(value))
        case "logged_score" if row["score"] is not None:
            return Cell(wording.figure(abs(value - row["score"]), 3), style="number")
        case "score":
            score = wording.score(value, model.policy.threshold)
            return Cell(score, style="whole", aside=f"for {scored_class(model, row['decision'])}")
        case "value" if kind == "scores":
            return Cell(model.features_by_name[row["feature"]].say(value))
        case "principal_reasons":
            known = model.features_by_name
            return Cell(", ".join(known[e].title if e in known else e for e in value.split("; ")))
        case "explainer":
            return Cell(explainer_name(value))
        case "chance" | "reason_share":
            return Cell(wording.percent(value), style="number")
        case "verdict" | "severity":
            return Cell(value, tag="contradicted" if value == "backwards" else value)
        case "replays" if not value:
            return Cell("no", tag="high")
        case "digest":
            return Cell(value, style="digest")
    return None


def _plain(value: object) -> Cell:
    match value:
        case bool():
            return Cell(cell_text(value))
        case int():
            return Cell(f"{value:,}", style="number")
        case float():
            return Cell(cell_text(value).replace("-", "−"), style="number")
    return Cell(cell_text(value), style="whole" if isinstance(value, date) else "")
