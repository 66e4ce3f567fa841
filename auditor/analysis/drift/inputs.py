"""Findings on inputs and scores that have shifted. What a shift cost sets its severity."""

from collections.abc import Iterator

from auditor.analysis.audited_run import AuditedRun
from auditor.store.inputs import InputFigures, InputProfile, affected_decisions
from auditor.store.records import Finding, Severity
from auditor.wording import counted, figure, listed, percent

SHIFT, UNLIKE, SCORES = "input_shift", "unlike_reference", "score_shift"

COSTLY = 0.005
"""The share of decisions from which a shift is high."""
COSTLY_OF_RAREST = 0.05
"""Or so many as this share of the model's rarest decision."""
LEAST_SCORE_PSI = 0.1
MOST_LISTED = 5
"""Of shifts that are notes. A table that slips by one column shifts them all."""


def check_inputs(audit: AuditedRun) -> Iterator[Finding]:
    if not (profile := audit.inputs):
        return
    costed = [each for each in profile.inputs if each.decisions_changed is not None]
    costed.sort(key=lambda each: -(each.decisions_changed or 0))
    found = [_of_shift(audit, profile, each) for each in costed]
    yield from (each for n, each in enumerate(found) if each.severity != "note" or n < MOST_LISTED)
    yield from _uncosted(audit, profile)
    if profile.scores_shifted and (psi := profile.score_baseline_psi or 0) >= LEAST_SCORE_PSI:
        explained = has_shifted_input(audit)
        yield Finding(
            SCORES,
            "",
            "note" if explained else "medium",
            "The scores have shifted",
            f"Their stability index against run {profile.baseline_run} is {figure(psi)}."
            + ("" if explained else " No input has shifted alone: look at how they go together."),
            {"psi": psi},
        )


def has_shifted_input(audit: AuditedRun) -> bool:
    shifted = audit.inputs.inputs if audit.inputs else ()
    return any(each.shifted_from == "baseline" for each in shifted)


def has_costly_shift(audit: AuditedRun) -> bool:
    """Whether an input has shifted so that its finding is no mere note."""
    return any(
        each.shifted_from == "baseline"
        and _severity(audit, each, each.decisions_changed or 0) != "note"
        for each in (audit.inputs.inputs if audit.inputs else ())
    )


def _of_shift(audit: AuditedRun, profile: InputProfile, own: InputFigures) -> Finding:
    changed, rows = own.decisions_changed or 0, audit.summary.rows
    is_new = own.shifted_from == "baseline"
    yardstick = f"run {profile.baseline_run}" if is_new else "the reference"
    psi = own.baseline_psi if is_new else own.psi
    evidence = [f"Its stability index against {yardstick} is {figure(psi)}."]
    if own.usual_share is not None:
        evidence = [f"In {yardstick} that share was {percent(own.usual_share)}."]
    cost = "seems to have changed no decision"
    if changed >= 0.5:
        cost = f"changed about {counted(about(changed), 'decision')}"
        among = f", among {profile.rows_costed:,} rows" if profile.rows_costed != rows else ""
        evidence[:0] = [
            f"Given values like those of {yardstick}, the model decides {changed / rows:.1%} of "
            f"the {counted(rows, 'row')} otherwise.{_direction(audit, own)}"
        ]
        evidence += [
            f"For the people likeliest to be affected{among}: "
            f"auditor history affected --run {audit.run.id} --format csv"
        ]
    return Finding(
        SHIFT if is_new else UNLIKE,
        own.feature,
        _severity(audit, own, changed),
        f"The input {_name(audit, own)} {say_symptom(own)}, which {cost}",
        " ".join(evidence),
        {"symptom": own.symptom, "psi": psi, "decisions_changed": changed},
    )


def _direction(audit: AuditedRun, own: InputFigures) -> str:
    counts = affected_decisions(audit.connection, audit.run.id, own.feature)
    if not counts:
        return ""
    most = max(counts, key=counts.__getitem__)
    share = counts[most] / sum(counts.values())
    decision = audit.model.say_class(most)
    return f" {'All' if share == 1 else percent(share)} of those are now “{decision}”."


def _name(audit: AuditedRun, own: InputFigures) -> str:
    """With its columns, which are what whoever mends the feed knows."""
    feature = audit.features[own.feature]
    if feature.columns == (feature.title,):
        return feature.title
    return f"{feature.title} ({listed(feature.columns, 3)})"


def about(count: float) -> float:
    return round(float(f"{count:.2g}"))


def say_symptom(own: InputFigures) -> str:
    """Without any value, since alerts carry it."""
    factor = own.factor or 1
    size = f"{factor:,.10g} times" if factor > 0.2 else f"1/{about(1 / factor):,} of"
    return {
        "missing": f"is missing in {percent(own.missing_share)} of rows",
        "constant": "holds the same value throughout",
        "rescaled": f"is about {size} its usual size",
        "new values": f"holds an unknown value in {percent(own.new_share)} of rows",
        "out of range": f"is out of range in {percent(own.out_of_range_share)} of rows",
        "moved": "has shifted",
        "mended": "is nearer the reference again",
    }[str(own.symptom)]


def _severity(audit: AuditedRun, own: InputFigures, changed: float) -> Severity:
    """In a large table any drift changes a few decisions, which only a fault makes worth a call."""
    profile = audit.model.profile
    rarest = min(filter(None, profile.decisions)) / sum(profile.decisions)
    if changed < 1:
        return "note"
    if changed >= min(COSTLY, COSTLY_OF_RAREST * rarest) * audit.summary.rows:
        return "high"
    return "note" if own.symptom == "moved" else "medium"


def _uncosted(audit: AuditedRun, profile: InputProfile) -> Iterator[Finding]:
    rest = [each for each in profile.inputs if each.symptom and each.decisions_changed is None]
    rest.sort(key=lambda each: -each.psi)
    if names := [audit.title(each.feature) for each in rest if each.symptom == "moved"]:
        yield Finding(
            UNLIKE,
            "",
            "note",
            f"These rows differ from the reference in {listed(names, MOST_LISTED)}",
            "Nothing suggests a broken column: they may be of other people, or of another time.",
            {"inputs": len(names)},
        )
    if names := [audit.title(each.feature) for each in rest if each.symptom == "mended"]:
        yield Finding(
            SHIFT,
            "",
            "note",
            f"The baseline was further from the reference in {listed(names, MOST_LISTED)}",
            f"If run {profile.baseline_run} was faulty, name a later run as the baseline.",
            {"inputs": len(names)},
        )
