"""Which explainers a run computes on which neighbourhoods."""

from collections import Counter
from collections.abc import Iterable, Sequence

from auditor.engine.request import RunRequest
from auditor.errors import UsageError
from auditor.method import VERSION
from auditor.method.explainers import EXPLAINERS, ORDINARY, STANDARD
from auditor.method.neighbourhoods import GENERATORS, MIXES, neighbourhood_name
from auditor.method.ranking import Cell
from auditor.method.regulation_b import METHODS
from auditor.store import runs
from auditor.store.database import Connection
from auditor.store.records import Origin, Origins, StoredModel


def choose_grid(connection: Connection, model: StoredModel, request: RunRequest) -> list[Cell]:
    """For a run: the usual three, what is plugged in, and the winners of the latest study."""
    explainers = [plugin.name for plugin in request.explainers]
    generators = [plugin.name for plugin in request.neighbourhoods]
    _check_names([*explainers, *request.explanations], generators)
    possible = whole_grid(explainers, generators)
    if request.kind == "study":
        return possible
    study = runs.latest_study(connection, model, VERSION)
    cells = [
        *ORDINARY,
        *((name, "perturb_balanced") for name in explainers),
        *((e, n.replace("perturb", name)) for name in generators for e, n in ORDINARY),
        *(runs.run_winners(connection, study) if study else ()),
    ]
    return [cell for cell in dict.fromkeys(cells) if cell in possible]


def _check_names(explainers: Iterable[str], generators: Iterable[str]) -> None:
    taken = [
        STANDARD,
        *(neighbourhood_name(g, m) for g in (*GENERATORS, *generators) for m in MIXES),
    ]
    for names in (taken, [*EXPLAINERS, *METHODS, *explainers]):
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise UsageError(f"The name {twice[0]!r} is taken; choose another, such as 'firm'.")


def whole_grid(explainers: Sequence[str], generators: Sequence[str]) -> list[Cell]:
    """The arguments name what is plugged in."""
    mixes = {name: each.mixes for name, each in EXPLAINERS.items()}
    return [
        (explainer, neighbourhood_name(generator, mix))
        for explainer, its_mixes in (mixes | dict.fromkeys(explainers, tuple(MIXES))).items()
        for generator in (*GENERATORS, *generators)
        for mix in its_mixes
    ]


def origins(grid: Sequence[Cell], request: RunRequest) -> Origins:
    """Of every explanation that the run may store."""
    standard: dict[Origin, Iterable[str]] = {
        "stock": EXPLAINERS,
        "regulation_b": METHODS,
        "imported": request.explanations,
    }
    return {
        **{cell: "ours" if cell[0] in EXPLAINERS else "plug_in" for cell in grid},
        **{(name, STANDARD): origin for origin, names in standard.items() for name in names},
    }
