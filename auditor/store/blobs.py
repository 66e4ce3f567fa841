"""The stored form of tables and neighbourhoods. Neither can run code when it is read."""

import io
import zlib

import numpy as np
import pandas as pd

from auditor.errors import StoreError
from auditor.method.neighbourhoods import Neighbourhood
from auditor.method.space import RECOMPUTED, Bools, Codes
from auditor.store.types import DAMAGED

_OWN, _BY_FORMULA = 0, -1


def pack_frame(frame: pd.DataFrame) -> bytes:
    return frame.to_parquet(index=False, compression="zstd")


def unpack_frame(content: bytes) -> pd.DataFrame:
    try:
        return pd.read_parquet(io.BytesIO(content))
    except (OSError, ValueError) as error:
        raise StoreError(DAMAGED) from error


def pack_neighbourhood(neighbourhood: Neighbourhood, row: Codes) -> bytes:
    """Zlib over little-endian uint32 cells, by byte, then column, then row.

    A cell is 0 for the audited row's own value, or else 1 more than the value's place among the
    sorted distinct values of the reference. All its bits are set where a formula gives the value.
    A last column is 1 for inside rows.
    """
    columns = neighbourhood.rows.T
    cells = np.empty((len(row) + 1, columns.shape[1]), "<i4")
    cells[:-1] = np.where(columns == RECOMPUTED, _BY_FORMULA, columns + 1)
    cells[:-1] *= columns != row[:, None]  # _OWN is 0.
    cells[-1] = neighbourhood.inside
    deflate = zlib.compressobj(strategy=zlib.Z_RLE)  # Nothing repeats here but runs of 0.
    return deflate.compress(cells.reshape(-1, 1).view(np.uint8).T.tobytes()) + deflate.flush()


def unpack_neighbourhood(content: bytes, row: Codes) -> tuple[Codes, Bools]:
    planes = np.frombuffer(zlib.decompress(content), np.uint8).reshape(4, len(row) + 1, -1)
    cells = np.ascontiguousarray(planes.T).view("<u4")[..., 0].astype(np.int32)
    cells, inside = cells[:, :-1], cells[:, -1] == 1
    return np.select([cells == _OWN, cells == _BY_FORMULA], [row, RECOMPUTED], cells - 1), inside
