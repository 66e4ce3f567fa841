"""The report on a model, from one run."""

from collections.abc import Iterator
from functools import cached_property

import pandas as pd

from auditor.analysis import wording
from auditor.analysis.baseline import since_baseline
from auditor.analysis.figures import (
    CELL,
    LEADING_DRIVERS,
    SCORES,
    RunFigures,
    common_share,
    weighted_means,
)
from auditor.data.features import Term, say_terms
from auditor.method.explainers import STANDARD
from auditor.method.ranking import GOOD_AGREEMENT, Cell, Standing
from auditor.method.reasons import CONTRADICTED
from auditor.method.regulation_b import METHODS
from auditor.reports.evidence import evidence
from auditor.reports.letterhead import Letterhead
from auditor.reports.rendering import render
from auditor.store import runs
from auditor.store.database import Connection
from auditor.store.records import Fields, StoredModel, StoredRun

ROWS_LISTED = 15
CASES_OF_A_KIND = 3
FEWEST_ROWS = 5
"""On fewer, page one passes no verdict on an explainer that is in use."""


class ModelReport(RunFigures):
    @cached_property
    def study(self) -> RunFigures | None:
        """This run if it is a study, or else the model's latest one before it."""
        if self.run.kind == "study":
            return self
        earlier = runs.latest_study(self.connection, self.model, before=self.run.id)
        return RunFigures(self.connection, self.model, earlier) if earlier else None

    @property
    def recommendation(self) -> str:
        return wording.recommendation((self.study or self).rankings)

    @property
    def recommended(self) -> list[Cell]:
        return [each.best.cell for each in (self.study or self).rankings.values()]

    @property
    def in_use(self) -> list[Standing]:
        """The explanations that a firm is likely to rely on: its own, and the stock libraries'."""
        ranking = self.rankings.get("sufficiency")
        return [
            each
            for each in (ranking.standings if ranking else ())
            if each.cell[1] == STANDARD and each.cell[0] not in METHODS and each.rows >= FEWEST_ROWS
        ]

    @property
    def unaudited_decisions(self) -> list[str]:
        audited = set(self.audited["decision"])
        counts = self.summary.get("decisions", {})
        return [name for name, count in counts.items() if count and name not in audited]

    @cached_property
    def decisions(self) -> list[Fields]:
        """Each decision with its drivers; the adverse one first, and then the commonest."""
        counts, adverse = self.summary.get("decisions", {}), self.model.policy["adverse"]
        found = [
            {
                "name": name,
                "share": counts.get(name, 0) / max(sum(counts.values()), 1),
                "audited": int(own["rows"].max()),
                "drivers": own.assign(title=own["feature"].map(self.title)).to_dict("records"),
                "leading": self.leading(own),
            }
            for name, own in self.drivers.groupby("decision")
        ]
        return sorted(found, key=lambda each: (each["name"] != adverse, -each["share"]))

    @property
    def common_reasons(self) -> list[Fields]:
        """Values that are among a decision's leading reasons though nearly everyone has them."""
        leading = self.drivers.groupby("decision").head(LEADING_DRIVERS)[["decision", "feature"]]
        reasons = self.scores[self.scores["reason_share"]].merge(leading)
        found = []
        for feature, stored in reasons[["feature", "value"]].drop_duplicates().to_numpy():
            about, value = self.features[feature], stored if wording.known(stored) else None
            if share := common_share(self.model, feature, value):
                found.append({"title": about.title, "said": about.say(value), "common": share})
        return found

    @cached_property
    def standings(self) -> list[Fields]:
        """One line for each explainer and neighbourhood, best first."""
        means = weighted_means(self.explanations, CELL, ["fit", "stability"])
        extras = {(e["explainer"], e["neighbourhood"]): e for e in means.to_dict("records")}
        by_score = {of: {s.cell: s for s in each.standings} for of, each in self.rankings.items()}
        cells = dict.fromkeys(cell for standings in by_score.values() for cell in standings)
        return [
            {"cell": cell, "fit": extras[cell]["fit"], "stability": extras[cell]["stability"]}
            | {of: by_score.get(of, {}).get(cell) for of in SCORES}
            for cell in cells
        ]

    @property
    def unexplained(self) -> list[Fields]:
        failures = self.explanations.dropna(subset="failure")
        reasons = failures["failure"].map(lambda text: text.partition(":")[0])
        counts = failures.assign(failure=reasons).groupby([*CELL, "failure"]).size()
        return counts.rename("rows").reset_index().to_dict("records")  # type: ignore[return-value]

    @property
    def heat_map(self) -> Fields:
        """A study's mean agreement, with its neighbourhoods in order."""
        assert self.study is not None
        means = self.study.mean_agreement.set_index(CELL).to_dict("index")
        grid = self.study.run.grid
        explainers = list(dict.fromkeys(explainer for explainer, _ in grid))
        neighbourhoods = list(dict.fromkeys([*(name for _, name in grid), STANDARD]))
        return {"explainers": explainers, "neighbourhoods": neighbourhoods, "means": means}

    @property
    def curves(self) -> list[tuple[tuple[str, ...], pd.DataFrame]]:
        assert self.study is not None
        return [
            (tuple(map(str, cell)), own) for cell, own in self.study.grouped_agreement.groupby(CELL)
        ]

    @property
    def rule_sets(self) -> list[Fields]:
        counts = self.model.profile["decisions"]
        return [
            each
            | {
                "name": self.model.class_name(each["decision"]),
                "same_total": counts[each["decision"]],
                "other_total": sum(counts) - counts[each["decision"]],
                "rules": [
                    rule | {"conditions": self._say(rule["conditions"])} for rule in each["rules"]
                ],
            }
            for each in self.model.profile["rule_sets"]
        ]

    def _say(self, terms: list[list[object]]) -> str:
        return say_terms(map(Term._make, terms), self.features)

    def flagged(self, kind: str, limit: int, rule: str | None = None) -> list[Fields]:
        return runs.run_flagged_rows(self.connection, self.run, kind, limit, rule)

    @property
    def worst_reasons(self) -> pd.DataFrame:
        wrong = self.judged_reasons[self.judged_reasons["verdict"] == CONTRADICTED]
        scored = wrong.merge(self.scores[["prediction_id", "feature", "value", "effect"]])
        return scored.nsmallest(8, "effect")

    @property
    def worth_a_look(self) -> list[Fields]:
        why: dict[int, list[str]] = {}
        for reason, cases in self._kinds_of_case():
            for each in cases["prediction_id"].unique()[:CASES_OF_A_KIND]:
                why.setdefault(each, []).append(reason)
        ids, decisions = self.audited["record_id"], self.audited["decision"]
        return [{"record_id": ids[n], "decision": decisions[n], "why": why[n]} for n in why]

    def _kinds_of_case(self) -> Iterator[tuple[str, pd.DataFrame]]:
        """Each kind's cases, the plainest first."""
        differing = self.audited[self.audited["replays"].eq(False)]
        yield "its log does not replay", differing.reset_index(names="prediction_id")
        yield "a reason that was sent is contradicted", self.worst_reasons
        protected = [name for name, about in self.features.items() if about.protected]
        needed = self.scores[
            self.scores["feature"].isin(protected) & self.scores["necessary_share"]
        ]
        yield "a protected feature is necessary for it", needed.nlargest(ROWS_LISTED, "necessity")
        odd = self.scores[self.scores["oddity"].isin(["unseen", "out of range"])]
        yield "it holds a value unlike any in the reference", odd
        pairs = self.unseen[self.unseen["expected"] > 0].nlargest(ROWS_LISTED, "expected")
        yield "it holds a pair of values that the reference lacks", pairs
        least = self.shap_agreement.nsmallest(CASES_OF_A_KIND, "tau_sufficiency")
        yield "SHAP follows the model poorly here", least[least["tau_sufficiency"] < GOOD_AGREEMENT]


def model_html(
    connection: Connection, model: StoredModel, run: StoredRun, firm: Letterhead, **more: object
) -> str:
    report = ModelReport(connection, model, run)
    context = {"model": model, "run": run, "summary": report.summary, "most": ROWS_LISTED, **more}
    return render(
        "model.html",
        firm,
        report=report,
        baseline=since_baseline(report),
        evidence=evidence(connection, run),
        **context,
    )
