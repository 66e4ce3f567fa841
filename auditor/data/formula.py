"""Arithmetic over columns. A formula is read as a list of steps, and is never run as code."""

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from auditor.method.space import Floats

LONGEST = 500
"""Characters. With every number a float, this also bounds the time that a formula can take."""

FUNCTIONS: dict[str, np.ufunc] = {
    name: getattr(np, name)
    for name in ("log", "log1p", "log10", "log2", "exp", "sqrt", "abs", "floor", "ceil")
}
_OPERATORS: dict[type, np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
}
_BARE_NAME = r"[^\W\d]\w*"
_COLUMN = re.compile(rf"`((?:[^`]|``)+)`|(?<![\w.])({_BARE_NAME})\b(?!\s*\()")

Step = str | float | np.ufunc
"""A column, a number, or an operation on the results of the steps before it."""


@dataclass(frozen=True)
class Formula:
    steps: tuple[Step, ...]

    @classmethod
    @lru_cache(4096)
    def parse(cls, text: str) -> "Formula":
        """Raises ValueError for anything but arithmetic."""
        if len(text) > LONGEST:
            raise ValueError(f"is longer than the limit of {LONGEST} characters")
        columns: dict[str, str] = {}

        def numbered(found: re.Match[str]) -> str:
            columns[key := f"column{len(columns)}"] = found[2] or found[1].replace("``", "`")
            return f" {key} "

        plain = " ".join(_COLUMN.sub(numbered, text).split())
        try:
            if not columns or not re.fullmatch(r"[\w.+\-*/() ]+", plain):
                raise SyntaxError
            return cls(tuple(_steps(ast.parse(plain, mode="eval").body, columns)))
        except (SyntaxError, LookupError, OverflowError, RecursionError, MemoryError):
            raise ValueError(
                "should be arithmetic on columns, with numbers, + - * / **, brackets and "
                f"{', '.join(FUNCTIONS)}; put a name that is not one word in `backticks`"
            ) from None

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(step for step in self.steps if isinstance(step, str)))

    def evaluate(self, columns: Mapping[str, Floats]) -> Floats:
        results: list[Floats | float] = []
        with np.errstate(all="ignore"):
            for step in self.steps:
                if isinstance(step, np.ufunc):
                    results[-step.nin :] = [step(*results[-step.nin :])]
                else:
                    results.append(columns[step] if isinstance(step, str) else step)
        return np.asarray(results[0])


def in_formula(column: str) -> str:
    """A column's name as a formula writes it."""
    return column if re.fullmatch(_BARE_NAME, column) else f"`{column.replace('`', '``')}`"


def _steps(node: ast.expr, columns: Mapping[str, str]) -> Iterator[Step]:
    match node:
        case ast.Name(key):
            yield columns[key]
        case ast.Constant(int() | float() as number):
            yield float(number)
        case ast.BinOp(left, operator, right):
            yield from (*_steps(left, columns), *_steps(right, columns), _OPERATORS[type(operator)])
        case ast.UnaryOp(operator, operand):
            yield from (*_steps(operand, columns), _OPERATORS[type(operator)])
        case ast.Call(ast.Name(function), [argument], []):
            yield from (*_steps(argument, columns), FUNCTIONS[function])
        case _:
            raise SyntaxError
