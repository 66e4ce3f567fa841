"""Explainers and neighbourhoods in a reader's words."""

from auditor.store.records import Cell, Origin, Origins

_LIBRARIES = {"shap": "SHAP", "lime": "LIME", "dice": "DiCE"}
_REGULATION_B = {
    "just_passed": "Regulation B: against those who just passed",
    "all_applicants": "Regulation B: against all applicants",
}
_ORIGINS: dict[Origin | None, str] = {
    "regulation_b": "“Regulation B” marks a method of choosing reasons from US credit rules.",
    "stock": "“Stock” is the library with its usual settings.",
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


def cell_name(cell: Cell, origins: Origins) -> str:
    name = explainer_name(cell[0])
    match origins.get(cell):
        case "stock" | "imported" as origin:
            return f"{origin} {name}"
        case "regulation_b":
            return name
    return f"{name} on {cell[1]}"


def cell_meaning(cell: Cell, origins: Origins) -> str:
    """A sentence on what `cell_name` stands for, or nothing where only the user knows."""
    neighbourhood = cell[1]
    generator, _, mix = neighbourhood.partition("_")
    if generator in _GENERATORS and mix in _MIXES:
        shown = f"{_GENERATORS[generator]}, {_MIXES[mix]}"
        return f"“On {neighbourhood}” means that the explainer is shown {shown}."
    return _ORIGINS.get(origins.get(cell), "")
