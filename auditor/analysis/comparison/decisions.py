"""How the decisions of two sides differ."""

from dataclasses import asdict, dataclass, field
from typing import Any

import pandas as pd

from auditor.analysis.comparison.sides import Sides
from auditor.analysis.weighting import weighted_share
from auditor.display import Shown
from auditor.method.intervals import Estimate


@dataclass(frozen=True, eq=False)
class Flips(Shown):
    rows: int
    share: Estimate
    exact: bool
    """Whether every row was looked at, and not a sample."""
    kinds: pd.DataFrame = field(repr=False)
    """For each pair of decisions `before` and `after`: its `count` and its `share` of all rows."""
    records: pd.DataFrame = field(repr=False)
    """The `record_id`, `before` and `after` of each row that flipped."""

    @property
    def count(self) -> int:
        return len(self.records)

    def to_dict(self) -> dict[str, Any]:
        tables = {name: getattr(self, name).to_dict("records") for name in ("kinds", "records")}
        return {"count": self.count} | vars(self) | {"share": asdict(self.share)} | tables

    def _shown(self) -> dict[str, object]:
        return {"Flipped": f"{self.count:,} of {self.rows:,}", "Records": self.records}


def decision_shares(sides: Sides) -> pd.DataFrame:
    shares = {
        name: side.rows.groupby("decision")["weight"].sum() / side.rows["weight"].sum()
        for name, side in (("before", sides.before), ("after", sides.after))
    }
    return pd.DataFrame(shares).fillna(0).rename_axis("decision").reset_index()


def flips(sides: Sides) -> Flips | None:
    old, new = sides.before.rows, sides.after.rows
    if not sides.same_rows or old.empty:
        return None
    rows = old[["record_id", "weight"]].assign(before=old["decision"], after=new["decision"])
    flipped = rows["before"] != rows["after"]
    share, exact = weighted_share(flipped, rows["weight"]), bool(rows["weight"].eq(1).all())
    kinds = (
        rows[flipped]
        .groupby(["before", "after"])
        .agg(count=("weight", "size"), share=("weight", "sum"))
    )
    kinds["share"] /= rows["weight"].sum()
    return Flips(
        rows=len(rows),
        share=Estimate(share.value, share.value, share.value) if exact else share,
        exact=exact,
        kinds=kinds.sort_values("share", ascending=False).reset_index(),
        records=rows.loc[flipped, ["record_id", "before", "after"]].reset_index(drop=True),
    )
