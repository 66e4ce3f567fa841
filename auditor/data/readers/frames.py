"""Tables in memory."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol, runtime_checkable

import pandas as pd
import pyarrow as pa

from auditor.data.readers.cells import to_arrow
from auditor.data.readers.source import BATCH_ROWS, Batch, TableSource
from auditor.errors import TableError


@runtime_checkable
class ArrowStream(Protocol):
    """A table of Polars, pyarrow, DuckDB and the like."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


def open_frame(frame: pd.DataFrame) -> TableSource:
    """A named index, such as an id, counts as a column, as it would in a saved file."""
    indexes = [name for name in frame.index.names if isinstance(name, str) and name not in frame]
    columns = [values for _, values in frame.items()]
    columns += [pd.Series(frame.index.get_level_values(name)) for name in indexes]

    def batches(positions: Sequence[int]) -> Iterator[Batch]:
        for start in range(0, len(frame), BATCH_ROWS):
            wanted = (columns[at] for at in positions)
            if len(frame) > BATCH_ROWS:
                wanted = (each.iloc[start : start + BATCH_ROWS] for each in wanted)
            yield list(map(to_arrow, wanted))

    names = [str(name) for name in (*frame.columns, *indexes)]
    return TableSource(
        names, batches, dtypes=dict(zip(names, map(_dtype_name, columns), strict=True))
    )


def open_arrow(stream: ArrowStream) -> TableSource:
    try:
        table = pa.table(stream)
    except pa.ArrowInvalid:
        raise TableError("it is one column, not a table") from None

    def batches(positions: Sequence[int]) -> Iterator[Batch]:
        for batch in table.select(positions).to_batches(BATCH_ROWS):
            yield [_without_views(cells) for cells in batch.columns]

    return TableSource(table.column_names, batches)


def _without_views(cells: pa.Array) -> pa.Array:
    """Polars holds text as views, which few of Arrow's functions take."""
    if pa.types.is_dictionary(cells.type):
        levels = _without_views(cells.dictionary)
        return pa.DictionaryArray.from_arrays(cells.indices, levels, ordered=cells.type.ordered)
    return cells.cast(pa.large_string()) if cells.type == pa.string_view() else cells


def _dtype_name(values: "pd.Series[Any]") -> str:
    """Of a category, that of its levels."""
    return str(getattr(values.dtype, "categories", values).dtype)
