"""Unattended runs: a job file says what to audit, and any scheduler calls it."""

from auditor.scheduling.health import status
from auditor.scheduling.running import JobResult, run_job

__all__ = ["JobResult", "run_job", "status"]
