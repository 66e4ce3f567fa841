"""Sizes well above real use, past which a table is refused."""

MAX_COLUMNS = 10_000
MAX_LEVELS = 100_000
MAX_CELL_BYTES = 100_000
MAX_LINE_BYTES = 2**21
