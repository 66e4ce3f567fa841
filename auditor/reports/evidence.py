"""What a report says of its run's place in the chain, and of its sign-offs."""

from auditor.store import chain, runs, sign_offs
from auditor.store.database import Connection
from auditor.store.documents import COMMENT, PREDICTION, SIGN_OFF, SUMMARY, RecordKind
from auditor.store.records import Fields, StoredRun


def evidence(connection: Connection, run: StoredRun, prediction_id: int | None = None) -> Fields:
    signed = sign_offs.run_sign_offs(connection, run.id)
    return {
        "head": chain.run_head(connection, run.id),
        "erased": chain.erased_count(connection, PREDICTION, run.id),
        "summary_erased": bool(chain.erased_count(connection, SUMMARY, run.id)),
        "record_intact": prediction_id and _is_intact(connection, PREDICTION, prediction_id),
        "sign_offs": signed,
        "altered_sign_offs": [
            each.id
            for each in signed
            if not _is_intact(connection, SIGN_OFF, each.id)
            or (each.comment is not None and not _is_intact(connection, COMMENT, each.id))
        ],
        "headlines": {each.id: each.headline for each in runs.run_findings(connection, run)},
    }


def _is_intact(connection: Connection, kind: RecordKind, item: int) -> bool:
    links = chain.links(connection, chain.entries_of(kind, [item]))
    return [link.intact for link in links if not link.amended] == [True]
