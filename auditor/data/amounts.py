"""A feature's numbers as people write them, with their unit."""

import re
import unicodedata

import numpy as np

DIGITS = 6
_CURRENCY_CODE = re.compile(r"[A-Z]{3}|DM|kr|zł")
_PERIODS = re.compile(r"1 (year|month|week|day|hour)s$")


def amount(number: float, unit: str | None, *, rounded: bool = False) -> str:
    """With a currency's sign, but no other unit. If `rounded`, long decimals are cut short."""
    size, is_money = abs(number), _leads(unit) or _CURRENCY_CODE.fullmatch(unit or "")
    if not np.isfinite(size):
        return str(number)
    if rounded and size >= 1 and (is_money or size >= 10 ** (DIGITS - 2)):
        size = round(size, 2)
    else:
        size = float(f"{size:.{DIGITS if rounded else 15}g}")
    whole, _, decimals = np.format_float_positional(size, trim="-").partition(".")
    if unit or len(whole) > 4:  # Four digits with no unit may well be a year.
        whole = f"{int(whole):,}"
    decimals = decimals and "." + decimals.ljust(2 if is_money else 0, "0")
    return f"{'-' if number < 0 else ''}{unit if _leads(unit) else ''}{whole}{decimals}"


def with_unit(amounts: str, unit: str | None) -> str:
    if not unit or _leads(unit):
        return amounts
    said = f"{amounts}{'' if unit == '%' else ' '}{unit}"
    return said.removesuffix("s") if _PERIODS.fullmatch(said) else said


def _leads(unit: str | None) -> bool:
    """As do £ and US$."""
    return bool(unit and len(unit) <= 3 and unicodedata.category(unit[-1]) == "Sc")
