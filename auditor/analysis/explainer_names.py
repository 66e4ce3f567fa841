"""Explainers and neighbourhoods in a reader's words."""

from auditor.method.explainers import STANDARD
from auditor.method.ranking import Cell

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
