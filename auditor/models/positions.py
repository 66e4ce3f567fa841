"""Which column goes in which place, for a model that has no names for its inputs."""

import csv
import io
import shlex
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from auditor.data.columns import Column
from auditor.data.names import spelt
from auditor.data.readers import Table, header
from auditor.errors import UsageError
from auditor.models.base import Model
from auditor.models.trials import differ, spread, trial

AS_IN_REFERENCE = "reference"
TRIAL_ROWS = 1000


def settle_order(
    model: Model, columns: str | Sequence[str] | None, table: Table, roles: Iterable[str | None]
) -> None:
    """Name the model's inputs as `columns` says; without it, refuse to assume an order."""
    if model.columns is not None and columns is None:
        return
    present = header(table)
    claimed = {spelt(name, present) for name in roles if name}
    free = [name for name in dict.fromkeys(present) if name not in claimed]
    is_array = isinstance(table, np.ndarray)
    if columns is None and not is_array and _have_an_order(free):
        if model.width is not None:  # It says how many columns it takes, but not which.
            raise _unconfirmed(model, free)
    elif columns is None or (isinstance(columns, str) and columns == AS_IN_REFERENCE):
        if model.columns is None and free:
            _name_inputs(model, free, present)
    else:
        listed = next(csv.reader([columns])) if isinstance(columns, str) else map(str, columns)
        _name_inputs(model, [spelt(name, present) for name in listed], present)


def _name_inputs(model: Model, names: list[str], present: list[str]) -> None:
    if absent := [name for name in names if name not in present]:
        raise UsageError(f"--columns names {absent[0]!r}, which is not in the reference.")
    if not names or len(set(names)) < len(names):
        raise UsageError("--columns must name each of the model's inputs once.")
    if (own := model.columns_among(present)) is not None:
        if names != [spelt(column.name, present) for column in own]:
            raise UsageError(
                f"The model names its own inputs, {_as_option([each.name for each in own])}; "
                "leave out --columns, or give the same."
            )
        return
    if model.width not in (None, len(names)):
        raise _unconfirmed(model, names)
    learnt = model.by_position or [Column(name=name) for name in names]
    model.confirmed = tuple(
        column.model_copy(update={"name": name}) for column, name in zip(learnt, names, strict=True)
    )


def check_picks_by_name(model: Model, given: pd.DataFrame) -> None:
    """A function or a server shows that it does by answering alike in other orders."""
    names = list(given.columns)
    if model.columns or model.confirmed:
        return
    rows = spread(given, TRIAL_ROWS)
    own = trial(model, rows)
    if own and len(pd.unique(own.labels)) == 1:  # One answer for all would show nothing.
        rows, own = given, trial(model, given)
    if own is None:
        return  # Examining the model will say why.

    def answers_alike(order: Sequence[str]) -> bool:
        other = trial(model, rows[list(order)])
        return other is not None and not differ(own, other).any()

    is_indifferent = all(map(answers_alike, [names[1:] + names[:1], names[::-1]]))
    if not is_indifferent and answers_alike(names):  # Or it is random, which is another fault.
        raise _unconfirmed(model, names)


def _have_an_order(names: Sequence[str]) -> bool:
    """Columns that are only numbered, as pandas numbers those of an array, are positions."""
    return len(names) > 1 and list(names) != [str(place) for place in range(len(names))]


def _unconfirmed(model: Model, names: Sequence[str]) -> UsageError:
    if model.width not in (None, len(names)):
        return UsageError(
            f"The model takes {model.width} columns by position, but was given {len(names)}, "
            f"{_as_option(names)}; list its own with --columns, in the order of training."
        )
    return UsageError(
        "The model's answers depend on the order of its columns, and it has no names for them. "
        f"If it was trained on {_as_option(names)} in that order, confirm it with "
        '--columns reference (in Python, columns="reference"); if not, list them with --columns.'
    )


def _as_option(names: Sequence[str]) -> str:
    """As `--columns` takes them, so that they can be copied and put in order."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names)
    return shlex.quote(line.getvalue())
