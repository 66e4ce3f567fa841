"""The digests that this user trusts: one empty file each, so that writers never collide."""

from pathlib import Path

from auditor.errors import ModelError
from auditor.files import configuration_folder
from auditor.models.artifact import Artifact


def remember(artifact: Artifact) -> None:
    marker = _marker(artifact)
    try:
        marker.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not marker.exists():
            marker.touch()
    except OSError as error:
        raise ModelError(
            f"Trust cannot be recorded in {marker.parent} ({error.strerror}); "
            "set AUDITOR_CONFIG_DIR to a folder that only you can write to."
        ) from error


def require(artifact: Artifact, risk: str) -> None:
    if not _marker(artifact).exists():
        raise ModelError(
            f"This model (digest {artifact.digest[:12]}) {risk}; "
            "pass --trust if you know where it came from."
        )


def _marker(artifact: Artifact) -> Path:
    return configuration_folder() / "trusted" / artifact.digest
