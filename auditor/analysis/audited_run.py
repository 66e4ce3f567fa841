"""What one run stored, as tables for the rest of the analysis."""

from collections.abc import Sequence
from functools import cached_property

import pandas as pd

from auditor.store import audits, letters, predictions, runs
from auditor.store.curves import ResponseCurve, run_curves
from auditor.store.database import Connection
from auditor.store.groups import Segment, run_segments
from auditor.store.inputs import InputProfile, run_profile
from auditor.store.records import Finding, Origins, StoredModel, StoredRun
from auditor.store.schedule import JobHistory, job_history

SCORES = ("influence", "sufficiency", "necessity")
FEWEST_AUDITED = 10
"""Fewer audited rows speak neither for a model nor for a group."""


def signed_score(run: StoredRun) -> str:
    """The one that says how far a value works toward a decision. Method 1 had no influence."""
    return "effect" if run.method == 1 else "influence"


def agreement_scores(run: StoredRun) -> tuple[str, ...]:
    """What explainers are set against. The first decides, and a study adds the paper's."""
    if run.method == 1:
        return SCORES[1:]
    return SCORES if run.kind == "study" else SCORES[:1]


class AuditedRun:
    """Reads each table on first use, so it lives no longer than its connection.

    `audited` and `failed` are rows of `predictions`, by id. The other tables are `details`.
    A run that is being checked has yet to store its curves, and gives them as `new_curves`.
    """

    def __init__(
        self,
        connection: Connection,
        model: StoredModel,
        run: StoredRun,
        new_curves: Sequence[ResponseCurve] = (),
    ) -> None:
        self.connection, self.model, self.run = connection, model, run
        self._new_curves = {each.feature: each for each in new_curves}
        self.features = model.features_by_name
        self.summary = run.summary
        self.signed_score, self.agreement_scores = signed_score(run), agreement_scores(run)
        stored = predictions.run_predictions(connection, run).astype({"row_number": int})
        self.audited = stored[stored["failure"].isna()]
        self.failed = stored[stored["failure"].notna()]

    @property
    def too_few_audited(self) -> bool:
        return len(self.audited) < FEWEST_AUDITED

    @property
    def tau(self) -> str:
        """The column of `agreement` that decides."""
        return f"tau_{self.agreement_scores[0]}"

    def title(self, feature: str) -> str:
        return self.features[feature].title

    def details(self, name: str) -> pd.DataFrame:
        """A detail table, with each row's record id, decision and weight."""
        table = predictions.run_details(self.connection, self.run, name)
        own = self.audited.loc[table["prediction_id"], ["record_id", "decision", "weight"]]
        return own.reset_index(drop=True).assign(**{name: table[name] for name in table.columns})

    @cached_property
    def findings(self) -> list[Finding]:
        return runs.run_findings(self.connection, self.run)

    @cached_property
    def what_ifs(self) -> set[int]:
        """The predictions whose decisions this version is not known to have made."""
        return audits.what_ifs(self.connection, self.run.id)

    @cached_property
    def segments(self) -> list[Segment]:
        return run_segments(self.connection, self.run.id)

    @cached_property
    def inputs(self) -> InputProfile | None:
        return run_profile(self.connection, self.run.id)

    @cached_property
    def curves(self) -> dict[str, ResponseCurve]:
        return self._new_curves or run_curves(self.connection, self.run.id)

    @cached_property
    def job(self) -> JobHistory | None:
        return job_history(self.connection, self.run)

    @cached_property
    def origins(self) -> Origins:
        return runs.run_origins(self.connection, self.run)

    @cached_property
    def scores(self) -> pd.DataFrame:
        return self.details("scores")

    @cached_property
    def explanations(self) -> pd.DataFrame:
        return self.details("explanations")

    @cached_property
    def grouped_agreement(self) -> pd.DataFrame:
        return self.details("agreement")

    @cached_property
    def agreement(self) -> pd.DataFrame:
        """On features taken one at a time."""
        return self.grouped_agreement[self.grouped_agreement["group_size"] == 1]

    @cached_property
    def sent_reasons(self) -> pd.DataFrame:
        return self.details("sent_reasons")

    @cached_property
    def letters(self) -> pd.DataFrame:
        """Every row that was sent reasons, sampled or not, by its number.

        Each has a `weight` and its `first` principal reason, and may be `judged` or a `what_if`.
        """
        told = self.audited[self.audited.index.isin(self.sent_reasons["prediction_id"])]
        first = self.scores[self.scores["reason_rank"] == 1].set_index("prediction_id")["feature"]
        sampled = told[["row_number", "weight"]].assign(
            first=first.reindex(told.index), judged=True, what_if=told.index.isin(self.what_ifs)
        )
        if (others := letters.run_letters(self.connection, self.run.id)).empty:
            return sampled.set_index("row_number")
        principal = others.pop("principal")
        firsts = principal.map(lambda names: names[0] if names else None)
        both = pd.concat([sampled, others.assign(first=firsts, judged=principal.notna())])
        return both.assign(weight=1.0).set_index("row_number")

    @cached_property
    def all_reasons(self) -> pd.DataFrame:
        """The `reason`, `feature` and `verdict` of all `letters`, each with its `row_number`."""
        others, sent = letters.run_reasons(self.connection, self.run.id), self.sent_reasons
        sampled = sent.assign(row_number=sent["prediction_id"].map(self.audited["row_number"]))
        parts = [sampled[others.columns], *([others] if len(others) else [])]
        return pd.concat(parts, ignore_index=True)

    @cached_property
    def unseen(self) -> pd.DataFrame:
        return self.details("unseen_combinations")
