"""Telling people, through Apprise. A message is stored first, and sent until it has arrived."""

import logging
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from auditor.analysis.drift.changes import OF_CHANGE
from auditor.analysis.drift.inputs import UNLIKE
from auditor.analysis.drift.measures import DIRECTIONS, GAPS
from auditor.analysis.volume import NO_ROWS, ROW_COUNT
from auditor.errors import UsageError
from auditor.scheduling.job import Job, expanded
from auditor.store import schedule
from auditor.store.database import Database
from auditor.store.records import Finding, StoredModel, StoredRun
from auditor.store.schedule import Alert
from auditor.wording import counted

if TYPE_CHECKING:
    from apprise import Apprise

log = logging.getLogger(__name__)

_FIGURES_ALONE = {*OF_CHANGE, UNLIKE, NO_ROWS, ROW_COUNT} - {DIRECTIONS, GAPS}


class Recipients:
    """They are known by name everywhere else, because their URLs hold credentials."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._services = {
            recipient: service
            for name, urls in job.alerts.items()
            for recipient, service in _services(name, urls)
        }

    def messages(self, model: StoredModel, run: StoredRun, new: Sequence[Finding]) -> list[Alert]:
        """One for each recipient, so that a change with several symptoms pages nobody twice."""
        if not new:
            return []
        more = f", and {counted(len(new) - 1, 'more finding')}" if new[1:] else ""
        title = f"{self._job.name}: {new[0].headline}{more}"
        paragraphs = [
            *map(_paragraph, new),
            f"For more: auditor report model {model.title} --run {run.id} -o report.pdf",
        ]
        body = "\n\n".join(paragraphs)
        return [Alert(run.id, name, title, body) for name in self._services]

    def send_stored(self, database: Database) -> int:
        """Returns how many are still waiting."""
        with database.reading() as connection:
            waiting = schedule.unsent_alerts(connection, self._job.name)
        unreachable: list[str] = []
        for alert in waiting:
            if (name := alert.recipient) not in self._services:  # No longer in the job file.
                with database.writing() as connection:
                    schedule.drop_alert(connection, alert)
            elif name not in unreachable and self._send(name, alert.title, alert.body):
                with database.writing() as connection:
                    schedule.mark_sent(connection, alert)
            else:
                unreachable.append(name)
        return len(unreachable)

    def tell_of_failure(self, error: Exception) -> bool:
        """Whether all were told. The error's own words stay out, as they may quote a record."""
        title = f"{self._job.name}: the audit failed"
        body = f"It stopped with {type(error).__name__}. Its log gives the cause."
        arrived = [self._send(name, title, body) for name in self._services]
        return all(arrived)

    def _send(self, name: str, title: str, body: str) -> bool:
        from apprise import NotifyFormat, NotifyType

        sent = self._services[name].notify(
            body, title, notify_type=NotifyType.WARNING, body_format=NotifyFormat.TEXT
        )
        about = {"job": self._job.name, "recipient": name}
        if sent:
            log.info("An alert went to %s.", name, extra=about)
        else:
            log.warning("An alert to %s failed; the next call tries again.", name, extra=about)
        return bool(sent)


def _paragraph(finding: Finding) -> str:
    """The evidence of any other finding can name a value, or a group of people."""
    evidence = f" {finding.evidence}" if finding.check_name in _FIGURES_ALONE else ""
    return f"[{finding.severity}] {finding.headline}.{evidence}"


def _services(name: str, urls: str) -> Iterator[tuple[str, "Apprise"]]:
    """Each URL is a recipient of its own, so that one that is down makes no other hear twice."""
    from apprise import Apprise

    logging.getLogger("apprise").propagate = False  # Its messages can quote a URL.
    services = Apprise()
    if not services.add(expanded(urls)):
        raise UsageError(
            f"The alert {name!r} is not a URL that Apprise can send to; for a webhook of your "
            "own, write jsons:// in place of https://, or json:// in place of http://."
        )
    for number, service in enumerate(services, start=1):
        yield name if number == 1 else f"{name} (URL {number})", Apprise(service)
