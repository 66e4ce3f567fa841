"""Figures and names in a reader's words, for reports, findings and the terminal alike."""

import math
from datetime import datetime
from typing import Any

from auditor.display import listed as listed
from auditor.method.explainers import STANDARD
from auditor.method.ranking import Cell, Ranking

NOTHING = "–"

_LIBRARIES = {"shap": "SHAP", "lime": "LIME", "dice": "DiCE"}
_REGULATION_B = {
    "just_passed": "Regulation B: against those who just passed",
    "all_applicants": "Regulation B: against all applicants",
}
_GENERATORS = {"perturb": "variations of the record", "random": "made-up cases near the record"}
_MIXES = {
    "": "however they are decided",
    "inside": "all decided alike",
    "skewed_same": "a quarter of them decided otherwise",
    "balanced": "half of them decided otherwise",
    "skewed_opposite": "three quarters of them decided otherwise",
    "outside": "all decided otherwise",
}


def known(value: Any) -> bool:
    return value is not None and value == value


def percent(share: float | None) -> str:
    """Never rounds a few to none, nor nearly all to all."""
    if share is None or math.isnan(share):
        return NOTHING
    if 0 < share < 0.005 or 0.995 <= share < 1 - 1e-9:
        return "<1%" if share < 0.5 else ">99%"
    return f"{share:.0%}"


def figure(value: float | None, places: int = 2) -> str:
    if value is None or math.isnan(value):
        return NOTHING
    return f"{round(value, places) + 0.0:.{places}f}".replace("-", "−")


def score(value: float, threshold: float | None = None) -> str:
    """With as many places as it takes to show on which side of the threshold it lies."""
    places = 3
    if threshold is not None and threshold != value:
        while places < 12 and round(value, places) == round(threshold, places):
            places += 1
    return figure(value, places)


def counted(count: float, noun: str, plural: str | None = None) -> str:
    return f"{count:,.0f} {noun if count == 1 else plural or noun + 's'}"


def moment(time: datetime | str | None) -> str:
    if not time or not known(time):
        return NOTHING
    time = datetime.fromisoformat(time) if isinstance(time, str) else time
    return f"{time:%Y-%m-%d %H:%M} UTC"


def explainer_name(explainer: str) -> str:
    return (_LIBRARIES | _REGULATION_B).get(explainer, f"“{explainer}”")


def cell_name(cell: Cell) -> str:
    explainer, neighbourhood = cell
    if neighbourhood != STANDARD:
        return f"{explainer_name(explainer)} on {neighbourhood}"
    if explainer in _LIBRARIES:
        return f"stock {explainer_name(explainer)}"
    return _REGULATION_B.get(explainer, f"imported “{explainer}”")


def cell_meaning(cell: Cell) -> str:
    """A sentence on what `cell_name` stands for, or nothing where only the user knows."""
    explainer, neighbourhood = cell
    generator, _, mix = neighbourhood.partition("_")
    if generator in _GENERATORS and mix in _MIXES:
        shown = f"{_GENERATORS[generator]}, {_MIXES[mix]}"
        return f"“On {neighbourhood}” means that the explainer is shown {shown}."
    if explainer in _REGULATION_B:
        return "“Regulation B” marks a method of choosing reasons from US credit rules."
    if neighbourhood == STANDARD and explainer in _LIBRARIES:
        return "“Stock” is the library with its usual settings."
    return ""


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
