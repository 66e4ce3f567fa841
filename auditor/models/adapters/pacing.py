"""Spaces the requests to an endpoint, across all of this user's processes on the machine."""

import hashlib
import time

from filelock import FileLock

from auditor.errors import ModelError
from auditor.files import configuration_folder


def wait_for_turn(url: str, rate: float) -> None:
    """A file holds the time of the last turn that was taken."""
    latest = configuration_folder() / "turns" / hashlib.sha256(url.encode()).hexdigest()
    try:
        latest.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(latest.with_suffix(".lock"), poll_interval=0.002):
            latest.touch()
            since = time.time() - float(latest.read_text() or 0)
            time.sleep(max(0, 1 / rate - max(0, since)))  # The clock may have been set back.
            latest.write_text(str(time.time()))
    except OSError as error:
        raise ModelError(
            f"The rate limit cannot be kept in {latest.parent} ({error.strerror}); "
            "set AUDITOR_CONFIG_DIR to a folder that only you can write to."
        ) from error
