"""Which rows meet a rule's conditions. A missing number lies in no interval."""

from collections.abc import Iterable

import numpy as np

from auditor.method.jit import compiled
from auditor.method.rules.results import Condition
from auditor.method.space import Bools, Codes, Floats, Ints, Space

_BY_NUMBER = -2
_AT_ONCE = 1024


def meets(space: Space, rows: Codes, conditions: Iterable[Condition]) -> Bools:
    met = np.zeros(len(rows), bool)
    met[first_meeting(space, rows, conditions, len(rows))] = True
    return met


def first_meeting(space: Space, rows: Codes, conditions: Iterable[Condition], most: int) -> Ints:
    """The places of the first rows that meet them all; quickest for rows laid out by column."""
    table = [
        (
            each.feature,
            _BY_NUMBER if each.code is None else each.code,
            -np.inf if each.low is None else each.low,
            np.inf if each.high is None else each.high,
        )
        for each in conditions
    ]
    columns = np.ascontiguousarray(rows.T, np.int32)
    return _first_meeting(columns, np.array(table, float).reshape(-1, 4), *space.flat_numbers, most)


@compiled
def _first_meeting(columns: Codes, table: Floats, numbers: Floats, starts: Ints, most: int) -> Ints:
    places, found, rows = np.empty(most + _AT_ONCE, np.intp), 0, columns.shape[1]
    for first in range(0, rows, _AT_ONCE):
        left = places[found : found + min(_AT_ONCE, rows - first)]
        for index in range(len(left)):
            left[index] = first + index
        for each in table:
            feature, code, low, high, kept = int(each[0]), int(each[1]), each[2], each[3], 0
            for place in left:
                value, left[kept] = columns[feature, place], place
                if code == _BY_NUMBER:
                    number = numbers[starts[feature] + value]
                    kept += (low <= number) & (number <= high)
                else:
                    kept += value == code
            left = left[:kept]
        found += len(left)
        if found >= most:
            break
    return places[: min(found, most)]
