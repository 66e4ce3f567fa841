"""How to plug in another explainer or another kind of neighbourhood."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

import numpy as np
import pandas as pd

from auditor.data.codebook import Codebook
from auditor.data.provenance import column_digests
from auditor.data.readers import read_table
from auditor.engine.registered import probe_rows
from auditor.errors import UsageError
from auditor.method.audited_row import AuditedRow
from auditor.method.explainers import Explainer, Explanation
from auditor.method.neighbourhoods import MIXES, SIZE, Neighbourhood, Sampler
from auditor.method.space import Codes, Floats
from auditor.models import Decider

Predict = Callable[[pd.DataFrame], Floats]


class CustomExplainer(Protocol):
    """An explainer of your own, to be judged beside the others.

    Examples
    --------
    >>> class Correlation:
    ...     name = "correlation"
    ...
    ...     def explain(self, row, neighbourhood, predict, rng):
    ...         outputs = pd.Series(predict(neighbourhood), neighbourhood.index)
    ...         numbers = neighbourhood[["income", "debt"]]
    ...         above = (row[numbers.columns].iloc[0] - numbers.mean()) / numbers.std()
    ...         return (numbers.corrwith(outputs) * above).to_dict()
    >>> result = auditor.run("lender", new, sample=2, stock=0, explainers=[Correlation()])
    >>> "correlation" in set(result.agreement["explainer"])
    True
    """

    name: str

    def explain(
        self,
        row: pd.DataFrame,
        neighbourhood: pd.DataFrame,
        predict: Predict,
        rng: np.random.Generator,
    ) -> Mapping[str, float]:
        """Importance by feature name, positive where the row's value works toward its decision.

        `predict` gives the explained output for any rows.
        """


class CustomNeighbourhood(Protocol):
    """A way of your own to choose the rows that explainers are fitted on.

    Examples
    --------
    >>> class Anyone:
    ...     name = "anyone"
    ...
    ...     def candidates(self, row, reference, count, rng):
    ...         return reference.sample(count, replace=True, random_state=rng)
    >>> result = auditor.run("lender", new, sample=2, stock=0, neighbourhoods=[Anyone()])
    >>> any("anyone" in name for name in result.agreement["neighbourhood"])
    True
    """

    name: str

    def candidates(
        self, row: pd.DataFrame, reference: pd.DataFrame, count: int, rng: np.random.Generator
    ) -> pd.DataFrame:
        """About `count` rows, made of the reference's values and the row's own."""


def fingerprints(
    explainers: Sequence[CustomExplainer],
    neighbourhoods: Sequence[CustomNeighbourhood],
    codebook: Codebook,
    decider: Decider,
) -> list[object]:
    """What each plug-in makes of some fixed rows, so that one that was edited begins a new run."""
    if not (explainers or neighbourhoods):
        return []
    rows, rng = probe_rows(codebook), np.random.default_rng(0)
    row, reference = rows.head(1), codebook.decode(codebook.reference)
    predict = _predictor(decider, int(decider.decide(row)[0]), explain_score=False)
    importances = [dict(each.explain(row, rows, predict, rng)) for each in explainers]
    return [
        *({str(name): f"{value:.6g}" for name, value in each.items()} for each in importances),
        *(column_digests(each.candidates(row, reference, SIZE, rng)) for each in neighbourhoods),
    ]


def _predictor(decider: Decider, decision: int, explain_score: bool) -> Predict:
    if explain_score:
        return lambda rows: np.asarray(decider.scores(rows))[:, decision]
    return lambda rows: np.asarray(decider.decide(rows) == decision, float)


def as_explainer(
    plugin: CustomExplainer, codebook: Codebook, decider: Decider, explain_score: bool
) -> Explainer:
    def explain(
        audited: AuditedRow, neighbourhoods: Sequence[Neighbourhood], rng: np.random.Generator
    ) -> list[Explanation]:
        output = _predictor(decider, audited.decision, explain_score)

        def predict(rows: pd.DataFrame) -> Floats:
            audited.model_rows += len(rows)
            return output(rows)

        def on(neighbourhood: Neighbourhood) -> Explanation:
            row, rows = codebook.decode(audited.row[None]), codebook.decode(neighbourhood.rows)
            found = dict(plugin.explain(row, rows, predict, rng))
            if unknown := set(found) - set(codebook.names):
                raise UsageError(f"Explainer {plugin.name!r} names {unknown.pop()!r}, no feature.")
            importance = np.array([found.get(name, 0.0) for name in codebook.names], float)
            if not np.isfinite(importance).all():
                return Explanation(plugin.name, neighbourhood.name, None, "a value is not finite")
            return Explanation(plugin.name, neighbourhood.name, importance)

        return [on(each) for each in neighbourhoods]

    return Explainer(explain, tuple(MIXES))


def as_generator(plugin: CustomNeighbourhood, codebook: Codebook) -> Sampler:
    reference = codebook.decode(codebook.reference)
    seen = np.array([domain.seen for domain in codebook.domains])

    def generate(audited: AuditedRow, count: int, rng: np.random.Generator) -> Codes:
        frame = plugin.candidates(codebook.decode(audited.row[None]), reference, count, rng)
        _, rows = codebook.including(read_table(frame, codebook.columns, rest=False))
        if (made_up := ((rows >= seen) & (rows != audited.row)).any(axis=0)).any():
            raise UsageError(
                f"Neighbourhood {plugin.name!r} made up a value of "
                f"{codebook.names[made_up.argmax()]!r}; it may use only those of the reference."
            )
        return rows

    return generate
