"""A table's inputs and scores against the baseline and the reference, and what a shift cost."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from auditor.engine.input_counts import InputCounter
from auditor.engine.registered import RegisteredModel
from auditor.engine.scan import ROWS_AT_HAND, TableScan
from auditor.method.differences import SHARE_FOR_INPUTS, holm
from auditor.method.distributions import (
    ABOVE,
    BELOW,
    MISSING,
    NEW,
    NumberBins,
    difference,
    scale_factor,
    symptom,
)
from auditor.method.shift_costs import BinnedRows, Costs, Shifted, shift_costs
from auditor.method.space import Bools, Codes, Floats, Ints
from auditor.models import Decider
from auditor.models.rejections import decide_each
from auditor.settings import Settings
from auditor.store.inputs import InputCounts, InputFigures, InputProfile

SCORED_REFERENCE_ROWS = 1000
DONOR_ROWS = 20_000
PSI_PLACES = 3
"""More could confirm a guess at an erased row."""
_BINS_OF = {"missing": [MISSING], "new values": [NEW], "out of range": [BELOW, ABOVE]}


@dataclass(frozen=True)
class InputShifts:
    profile: InputProfile
    counts: InputCounts
    affected: pd.DataFrame | None
    """By row number, the likeliest first: the `chance` of a changed decision, and the `feature`."""


def input_shifts(
    scan: TableScan,
    model: RegisteredModel,
    decider: Decider,
    baseline: tuple[int, InputCounts] | None,
    settings: Settings,
) -> InputShifts:
    """`baseline` is a run's number with its counts."""
    sample = scan.inputs.loc[scan.rows["priority"].nsmallest(ROWS_AT_HAND).index]
    names, scores = model.codebook.names, _score_counts(scan, model, decider)
    counts = InputCounts(
        {name: each.counts.tolist() for name, each in zip(names, scan.counters, strict=True)},
        scores and scores[1].tolist(),
    )
    level = SHARE_FOR_INPUTS * settings.significance
    apart, unlike = _tested(
        [each.reference for each in scan.counters], counts.by_feature.values(), level
    )
    before = _listed(baseline[1], names) if baseline else []
    since, moved = _tested(before, _listed(counts, names), level)

    figures, shifts = [], []
    for j, counter in enumerate(scan.counters):
        own = _figures(counter, apart[j], since[j] if baseline else None)
        is_new = bool(baseline and moved[j])
        if is_new and apart[j] < since[j] / 2:
            own = replace(own, shifted_from="baseline", symptom="mended")
        elif is_new or unlike[j]:
            usual = before[j] if is_new else counter.reference
            own = _described(own, counter, usual, _factor(model, j, sample), is_new)
            # A table may well be of other people than the reference, with nothing wrong.
            if is_new or own.symptom != "moved":
                shifts.append(Shifted(j, usual, counter.counts))
        figures.append(own)

    profile = InputProfile(
        inputs=figures,
        baseline_run=baseline[0] if baseline else None,
        score_psi=scores and round(difference(*scores).psi, PSI_PLACES),
        score_baseline_psi=since[-1] if baseline and scores else None,
        scores_shifted=bool(baseline and scores and moved[-1]),
    )
    if not shifts:
        return InputShifts(profile, counts, None)
    costs = _costs(shifts, scan, sample, model, decider, settings.seed)
    affected = pd.DataFrame(
        {
            "chance": costs.chances,
            "feature": np.array([names[each.feature] for each in shifts])[
                costs.by_feature.argmax(0)
            ],
        },
        sample.index[: len(costs.chances)],
    )
    return InputShifts(
        _with_costs(profile, shifts, costs, len(scan.rows)),
        counts,
        affected[affected["chance"] > 0].sort_values("chance", ascending=False, kind="stable"),
    )


def _listed(counts: InputCounts, names: Sequence[str]) -> list[Ints]:
    """The scores come last, if there are any."""
    return [np.array(each) for each in (*map(counts.by_feature.get, names), counts.scores) if each]


def _tested(
    before: Iterable[Ints], after: Iterable[Ints | list[int]], level: float
) -> tuple[list[float], Bools]:
    """Each pair's index, and whether it differs beyond chance, as one family of tests."""
    found = [difference(old, np.array(new)) for old, new in zip(before, after, strict=False)]
    beyond_chance = holm([each.p_value for each in found]) <= level
    return [round(each.psi, PSI_PLACES) for each in found], beyond_chance


def _figures(counter: InputCounter, psi: float, baseline_psi: float | None) -> InputFigures:
    shares = counter.counts / counter.counts.sum()
    return InputFigures(
        feature=counter.domain.description.name,
        missing_share=float(shares[MISSING]),
        commonest_share=counter.commonest_share,
        new_share=float(shares[NEW]),
        out_of_range_share=float(shares[BELOW] + shares[ABOVE]),
        psi=psi,
        baseline_psi=baseline_psi,
    )


def _described(
    own: InputFigures, counter: InputCounter, before: Ints, factor: float | None, is_new: bool
) -> InputFigures:
    found = symptom(before, counter.counts, own.commonest_share, factor)
    bins = _BINS_OF.get(found)
    return replace(
        own,
        shifted_from="baseline" if is_new else "reference",
        symptom=found,
        usual_share=float(before[bins].sum() / before.sum()) if bins else None,
        factor=factor if found == "rescaled" else None,
    )


def _factor(model: RegisteredModel, feature: int, sample: pd.DataFrame) -> float | None:
    domain = model.codebook.domains[feature]
    if domain.description.kind != "number" or domain.numbers is None:
        return None
    before = domain.numbers[model.codebook.reference[:, feature]]
    return scale_factor(before, domain.description.numbers(sample))


def _score_counts(
    scan: TableScan, model: RegisteredModel, decider: Decider
) -> tuple[Ints, Ints] | None:
    """Of some of the reference, and of the table."""
    if scan.scores is None:
        return None
    focus = model.stored.class_index(model.stored.focus_class)
    scored = decider.scores(model.codebook.decode(_spread(model, SCORED_REFERENCE_ROWS)))
    assert scored is not None
    # Rounded, since a score's last digits may depend on its batch.
    old, new = (each[:, focus].round(5) for each in (scored, scan.scores))
    bins = NumberBins.of(old)

    def counts(scores: Floats) -> Ints:
        return np.bincount(bins.place(scores), minlength=bins.size)

    return counts(old), counts(new)


def _spread(model: RegisteredModel, most: int) -> Codes:
    reference = model.codebook.reference
    return reference[:: -(-len(reference) // most)]


def _costs(
    shifts: Sequence[Shifted],
    scan: TableScan,
    sample: pd.DataFrame,
    model: RegisteredModel,
    decider: Decider,
    seed: int,
) -> Costs:
    codebook, codes = model.codebook.including(sample)
    tables = [c.bins_by_code(d) for c, d in zip(scan.counters, codebook.domains, strict=True)]

    def binned(rows: Codes) -> BinnedRows:
        bins = [table.astype(np.int8)[each] for table, each in zip(tables, rows.T, strict=True)]
        return BinnedRows(rows, np.column_stack(bins))

    return shift_costs(
        shifts,
        binned(codes),
        scan.rows.loc[sample.index, "decision"].to_numpy(),
        binned(_spread(model, DONOR_ROWS)),
        lambda rows: decide_each(decider, codebook.decode(rows))[0],
        np.random.default_rng(seed),
    )


def _with_costs(
    profile: InputProfile, shifts: Sequence[Shifted], costs: Costs, rows: int
) -> InputProfile:
    figures = list(profile.inputs)
    for shift, chances in zip(shifts, costs.by_feature, strict=True):
        changed = float(chances.mean() * rows)
        figures[shift.feature] = replace(figures[shift.feature], decisions_changed=changed)
    changed = float(costs.chances.mean() * rows)
    return replace(
        profile, inputs=figures, decisions_changed=changed, rows_costed=len(costs.chances)
    )
