"""A stored neighbourhood, back as a table."""

import pandas as pd

from auditor.engine.registered import RegisteredModel
from auditor.errors import NotFoundError
from auditor.store import models, predictions, runs
from auditor.store.blobs import unpack_neighbourhood
from auditor.store.database import open_database
from auditor.store.engine import Location


def neighbourhood(
    model: str,
    record: object,
    name: str = "perturb_outside",
    *,
    run: int | None = None,
    row: int | None = None,
    db: Location = None,
) -> pd.DataFrame:
    """The rows on which a record's explainers were fitted.

    Parameters
    ----------
    name
        Which of the audit's neighbourhoods.
    model, record, run, row, db
        See `help(auditor)`.

    Returns
    -------
    DataFrame
        As the model takes them, nearest first. `inside` marks the record's own decision.

    Examples
    --------
    >>> auditor.neighbourhood("lender", "A1-0000").columns[-1]
    'inside'
    """
    with open_database(db) as database:
        with database.reading() as connection:
            found = predictions.find_prediction(connection, model, str(record), run, row)
            prediction = predictions.get_prediction(connection, found)
            stored = models.get_model(
                connection, runs.get_run(connection, prediction.run_id).model_id
            )
        blobs = {each.name: each.content for each in prediction.neighbourhoods}
        if name not in blobs:
            raise NotFoundError(
                f"This audit has no neighbourhood {name!r}, only {', '.join(blobs) or 'none'}."
            )
        registered = RegisteredModel.read(database, stored)
    codebook, own = registered.codebook.including(registered.stored_rows([prediction.inputs]))
    rows, inside = unpack_neighbourhood(blobs[name], own[0])
    frame = codebook.decode(rows)
    frame["inside" if "inside" not in frame else "inside the decision"] = inside
    return frame
