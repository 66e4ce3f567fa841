"""What a run gives back."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

import pandas as pd

from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.drivers import mean_scores
from auditor.analysis.explainers import mean_agreement
from auditor.display import ShownList, framed
from auditor.reports.letterhead import Letterhead
from auditor.reports.rendering import render
from auditor.store import chain, intakes
from auditor.store.database import Database
from auditor.store.intakes import RowCounts
from auditor.store.records import Finding, Origins, StoredModel, StoredRun, exit_status


@dataclass(frozen=True)
class RunResult:
    """What `run` and `study` give: the `findings`, gravest first, and the figures behind them.

    Examples
    --------
    >>> result.drivers.groupby("feature")["influence"].mean().idxmax()
    'income'
    """

    run_id: int
    model: str
    version: str
    status: str
    planned: int
    audited: int
    failed: int
    seconds: float
    model_rows: int
    """Whose answers the audited rows needed, beside the shared draws. A repeat counts again."""
    findings: list[Finding]
    drivers: pd.DataFrame = field(repr=False)
    """For each decision and feature: how often it is a principal reason, its usual `side` as one,
    its mean `influence` with an interval, and its other mean scores."""
    agreement: pd.DataFrame = field(repr=False)
    """For each explainer and neighbourhood: mean tau with each score, and its reversal
    beside that of the principal reasons on the same rows."""
    origins: Origins = field(repr=False)
    """Whose each of those explainers is."""
    agreement_scores: tuple[str, ...] = field(repr=False)
    """The scores whose tau is shown. The first ranks the explainers."""
    say_class: Callable[[str], str] = field(repr=False, compare=False)
    """Gives a decision in the words of the feature file's `[classes]`."""
    head: str | None = None
    """Kept outside the database, it lets `verify` show that nothing up to this run was altered."""
    rows_offered: RowCounts | None = None
    """What became of the table's rows: how many were new, already kept, and so on."""

    @classmethod
    def read(
        cls, database: Database, model: StoredModel, run: StoredRun, seconds: float = 0.0
    ) -> "RunResult":
        with database.reading() as connection:
            audit = AuditedRun(connection, model, run)
            return cls(
                run.id,
                model.name,
                model.version,
                run.status,
                run.planned,
                len(audit.audited),
                len(audit.failed),
                seconds,
                int(audit.audited["model_rows"].sum()),
                ShownList(audit.findings),
                mean_scores(audit.scores, "decision"),
                mean_agreement(audit),
                audit.origins,
                audit.agreement_scores,
                model.say_class,
                chain.run_head(connection, run.id),
                intakes.counts(connection, run.id),
            )

    @property
    def exit_status(self) -> int:
        return exit_status(self.findings, self.status not in ("running", "incomplete"))

    def to_dict(self) -> dict[str, Any]:
        plain = {
            k: v for k, v in vars(self).items() if k not in ("drivers", "origins", "say_class")
        }
        return plain | {
            "rows_offered": self.rows_offered and asdict(self.rows_offered),
            "findings": [asdict(each) for each in self.findings],
            "agreement": self.agreement.astype(object)
            .where(self.agreement.notna(), None)
            .to_dict("records"),
        }

    def _repr_html_(self) -> str:
        return framed(render("notebook.html", Letterhead(), result=self, origins=self.origins))
