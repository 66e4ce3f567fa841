"""Models as they are deployed: captured as bytes, loaded under trust, and asked to decide."""

from auditor.models.artifact import Artifact
from auditor.models.base import Model
from auditor.models.decision import Decider
from auditor.models.formats import capture, load
from auditor.models.validation import examine, fingerprint
from auditor.policy import Policy

__all__ = ["Artifact", "Decider", "Model", "Policy", "capture", "examine", "fingerprint", "load"]
