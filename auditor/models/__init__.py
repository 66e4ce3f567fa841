"""Models as they are deployed: captured as bytes, loaded under trust, and asked to decide."""

from auditor.models.artifact import Artifact
from auditor.models.base import Model, class_name
from auditor.models.decision import Decider, Policy
from auditor.models.fidelity import check_read_faithfully, check_zones
from auditor.models.formats import capture, load
from auditor.models.levels import is_open, never_missing, refuse_open_levels
from auditor.models.validation import Examination, check_columns, examine, fingerprint

__all__ = [
    "Artifact",
    "Decider",
    "Examination",
    "Model",
    "Policy",
    "capture",
    "check_columns",
    "check_read_faithfully",
    "check_zones",
    "class_name",
    "examine",
    "fingerprint",
    "is_open",
    "load",
    "never_missing",
    "refuse_open_levels",
]
