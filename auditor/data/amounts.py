"""A feature's numbers as people write them, with their unit."""

import re
import unicodedata

import numpy as np

DIGITS = 6
_YEARS = range(1800, 2200)
"""With no unit, such a number may well be a year, which takes no comma."""
_CURRENCY_CODE = re.compile(r"[A-Z]{3}|DM|kr|zł")
_PERIODS = re.compile(r"1 (year|month|week|day|hour)s$")


def shortened(number: float, unit: str | None) -> float:
    """Without the long decimals that a page leaves out."""
    if abs(number) >= 1 and (_is_money(unit) or abs(number) >= 10 ** (DIGITS - 2)):
        return round(number, 2)
    return float(f"{number:.{DIGITS}g}")


def amount(number: float, unit: str | None, *, rounded: bool = False) -> str:
    """With a currency's sign, but no other unit. If `rounded`, long decimals are cut short."""
    if not np.isfinite(number):
        return str(number)
    size = abs(shortened(number, unit) if rounded else float(f"{number:.15g}"))
    whole, _, decimals = np.format_float_positional(size, trim="-").partition(".")
    if unit or decimals or int(whole) not in _YEARS:
        whole = f"{int(whole):,}"
    decimals = decimals and "." + decimals.ljust(2 if _is_money(unit) else 0, "0")
    return f"{'-' if number < 0 else ''}{unit if _leads(unit) else ''}{whole}{decimals}"


def with_unit(amounts: str, unit: str | None) -> str:
    if not unit or _leads(unit):
        return amounts
    said = f"{amounts}{'' if unit == '%' else ' '}{unit}"
    return said.removesuffix("s") if _PERIODS.fullmatch(said) else said


def _is_money(unit: str | None) -> bool:
    return _leads(unit) or bool(_CURRENCY_CODE.fullmatch(unit or ""))


def _leads(unit: str | None) -> bool:
    """As do £ and US$."""
    return bool(unit and len(unit) <= 3 and unicodedata.category(unit[-1]) == "Sc")
