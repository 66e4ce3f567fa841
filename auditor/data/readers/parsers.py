"""Ways of writing numbers and dates. Each parser raises ValueError unless it reads every cell."""

from contextlib import suppress

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from auditor.data.readers.cells import MIXED_OFFSETS, matches

_SPACES = " \u00a0\u202f'’"
_DAY, _MONTH, _YEAR = r"(\d\d?)", r"(0?[1-9]|1[0-2])", r"(\d{4})"
_NAME = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*\.?"
_ZONE = r"Z|UTC|GMT|[-+]\d\d(?::?\d\d)?"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?"
_TIME = rf"(?:(?:T|,? +){_CLOCK}(?: ?(?:{_ZONE}))?)?"
_CLEAR_DATE = (
    rf"{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}"
    rf"|{_DAY}(?:st|nd|rd|th|\.)?[-/ ]?{_NAME}[-/, ]*{_YEAR}"
    rf"|{_NAME} {_DAY}(?:st|nd|rd|th)?,? {_YEAR}"
)


def plain_numbers(text: pa.Array) -> pa.Array:
    numbers = text.cast(pa.float64())
    if pc.all(pc.equal(numbers, pc.floor(numbers))).as_py():
        with suppress(ValueError):
            # A cast that fails is slow, so try a few cells first.
            pc.ascii_ltrim(text[:20], "+").cast(pa.int64())
            return pc.ascii_ltrim(text, "+").cast(pa.int64())
    return numbers


def marked_numbers(text: pa.Array, mark: str) -> pa.Array:
    """Numbers with this decimal mark, and perhaps with their thousands set apart."""
    if not matches(text, _pattern(mark)):
        raise ValueError
    digits = pc.replace_substring_regex(text, f"[{_separators(mark)}]", "")
    return plain_numbers(pc.replace_substring(pc.replace_substring(digits, "−", "-"), mark, "."))


def commas_without_points(text: pa.Array) -> pa.Array:
    """Decimal commas, among which no cell such as `4.250` could be meant with a decimal point."""
    if pc.any(pc.match_substring_regex(text, r"^[^.,]*\.[^.,]*$")).as_py():
        raise ValueError
    return marked_numbers(text, ",")


def _separators(mark: str) -> str:
    return _SPACES + ("." if mark == "," else ",")


def _pattern(mark: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{_separators(mark)}]\d{{3}})+"
    return rf"[-+−]?(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?|-?inf"


def formatted_dates(text: pa.Array, pattern: str) -> pa.Array:
    """Dates in a `strftime` pattern. Like those that name the month, they keep their offset."""
    if not matches(text, r".*\d.*"):  # pandas takes `now` and `today` for dates in any format.
        raise ValueError
    moments = pa.array(pd.to_datetime(text.to_pandas(), format=pattern, utc=True))
    zone = (_common_zone(text) or MIXED_OFFSETS) if "%z" in pattern.lower() else None
    return moments.cast(pa.timestamp("us", zone))


def day_first(text: pa.Array) -> pa.Array:
    pattern = rf"^{_DAY}[-/.]{_MONTH}[-/.]{_YEAR}"
    return clear_dates(pc.replace_substring_regex(text, pattern, r"\3-\2-\1"))


def month_first(text: pa.Array) -> pa.Array:
    """Nobody who puts the month first writes dates with points."""
    pattern = rf"^{_MONTH}[-/]{_DAY}[-/]{_YEAR}"
    return clear_dates(pc.replace_substring_regex(text, pattern, r"\3-\1-\2"))


def clear_dates(text: pa.Array) -> pa.Array:
    """Dates that start with the year or name the month."""
    if not matches(text, f"(?:{_CLEAR_DATE}){_TIME}"):
        raise ValueError
    zone = _common_zone(text)
    moments = pa.array(pd.to_datetime(text.to_pandas(), format="mixed", utc=True))
    unit = "ns" if pc.any(pc.nanosecond(moments).cast(pa.bool_())).as_py() else "us"
    return moments.cast(pa.timestamp(unit, zone))


def _common_zone(text: pa.Array) -> str | None:
    found = pc.extract_regex(text.drop_null(), rf"{_CLOCK} ?(?P<zone>{_ZONE})$")
    if found.null_count == len(found):
        return None
    if found.null_count:
        raise ValueError("some times have a zone and some have none")
    first, *others = pc.unique(found.field("zone")).to_pylist()
    if others:
        return MIXED_OFFSETS
    if first.isalpha():
        return "UTC"
    offset = first.replace(":", "").ljust(5, "0")
    return f"{offset[:3]}:{offset[3:]}"
