"""What a model relies on, and each feature's curve, scores and values over time."""

from collections.abc import Callable, Sequence
from datetime import timedelta

from auditor.analysis import drivers
from auditor.api.history import ask, understood
from auditor.errors import NotFoundError, UsageError
from auditor.reports.curves import feature_chart
from auditor.reports.model import section_context
from auditor.store import models
from auditor.store.history.inputs import InputOfRun, input_over_time
from auditor.store.history.questions import Row
from auditor.web.listing import listing
from auditor.web.site import Page, arguments, latest_audit, named_model, page, reading
from auditor.web.timeline import Timeline, timeline
from auditor.web.wording import in_form_words
from auditor.wording import figure, percent

RECORDS_SHOWN = 10
_WEEK, _LONGEST_BETWEEN_RUNS = timedelta(weeks=1), timedelta(days=31)
_Charts = dict[str, tuple[str, Callable[[float], str]]]
"""By column: the title, and how a value is said."""

_TRENDS: _Charts = {
    "reason_share": ("A principal reason for", percent),
    "influence": ("Mean influence", figure),
}
_INPUTS: _Charts = {
    "psi": ("Stability index against the reference", figure),
    "missing_share": ("Missing", percent),
    "commonest_share": ("The commonest value", percent),
}


def feature_list() -> Page:
    with reading() as connection:
        known = models.list_models(connection)
        if not known:
            return page("models", states=[])
        model = named_model(connection)
        audit = latest_audit(connection, model)
        context = section_context(audit) if audit else {"model": model, "run": None}
        versions = [each for each in known if each.name == model.name]
        return page("features", versions=versions, models=known, **context)


def one_feature() -> Page:
    """Without a feature, the one with the most influence."""
    with reading() as connection:
        if not models.list_models(connection):
            return page("models", states=[])
        model = named_model(connection)
        audit = latest_audit(connection, model)
        ranked = list(drivers.overall(audit).index) if audit and len(audit.audited) else []
        given = {"feature": (ranked or [model.features[0].name])[0], "model": model.name}
        given |= arguments("feature", "decision", "since", "until")
        versions = models.list_models(connection, model.name)
        context = {"model": model, "versions": versions, "given": given}
        try:
            filters = understood(connection, "trend", given)[1]
        except (NotFoundError, UsageError) as error:
            return page("feature", in_form_words(error), feature=None, **context)
        name = str(filters.feature)
        # This version may have dropped a feature that another has.
        feature = next(f for e in (model, *versions) if (f := e.features_by_name.get(name)))
        given["feature"] = name
        weekly = ask(connection, "trend", given)
        weeks = list(weekly.rows)
        overall = list(ask(connection, "trend", given | {"by": "version"}).rows)
        inputs = input_over_time(connection, filters)
        principal = {**given, "principal": True}
        return page(
            "feature",
            None,
            feature=feature,
            run=audit and audit.run,
            curve=audit and feature_chart(audit, name),
            weeks=weeks,
            overall=overall,
            has_what_ifs=bool(weekly.note),
            trends=_trends(weeks, overall),
            inputs=inputs,
            input_charts=_input_charts(inputs),
            listing=listing(connection, "scores", principal, RECORDS_SHOWN),
            **context,
        )


def _trends(weeks: Sequence[Row], versions: Sequence[Row]) -> list[Timeline]:
    """In each, a series for each of `versions`."""
    own = [
        [week for week in weeks if all(week[key] == each[key] for key in ("version", "method"))]
        for each in versions
    ]
    return [
        timeline(title, [{row["week"]: row[name] for row in rows} for rows in own], say, _WEEK)
        for name, (title, say) in _TRENDS.items()
        if any(week[name] is not None for week in weeks)
    ]


def _input_charts(inputs: Sequence[InputOfRun]) -> list[Timeline]:
    by_day = {each.last_dated_at.date(): each for each in inputs}
    return [
        timeline(
            title,
            [{day: getattr(e, name) for day, e in by_day.items()}],
            say,
            _LONGEST_BETWEEN_RUNS,
        )
        for name, (title, say) in _INPUTS.items()
        if len(by_day) > 1
    ]
