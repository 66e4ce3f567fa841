"""Someone is told once of each new finding, through a real HTTP receiver."""

from pathlib import Path

import pytest

import auditor
from auditor.analysis.standing import is_standing
from auditor.errors import TableError
from auditor.store.records import Finding
from tests.lender import FEATURES, applications, lender_model
from tests.scheduling.jobs import Nightly, Receiver, add_lender


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server


@pytest.fixture
def job(tmp_path, sqlite, receiver, monkeypatch):
    add_lender(sqlite)
    monkeypatch.setenv("TEAM_URL", receiver.url)
    options = {"sample": 2, "logged_decision": "logged"}
    return Nightly(tmp_path / "job", sqlite, run=options, alerts={"team": "${TEAM_URL}"})


def deliver(job, night, wrongly_logged):
    table = applications(100, seed=night)
    decided = lender_model().predict(table[FEATURES])
    decided[:wrongly_logged] = [
        "approved" if each == "declined" else "declined" for each in decided[:wrongly_logged]
    ]
    job.deliver(night, table.assign(logged=decided))


def test_a_new_finding_is_sent_once_and_fails_the_job_while_it_lasts(job, receiver):
    statuses = []
    for night, wrong in enumerate([0, 1, 1, 0], start=1):
        deliver(job, night, wrong)
        statuses.append(job().exit_status)

    assert statuses == [0, 3, 3, 0]
    [message] = receiver.messages
    assert message["title"] == "nightly: 1 logged decision cannot be replayed by this model"
    assert "A2-0000" not in str(message)


def test_decisions_that_do_not_replay_never_stand_and_are_told_again_as_they_grow(job, receiver):
    statuses = []
    for night, wrong in enumerate([1, 2, 8, 30], start=1):
        deliver(job, night, wrong)
        statuses.append(job().exit_status)

    assert statuses == [3, 3, 3, 3]
    assert [each["title"].split()[1] for each in receiver.messages] == ["1", "8", "30"]
    assert "do not replay rose from 1.0% to 30.0%" in receiver.messages[2]["message"]


def test_a_failed_alert_is_tried_again_for_that_recipient_alone(job, receiver, cli):
    with Receiver() as steady:
        job.change(alerts={"team": "${TEAM_URL}", "steady": steady.url})
        deliver(job, 1, wrongly_logged=1)
        receiver.answer = 503
        output = cli("run", "--config", job.path, status=3).output
        assert auditor.status(db=job.db)["problem"].tolist() == ["alerts unsent"]
        receiver.answer = 200
        assert [job().unsent_alerts, job().unsent_alerts] == [0, 0]

    assert len(receiver.messages) == len(steady.messages) == 1
    database = Path(job.db.removeprefix("sqlite:///"))
    stored = b"".join(
        path.read_bytes() for path in database.parent.glob("audits.db*") if path.is_file()
    )
    assert "An alert to team failed" in output
    for secret in ("hunter2", "s3cret"):
        assert secret not in output
        assert secret.encode() not in stored


@pytest.mark.parametrize("separator", [",", " \n"])
def test_several_urls_under_one_name_are_each_told_once(separator, job, receiver, monkeypatch):
    with Receiver() as steady:
        monkeypatch.setenv("TEAM_URL", steady.url + separator + receiver.url)
        deliver(job, 1, wrongly_logged=1)
        receiver.answer = 503
        assert [job().unsent_alerts, job().unsent_alerts] == [1, 1]
        receiver.answer = 200
        assert job().unsent_alerts == 0

    assert len(receiver.messages) == len(steady.messages) == 1


def test_a_muted_finding_is_stored_and_no_more(job, receiver):
    job.change(checks={"mute": ["not_replayed"]})
    deliver(job, 1, wrongly_logged=1)
    result = job()
    assert result.runs[0].findings[0].check_name == "not_replayed"
    assert (result.exit_status, receiver.messages) == (0, [])


def test_a_failing_job_tells_once_and_without_the_error_s_words(job, receiver):
    job.deliver("today", applications(5).assign(logged="Mrs Smith"))
    for _ in range(2):
        with pytest.raises(TableError):
            job()
    [message] = receiver.messages
    assert message["title"] == "nightly: the audit failed"
    assert "Smith" not in str(message)


def test_a_finding_stands_only_once_it_has_been_open_at_that_severity():
    note, medium, high = (
        Finding("contradicted_reasons", "debt", each, "", "") for each in ("note", "medium", "high")
    )
    assert is_standing(medium, [note, medium]) and is_standing(medium, [high])
    assert not any(
        is_standing(*each) for each in [(medium, []), (medium, [note]), (high, [medium])]
    )
