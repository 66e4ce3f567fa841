"""Drafting a feature file from a table."""

import logging
from contextlib import suppress
from pathlib import Path

import pandas as pd

from auditor.data.feature_file import (
    first_feature_file,
)
from auditor.data.features import as_text
from auditor.data.names import loosely
from auditor.data.readers import Table
from auditor.errors import UsageError
from auditor.files import PathLike, with_home, write_file
from auditor.models import capture, load
from auditor.models.positions import AS_IN_REFERENCE, settle_order
from auditor.models.reference import read_reference
from auditor.notation import DecimalMark, notation_of

log = logging.getLogger(__name__)


def init_features(
    table: Table,
    output: PathLike,
    *,
    model: object = None,
    target: str | None = None,
    id: str | None = None,
    subject: str | None = None,
    adverse: object = None,
    decimal: DecimalMark | None = None,
    date_format: str | None = None,
    trust: bool = False,
) -> Path:
    """Write a first feature file, to edit and give to `add_model`.

    Parameters
    ----------
    table, output
        The table to describe, and the TOML file to write.
    model
        Describe only the columns that this model takes. As for `add_model`.
    target, id, subject
        The columns of outcomes, record ids and people, which are not features.
    adverse
        The outcome that goes against a person. With it, each number's `worse` is proposed.
    decimal, date_format, trust
        See `help(auditor)`.

    Returns
    -------
    Path
        The file.

    Examples
    --------
    >>> auditor.init_features(train, "features.toml", model=model).name
    'features.toml'
    """
    if with_home(output).exists():
        raise UsageError(f"{output} already exists, and may hold somebody's wording.")
    loaded = None if model is None else load(capture(model, trust=trust))
    roles = {"id": id, "subject": subject, "target": target}
    if loaded is not None:
        with suppress(UsageError):  # A draft needs no confirmed order, and may list more columns.
            settle_order(loaded, AS_IN_REFERENCE, table, roles.values())
    notation = notation_of(decimal, date_format)
    reference = read_reference(table, loaded, roles, (), notation, is_draft=True)
    marked = _adverse_rows(reference.frame, target, as_text(adverse))
    draft = first_feature_file(reference.features, reference.frame, marked)
    return write_file(output, draft.encode())


def _adverse_rows(
    frame: pd.DataFrame, target: str | None, adverse: str | None
) -> "pd.Series[bool] | None":
    if target is None:
        if adverse is not None:
            raise UsageError("--adverse names an outcome, so it needs --target.")
        return None
    if adverse is None:
        log.info("With --adverse, each number's worse side is proposed from the outcomes.")
        return None
    if not (marked := frame[target].dropna().map(loosely) == loosely(adverse)).any():
        raise UsageError(f"No outcome in {target!r} is the --adverse {adverse!r}.")
    return marked
