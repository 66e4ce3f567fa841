"""Explainers and neighbourhoods in a reader's words."""

from auditor.store.records import Cell, Origin, Origins

_LIBRARIES = {"shap": "SHAP", "lime": "LIME", "dice": "DiCE"}
_REGULATION_B = {
    "just_passed": "Regulation B: against those who just passed",
    "all_applicants": "Regulation B: against all applicants",
}
_PLAIN: dict[Origin | None, str] = {
    "imported": "the explainer {}",
    "plug_in": "the explainer {}",
    "stock": "{} with its usual settings",
}
_GENERATORS = {"perturb": "variations of the record", "random": "synthetic cases near the record"}
_MIXES = {
    "": "",
    "inside": "that are decided alike",
    "skewed_same": "(a quarter of them decided otherwise)",
    "balanced": "(half of them decided otherwise)",
    "skewed_opposite": "(three quarters of them decided otherwise)",
    "outside": "that are decided otherwise",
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


def plain_name(cell: Cell, origins: Origins) -> str:
    """For a first page, whose reader does not know the neighbourhoods by name."""
    if cell[0] in _REGULATION_B:
        return f"the method of {_REGULATION_B[cell[0]].replace(': against', ' that compares with')}"
    name = _PLAIN.get(origins.get(cell), "{}").format(explainer_name(cell[0]))
    generator, _, mix = cell[1].partition("_")
    if generator in _GENERATORS and mix in _MIXES:
        return f"{name} on {_GENERATORS[generator]} {_MIXES[mix]}".strip()
    return name if cell[1] == "standard" else f"{name} on “{cell[1]}”"
