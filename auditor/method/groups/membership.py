"""Which group each row belongs to, for certain or by probability, and the means of groups.

A group's mean is its coefficient when the values are regressed on membership. Where membership is
certain that is the plain mean. Where it is estimated, a mean weighted by the probabilities would
blend the groups and hide most of a gap (Chen and others, 2019); the regression does not.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from auditor.method.space import Bools, Floats, Ints

NO_GROUP = -1
_RIDGE = 1e-9
"""Gives a size of 0 to a group that is empty, or that the probabilities do not tell apart."""


@dataclass(frozen=True, eq=False)
class Means:
    values: Floats
    covariance: Floats


@dataclass(frozen=True, eq=False)
class Membership:
    chances: sparse.csr_array
    """Rows by groups. A row adds up to 1, or to 0 if it is in no group."""
    people: Ints | None = None
    """A number for whose each row is; None where each row is another person's."""

    @classmethod
    def known(cls, groups: Ints, count: int, people: Ints | None = None) -> "Membership":
        """`groups` holds each row's group, from 0 to below `count`, or `NO_GROUP`."""
        return cls(_indicators(groups, count), people)

    @classmethod
    def estimated(cls, probabilities: Floats, people: Ints | None = None) -> "Membership":
        return cls(sparse.csr_array(probabilities), people)

    @cached_property
    def is_estimated(self) -> bool:
        return bool((self.chances.data < 1).any())

    @cached_property
    def row_counts(self) -> Floats:
        return np.asarray(self.chances.sum(axis=0))

    @cached_property
    def head_counts(self) -> Floats:
        return np.asarray(self._by_person(self.chances).minimum(1).sum(axis=0))

    @cached_property
    def sizes(self) -> Floats:
        """How many rows of certain membership would say as much about each group."""
        return np.asarray((1 / np.diag(self._inverse)).round(6))

    @cached_property
    def correlation(self) -> Floats:
        """Between the errors in the groups' means, were the values as varied in each."""
        spread = np.sqrt(np.diag(self._inverse))
        return np.asarray(self._inverse / np.outer(spread, spread))

    def weights(self, group: int) -> Floats:
        """Each row's part in the group's mean. Where membership is estimated, some are below 0."""
        weights = self.chances @ self._inverse[group]
        return np.asarray(weights / (weights.sum() or 1))

    def averages(self, values: Floats | Bools) -> Floats:
        sums, counts = (self._inverse @ each for each in (values @ self.chances, self.row_counts))
        return np.asarray(sums / np.where(counts == 0, 1, counts))

    def means(self, values: Floats | Bools) -> Means:
        """With the sandwich covariance, in which the rows of one person count as one trial."""
        averages = self.averages(values)
        residuals = values - self.chances @ averages
        parts = self._by_person(self.chances.multiply(residuals[:, None]).tocsr())
        return Means(averages, self._inverse @ (parts.T @ parts).toarray() @ self._inverse)

    def given(self, chosen: Bools) -> "Membership":
        """Of the chosen rows. That a row was chosen is evidence of its group, by Bayes' rule."""
        if chosen.all():
            return self
        chances = self.chances[chosen]
        if self.is_estimated:
            chances = chances.toarray() * self.averages(chosen).clip(1e-3, 1)
            totals = chances.sum(axis=1, keepdims=True)
            chances = sparse.csr_array(chances / np.where(totals == 0, 1, totals))
        return Membership(chances, None if self.people is None else self.people[chosen])

    def drawn(self, rows: Ints, rng: np.random.Generator) -> Ints:
        """A group for each of these rows, at random where it is not certain."""
        below = self.chances[rows].toarray().cumsum(axis=1) <= rng.random((len(rows), 1))
        return np.where(below.all(axis=1), NO_GROUP, below.sum(axis=1))

    @cached_property
    def _inverse(self) -> Floats:
        products = (self.chances.T @ self.chances).toarray()
        return np.asarray(np.linalg.inv(products + _RIDGE * np.eye(len(products))), float)

    @cached_property
    def _owners(self) -> sparse.csr_array:
        numbers, distinct = pd.factorize(np.asarray(self.people))
        return _indicators(numbers, len(distinct)).T.tocsr()

    def _by_person(self, table: sparse.csr_array) -> sparse.csr_array:
        return table if self.people is None else self._owners @ table


def _indicators(groups: Ints, count: int) -> sparse.csr_array:
    inside = groups != NO_GROUP
    starts = np.concatenate([[0], inside.cumsum()])
    return sparse.csr_array((np.ones(starts[-1]), groups[inside], starts), (len(groups), count))
