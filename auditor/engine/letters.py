"""Judging the reasons of one letter, as they are worded."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from auditor.data.codebook import Codebook
from auditor.data.features import FeatureSpec
from auditor.data.sent_reasons import is_firms_wording
from auditor.method.reasons import UNSTATED, Claim, judge_reason, left_out
from auditor.method.scores import FeatureScores
from auditor.method.verdicts import LEFT_OUT
from auditor.store.results import SentReason

Letter = Mapping[str, Sequence[int]]
"""Each reason that was sent, in order, with the features that it may mean."""


class Judgement(NamedTuple):
    reason: str
    verdict: str
    feature: int | None
    """The one that the verdict stands on; None for a reason that names none."""


def judge_letter(
    letter: Letter, scores: Sequence[FeatureScores], features: Sequence[FeatureSpec], adverse: bool
) -> list[Judgement]:
    """`adverse` is whether the decision is the one that the policy calls so."""
    judged = []
    for reason, meant in letter.items():
        claims = {j: _claim(reason, features[j], adverse) for j in meant}
        judged.append(Judgement(reason, *judge_reason(meant, scores, claims)))
    return judged


def sent_reasons(
    letter: Letter,
    scores: Sequence[FeatureScores],
    principal: Sequence[int],
    codebook: Codebook,
    adverse: bool,
) -> list[SentReason]:
    """As they are stored: those that were sent, and then the principal ones that were not."""
    features = list(codebook.descriptions.values())
    judged: list[tuple[str | None, str, int | None]] = [
        *judge_letter(letter, scores, features, adverse)
    ]
    if letter:
        covered = {feature for meant in letter.values() for feature in meant}
        judged += [(None, LEFT_OUT, j) for j in left_out(codebook.space, principal, covered)]
    return [
        SentReason(rank, reason, None if j is None else codebook.names[j], verdict)
        for rank, (reason, verdict, j) in enumerate(judged, start=1)
    ]


def _claim(reason: str, feature: FeatureSpec, adverse: bool) -> Claim:
    """The firm's text says "too high" whatever was decided. A bare name says it of a refusal."""
    if not (adverse or is_firms_wording(reason, feature)):
        return None
    return UNSTATED if feature.lacks_worse else feature.worse
