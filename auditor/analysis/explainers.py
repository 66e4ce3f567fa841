"""How closely each explainer follows the model, and which to trust."""

from dataclasses import dataclass

import pandas as pd

from auditor.analysis.audited_run import SCORES, AuditedRun
from auditor.analysis.explainer_names import plain_name
from auditor.analysis.reversal import REVERSALS, beside_principal
from auditor.analysis.weighting import weighted_means
from auditor.method.explainers import ORDINARY
from auditor.method.intervals import Estimate, bootstrap_mean
from auditor.method.ranking import (
    FEWEST_COMPARED,
    GOOD_AGREEMENT,
    NEARLY_AS_OFTEN,
    POOR_AGREEMENT,
    SELDOM,
    Cell,
    Ranking,
    Standing,
    explainer_fault,
    rank_explainers,
)
from auditor.method.sensitivity import Divergence, divergence
from auditor.store.records import Origin, Origins, StoredRun
from auditor.wording import figure, known

CELL = ["explainer", "neighbourhood"]
TAUS = tuple(f"tau_{score}" for score in SCORES)
USERS_OWN: tuple[Origin, ...] = ("imported", "plug_in")
STRONG_AGREEMENT = 0.7
FEWEST_FOR_A_VERDICT = 5
"""On fewer rows, page one does not speak of an explainer that is in use."""
_FAULTS = {"reversed": "runs the wrong way", "unrelated": "does not follow the model"}


@dataclass(frozen=True)
class JudgedExplainer:
    standing: Standing
    origin: Origin | None
    fault: str | None
    reversal: float
    principal_reversal: float
    """Both are of the first two features, on the same rows; NaN where there are none."""

    @property
    def follows(self) -> bool:
        """Agreement that is good but not strong must be borne out by reversal."""
        tau = round(self.standing.tau.value, 2)
        return tau >= STRONG_AGREEMENT or (tau >= GOOD_AGREEMENT and self._reverses is not False)

    @property
    def _reverses(self) -> bool | None:
        """Nearly as often as the principal reasons; None where those seldom do."""
        principal = self.principal_reversal
        return bool(self.reversal >= NEARLY_AS_OFTEN * principal) if principal > SELDOM else None

    @property
    def verdict(self) -> str:
        """What follows the explainer's name in a sentence."""
        if self.fault:
            return _FAULTS[self.fault]
        if self.standing.rows < (FEWEST_FOR_A_VERDICT if self.follows else FEWEST_COMPARED):
            return "has too few rows for a verdict"
        if self.follows:
            return "follows the model"
        if self.standing.tau.low <= 0:
            return "is not shown to follow the model"
        return "finds the main reasons" if self._reverses else "follows the model loosely"


@dataclass(frozen=True, eq=False)
class Explainers:
    run: StoredRun
    origins: Origins
    ranking: Ranking | None
    judged: list[JudgedExplainer]
    """By falling agreement."""
    ceilings: dict[str, Estimate | None]
    """By each score that the explainers are set against, the one that ranks them first."""
    means: pd.DataFrame
    """By cell: as from `mean_agreement`, with the mean `fit` and `stability`."""
    curves: list[tuple[Cell, pd.DataFrame]]
    """The mean of each of `TAUS` by `group_size`, for the cells that have several."""
    failures: pd.DataFrame
    """For each cell and kind of `failure`, its `rows`."""
    divergence: Divergence | None

    @property
    def own(self) -> list[JudgedExplainer]:
        """Those that the user brought."""
        return self._in_use(*USERS_OWN)

    @property
    def own_on_enough_rows(self) -> list[JudgedExplainer]:
        return [each for each in self.own if each.standing.rows >= FEWEST_COMPARED]

    @property
    def stock(self) -> list[JudgedExplainer]:
        return self._in_use("stock")

    @property
    def recommendation(self) -> str:
        """Which explainer to use, and how far it is from the ceiling."""
        if not (ranked := self.ranking):
            return "No explainer could be judged, because the scores do not rank the features."
        best = next(each for each in self.judged if each.standing is ranked.best)
        named = f"{plain_name(ranked.best.cell, self.origins)} ({_standing(ranked)})"
        # These explain adverse decisions alone, and so too few rows to be the best.
        for each in best_of_each(self.judged, "regulation_b"):
            if each.follows and (gap := each.standing.behind_best) and gap.high < 0:
                name, tau = plain_name(each.standing.cell, self.origins), each.standing.tau.value
                return (
                    f"For adverse decisions, use {name} (agreement {figure(tau)}). The best for "
                    f"decisions of every kind is {named}, which {best.verdict}."
                )
        if best.follows:
            return f"Use {named}."
        return f"No explainer follows this model closely; the best is {named}."

    def _in_use(self, *origins: Origin) -> list[JudgedExplainer]:
        found = best_of_each(self.judged, *origins)
        return [each for each in found if each.standing.rows >= FEWEST_FOR_A_VERDICT]


def judge_explainers(audit: AuditedRun) -> Explainers:
    taus = mean_agreement(audit).set_index(CELL).drop(columns="rows")
    means = weighted_means(audit.explanations, CELL, ["fit", "stability"]).join(taus, on=CELL)
    grouped = weighted_means(audit.grouped_agreement, [*CELL, "group_size"], TAUS)
    failed = audit.explanations.dropna(subset="failure")
    kinds = failed.assign(failure=failed["failure"].map(lambda text: text.partition(":")[0]))
    rows, ranked = audit.audited, ranking(audit)
    return Explainers(
        run=audit.run,
        origins=audit.origins,
        ranking=ranked,
        judged=judge_each(audit, ranked),
        ceilings={
            score: bootstrap_mean(rows[f"ceiling_{score}"].to_numpy(), rows["weight"].to_numpy())
            for score in audit.agreement_scores
        },
        means=means.set_index(CELL),
        curves=[((str(a), str(b)), own) for (a, b), own in grouped.groupby(CELL) if len(own) > 1],
        failures=kinds.groupby([*CELL, "failure"]).size().reset_index(name="rows"),
        divergence=model_divergence(audit),
    )


def mean_agreement(audit: AuditedRun) -> pd.DataFrame:
    """For each cell, the best first: its `rows` and the mean of each of `TAUS` and `REVERSALS`."""
    means = weighted_means(beside_principal(audit, audit.agreement), CELL, [*TAUS, *REVERSALS])
    return means.sort_values(audit.tau, ascending=False, ignore_index=True)


def shap_agreement(audit: AuditedRun) -> pd.DataFrame:
    """Of the one explainer that every run computes for every row."""
    return audit.agreement[(audit.agreement[CELL] == list(ORDINARY[0])).all(axis=1)]


def own_agreement(audit: AuditedRun) -> pd.DataFrame:
    """Of the explainers that the user brought."""
    cells = [cell for cell, origin in audit.origins.items() if origin in USERS_OWN]
    return audit.agreement[pd.MultiIndex.from_frame(audit.agreement[CELL]).isin(cells)]


def ranking(audit: AuditedRun) -> Ranking | None:
    taus = _by_cell(audit, audit.tau)
    return rank_explainers(
        {(cell[0], cell[1]): taus[cell].to_numpy() for cell in taus.columns},
        audit.audited[f"ceiling_{audit.agreement_scores[0]}"].to_numpy(),
        audit.audited["weight"].to_numpy(),
    )


def _by_cell(audit: AuditedRun, column: str) -> pd.DataFrame:
    table = audit.agreement.pivot(index="prediction_id", columns=CELL, values=column)
    return table.reindex(audit.audited.index)


def judge_each(audit: AuditedRun, ranked: Ranking | None) -> list[JudgedExplainer]:
    taus, reversals = _by_cell(audit, audit.tau), _by_cell(audit, "reversal_2")
    principal, weights = audit.audited[["reversal_2", "weight"]].to_numpy(float).T
    means = mean_agreement(audit).set_index(CELL)[["reversal_2", "principal_reversal_2"]]
    return [
        JudgedExplainer(
            each,
            audit.origins.get(cell),
            explainer_fault(taus[cell].to_numpy(), reversals[cell].to_numpy(), principal, weights),
            *means.loc[[cell]].iloc[0],
        )
        for each in (ranked.standings if ranked else ())
        for cell in [each.cell]
    ]


def best_of_each(judged: list[JudgedExplainer], *origins: Origin) -> list[JudgedExplainer]:
    """A plug-in may have been given many neighbourhoods, and answers for the best of them."""
    best: dict[str, JudgedExplainer] = {}
    for each in judged:
        if each.origin in origins:
            best.setdefault(each.standing.cell[0], each)
    return list(best.values())


def model_divergence(audit: AuditedRun) -> Divergence | None:
    real, mixed = (
        audit.scores.pivot(index="prediction_id", columns="feature", values=f"sensitivity_{of}")
        .dropna(how="all")
        .reindex(columns=list(audit.features))
        for of in ("real", "mixed")
    )
    weights = audit.audited["weight"][real.index].to_numpy()
    return divergence(real.to_numpy(float), mixed.to_numpy(float), weights)


def strength(tau: float | None) -> str:
    if tau is None or not known(tau):
        return "not measurable"
    tau = round(tau, 2)  # The word stands beside the printed figure.
    floors = {"strong": STRONG_AGREEMENT, "good": GOOD_AGREEMENT, "weak": POOR_AGREEMENT}
    floors["poor"] = -POOR_AGREEMENT
    return next((word for word, floor in floors.items() if tau >= floor), "reversed")


def _standing(ranked: Ranking) -> str:
    tau, ceiling, gap = ranked.best.tau.value, ranked.ceiling, ranked.behind_ceiling
    if ceiling is None or gap is None:
        return f"agreement {figure(tau)}"
    if gap.low <= 0 or ceiling.value <= tau:
        return f"agreement {figure(tau)}, not clearly below the best possible"
    return f"agreement {figure(tau)}; the audit’s with itself is {figure(ceiling.value)}"


def winners(audit: AuditedRun) -> list[Cell]:
    """Of a study, for later runs to compute."""
    ranked = ranking(audit) if audit.run.kind == "study" else None
    return [ranked.best.cell] if ranked else []
