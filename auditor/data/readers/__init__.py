"""Tables as they really arrive, read in the light of what is known about their columns."""

from auditor.data.readers.describing import describe, refuse_spoilt_numbers
from auditor.data.readers.dtypes import for_model, without_unused_levels
from auditor.data.readers.lookalikes import Lookalikes, find_lookalikes
from auditor.data.readers.opening import Table
from auditor.data.readers.query import Query
from auditor.data.readers.reading import header, measured_columns, read_chunks, read_table
from auditor.data.readers.source import EmptyTableError
from auditor.data.readers.spellings import GAPS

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
    "read_chunks",
    "read_table",
    "refuse_spoilt_numbers",
    "without_unused_levels",
]
