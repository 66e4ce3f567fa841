"""How closely each explainer follows the model, and which to trust."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from auditor.analysis.audited_run import FEWEST_AUDITED, SCORES, AuditedRun
from auditor.analysis.explainer_names import cell_name
from auditor.analysis.weighting import weighted_means
from auditor.method.explainers import ORDINARY
from auditor.method.ranking import GOOD_AGREEMENT, Cell, Ranking, Standing, rank_explainers
from auditor.store.records import Finding, Origin, Origins, StoredRun
from auditor.wording import figure, listed

CELL = ["explainer", "neighbourhood"]
TAUS = ("tau_sufficiency", "tau_necessity")
POOR_AGREEMENT, STRONG_AGREEMENT = 0.3, 0.7
FEWEST_FOR_A_VERDICT = 5
"""On fewer rows, page one passes no verdict on an explainer that is in use."""


@dataclass(frozen=True, eq=False)
class Explainers:
    run: StoredRun
    origins: Origins
    rankings: dict[str, Ranking]
    """By score, for those that rank the features."""
    means: pd.DataFrame
    """By cell: the mean of each of `TAUS`, of `fit` and of `stability`."""
    curves: list[tuple[Cell, pd.DataFrame]]
    """The mean of each of `TAUS` by `group_size`, for the cells that have several."""
    failures: pd.DataFrame
    """For each cell and kind of `failure`, its `rows`."""

    @property
    def standings(self) -> dict[Cell, dict[str, Standing]]:
        """By cell, the best first, and then by score."""
        found: dict[Cell, dict[str, Standing]] = {}
        for score, ranking in self.rankings.items():
            for each in ranking.standings:
                found.setdefault(each.cell, {})[score] = each
        return found

    @property
    def in_use(self) -> list[Standing]:
        """The explanations that a firm is likely to rely on: its own, and the stock libraries'."""
        standings = _of_origin(self.rankings, self.origins, "stock", "imported")
        return [each for each in standings if each.rows >= FEWEST_FOR_A_VERDICT]


def judge_explainers(audit: AuditedRun) -> Explainers:
    taus = mean_agreement(audit).set_index(CELL)[list(TAUS)]
    means = weighted_means(audit.explanations, CELL, ["fit", "stability"]).join(taus, on=CELL)
    grouped = weighted_means(audit.grouped_agreement, [*CELL, "group_size"], TAUS)
    curves = [((str(a), str(b)), own) for (a, b), own in grouped.groupby(CELL) if len(own) > 1]
    failed = audit.explanations.dropna(subset="failure")
    kinds = failed.assign(failure=failed["failure"].map(lambda text: text.partition(":")[0]))
    failures = kinds.groupby([*CELL, "failure"]).size().reset_index(name="rows")
    return Explainers(
        audit.run, audit.origins, rankings(audit), means.set_index(CELL), curves, failures
    )


def mean_agreement(audit: AuditedRun) -> pd.DataFrame:
    """For each cell, the best first: its `rows` and the mean of each of `TAUS`."""
    means = weighted_means(audit.agreement, CELL, TAUS)
    return means.sort_values(TAUS[0], ascending=False, ignore_index=True)


def shap_agreement(audit: AuditedRun) -> pd.DataFrame:
    """Of the one explainer that every run computes for every row."""
    return audit.agreement[(audit.agreement[CELL] == list(ORDINARY[0])).all(axis=1)]


def rankings(audit: AuditedRun) -> dict[str, Ranking]:
    found = {}
    for score in SCORES:
        taus = audit.agreement.pivot(index="prediction_id", columns=CELL, values=f"tau_{score}")
        taus = taus.reindex(audit.audited.index)
        ranking = rank_explainers(
            {(cell[0], cell[1]): taus[cell].to_numpy() for cell in taus.columns},
            audit.audited[f"ceiling_{score}"].to_numpy(),
            audit.audited["weight"].to_numpy(),
        )
        if ranking:
            found[score] = ranking
    return found


def _of_origin(ranked: dict[str, Ranking], origins: Origins, *wanted: Origin) -> list[Standing]:
    """By their agreement with sufficiency."""
    standings = ranked["sufficiency"].standings if "sufficiency" in ranked else ()
    return [each for each in standings if origins.get(each.cell) in wanted]


def strength(tau: float | None) -> str:
    if tau is None or math.isnan(tau):
        return "not measurable"
    tau = round(tau, 2)  # The word stands beside the printed figure.
    floors = {"strong": STRONG_AGREEMENT, "good": GOOD_AGREEMENT, "weak": POOR_AGREEMENT}
    return next((word for word, floor in floors.items() if tau >= floor), "poor")


def recommendation(ranked: dict[str, Ranking], origins: Origins) -> str:
    """One sentence: which explainer to use for each score, and how far it is from the ceiling."""
    if not ranked:
        return "No explainer could be judged, because the scores do not rank the features."
    cells = {ranking.best.cell for ranking in ranked.values()}
    if len(cells) == 1 and len({ranking.good for ranking in ranked.values()}) == 1:
        name = cell_name(cells.pop(), origins)
        standings = listed([f"{of} ({_standing(each)})" for of, each in ranked.items()])
        if next(iter(ranked.values())).good:
            return f"Use {name} for {standings}."
        return f"No explainer is good here; the best is {name}, for {standings}."
    advice = "; ".join(
        f"for {of}, {'use' if each.good else 'no explainer is good, the best being'} "
        f"{cell_name(each.best.cell, origins)} ({_standing(each)})"
        for of, each in ranked.items()
    )
    return f"F{advice[1:]}."


def _standing(ranking: Ranking) -> str:
    tau, ceiling, gap = ranking.best.tau.value, ranking.ceiling, ranking.behind_ceiling
    if ceiling is None or gap is None:
        return f"agreement {figure(tau)}"
    if gap.low <= 0 or ceiling.value <= tau:
        return f"agreement {figure(tau)}, not clearly below the best possible"
    return f"agreement {figure(tau)} of a possible {figure(ceiling.value)}"


def winners(audit: AuditedRun) -> list[Cell]:
    """Of a study: the best for each score."""
    ranked = rankings(audit) if audit.run.kind == "study" else {}
    return [ranking.best.cell for ranking in ranked.values()]


def check_recommendation(audit: AuditedRun) -> Iterator[Finding]:
    if audit.run.kind == "study":
        yield Finding(
            "recommendation",
            "",
            "note",
            "Which explainer to trust",
            recommendation(rankings(audit), audit.origins),
            {"winners": winners(audit)},
        )


def check_imported(audit: AuditedRun) -> Iterator[Finding]:
    for each in _of_origin(rankings(audit), audit.origins, "imported"):
        name, tau = each.cell[0], each.tau
        if each.rows >= FEWEST_AUDITED and tau.high < POOR_AGREEMENT:
            yield Finding(
                "imported_explanations",
                name,
                "medium",
                f"The imported explanations “{name}” do not follow the model",
                f"Their agreement with sufficiency is {figure(tau.value)} "
                f"({figure(tau.low)} to {figure(tau.high)}), where 0 is chance.",
                {"tau": tau.value},
            )
