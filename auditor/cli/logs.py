"""Logs on standard error, as text or as one JSON object to a line."""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime

_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        line |= {name: v for name, v in vars(record).items() if name not in _STANDARD_FIELDS}
        if record.exc_info and (error := record.exc_info[1]):
            # Without its message, in which a library may quote a record.
            line["exception"] = type(error).__name__
            line["traceback"] = "".join(traceback.format_tb(error.__traceback__))
        return json.dumps(line, default=str)


def configure(log_format: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    if log_format == "json":
        handler.setFormatter(_JsonLines())
    logging.captureWarnings(log_format == "json")
    for log in map(logging.getLogger, ("auditor", "py.warnings")):
        log.handlers, log.propagate = [handler], False
        log.setLevel(logging.INFO)
    for name in ("distributed.batched", "distributed.client"):
        logging.getLogger(name).disabled = True  # Their tracebacks would bury our one sentence.


def are_json() -> bool:
    return any(isinstance(h.formatter, _JsonLines) for h in logging.getLogger("auditor").handlers)
