"""What an audited table logs of its own rows: decisions, scores and outcomes."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditor.data.names import loosely
from auditor.errors import TableError
from auditor.method.performance import replay_scores
from auditor.method.space import Bools, Floats, Ints
from auditor.models.rejections import REJECTED
from auditor.settings import Settings
from auditor.store.records import ReplayCounts, StoredModel

UNKNOWN = -1
MOST_FOREIGN_OUTCOMES = 0.01


@dataclass(frozen=True)
class LogComparison:
    """The log against the model, with an entry for every row."""

    compared: Bools
    other_decision: Bools
    other_score: Bools
    scores: Floats | None
    """The model's score for whichever class the log scores."""

    @property
    def differs(self) -> Bools:
        return self.other_decision | self.other_score

    def counts(self) -> ReplayCounts:
        kinds = self.compared, self.other_decision, self.other_score & ~self.other_decision
        return ReplayCounts(*(int(rows.sum()) for rows in kinds))


def compare_with_log(
    rows: pd.DataFrame, scores: Floats | None, model: StoredModel
) -> LogComparison:
    """For some or all of the `rows` of a `TableScan`, and the model's scores for them."""
    decisions, own_scores = rows["decision"].to_numpy(), None
    logged, other_decision, other_score = np.zeros((3, len(rows)), bool)
    if "logged_decision" in rows:
        logged = rows["logged_decision"].notna().to_numpy()
        other_decision = logged & (class_indices(rows["logged_decision"], model) != decisions)
    if "logged_score" in rows and scores is not None:
        written = rows["logged_score"].to_numpy(float, na_value=np.nan)
        own_scores, other_score = replay_scores(written, scores, decisions)
        logged = logged | ~np.isnan(written)
    accepted = decisions != REJECTED
    return LogComparison(logged & accepted, other_decision & accepted, other_score, own_scores)


def check_log(rows: pd.DataFrame, model: StoredModel, settings: Settings) -> None:
    """Refuse a log that is in other terms than the model's."""
    if settings.logged_decision:
        written = rows["logged_decision"].dropna()
        if len(written) and (class_indices(written, model) == UNKNOWN).all():
            raise TableError(
                f"No logged decision in {settings.logged_decision!r} is one of the model's "
                f"classes: {', '.join(model.classes)}. If the log has other words for them, "
                "give those under [classes] in the feature file."
            )
    if settings.logged_score and model.profile.probabilities:
        scores = rows["logged_score"].to_numpy(float, na_value=np.nan)
        if ((scores < 0) | (scores > 1)).sum() > np.isfinite(scores).sum() / 2:
            raise TableError(
                f"The scores in {settings.logged_score!r} are on another scale than the model's, "
                "which run from 0 to 1."
            )


def read_outcomes(rows: pd.DataFrame, model: StoredModel, settings: Settings) -> Ints:
    """Each row's outcome as a class, or UNKNOWN."""
    unknown = np.full(len(rows), UNKNOWN)
    if "outcome" not in rows:
        return unknown
    outcomes = class_indices(rows["outcome"], model)
    foreign = (outcomes == UNKNOWN) & rows["outcome"].notna().to_numpy()
    if foreign.mean() <= MOST_FOREIGN_OUTCOMES:
        return outcomes
    if settings.outcome:
        raise TableError(
            f"The outcome in row {rows.index[foreign][0]} (counting from 0) is none of "
            f"the model's classes: {', '.join(model.classes)}."
        )
    return unknown  # The model's own target may well be in other words than its classes.


def names_by_word(model: StoredModel) -> dict[str, str]:
    """Each class by the firm's word for it, unless that could mean another class too."""
    words = {name: loosely(model.say_class(name)) for name in model.classes}
    meanings = Counter([*words.values(), *map(loosely, model.classes)])
    return {word: name for name, word in words.items() if meanings[word] == 1}


def class_indices(labels: "pd.Series[str]", model: StoredModel) -> Ints:
    """By name or in the firm's words, letter case aside, and with 1.0 as 1. Else UNKNOWN."""
    places = {word: model.classes.index(name) for word, name in names_by_word(model).items()}
    places |= {loosely(name): place for place, name in enumerate(model.classes)}
    places |= {name: place for place, name in enumerate(model.classes)}
    codes, texts = pd.factorize(labels)
    found = [places.get(text, places.get(loosely(text), UNKNOWN)) for text in texts]
    return np.array([*found, UNKNOWN])[codes]
