"""Trying a model on its reference, before anything is stored."""

import hashlib
import logging
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditor.data.names import listed, loosely
from auditor.errors import ModelError
from auditor.models.adapters.served import ServedModel
from auditor.models.base import Labels, Model, Threshold, are_certain, class_name
from auditor.models.decision import Decider, Floats, Ints, labels_of, scores_of
from auditor.models.trials import SCORE_NOISE, spread
from auditor.policy import Policy

log = logging.getLogger(__name__)

CHUNK_ROWS = 20_000
PROBE_ROWS = 256
MAX_CLASSES = 100
FEWEST_OF_AN_OUTCOME = 20
"""An outcome on fewer rows is too rare to judge by."""
SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Examination:
    classes: tuple[str, ...]
    policy: Policy
    decisions: Ints


def examine(model: Model, frame: pd.DataFrame, policy: Policy) -> Examination:
    """Decide every row of the reference, or raise a `ModelError` that says what is wrong."""
    classes, has_scores = _find_classes(model, frame)
    decider = Decider(model, _settle(policy, model.threshold, classes, has_scores), classes)
    _check_threshold(decider, frame)
    _check_repeatable(decider, spread(frame, PROBE_ROWS))
    if isinstance(model, ServedModel):
        model.use_controls(frame, has_scores=has_scores)
    decisions = np.concatenate([decider.decide(chunk) for chunk in _chunks(frame)])
    _check_varied(decisions, decider)
    return Examination(classes, decider.policy, decisions)


def fingerprint(decider: Decider, frame: pd.DataFrame) -> str:
    """A digest of the answers on fixed rows of the reference."""
    probe = spread(frame, PROBE_ROWS)
    digest = hashlib.sha256(decider.decide(probe).astype("<i8").tobytes())
    if (scores := decider.scores(probe)) is not None:
        # Any rounding has edges that noise can cross. Means put one value per class at that
        # risk instead of one per row, and the odd offset moves the edges off round numbers.
        means = [scores.mean(axis=0), np.average(scores, axis=0, weights=range(1, len(probe) + 1))]
        digest.update(np.floor(np.array(means) * 1e4 + 1 / np.pi).astype("<i8").tobytes())
    return digest.hexdigest()


def _chunks(frame: pd.DataFrame) -> Iterator[pd.DataFrame]:
    return (frame.iloc[start : start + CHUNK_ROWS] for start in range(0, len(frame), CHUNK_ROWS))


def _find_classes(model: Model, frame: pd.DataFrame) -> tuple[tuple[str, ...], bool]:
    """The classes in the order of the scores, and whether there are scores."""
    probe = spread(frame, PROBE_ROWS)
    has_scores = scores_of(model, probe) is not None
    if names := model.score_names(probe):
        return names, has_scores
    has_scores = has_scores and _scores_add_to_labels(model, frame)
    if has_scores and (names := _match_labels_to_scores(model, frame)):
        return names, True
    seen: set[str] = set()
    for chunk in _chunks(frame):
        seen.update(map(class_name, pd.unique(labels_of(model, chunk))))
        if len(seen) > MAX_CLASSES:
            raise ModelError(
                f"The model gives over {MAX_CLASSES} different answers; "
                "only classifiers can be audited."
            )
    return tuple(sorted(seen)), False


def _scores_add_to_labels(model: Model, frame: pd.DataFrame) -> bool:
    """Labels such as 0.0 and 1.0 pass for probabilities, until no row has any between."""
    found = (scores_of(model, chunk) for chunk in _chunks(frame))
    return any(scores is not None and not are_certain(scores) for scores in found)


def _match_labels_to_scores(model: Model, frame: pd.DataFrame) -> tuple[str, ...] | None:
    """Give each label the column that is highest on its rows; other columns get their number."""
    from scipy.optimize import linear_sum_assignment

    labels = np.concatenate([labels_of(model, chunk) for chunk in _chunks(frame)])
    scores = pd.concat(pd.DataFrame(scores_of(model, chunk)) for chunk in _chunks(frame))
    if scores.shape[1] == 2 and not _follow_a_cut_off(labels, scores[1]):
        log.warning(
            "The model does not say which class its probability is for, and its decisions follow "
            "no cut-off on it, so only its decisions are used."
        )
        return None
    means = scores.groupby(labels).mean()
    rows, columns = linear_sum_assignment(means.to_numpy(), maximize=True)
    names = dict(zip(columns, map(class_name, means.index[rows]), strict=True))
    return tuple(
        names.get(column, f"class {column}" if str(column) in names.values() else str(column))
        for column in range(scores.shape[1])
    )


def _follow_a_cut_off(labels: Labels, score: "pd.Series[float]") -> bool:
    """Otherwise the score may be, say, the confidence in whichever class was decided."""
    spans = score.groupby(labels).agg(["min", "max"])
    return len(spans) == 1 or (len(spans) == 2 and spans["max"].min() <= spans["min"].max())


def _settle(
    policy: Policy, held: Threshold | None, classes: tuple[str, ...], has_scores: bool
) -> Policy:
    positive = _spell(policy.positive, classes, "--positive")
    adverse = _spell(policy.adverse, classes, "--adverse")
    ranked = tuple(_spell(each, classes, "--worst-to-best") for each in policy.worst_to_best)
    if ranked and sorted(map(str, ranked)) != sorted(classes):
        raise ModelError(f"--worst-to-best must name each class once: {listed(classes)}.")
    if ranked and adverse == ranked[-1]:
        raise ModelError("--worst-to-best ends with the --adverse class; begin with the worst.")
    if ranked:
        policy, adverse = policy.model_copy(update={"worst_to_best": ranked}), adverse or ranked[0]
    if held is not None:
        _check_agrees(held, positive, policy.threshold)
        own = {"positive": held.positive, "threshold": held.value, "built_in": True}
        return policy.model_copy(update=own | {"adverse": adverse})
    if policy.threshold is not None and not has_scores:
        raise ModelError("The model gives labels only, so --threshold has no score to act on.")
    if policy.threshold is not None and positive is None:
        raise ModelError(f"--threshold needs --positive, one of {listed(classes)}.")
    return policy.model_copy(
        update={"positive": positive, "adverse": adverse, "labels_only": not has_scores}
    )


def _check_threshold(decider: Decider, frame: pd.DataFrame) -> None:
    """One that is recorded must be one that acts."""
    model, policy = decider.model, decider.policy
    model.check_policy(policy.positive, policy.threshold)
    if not (policy.threshold is None or policy.built_in or _scores_add_to_labels(model, frame)):
        raise ModelError(
            "The model's scores are all 0 or 1, as labels are, so --threshold would change "
            "nothing; leave it out, or give a model that answers with probabilities."
        )


def _spell(given: str | None, classes: tuple[str, ...], flag: str) -> str | None:
    if given is None or given in classes:
        return given
    alike = [name for name in classes if loosely(name) == loosely(given)]
    if len(alike) != 1:
        raise ModelError(f"{flag} {given!r} is not among the model's classes: {listed(classes)}.")
    return alike[0]


def _check_agrees(held: Threshold, positive: str | None, threshold: float | None) -> None:
    same_value = threshold is None or np.isclose(threshold, held.value, rtol=1e-7, atol=0)
    if positive not in (None, held.positive) or not same_value:
        raise ModelError(
            f"The model holds its own threshold, {held.value} on class {held.positive!r}; "
            "leave out --positive and --threshold, or give the same."
        )


def _check_repeatable(decider: Decider, probe: pd.DataFrame) -> None:
    decisions, scores = decider.decide(probe), decider.scores(probe)

    def repeats(rows: Ints) -> bool:
        batch = probe.iloc[rows]
        again = decider.scores(batch)
        return np.array_equal(decider.decide(batch), decisions[rows]) and (
            scores is None
            or again is None
            or np.allclose(again, scores[rows], rtol=SCORE_NOISE, atol=SCORE_NOISE)
        )

    every = np.arange(len(probe))
    if not repeats(every):
        raise ModelError("The model's answers change between calls on the same rows.")
    by_class = [np.flatnonzero(decisions == decision) for decision in np.unique(decisions)[:3]]
    if not all(map(repeats, [every[::-1], every[-1:], *by_class])):
        raise ModelError("The model's answer for a row changes with the other rows in its batch.")


def _check_varied(decisions: Ints, decider: Decider) -> None:
    if (decisions == decisions[0]).all():
        only = (*decider.classes, "another class")[decisions[0]]
        threshold = decider.policy.threshold
        under = "" if threshold is None else f"With a threshold of {threshold}, "
        raise ModelError(
            f"{under}{'the' if under else 'The'} model decides {only!r} for every row "
            "of the reference, so there is nothing to explain."
        )


def check_better_than_chance(
    found: Examination, scores: Floats | None, target: "pd.Series[str]"
) -> None:
    """Some class must score higher on the rows of its outcome, by a Mann-Whitney test."""
    from scipy.stats import mannwhitneyu

    counts = target.value_counts()
    outcomes = counts.index[counts >= FEWEST_OF_AN_OUTCOME]
    if len(outcomes) < 2:
        return
    judged = target.isin(outcomes).to_numpy()
    decided = found.decisions[:, None] == np.arange(len(found.classes))
    signal = (decided.astype(float) if scores is None else scores)[judged]
    same = np.array([[loosely(each) == loosely(c) for c in found.classes] for each in outcomes])
    # Where the target is in other words than the classes, any pair may belong together.
    pairs = np.argwhere(same | (not same.any(axis=1).all()))

    def chance(outcome: int, column: int) -> float:
        own, values = target[judged].eq(outcomes[outcome]).to_numpy(), signal[:, column]
        return float(mannwhitneyu(values[own], values[~own], alternative="greater").pvalue)

    if not any(chance(*pair) <= SIGNIFICANCE / len(pairs) for pair in pairs):
        raise ModelError(
            f"On its own reference the model predicts {target.name!r} no better than chance; check "
            "the order and units of its columns, and that its classes mean what the target's do, "
            "or add it all the same with --allow-chance."
        )
