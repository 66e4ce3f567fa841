"""Whether numbers count from the side that the firm says they do."""

from collections.abc import Iterator

from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.drivers import usual_sides
from auditor.data.features import Term
from auditor.store.records import Finding
from auditor.wording import counted, figure, listed

_SHOWN = {"high": "high", "low": "low", "band": "mid-range"}


def check_against_worse(audit: AuditedRun) -> Iterator[Finding]:
    decision = audit.model.say_class(audit.model.focus_class)
    for name, curve in audit.curves.items():
        if not curve.stretches:
            continue
        about, people = audit.features[name], sum(each.people for each in curve.stretches)
        ranges = [about.say_range(Term(name, None, e.low, e.high)) for e in curve.stretches]
        size = max(each.size for each in curve.stretches)
        claimed = "higher" if about.worse == "high" else "lower"
        share = "Nearly all" if people >= audit.summary.rows else f"About {people:,}"
        yield Finding(
            "against_worse",
            name,
            "medium",
            f"The model runs the wrong way on {about.title}",
            f"Over the range {listed(ranges)}, the score for “{decision}” falls "
            f"by {'up to ' * (len(ranges) > 1)}{figure(size)} as the value gets {claimed}, "
            f"although the feature file says that {about.worse} is worse. "
            f"{share} of the table's {counted(audit.summary.rows, 'row')} lie there.",
            {"people": people, "ranges": [[each.low, each.high] for each in curve.stretches]},
        )


def check_unstated(audit: AuditedRun) -> Iterator[Finding]:
    if not (lacking := [each for each in audit.features.values() if each.lacks_worse]):
        return
    scores = audit.scores.dropna(subset="side")
    adverse = scores[scores["decision"] == audit.model.policy.adverse]
    sides = usual_sides(adverse, ["feature"]).set_index("feature")["side"].map(_SHOWN)
    shown = [
        f"{each.title} ({sides.get(each.name, 'no one side')})" if len(adverse) else each.title
        for each in lacking
    ]
    were_sent = audit.all_reasons.dropna(subset="reason")["feature"].isin(e.name for e in lacking)
    yield Finding(
        "unstated_sides",
        "",
        "medium" if were_sent.any() else "note",
        f"{counted(len(lacking), 'reason text')} cannot be checked as worded",
        'A number\'s text may claim a side, so it is never supported without worse = "high" or '
        '"low" in the feature file. It is lacking for these'
        f"{', each with the side that counts against a person in this model' * bool(len(adverse))}"
        f": {listed(shown, len(shown))}.",
        {"features": [each.name for each in lacking]},
    )
