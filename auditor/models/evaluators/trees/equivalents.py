"""Tells which codes of a feature no split of a model tells apart."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from auditor.method.space import Codes, Space
from auditor.models.evaluators.trees.bins import Bins

_ODD = np.uint64(0x9E3779B97F4A7C15)


class Equivalents:
    """`groups` are the bins of each group of a model's trees."""

    def __init__(self, groups: Sequence[Bins], space: Space) -> None:
        sizes = np.array([feature.size for feature in space.features])
        every_code = np.minimum(np.arange(sizes.max())[:, None], sizes - 1).astype(np.int32)
        self._hashes, first = np.unique(_hashes(groups, every_code), return_index=True)
        self._codes = (first // space.width).astype(np.int32)

    def first(self, groups: Sequence[Bins], rows: Codes) -> Codes:
        """For each code, the first with the same bins. `groups` may have taken in more codes."""
        found = _hashes(groups, rows)
        places = np.minimum(self._hashes.searchsorted(found), len(self._hashes) - 1)
        return np.where(self._hashes[places] == found, self._codes[places], rows)


def _hashes(groups: Sequence[Bins], rows: Codes) -> NDArray[np.uint64]:
    """Of each cell's feature and its bin in every group."""
    hashes = np.tile(np.arange(rows.shape[1], dtype=np.uint64), (len(rows), 1))
    for bins in groups:
        hashes *= _ODD
        hashes[:, bins.features] += bins.of(rows).bins
    return hashes
