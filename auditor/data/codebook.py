"""Between tables and the method's codes: each distinct value of a feature is held once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from auditor.data.columns import Column
from auditor.data.derivation import Derivation, floats, formulas_in_order
from auditor.data.domain import Domain
from auditor.data.features import FeatureSpec, Plain, Term, plain
from auditor.data.readers import for_model
from auditor.method.rules import Condition
from auditor.method.space import RECOMPUTED, Codes, Derived, Feature, Floats, Space


@dataclass(frozen=True, eq=False)
class Codebook:
    columns: tuple[Column, ...]
    domains: tuple[Domain, ...]
    reference: Codes
    derivations: dict[int, Derivation]
    """By feature, each after those of its parts."""

    @classmethod
    def of(
        cls, reference: pd.DataFrame, columns: Sequence[Column], features: Sequence[FeatureSpec]
    ) -> "Codebook":
        codes = np.empty((len(reference), len(features)), np.int32)
        domains = []
        for index, feature in enumerate(features):
            domain, codes[:, index] = Domain.of(reference, feature)
            domains.append(domain)
        derivations = {
            index: Derivation.learn(
                formula,
                floats(reference, formula.columns),
                *floats(reference, features[index].columns).values(),
            )
            for index, formula in formulas_in_order(features).items()
        }
        return cls(tuple(columns), tuple(domains), codes, derivations)

    def including(self, frame: pd.DataFrame) -> tuple["Codebook", Codes]:
        """A codebook that also holds the values of `frame`, and the codes of its rows."""
        domains, codes = zip(*(each.including(frame) for each in self.domains), strict=True)
        wider = self if domains == self.domains else replace(self, domains=domains)
        return wider, np.column_stack(codes)

    @cached_property
    def space(self) -> Space:
        features = (
            Feature(d.description.name, d.size, d.numbers, is_tied=len(d.description.columns) > 1)
            for d in self.domains
        )
        derived = (
            Derived(
                index,
                tuple(sorted({self._homes[name] for name in derivation.formula.columns})),
                partial(self._recomputed, index),
            )
            for index, derivation in self.derivations.items()
        )
        return Space(tuple(features), self.reference, tuple(derived))

    def _recomputed(self, feature: int, rows: Codes) -> Floats:
        derivation = self.derivations[feature]
        return derivation.compute({c: self._floats(c, rows) for c in derivation.formula.columns})

    def _floats(self, column: str, rows: Codes) -> Floats:
        home = self._homes[column]
        values = self.domains[home].floats[column].take(rows[:, home])
        if (pending := rows[:, home] == RECOMPUTED).any():
            values[pending] = self._recomputed(home, rows[pending])
        return values

    def _derived_column(self, feature: int, rows: Codes) -> "pd.Series[Any]":
        (name,) = self.domains[feature].description.columns
        column = next(each for each in self.columns if each.name == name)
        return for_model(pd.DataFrame({name: self._floats(name, rows)}), [column])[name]

    @cached_property
    def _homes(self) -> dict[str, int]:
        return {name: j for j, each in enumerate(self.domains) for name in each.description.columns}

    @cached_property
    def names(self) -> list[str]:
        return [domain.description.name for domain in self.domains]

    @cached_property
    def descriptions(self) -> dict[str, FeatureSpec]:
        return {domain.description.name: domain.description for domain in self.domains}

    @cached_property
    def _for_model(self) -> list[tuple[str, int, Any]]:
        homes = [(column, self._homes[column.name]) for column in self.columns]
        return [(column.name, j, self.domains[j].for_model(column)) for column, j in homes]

    def decode(self, rows: Codes) -> pd.DataFrame:
        """The rows as the model takes them."""
        by_feature, index = np.ascontiguousarray(rows.T), pd.RangeIndex(len(rows))
        columns = {
            # The dtype is named so that pandas does not scan text in order to convert it.
            name: pd.Series(values.take(by_feature[home]), index, values.dtype, copy=False)
            for name, home, values in self._for_model
        }
        for feature in self.derivations:
            if (by_feature[feature] == RECOMPUTED).any():
                values = self._derived_column(feature, rows)
                columns[str(values.name)] = values
        return pd.DataFrame(columns, copy=False)

    def cells(self, row: Codes) -> dict[str, Plain]:
        """One row's columns, in the model's order, as JSON can hold them."""
        found: dict[str, Plain] = {}
        for feature in range(len(self.domains)):
            found |= self._cells(row, feature)
        return {column.name: found[column.name] for column in self.columns}

    def _cells(self, row: Codes, feature: int) -> dict[str, Plain]:
        if row[feature] != RECOMPUTED:
            return self.domains[feature].cells(int(row[feature]))
        values = self._derived_column(feature, row[None])
        return {str(values.name): plain(values.array[0])}

    def term(self, condition: Condition) -> Term:
        domain, name = self.domains[condition.feature], self.names[condition.feature]
        if condition.code is None:
            return Term(name, None, condition.low, condition.high)
        number = domain.number(condition.code)
        number = number if number is not None and np.isfinite(number) else None
        return Term(name, domain.text(condition.code), number, number)
