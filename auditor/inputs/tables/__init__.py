"""Tables as they really arrive, read in the light of what is known about their columns."""

from auditor.inputs.tables.describing import describe, refuse_spoilt_numbers
from auditor.inputs.tables.dtypes import for_model, without_unused_levels
from auditor.inputs.tables.lookalikes import Lookalikes, find_lookalikes
from auditor.inputs.tables.opening import Table
from auditor.inputs.tables.query import Query
from auditor.inputs.tables.reading import header, measured_columns, read_pieces, read_table
from auditor.inputs.tables.source import EmptyTableError
from auditor.inputs.tables.spellings import GAPS

__all__ = [
    "GAPS",
    "EmptyTableError",
    "Lookalikes",
    "Query",
    "Table",
    "describe",
    "find_lookalikes",
    "for_model",
    "header",
    "measured_columns",
    "read_pieces",
    "read_table",
    "refuse_spoilt_numbers",
    "without_unused_levels",
]
