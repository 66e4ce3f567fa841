"""Parquet: one file, or a folder of parts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow.parquet as pq

from auditor.data.readers.source import BATCH_ROWS, Batch, TableSource
from auditor.errors import TableError

PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")


def open_parquet_folder(folder: Path) -> TableSource:
    """Writers leave markers and checksums beside the parts, under names that begin with _ or ."""
    entries = sorted(folder.iterdir())
    parts = [path for path in entries if not path.name.startswith(("_", "."))]
    # A partition's values are in its folder's name, untyped; a Delta table keeps deleted parts.
    if any(path.is_dir() for path in entries):
        raise TableError("it is a folder of folders; save a partitioned table as one file")
    if not parts or any(path.suffix.lower() not in PARQUET_SUFFIXES for path in parts):
        raise TableError("it is a folder, and not one of Parquet files alone")
    return open_parquet(parts)


def open_parquet(parts: Sequence[Path]) -> TableSource:
    schema = pq.read_schema(parts[0])
    # pandas saves a nameless index under such a name; it was never a column.
    names = [name for name in schema.names if not name.startswith("__index_level_")]

    def batches(positions: Sequence[int]) -> Iterator[Batch]:
        wanted = [names[position] for position in positions]
        # Arrow selects by name, and then gives every column of that name.
        copies = [names[:position].count(names[position]) for position in positions]
        for part in parts:
            # Without a buffer size, Arrow holds a whole row group in memory.
            with pq.ParquetFile(part, pre_buffer=False, buffer_size=2**16) as file:
                if absent := Counter(wanted) - Counter(file.schema_arrow.names):
                    raise TableError(f"its part {part.name} has no column {min(absent)!r}")
                for batch in file.iter_batches(BATCH_ROWS, columns=list(dict.fromkeys(wanted))):
                    places = map(batch.schema.get_all_field_indices, wanted)
                    yield [batch.column(own[n]) for own, n in zip(places, copies, strict=True)]

    saved = (schema.pandas_metadata or {}).get("columns", ())
    return TableSource(names, batches, dtypes={each["name"]: each["numpy_type"] for each in saved})
