import math

from auditor.analysis.explainer_names import cell_meaning as cell_meaning
from auditor.analysis.explainer_names import cell_name as cell_name
from auditor.analysis.explainer_names import explainer_name as explainer_name
from auditor.method.ranking import Ranking
from auditor.wording import counted as counted
from auditor.wording import figure as figure
from auditor.wording import known as known
from auditor.wording import listed as listed
from auditor.wording import moment as moment
from auditor.wording import percent as percent
from auditor.wording import score as score


def strength(tau: float | None) -> str:
    if tau is None or math.isnan(tau):
        return "not measurable"
    tau = round(tau, 2)  # The word stands beside the printed figure.
    return "strong" if tau >= 0.7 else "good" if tau >= 0.5 else "weak" if tau >= 0.3 else "poor"


def recommendation(rankings: dict[str, Ranking]) -> str:
    """One sentence: which explainer to use for each score, and how far it is from the ceiling."""
    if not rankings:
        return "No explainer could be judged, because the scores do not rank the features."
    cells = {ranking.best.cell for ranking in rankings.values()}
    if len(cells) == 1 and len({ranking.good for ranking in rankings.values()}) == 1:
        standings = listed([f"{of} ({_standing(each)})" for of, each in rankings.items()])
        if next(iter(rankings.values())).good:
            return f"Use {cell_name(cells.pop())} for {standings}."
        return f"No explainer is good here; the best is {cell_name(cells.pop())}, for {standings}."
    advice = "; ".join(
        f"for {of}, {'use' if each.good else 'no explainer is good, the best being'} "
        f"{cell_name(each.best.cell)} ({_standing(each)})"
        for of, each in rankings.items()
    )
    return f"F{advice[1:]}."


def _standing(ranking: Ranking) -> str:
    tau, ceiling, gap = ranking.best.tau.value, ranking.ceiling, ranking.behind_ceiling
    if ceiling is None or gap is None:
        return f"agreement {figure(tau)}"
    if gap.low <= 0 or ceiling.value <= tau:
        return f"agreement {figure(tau)}, not clearly below the best possible"
    return f"agreement {figure(tau)} of a possible {figure(ceiling.value)}"
