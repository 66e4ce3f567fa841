"""What a report says of its run's place in the chain, and of its sign-offs."""

from dataclasses import dataclass

from auditor.store import chain, runs, sign_offs
from auditor.store.database import Connection
from auditor.store.documents import COMMENT, PREDICTION, SIGN_OFF, SUMMARY, RecordKind
from auditor.store.records import StoredRun
from auditor.store.sign_offs import SignOff


@dataclass(frozen=True)
class Evidence:
    head: str | None
    erased: int
    summary_erased: bool
    record_intact: bool | None
    """None in a report on a whole run."""
    sign_offs: list[SignOff]
    altered_sign_offs: list[int]
    headlines: dict[int | None, str]
    """By finding."""

    def standing(self, finding_id: int | None) -> list[SignOff]:
        """Each reviewer's latest verdict on a finding, or on the run as a whole."""
        own = (each for each in self.sign_offs if each.finding_id == finding_id)
        return list({(each.reviewer, each.public_key): each for each in own}.values())


def evidence(connection: Connection, run: StoredRun, prediction_id: int | None = None) -> Evidence:
    signed = sign_offs.run_sign_offs(connection, run.id)
    return Evidence(
        head=chain.run_head(connection, run.id),
        erased=chain.erased_count(connection, PREDICTION, run.id),
        summary_erased=bool(chain.erased_count(connection, SUMMARY, run.id)),
        record_intact=_is_intact(connection, PREDICTION, prediction_id) if prediction_id else None,
        sign_offs=signed,
        altered_sign_offs=[
            each.id
            for each in signed
            if not _is_intact(connection, SIGN_OFF, each.id)
            or (each.comment is not None and not _is_intact(connection, COMMENT, each.id))
        ],
        headlines={each.id: each.headline for each in runs.run_findings(connection, run)},
    )


def _is_intact(connection: Connection, kind: RecordKind, item: int) -> bool:
    links = chain.links(connection, chain.entries_of(kind, [item]))
    return [link.intact for link in links if not link.amended] == [True]
