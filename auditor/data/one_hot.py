"""Finds the columns of a table that are one category, already one-hot encoded."""

import re
from os.path import commonprefix

import numpy as np
import pandas as pd
from pandas.api import types

from auditor.method.space import Bools

_SEPARATOR = re.compile(r"[_=:.\-\s\[]")
# Flags that are named alike for grammar's sake, and may simply never have met.
_NOT_A_CATEGORY = {"is", "has", "had", "was", "flag", "no", "not"}


def one_hot_groups(frame: pd.DataFrame) -> dict[str, tuple[str, ...]]:
    """Flags that share a prefix and are never set together, or neighbours that always sum to 1."""
    flags = {name: frame[name].to_numpy(bool) for name in frame.columns if _is_flag(frame[name])}
    groups: dict[str, tuple[str, ...]] = {}

    def take(columns: list[str]) -> None:
        name = _shared_name(columns)
        if not name or name in frame.columns or name in groups:
            name = " / ".join(columns if len(columns) < 4 else [columns[0], "…", columns[-1]])
        groups[name] = tuple(columns)
        for column in columns:
            del flags[column]

    ends = {name[: found.end()] for name in flags for found in _SEPARATOR.finditer(name)}
    for prefix in sorted(ends, key=lambda each: (len(each), each)):
        columns = [name for name in flags if name.startswith(prefix)]
        if len(columns) > 1 and _one_at_most(prefix, [flags[name] for name in columns]):
            take(columns)
    for start in list(flags):
        if start in flags and (columns := _run_summing_to_one(flags, start)):
            take(columns)
    return groups


def _is_flag(values: "pd.Series[float]") -> bool:
    numeric = types.is_numeric_dtype(values.dtype) and not values.hasnans
    return numeric and bool(((values == 0) | (values == 1)).all())


def _one_at_most(prefix: str, flags: list[Bools]) -> bool:
    total = np.sum(flags, axis=0)
    fewest = 1 if prefix[:-1].casefold() in _NOT_A_CATEGORY else 0
    return bool(total.max() == 1 and total.min() >= fewest)


def _run_summing_to_one(flags: dict[str, Bools], start: str) -> list[str]:
    names = list(flags)
    first = names.index(start)
    covered = flags[start].copy()
    for end in range(first + 1, len(names)):
        if (covered & flags[names[end]]).any():
            break
        covered |= flags[names[end]]
        if covered.all():
            run = names[first : end + 1]
            # A constant column is no level.
            return run if flags[run[0]].any() and flags[run[-1]].any() else []
    return []


def _shared_name(columns: list[str]) -> str:
    shared = commonprefix(columns)  # noqa: RUF071  These are names, not paths.
    cuts = [found.start() for found in _SEPARATOR.finditer(shared)]
    # Levels may begin alike ("age_1 to 4", "age_1 to 7"), and a space seldom ends a name.
    firm = [cut for cut in cuts if shared[cut] in "_=:["]
    return shared[: (firm or cuts or [0])[-1]]
