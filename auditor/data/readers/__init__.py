"""Tables as they really arrive, read in the light of what is known about their columns."""

from auditor.data.readers.describing import describe, refuse_spoilt_numbers
from auditor.data.readers.dtypes import for_model, without_unused_levels
from auditor.data.readers.opening import Table
from auditor.data.readers.query import Query
from auditor.data.readers.reading import (
    header,
    measured_columns,
    read_chunks,
    read_table,
    written_cells,
)
from auditor.data.readers.source import EmptyTableError
from auditor.data.readers.spellings import MISSING_WORDS

__all__ = [
    "MISSING_WORDS",
    "EmptyTableError",
    "Query",
    "Table",
    "describe",
    "for_model",
    "header",
    "measured_columns",
    "read_chunks",
    "read_table",
    "refuse_spoilt_numbers",
    "without_unused_levels",
    "written_cells",
]
