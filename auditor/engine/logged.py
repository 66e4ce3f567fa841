"""What an audited table logs of its own rows: decisions, scores and outcomes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from auditor.data.names import loosely
from auditor.errors import TableError, UsageError
from auditor.method.performance import replay_scores
from auditor.method.space import Bools, Floats, Ints
from auditor.settings import Settings
from auditor.store.records import Fields, StoredModel

if TYPE_CHECKING:
    from auditor.engine.survey import Survey

UNKNOWN = -1
MOST_FOREIGN_OUTCOMES = 0.01


@dataclass(frozen=True)
class Replay:
    """The log against the model, with an entry for every row."""

    compared: Bools
    other_decision: Bools
    other_score: Bools
    scores: Floats | None
    """The model's score for whichever class the log scores."""

    @property
    def differs(self) -> Bools:
        return self.other_decision | self.other_score

    def figures(self) -> Fields:
        return {
            "compared": int(self.compared.sum()),
            "decisions_differ": int(self.other_decision.sum()),
            "scores_differ": int((self.other_score & ~self.other_decision).sum()),
        }


def replay_log(survey: "Survey", model: StoredModel, settings: Settings) -> Replay | None:
    if not (settings.logged_decision or settings.logged_score):
        return None
    compared, other_decision, other_score = np.zeros((3, len(survey.facts)), bool)
    scores = None
    if settings.logged_decision:
        written = survey.facts["logged_decision"]
        logged = _class_indices(written, model)
        if written.notna().any() and (logged == UNKNOWN).all():
            raise TableError(
                f"No logged decision in {settings.logged_decision!r} is one of the model's "
                f"classes: {', '.join(model.classes)}."
            )
        compared = written.notna().to_numpy() & survey.accepted
        other_decision = compared & (logged != survey.decisions)
    if settings.logged_score:
        if survey.scores is None:
            raise UsageError("The model gives labels only, so logged scores cannot be replayed.")
        logged_scores = _logged_scores(survey, model, settings.logged_score)
        scores, other_score = replay_scores(logged_scores, survey.scores, survey.decisions)
        compared = compared | (~np.isnan(logged_scores) & survey.accepted)
    return Replay(compared, other_decision, other_score, scores)


def unlike_the_log(facts: pd.DataFrame, scores: Floats | None, model: StoredModel) -> Bools:
    """For a part of a table: the rows that may come to be flagged as not replayed."""
    decisions, unlike = facts["decision"].to_numpy(), np.zeros(len(facts), bool)
    if "logged_decision" in facts:
        written = facts["logged_decision"]
        unlike |= written.notna().to_numpy() & (_class_indices(written, model) != decisions)
    if "logged_score" in facts and scores is not None:
        logged = facts["logged_score"].to_numpy(float, na_value=np.nan)
        unlike |= replay_scores(logged, scores, decisions)[1]
    return unlike


def _logged_scores(survey: "Survey", model: StoredModel, column: str) -> Floats:
    scores = survey.facts["logged_score"].to_numpy(float, na_value=np.nan)
    foreign = ((scores < 0) | (scores > 1)).sum() > np.isfinite(scores).sum() / 2
    if foreign and model.profile["probabilities"]:
        raise TableError(
            f"The scores in {column!r} are on another scale than the model's, "
            "which run from 0 to 1."
        )
    return scores


def read_outcomes(survey: "Survey", model: StoredModel, settings: Settings) -> Ints:
    """Each row's outcome as a class, or UNKNOWN."""
    unknown = np.full(len(survey.facts), UNKNOWN)
    if "outcome" not in survey.facts:
        return unknown
    outcomes = _class_indices(survey.facts["outcome"], model)
    foreign = (outcomes == UNKNOWN) & survey.facts["outcome"].notna().to_numpy()
    if foreign.mean() <= MOST_FOREIGN_OUTCOMES:
        return outcomes
    if settings.outcome:
        raise TableError(
            f"The outcome in row {survey.facts.index[foreign][0]} (counting from 0) is none of "
            f"the model's classes: {', '.join(model.classes)}."
        )
    return unknown  # The model's own target may well be in other words than its classes.


def _class_indices(labels: "pd.Series[str]", model: StoredModel) -> Ints:
    """Letter case aside, and with 1.0 as 1; UNKNOWN for a blank or any other text."""
    places = {loosely(name): place for place, name in enumerate(model.classes)}
    places |= {name: place for place, name in enumerate(model.classes)}
    codes, texts = pd.factorize(labels)
    found = [places.get(text, places.get(loosely(text), UNKNOWN)) for text in texts]
    return np.array([*found, UNKNOWN])[codes]
