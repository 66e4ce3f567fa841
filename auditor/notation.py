"""How a table writes numbers and dates, where its cells could be read in two ways."""

import re
from datetime import datetime
from typing import Literal, TypeAlias

from pydantic import BaseModel, Field, field_validator

from auditor.validation import validated

DecimalMark: TypeAlias = Literal[".", ","]


class Notation(BaseModel, frozen=True, extra="forbid"):
    decimal: DecimalMark | None = Field(None, description="The decimal mark of the tables.")
    date_format: str | None = Field(None, description="How they write dates, such as %d/%m/%Y.")

    @field_validator("date_format")
    @classmethod
    def _names_a_day(cls, pattern: str | None) -> str | None:
        if pattern is not None and not _is_whole_date(pattern):
            raise ValueError("needs a day, a month and a year, as in %d/%m/%Y")
        return pattern

    @property
    def day_is_first(self) -> bool | None:
        """None where the format starts with the year, and so says nothing of `01/02/2024`."""
        first = re.search(r"%[dmbBYy]", self.date_format or "")
        return None if first is None or first[0] in ("%Y", "%y") else first[0] == "%d"


UNSTATED = Notation()


def notation_of(decimal: DecimalMark | None, date_format: str | None) -> Notation:
    return validated(Notation, {"decimal": decimal, "date_format": date_format}, "the options")


def _is_whole_date(pattern: str) -> bool:
    moment = datetime.fromisoformat("2024-03-17T00:00Z")
    try:
        return datetime.strptime(moment.strftime(pattern), pattern).date() == moment.date()
    except (ValueError, re.error):
        return False
