"""Suggested changes: what to look for from each decision, and the whole model's last word."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from auditor.data.features import Plain, as_text
from auditor.data.limits import Limits
from auditor.engine.logged import UNKNOWN, class_indices
from auditor.engine.registered import RegisteredModel
from auditor.method.audited_row import AuditedRow
from auditor.method.influence import Side
from auditor.method.plausibility import Plausibility
from auditor.method.recourse import Goal, find_changes
from auditor.method.space import Bools, Codes, Ints
from auditor.models import Decider
from auditor.store.results import Change, ChangedColumn, Prediction


class ChangeFinder:
    def __init__(self, model: RegisteredModel) -> None:
        self._model, self._limits = model, Limits(model.codebook, model.policy.missing)
        self.codebook = self._limits.codebook
        """The rows that it is given and that it returns are in this one."""
        self._goals: dict[int, Goal] = {}
        self._plausibility: Plausibility | None = None

    def find(self, audited: AuditedRow, sides: Mapping[int, Side | None]) -> Codes:
        """`sides` are those of the row's principal reasons."""
        decision, stored = audited.decision, self._model.stored
        sought = stored.policy.sought(stored.class_name(decision), stored.classes)
        if not sought:
            return audited.row[None][:0]
        if decision not in self._goals:
            better = [stored.class_index(each) for each in sought]
            evidence, by_worse = self._outcomes(better), stored.policy.adverse is not None
            self._plausibility = self._plausibility or Plausibility(
                audited.space, audited.cache.metric
            )
            self._goals[decision] = Goal(
                better,
                self._limits.on_features(*evidence, by_worse=by_worse),
                self._plausibility,
                self._limits.on_derived(*evidence, by_worse=by_worse),
            )
        return find_changes(audited, replace(self._goals[decision], sides=sides))

    def _outcomes(self, better: Sequence[int]) -> tuple[Codes, Bools]:
        """Reference rows, and whether each fell short of the better classes.

        Without a target that shows both, the model's own decisions stand for outcomes.
        """
        answers, rows = self._model.answers, self.codebook.reference
        if "outcome" in answers:
            outcomes = class_indices(answers["outcome"], self._model.stored)
            adverse = ~np.isin(outcomes[outcomes != UNKNOWN], better)
            if adverse.any() and not adverse.all():
                return rows[outcomes != UNKNOWN], adverse
        return rows, ~np.isin(answers["decision"], better)

    def confirm(
        self, decider: Decider, found: Sequence[tuple[Prediction, Codes, Codes]]
    ) -> list[Prediction]:
        """Each prediction, given with its row and its changed rows, gains those that hold.

        The whole model, and not only its evaluator, must give the same better decision for the
        values as they are stored and as a page prints them.
        """
        own = np.concatenate([np.broadcast_to(row, rows.shape) for _, row, rows in found])
        changed = np.concatenate([rows for *_, rows in found])
        decisions = iter(self._decisions(decider, own, changed).tolist() if len(changed) else ())
        stored, confirmed = self._model.stored, []
        for prediction, row, rows in found:
            sought = stored.policy.sought(str(prediction.decision), stored.classes)
            holding = [
                (new, stored.class_name(exact))
                for new, (exact, printed) in zip(rows, decisions, strict=False)
                if exact == printed and stored.class_name(exact) in sought
            ]
            confirmed.append(self._with_changes(prediction, row, holding))
        return confirmed

    def _decisions(self, decider: Decider, own: Codes, changed: Codes) -> Ints:
        """For each changed row: on its exact values, and on those that are printed."""
        exact = self.codebook.decode(changed)
        printed = exact.copy()
        for j in np.flatnonzero((own != changed).any(axis=0)).tolist():
            about = self._model.features[j]
            for name in (each for each in about.columns if exact[each].dtype.kind == "f"):
                moved = (own[:, j] != changed[:, j]) & exact[name].notna()
                numbers = [about.as_printed(name, each) for each in exact.loc[moved, name]]
                printed.loc[moved, name] = pd.Series(numbers, exact.index[moved], exact[name].dtype)
        decisions = decider.decide(exact)
        again = decisions if printed.equals(exact) else decider.decide(printed)
        return np.column_stack([decisions, again])

    def _with_changes(
        self, prediction: Prediction, row: Codes, holding: Sequence[tuple[Codes, str]]
    ) -> Prediction:
        changes, columns = [], []
        before: dict[str, Plain] = self.codebook.cells(row) if holding else {}
        for rank, (new, decision) in enumerate(holding, start=1):
            after = self.codebook.cells(new)
            for j in np.flatnonzero(new != row).tolist():
                domain, about = self.codebook.domains[j], self._model.features[j]
                if not about.formula:
                    changes.append(Change(rank, about.name, domain.text(new[j]), decision))
                columns += [
                    ChangedColumn(
                        rank, name, about.name, as_text(before[name]), as_text(after[name])
                    )
                    for name in about.columns
                    if before[name] != after[name]
                ]
        return replace(prediction, changes=changes, changed_columns=columns)
