"""Response curves as they are stored: a run's over its table, and a record's own."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache, partial

import pandas as pd

from auditor.data.domain import Domain
from auditor.engine.registered import RegisteredModel
from auditor.engine.scan import TableScan
from auditor.errors import RowsRejectedError
from auditor.method import curves
from auditor.method.audited_row import AuditedRow
from auditor.method.batching import ask
from auditor.method.space import Codes, Floats
from auditor.models import Decider
from auditor.store.curves import ResponseCurve, Stretch
from auditor.store.results import OwnCurve

PLACES = 6


def rows_for_curves(scan: TableScan) -> pd.DataFrame:
    """The inputs of a random share of the decided rows."""
    priorities = scan.rows.loc[scan.inputs.index].query("failure.isna()")["priority"]
    return scan.inputs.loc[priorities.nsmallest(curves.MOST_ROWS).index]


def response_curves(
    model: RegisteredModel,
    decider: Decider,
    inputs: pd.DataFrame,
    people: int,
    main: Collection[str],
) -> Iterator[ResponseCurve]:
    """Of the `main` features, and of each that has a `worse`. `inputs` stand for `people`."""
    codebook, rows = model.codebook.including(inputs)
    focus = model.stored.class_index(model.stored.focus_class)

    def answer(some: Codes) -> Floats:
        given = codebook.decode(some)
        scores = decider.scores(given)
        return (decider.decide(given) == focus) * 1.0 if scores is None else scores[:, focus]

    spread = float(ask(answer, rows).std())
    for feature, domain in enumerate(codebook.domains):
        about = domain.description
        if about.name in main or about.worse:
            try:
                curve = curves.response_curve(codebook.space, rows, feature, partial(ask, answer))
            except RowsRejectedError:  # The audited rows that meet this are reported as failed.
                continue
            if curve:
                worse = about.worse if model.policy.adverse else None
                stretches = curves.against(curve, worse, spread) if worse else []
                yield _stored(curve, stretches, domain, people)


def _stored(
    curve: curves.Curve, stretches: Sequence[curves.Stretch], domain: Domain, people: int
) -> ResponseCurve:
    name, effects = domain.description.name, curve.effects.round(PLACES).tolist()
    shares = curve.shares.round(3).tolist()
    if domain.numbers is None:
        return ResponseCurve(name, [*map(domain.text, curve.codes.tolist())], effects, shares, [])
    points = curves.rounded_points(domain.numbers[curve.codes])
    against = [
        Stretch(points[first], points[last], round(share * people), round(size, PLACES))
        for first, last, share, size in stretches
    ]
    return ResponseCurve(name, points, effects, shares, against)


class OwnCurves:
    """For audited rows, of the score that a prediction stores."""

    def __init__(self, model: RegisteredModel) -> None:
        self._domains = model.codebook.domains
        self._positive = model.stored.class_index(model.policy.positive)
        self._values = cache(partial(curves.values_for_own_curves, model.codebook.space))

    def of(self, audited: AuditedRow, features: Sequence[int]) -> list[OwnCurve]:
        of_class = audited.decision if self._positive is None else self._positive
        found = curves.own_curves(audited, {j: self._values(j) for j in features}, of_class)
        return [
            OwnCurve(
                self._domains[feature].description.name,
                list(map(self._domains[feature].text, codes.tolist())),
                scores.round(PLACES).tolist(),
            )
            for feature, (codes, scores) in zip(features, found, strict=True)
        ]
