"""How often a list of reasons, put right, changes the decision."""

import pandas as pd

from auditor.analysis.audited_run import AuditedRun
from auditor.store.records import StoredModel
from auditor.wording import percent

REVERSALS = ("reversal_2", "reversal_4", "principal_reversal_2", "principal_reversal_4")


def beside_principal(audit: AuditedRun, table: pd.DataFrame) -> pd.DataFrame:
    """Sets the reversals of the principal reasons beside the table's own, on the same rows.

    Where a decision is adverse only its rows keep their figures, since reasons are owed for it.
    """
    own = audit.audited.loc[table["prediction_id"]].set_axis(table.index)
    adverse = audit.model.policy.adverse
    counts = table["reversal_2"].notna() & (own["decision"].eq(adverse) if adverse else True)
    both = table.assign(**{f"principal_{name}": own[name] for name in REVERSALS[:2]})
    return both.assign(**{name: both[name].where(counts) for name in REVERSALS})


def say_reversal(share: float, what: str, model: StoredModel, decision: str) -> str:
    """Of one record. A sentence without its full stop."""
    other = _other(model, decision)
    return (
        f"Had {what} been as in cases decided {other}, the model would have decided {other} "
        f"{percent(share)} of the time"
    )


def say_mean_reversal(theirs: float, principal: float, what: str, model: StoredModel) -> str:
    adverse = model.policy.adverse
    other = _other(model, adverse)
    whom = f"those decided “{model.say_class(adverse)}”" if adverse else "records"
    return (
        f"Had {what} been as in cases decided {other}, {percent(theirs)} of {whom} would have been "
        f"decided {other} ({percent(principal)} with the audit’s own first two)."
    )


def _other(model: StoredModel, decision: str | None) -> str:
    others = [name for name in model.classes if name != decision]
    return f"“{model.say_class(others[0])}”" if decision and len(others) == 1 else "otherwise"
