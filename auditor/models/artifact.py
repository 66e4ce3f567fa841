"""A model as the database stores it, and whether this user trusts it."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from auditor.errors import ModelError
from auditor.files import configuration_folder


@dataclass(frozen=True)
class Artifact:
    format: str
    content: bytes = field(repr=False)
    missing: float | None = None
    """The number that stands for a missing value, where the content cannot hold it."""

    @cached_property
    def digest(self) -> str:
        """Covers the format too, so that bytes trusted as one kind cannot be run as another."""
        return hashlib.sha256(self.format.encode() + b"\0" + self.content).hexdigest()

    def trust(self) -> None:
        marker = self._marker
        try:
            marker.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not marker.exists():
                marker.touch()
        except OSError as error:
            raise ModelError(
                f"Trust cannot be recorded in {marker.parent} ({error.strerror}); "
                "set AUDITOR_CONFIG_DIR to a folder that only you can write to."
            ) from error

    def require_trust(self, risk: str) -> None:
        if not self._marker.exists():
            raise ModelError(
                f"This model (digest {self.digest[:12]}) {risk}; "
                "pass --trust if you know where it came from."
            )

    @property
    def _marker(self) -> Path:
        """One empty file for each trusted digest, so that writers never collide."""
        return configuration_folder() / "trusted" / self.digest
