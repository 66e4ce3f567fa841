"""What every format of table comes down to: names, and batches of Arrow arrays."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from auditor.errors import TableError

BATCH_ROWS = 50_000

Batch = list[pa.Array]
# Sizes well above real use, past which a table is refused.
MAX_COLUMNS = 10_000
MAX_LEVELS = 100_000
MAX_CELL_BYTES = 100_000
MAX_LINE_BYTES = 2**21


class EmptyTableError(TableError):
    """The table has no rows."""

    def __init__(self, message: str = "it has no rows") -> None:
        super().__init__(message)


@dataclass(frozen=True)
class TableSource:
    names: Sequence[str]
    batches: Callable[[Sequence[int]], Iterator[Batch]]
    """The columns at these positions, from the first row; it may be called again."""
    typed: bool = True
    """Whether text is known to be text, as it is not in a CSV file."""
    points_are_decimal: bool = True
    """Whether the format says that `1.234` is not a thousand, as commas between cells do."""
    dtypes: Mapping[str, str] = field(default_factory=dict)
    """The pandas dtypes of its columns by name, where it records them."""
