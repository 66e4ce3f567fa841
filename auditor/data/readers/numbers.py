"""Ways of writing numbers. Each parser raises ValueError unless it can read every cell."""

from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from auditor.data.readers.cells import matches

_SPACES = " \u00a0\u202f'’"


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
