"""The dtypes that the program works in, and those that a model is given."""

import re
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from auditor.data.columns import Column
from auditor.errors import TableError

Values: TypeAlias = "pd.Series[Any]"

try:
    TEXT = pd.StringDtype("pyarrow", na_value=np.nan)
except TypeError:  # Its name in pandas 2.2.
    TEXT = pd.StringDtype("pyarrow_numpy")  # type: ignore[call-overload]

NULLABLE = re.compile(r"boolean|U?Int\d+|Float\d+")

_NULLABLE_DTYPES = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}


def canonical(values: pa.ChunkedArray, column: Column, has_missing: bool) -> Any:
    """An array. It is a copy: Arrow's memory is read-only, and may be the caller's DataFrame's."""
    dtypes = {pa.large_string(): TEXT, **(_NULLABLE_DTYPES if has_missing else {})}
    if pa.types.is_timestamp(values.type):
        return _in_zone_of(column, values.to_pandas()).array.copy()
    if values.type not in dtypes:
        return np.require(values.to_numpy(), requirements="W")
    # In one chunk, since small ones would pin the memory around them.
    return values.combine_chunks().to_pandas(types_mapper=dtypes.get).array.copy()


def for_model(frame: pd.DataFrame, columns: Sequence[Column]) -> pd.DataFrame:
    """These columns of a frame that was read, in this order and with the model's dtypes.

    No value is changed to fit: integers with missing values or fractions become floats, or
    `Int64` where they are too large for that.
    """
    converted = {column.name: _for_model(frame[column.name], column) for column in columns}
    return pd.DataFrame(converted, index=frame.index)


def without_unused_levels(rows: pd.DataFrame, columns: Sequence[Column]) -> pd.DataFrame:
    """Rows cut from a larger frame keep its unseen levels, and a model may refuse all for one."""
    for column in columns:
        known = len(column.categories)
        if column.takes_new_levels and len((values := rows[column.name]).cat.categories) > known:
            unseen = values[values.cat.codes >= known].unique()
            trimmed = values.cat.set_categories([*column.categories, *sorted(unseen)])
            rows = rows.assign(**{column.name: trimmed})
    return rows


def plain_dtype(values: Values) -> str:
    """The dtype that `pandas.read_csv` gives to such values, unless that would round them."""
    if types.is_bool_dtype(values.dtype):
        return "object" if values.hasnans else "bool"
    if types.is_integer_dtype(values.dtype):
        if not values.hasnans:
            return "int64"
        return "Int64" if (values.abs() > 2**53).any() else "float64"
    if isinstance(values.dtype, pd.DatetimeTZDtype):  # pandas 2 cannot read its own name for pytz.
        unit = values.dtype.unit
        return f"datetime64[{unit}, {pa.timestamp(unit, values.dtype.tz).tz}]"
    if types.is_float_dtype(values.dtype) or types.is_datetime64_any_dtype(values.dtype):
        return str(getattr(values.dtype, "numpy_dtype", values.dtype))
    return "object"


def _for_model(values: Values, column: Column) -> Values:
    if column.dtype == "category":
        return _categorical(values, column)
    if types.is_datetime64_any_dtype(values.dtype):
        return _in_zone_of(column, values)
    own = plain_dtype(values)
    wanted = types.pandas_dtype(column.dtype or own)
    if wanted.kind == "O":
        return _objects(values, column)
    if NULLABLE.fullmatch(str(wanted)) and _holds(wanted, values.dropna()):
        return values.astype(wanted)
    plain = values.copy() if own == "Int64" else _as_numpy(values, own)
    return plain.astype(wanted) if _holds(wanted, plain) else plain


def _objects(values: Values, column: Column) -> Values:
    plain = _as_numpy(values, "object")
    if column.bands:
        plain = plain.map({name: _band(name) for name in plain.dropna().unique()}).astype(object)
    return plain.where(plain.notna(), None) if column.gaps_are_none else plain


def _band(name: Any) -> Any:
    """The interval that is written so, such as `(0, 2.5]`."""
    if not (found := re.fullmatch(r"([(\[])(-?inf|[-+.\de]+), (inf|[-+.\de]+)([)\]])", name)):
        return name
    low, high = (pd.to_numeric(end) for end in found.group(2, 3))
    sides: dict[str, Any] = {"(]": "right", "[)": "left", "[]": "both", "()": "neither"}
    return pd.Interval(low, high, sides[found[1] + found[4]])


def _as_numpy(values: Values, dtype: str) -> Values:
    missing = {"na_value": np.nan} if values.hasnans else {}
    array = values.to_numpy(dtype, copy=True, **missing)
    return pd.Series(array, index=values.index, dtype=dtype)


def _holds(dtype: Any, values: Values) -> bool:
    if dtype.kind == "f":
        return True
    if dtype.kind not in "iub" or values.hasnans or values.dtype == object:
        return False
    with np.errstate(invalid="ignore"):
        cast = values.to_numpy().astype(getattr(dtype, "numpy_dtype", dtype))
    return bool((cast == values.to_numpy()).all())


def _categorical(values: Values, column: Column) -> Values:
    plain = _as_numpy(values, "object")
    unseen = set(plain.dropna()) - set(column.categories) if column.takes_new_levels else ()
    categories = pd.Index([*column.categories, *sorted(unseen)])
    codes = categories.astype(object).get_indexer(pd.Index(plain, dtype=object))
    dtype = pd.CategoricalDtype(
        categories.map(_band) if column.bands else categories, column.ordered
    )
    return pd.Series(pd.Categorical.from_codes(codes, dtype=dtype), index=values.index)


def _in_zone_of(column: Column, times: Values) -> Values:
    """Times as the reference has them, so that the two can be compared."""
    if column.zone and times.dt.tz is not None:
        times = times.dt.tz_convert(column.zone)
    if not column.dtype or not column.dtype.startswith("datetime64"):
        return times
    dtype: Any = types.pandas_dtype(column.dtype)
    zone = getattr(dtype, "tz", None)
    if (zone is None) != (times.dt.tz is None):
        if times.notna().any() and not column.has_named_zone:
            raise TableError(
                f"column {column.name!r} has offsets either here or in the reference, not in both; "
                "write its times alike, or add the model with their zone in the feature file"
            )
        summer = np.ones(len(times), dtype=bool)
        times = times.dt.tz_localize(zone, ambiguous=summer, nonexistent="shift_forward")
    try:
        alike: Values = times.astype(dtype)
    except ValueError:  # Too far off for the reference's unit, as the year 9999 may be.
        return times
    return alike if alike.dropna().eq(times.dropna()).all() else times
