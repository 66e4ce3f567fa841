"""Models as they are deployed: captured as bytes, loaded under trust, and asked to decide."""

from auditor.inputs.models.artifact import Artifact
from auditor.inputs.models.base import Model, class_name
from auditor.inputs.models.decision import Decider, Policy
from auditor.inputs.models.examination import Examination, check_columns, examine, fingerprint
from auditor.inputs.models.fidelity import check_read_faithfully, check_zones
from auditor.inputs.models.formats import capture, load
from auditor.inputs.models.levels import is_open, never_missing, refuse_open_levels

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
