"""A model as the database stores it."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property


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
