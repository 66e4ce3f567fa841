"""Work on many rows: in batches that suit memory, and on each distinct row once."""

from collections.abc import Callable, Iterable, Iterator, Sized
from functools import cache
from itertools import accumulate, pairwise
from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from auditor.method.space import Codes, Ints

Scalar = TypeVar("Scalar", bound=np.generic)
Model = Callable[[Codes], NDArray[Scalar]]

FOR_A_MODEL = 2_000_000
"""Values in a batch: enough to make up for the cost of a call."""
IN_CACHE = 1 << 15
"""Values in a batch whose temporary arrays stay in the processor's cache."""


def batches(count: int, values_each: int, most_values: int = FOR_A_MODEL) -> Iterator[slice]:
    size = max(1, most_values // max(values_each, 1))
    return (slice(start, start + size) for start in range(0, count, size))


def ask(model: Model[Scalar], rows: Codes, most_values: int = FOR_A_MODEL) -> NDArray[Scalar]:
    if rows.size <= most_values:
        return model(rows)
    parts = batches(len(rows), rows.shape[1], most_values)
    return np.concatenate([model(rows[part]) for part in parts])


def split_like(values: NDArray[Scalar], parts: Iterable[Sized]) -> list[NDArray[Scalar]]:
    """Answers to several parts that were asked together, cut back to each part's length."""
    return [values[start:end] for start, end in pairwise(accumulate(map(len, parts), initial=0))]


def distinct(rows: Codes) -> tuple[Ints, Ints]:
    """Where each distinct row first stands, in order; and each row's place among those."""
    places, hashes = pd.factorize(hashes_of(rows))
    first = np.empty(len(hashes), np.intp)
    first[places[::-1]] = np.arange(len(rows))[::-1]  # Of several writes, the last one stays.
    return first, places


def hashes_of(rows: Codes) -> NDArray[np.int64]:
    return np.asarray(np.einsum("ij,j->i", rows, _hash_weights(rows.shape[1])))


@cache
def _hash_weights(width: int) -> NDArray[np.int64]:
    return np.random.default_rng(0).integers(2**63, size=width)
