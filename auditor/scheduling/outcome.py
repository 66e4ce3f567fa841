"""What a call of a job gives back."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from auditor.display import Shown
from auditor.errors import ExitStatus
from auditor.reports.run_result import RunResult
from auditor.store.records import Finding


@dataclass(frozen=True)
class JobResult(Shown):
    """What one call of `run_job` did. `exit_status` says whether to call again.

    Examples
    --------
    >>> [each.status for each in auditor.run_job("nightly.toml").runs]
    ['complete']
    """

    job: str
    runs: list[RunResult]
    """Those that this call ended or worked on; or, with nothing to do, the job's latest."""
    open_findings: list[Finding]
    """Their findings, without notes and those that are standing or muted."""
    reports: list[Path]
    unsent_alerts: int

    @property
    def exit_status(self) -> int:
        if any(each.status == "incomplete" for each in self.runs):
            return ExitStatus.INCOMPLETE
        if self.open_findings:
            return ExitStatus.FOUND_SOMETHING
        return ExitStatus.INCOMPLETE if self.unsent_alerts else ExitStatus.DONE

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "runs": [each.to_dict() for each in self.runs],
            "open_findings": [asdict(each) for each in self.open_findings],
            "reports": [str(each) for each in self.reports],
        }
