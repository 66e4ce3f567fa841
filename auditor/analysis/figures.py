"""A run's results as figures for the whole model. Every mean is weighted back to the table."""

from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter

import numpy as np
import pandas as pd

from auditor.data.features import by_name
from auditor.method.explainers import ORDINARY
from auditor.method.intervals import Estimate, bootstrap_mean, effective_counts, proportion
from auditor.method.ranking import Ranking, rank_explainers
from auditor.method.reasons import CONTRADICTED, INCONCLUSIVE, LEFT_OUT, SUPPORTED
from auditor.store import predictions, runs
from auditor.store.database import Connection
from auditor.store.records import Finding, StoredModel, StoredRun

SCORES = ("sufficiency", "necessity")
TAUS = ("tau_sufficiency", "tau_necessity")
CELL = ["explainer", "neighbourhood"]
VERDICTS = (SUPPORTED, INCONCLUSIVE, CONTRADICTED)
LEADING_DRIVERS = 3
NECESSARY = 0.1
"""A value counts as necessary for a decision where its necessity is above this with confidence."""


def common_share(model: StoredModel, feature: str, value: str | None) -> float | None:
    """The share of the reference that holds this value, if that is nearly all of it."""
    common = model.profile["common_values"].get(feature)
    return common["share"] if common and common["value"] == value else None


def weighted_means(table: pd.DataFrame, by: list[str], columns: Sequence[str]) -> pd.DataFrame:
    """For each group, its `rows` and the mean of each column by `weight`, leaving out NaN."""
    values, groups = table[list(columns)].astype(float), [table[name] for name in by]
    sums = values.mul(table["weight"], axis=0).groupby(groups).sum(min_count=1)
    weights = values.notna().mul(table["weight"], axis=0).groupby(groups).sum()
    return (sums / weights).assign(rows=values.groupby(groups).size()).reset_index()


def weighted_share(hits: "pd.Series[bool]", weights: "pd.Series[float]") -> Estimate:
    return proportion(*effective_counts(hits.to_numpy(bool), np.asarray(weights, float)))


class RunFigures:
    """Reads what it needs on first use, so it lives no longer than its connection."""

    def __init__(self, connection: Connection, model: StoredModel, run: StoredRun) -> None:
        self.connection, self.model, self.run = connection, model, run
        self.features = by_name(model.features)
        self.summary = run.summary or {}
        stored = predictions.run_predictions(connection, run)
        self.audited = stored[stored["failure"].isna()]
        self.failed = stored[stored["failure"].notna()]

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
    def scores(self) -> pd.DataFrame:
        table = self.details("scores")
        necessary = (table["necessity_low"] > NECESSARY) & (table["effect_low"] > 0)
        return table.assign(
            reason_share=table["reason_rank"].notna(),
            first_share=table["reason_rank"] == 1,
            necessary_share=necessary,
        )

    def drivers_by(self, scores: pd.DataFrame, *by: str) -> pd.DataFrame:
        columns = [*SCORES, "effect", "reason_share", "first_share", "necessary_share"]
        means = weighted_means(scores, [*by, "feature"], columns)
        ascending = dict.fromkeys(by, True) | {"reason_share": False, "sufficiency": False}
        return means.sort_values([*ascending], ascending=[*ascending.values()], ignore_index=True)

    def leading(self, drivers: pd.DataFrame) -> list[str]:
        """The titles of the first few drivers that were ever a principal reason."""
        reasons = drivers.loc[drivers["reason_share"] > 0, "feature"]
        return [self.title(name) for name in reasons.head(LEADING_DRIVERS)]

    @cached_property
    def drivers(self) -> pd.DataFrame:
        return self.drivers_by(self.scores, "decision")

    @cached_property
    def overall_drivers(self) -> pd.DataFrame:
        return self.drivers_by(self.scores).set_index("feature")

    @cached_property
    def never_relied_on(self) -> list[str]:
        """The titles of the features whose change did not once change a decision."""
        counts = self.scores.groupby("feature")[["decisive", "reversed"]].sum().sum(axis=1)
        return [self.title(name) for name in self.features if counts.get(name) == 0]

    @cached_property
    def _all_agreement(self) -> pd.DataFrame:
        return self.details("agreement")

    @cached_property
    def agreement(self) -> pd.DataFrame:
        return self._all_agreement[self._all_agreement["group_size"] == 1]

    @property
    def shap_agreement(self) -> pd.DataFrame:
        """Of the one explainer that every run computes for every row."""
        return self.agreement[(self.agreement[CELL] == list(ORDINARY[0])).all(axis=1)]

    @cached_property
    def mean_agreement(self) -> pd.DataFrame:
        means = weighted_means(self.agreement, CELL, TAUS)
        return means.sort_values(TAUS[0], ascending=False, ignore_index=True)

    @cached_property
    def grouped_agreement(self) -> pd.DataFrame:
        means = weighted_means(self._all_agreement, [*CELL, "group_size"], TAUS)
        return means[means.duplicated(CELL, keep=False)]

    @cached_property
    def rankings(self) -> dict[str, Ranking]:
        found = {}
        for score in SCORES:
            taus = self.agreement.pivot(index="prediction_id", columns=CELL, values=f"tau_{score}")
            taus = taus.reindex(self.audited.index)
            ranking = rank_explainers(
                {(cell[0], cell[1]): taus[cell].to_numpy() for cell in taus.columns},
                self.audited[f"ceiling_{score}"].to_numpy(),
                self.audited["weight"].to_numpy(),
            )
            if ranking:
                found[score] = ranking
        return found

    @cached_property
    def explanations(self) -> pd.DataFrame:
        return self.details("explanations")

    @cached_property
    def sent_reasons(self) -> pd.DataFrame:
        return self.details("sent_reasons")

    @cached_property
    def judged_reasons(self) -> pd.DataFrame:
        """Reasons that name a feature, for decisions that the model does give."""
        sent = self.sent_reasons
        replays = self.audited["replays"].ne(False).reindex(sent["prediction_id"]).to_numpy(bool)
        return sent[sent["verdict"].isin(VERDICTS) & replays]

    @cached_property
    def left_out_reasons(self) -> pd.DataFrame:
        """Principal reasons that were not sent, for the records whose reasons were judged."""
        sent = self.sent_reasons
        judged = sent["prediction_id"].isin(self.judged_reasons["prediction_id"])
        return sent[(sent["verdict"] == LEFT_OUT) & judged]

    @cached_property
    def verdict_shares(self) -> dict[str, Estimate]:
        judged = self.judged_reasons
        if judged.empty:
            return {}
        return {v: weighted_share(judged["verdict"] == v, judged["weight"]) for v in VERDICTS}

    @cached_property
    def verdicts_by_reason(self) -> pd.DataFrame:
        """How often each reason got each verdict, the most contradicted first."""
        judged = self.judged_reasons
        counts = pd.crosstab(judged["reason"], judged["verdict"])
        counts = counts.reindex(columns=list(VERDICTS), fill_value=0).assign(
            sent=counts.sum(axis=1)
        )
        counts["feature"] = judged.groupby("reason")["feature"].first()
        return counts.sort_values([CONTRADICTED, "sent"], ascending=False).reset_index()

    @cached_property
    def first_reason_left_out(self) -> Estimate | None:
        """Of the records that were sent reasons, the share not told their strongest."""
        told = self.audited.loc[self.judged_reasons["prediction_id"].unique()]
        if told.empty:
            return None
        first = self.scores.loc[self.scores["first_share"], ["prediction_id", "feature"]]
        missed = self.left_out_reasons.merge(first)["prediction_id"]
        return weighted_share(told.index.to_series().isin(missed), told["weight"])

    @cached_property
    def unseen(self) -> pd.DataFrame:
        return self.details("unseen_combinations")

    @property
    def lowest_ratios(self) -> list[tuple[str, Estimate]]:
        """The title and the lowest ratio of each segment that can be judged, the lowest first."""
        lowest = []
        for segment in self.summary.get("segments", ()):
            ratios = [Estimate(**group["ratio"]) for group in segment["groups"] if group["ratio"]]
            if ratios:
                lowest.append((segment["title"], min(ratios, key=attrgetter("value"))))
        return sorted(lowest, key=lambda pair: pair[1].value)

    def by_group(self, segment: str) -> dict[str, dict[str, object]]:
        """For each group of a segment: its audited rows, its drivers and SHAP's agreement."""
        groups = self.audited["segments"].map(lambda own: own[segment]).rename("group")
        drivers = self.drivers_by(self.scores.join(groups, on="prediction_id"), "group")
        shap = self.shap_agreement.join(groups, on="prediction_id")
        return {
            str(group): {
                "audited": int((groups == group).sum()),
                "drivers": self.leading(own),
                "tau": _mean_tau(shap[shap["group"] == group]),
            }
            for group, own in drivers.groupby("group")
        }


def _mean_tau(agreement: pd.DataFrame) -> Estimate | None:
    return bootstrap_mean(agreement[TAUS[0]].to_numpy(), agreement["weight"].to_numpy())
