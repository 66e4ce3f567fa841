"""Checks on what drives decisions, and on the explainers that claim to say so."""

from collections.abc import Iterator

from auditor.analysis import wording
from auditor.analysis.figures import RunFigures
from auditor.method.explainers import EXPLAINERS, STANDARD
from auditor.method.regulation_b import METHODS
from auditor.store.records import Finding

RECOMMENDATION = "recommendation"
POOR_AGREEMENT = 0.3
FEWEST_ROWS, FEWEST_FEATURES = 10, 4
DOMINANT = 0.6


def recommendation(figures: RunFigures) -> Iterator[Finding]:
    if figures.run.kind == "study":
        yield Finding(
            RECOMMENDATION,
            "",
            "note",
            "Which explainer to trust",
            wording.recommendation(figures.rankings),
            {"winners": [ranking.best.cell for ranking in figures.rankings.values()]},
        )


def imported(figures: RunFigures) -> Iterator[Finding]:
    ranking = figures.rankings.get("sufficiency")
    for each in ranking.standings if ranking else ():
        (name, neighbourhood), tau = each.cell, each.tau
        own = neighbourhood == STANDARD and name not in (*EXPLAINERS, *METHODS)
        if own and each.rows >= FEWEST_ROWS and tau.high < POOR_AGREEMENT:
            yield Finding(
                "imported_explanations",
                name,
                "medium",
                f"The imported explanations “{name}” do not follow the model",
                f"Their agreement with sufficiency is {wording.figure(tau.value)} "
                f"({wording.figure(tau.low)} to {wording.figure(tau.high)}), where 0 is chance.",
                {"tau": tau.value},
            )


def one_feature(figures: RunFigures) -> Iterator[Finding]:
    scores = figures.scores
    sizes = (scores["effect"].abs() * scores["weight"]).groupby(scores["feature"]).sum()
    enough = len(sizes) >= FEWEST_FEATURES and len(figures.audited) >= FEWEST_ROWS
    if enough and sizes.max() > DOMINANT * sizes.sum():
        name, share = str(sizes.idxmax()), float(sizes.max() / sizes.sum())
        yield Finding(
            "one_feature",
            name,
            "note",
            f"The model leans on one feature: {figures.title(name)}",
            f"It carries {wording.percent(share)} of the effect of all {len(sizes)} features.",
            {"share": share},
        )
