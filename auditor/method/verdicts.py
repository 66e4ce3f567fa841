"""What a sent reason can be found to be. Without NumPy, so that `history` starts quickly."""

MOST_REASONS = 4

SUPPORTED, INCONCLUSIVE = "supported", "inconclusive"
BACKWARDS, CONTRADICTED = "backwards", "contradicted"
UNKNOWN, LEFT_OUT = "unknown", "left out"

UNTRUE = (BACKWARDS, CONTRADICTED)
JUDGED = (SUPPORTED, INCONCLUSIVE, *UNTRUE)
"""The verdicts on a reason that was sent and names a feature."""
