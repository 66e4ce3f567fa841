"""About how many rows a run sends to a model that no evaluator stands in for."""

import numpy as np

from auditor.method.audited_row import BLOCK_DRAWS
from auditor.method.space import Codes
from auditor.method.stock import BACKGROUND_ROWS

USUAL_PRECISION, USUAL_BLOCKS = 0.05, 12


def expected_rows(audited: Codes, precision: float, stock: int, study: bool) -> int:
    """To two digits. The constants are taken from runs, and the model may halve or double it."""
    count, width = audited.shape
    effort = (USUAL_PRECISION / precision) ** 2
    # Rows that share a value share its probes, of which there is one for each draw.
    values = np.array([len(np.unique(column)) for column in audited.T])
    probes = np.minimum(count * min(250 + 8000 / width, 1000), values * BLOCK_DRAWS).sum() * effort
    explaining = count * min(5000 + 170 * width, 450 * width) * (4 if study else 1)
    coalitions = min(2048 + 2 * width, 150 + 2 ** (width / 2))
    total = probes + explaining + stock * coalitions * BACKGROUND_ROWS + USUAL_BLOCKS * BLOCK_DRAWS
    return int(float(f"{total:.2g}"))
