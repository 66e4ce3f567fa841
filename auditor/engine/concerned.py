"""Who stands behind a finding on the whole table, and whose decision this version flips.

Only the run can tell: the database holds neither a row's group nor a second version's answer.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.groups.concerned import gaps_behind
from auditor.analysis.groups.gaps import Gap
from auditor.analysis.groups.terms import ClassTerms
from auditor.data.features import Term
from auditor.engine.keeping import Keeping
from auditor.engine.logged import UNKNOWN, class_indices
from auditor.engine.scan import TableScan
from auditor.engine.segments import Grouping, pairs
from auditor.method.groups.results import DECISION_RATE, FALSE_POSITIVES, UNTRUE_REASON
from auditor.method.space import Bools, Ints
from auditor.method.verdicts import UNTRUE
from auditor.store import intakes
from auditor.store.records import Finding


@dataclass(frozen=True, eq=False)
class Concerned:
    rows: pd.DataFrame
    """Of the whole table: the ids, the decision and the score."""
    outcomes: Ints
    groupings: Sequence[Grouping]
    keeping: Keeping

    @classmethod
    def plan(cls, scan: TableScan, stored: pd.DataFrame, keeping: Keeping) -> "Concerned":
        rows = stored.filter(["record_id", "subject", "decision", "score"])
        return cls(rows, scan.outcomes, scan.segments, keeping)

    def flagged(self, audit: AuditedRun, findings: Sequence[Finding]) -> pd.DataFrame:
        """Only rows that are kept as decisions, so that nobody is stored for this alone."""
        parts = [
            self.rows[chosen].assign(kind=each.check_name, feature=each.topic, rule=words)
            for each in findings
            for words, chosen in self._behind(audit, each)
        ]
        found = pd.concat([*parts, self._flipped(audit)])
        return found[found["decision"].notna() & found.index.isin(self.keeping.rows.index)]

    def _behind(self, audit: AuditedRun, finding: Finding) -> Iterator[tuple[str, Bools]]:
        """Each set of rows, with words for what they share."""
        for gap in gaps_behind(audit, finding):
            for each in (*self.groupings, *pairs(self.groupings)):
                if each.about.name == gap.segment.name and each.groups is not None:
                    members = each.groups == list(each.names).index(gap.higher.name)
                    yield (
                        f"{gap.segment.title}: {gap.higher.name}",
                        members & self._hits(audit, gap),
                    )
        if finding.check_name == "against_worse":
            about = audit.features[finding.topic]
            for stretch in audit.curves[about.name].stretches:
                term = Term(about.name, None, stretch.low, stretch.high)
                chunks = self.keeping.offered.chunks()
                within = np.concatenate([about.meets(term, chunk) for chunk in chunks])
                yield f"{about.title}: {about.say_range(term)}", within & self._adverse(audit)

    def _adverse(self, audit: AuditedRun) -> Bools:
        return ClassTerms.of(audit.model).is_named_focus(self.rows["decision"].fillna(""))

    def _hits(self, audit: AuditedRun, gap: Gap) -> Bools:
        """The rows that count toward the gap's measure."""
        adverse = self._adverse(audit)
        if gap.measure == DECISION_RATE:
            return adverse
        if gap.measure == UNTRUE_REASON:
            sent, real = audit.all_reasons, audit.letters.query("not what_if").index
            untrue = sent.loc[sent["verdict"].isin(UNTRUE), "row_number"]
            told = self.rows.index.isin(real.intersection(pd.Index(untrue)))
            return told & adverse if gap.segment.adverse else told
        happened = ClassTerms.of(audit.model).is_focus(self.outcomes)
        wrong = (self.outcomes != UNKNOWN) & (adverse != happened)
        return np.asarray(wrong & (adverse == (gap.measure == FALSE_POSITIVES)))

    def _flipped(self, audit: AuditedRun) -> pd.DataFrame:
        if not audit.run.sampled:
            return self.rows[:0]
        first = intakes.kept_by_other_versions(audit.connection, audit.run).set_index("row_number")
        both = self.rows.join(first.set_axis(["rule", "logged_decision"], axis=1), how="inner")
        own, kept = (class_indices(both[e], audit.model) for e in ("decision", "logged_decision"))
        # A version whose classes go by other names cannot be compared.
        comparable = both["rule"].isin(both["rule"][kept != UNKNOWN])
        flips: Bools = np.asarray(comparable) & (own != kept)
        return both[flips].assign(kind="flipped")
