"""What is known about a column before a table is read."""

from typing import Literal

from pydantic import BaseModel

ColumnKind = Literal["number", "boolean", "text", "timestamp"]


class Column(BaseModel, frozen=True):
    """A model fills in what it learnt of an input; the reference settles the rest."""

    name: str
    kind: ColumnKind | None = None
    levels: tuple[str, ...] = ()
    """Text known to be a level, such as `007` or `NA`, and so never a number or missing."""
    dtype: str | None = None
    """The pandas dtype that the model is given."""
    categories: tuple[str | bool | int | float, ...] = ()
    """Where `dtype` is `category`, its categories in the model's order."""
    ordered: bool = False
    """Whether those categories are ordered."""
    takes_new_levels: bool = False
    """Whether an unseen level joins those categories, rather than being missing."""
    bands: bool = False
    """Whether the levels name intervals, as `pandas.cut` makes them and the model takes them."""
    gaps_are_none: bool = False
    """Whether the model learnt `None` for missing text, which an encoder tells from NaN.

    Stored models hold it under this name.
    """
    zone: str | None = None
    """Of timestamps: a name such as `Europe/Paris`, or an offset where that is all there is."""
    coded: bool = False
    """For a declared category: its text is never taken for a date, or for another level."""
    verbatim: bool = False
    """For ids and labels: only a blank is missing, so `NA` and `None` are text like any other."""

    @property
    def has_named_zone(self) -> bool:
        """An offset does not say what the clocks show at another time of the year."""
        return self.zone is not None and not self.zone.startswith(("+", "-"))


def label_column(name: str) -> Column:
    return Column(name=name, kind="text", verbatim=True)
