"""Thirty nights of the synthetic lender, with a kill, an empty day and a change on night 20."""

from datetime import date

import pytest

import auditor
from tests.lender import applications
from tests.scheduling.jobs import (
    Nightly,
    Receiver,
    add_version_that_leans_on_region,
    kill,
)

KILLED, EMPTY, CHANGED = 7, 12, 20
ROWS, SAMPLE = 150, 40


@pytest.mark.slow
def test_the_history_is_complete_and_the_alert_names_the_change(tmp_path, lender):
    statuses, alerted = {}, {}
    with Receiver() as receiver:
        job = Nightly(tmp_path / "job", lender, run={"sample": SAMPLE}, alerts={"a": receiver.url})
        for night in range(1, 31):
            day = date(2030, 1, night)
            if night != EMPTY:
                job.deliver(day, applications(ROWS, seed=night))
            if night == CHANGED:
                add_version_that_leans_on_region(lender)
            if night == KILLED:
                kill("run", "--config", job.path, "--day", day, after_rows=SAMPLE // 2)
                continue
            statuses[night] = job(day=day).exit_status
            if receiver.messages:
                alerted[night] = receiver.messages.pop()

    assert job.statuses() == ["empty" if night == EMPTY else "complete" for night in range(1, 31)]
    assert len(set(job.audited())) == len(job.audited()) == 29 * SAMPLE
    assert len(set(job.kept())) == len(job.kept()) == 29 * ROWS
    assert statuses == {night: 3 * (night == EMPTY or night >= CHANGED) for night in statuses}
    assert sorted(alerted)[:2] == [EMPTY, CHANGED]
    assert "lender@2 leans more on region than lender@1 did" in alerted[CHANGED]["title"]
    assert [night for night, each in alerted.items() if "on region" in each["message"]] == [CHANGED]
    assert auditor.status(db=lender)["problem"].tolist() == [""]
