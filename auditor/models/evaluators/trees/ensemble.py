"""One form for every library's trees."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auditor.method.space import Bools, Floats

Matrix = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]

ROUNDING_IN_DOUBLES = 1e-9
ROUNDING_IN_SINGLES = 1e-6


@dataclass(frozen=True)
class Tree:
    """Each array has an entry for each node, and the root is node 0."""

    left: Integers
    """Negative at a leaf."""
    right: Integers
    column: Integers
    threshold: Floats
    """A number goes left if it is at most this."""
    missing_left: Bools
    values: Matrix
    """Nodes by sums: what a leaf adds to each."""
    categories: Mapping[int, Integers] = field(default_factory=dict)
    """For a node that splits by category, those that go left. Any other number goes right."""


@dataclass(frozen=True)
class Ensemble:
    groups: Sequence[Sequence[Tree]]
    """Each group fills the next sums: boosting has one for each class, and a forest has one."""
    start: Matrix
    """The sums before any tree, in the precision in which the library adds."""
    as_numbers: Callable[[Any], Matrix]
    """The library's input as its trees see it, with NaN for missing. Raises where it would."""
    probabilities: Callable[[Matrix], Matrix]
    """From sums, a column for each class."""
    rounding: float
    """How far a score may be from the library's; 0 where both do the same arithmetic."""
