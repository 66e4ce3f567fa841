"""Trying a new model on its reference, and gathering what is stored with it."""

import logging
from collections.abc import Iterator

import numpy as np
import pandas as pd

from auditor.data.codebook import Codebook
from auditor.data.readers import Table, for_model
from auditor.engine.registered import probe_rows
from auditor.method import rules
from auditor.method.performance import are_probabilities
from auditor.method.space import Ints
from auditor.models import Artifact, Decider, Model, Policy, examine, fingerprint
from auditor.models.levels import check_not_meant_as_text
from auditor.models.positions import check_picks_by_name
from auditor.models.reference import Reference, working_rows
from auditor.models.rejections import REJECTED, decide_each
from auditor.models.trials import check_read_faithfully, check_zones
from auditor.models.validation import check_better_than_chance
from auditor.store.records import (
    NewModel,
    Profile,
    ReferenceCoverage,
    ReferenceRule,
    ReferenceRuleSet,
    Roles,
)

log = logging.getLogger(__name__)


def examine_on_reference(
    name: str,
    artifact: Artifact,
    model: Model,
    reference: Reference,
    policy: Policy,
    roles: Roles,
    original: Table,
    target: str | None,
) -> tuple[NewModel, pd.DataFrame]:
    """With its answers on the reference rows that are used."""
    rows = working_rows(reference)
    given = for_model(reference.frame.iloc[rows], reference.inputs)
    accepted = decide_each(Decider(model, Policy(), ()), given)[0] != REJECTED
    if accepted.any() and not accepted.all():
        log.warning("The model rejects %d reference rows; they are not used.", (~accepted).sum())
        rows, given = rows[accepted], given[accepted]
    check_picks_by_name(model, given)
    check_not_meant_as_text(model, original, given)
    check_zones(model, given, reference.inputs)
    found = examine(model, given, policy)
    decider = Decider(model, found.policy, found.classes)
    if isinstance(original, pd.DataFrame):
        check_read_faithfully(model, original, given)
    scores = decider.scores(given)
    del given
    if target is not None and target in reference.frame:
        check_better_than_chance(found, scores, reference.frame[target].iloc[rows])

    answers = pd.DataFrame({"row": rows, "decision": found.decisions})
    if scores is not None:
        focus = found.classes.index(found.policy.focus_among(found.classes))
        answers["adverse_score" if found.policy.adverse else "focus_score"] = scores[:, focus]
    codebook = Codebook.of(reference.frame.iloc[rows], reference.inputs, reference.features)
    miner = rules.Miner(codebook.space, found.decisions)
    strengths = [each for each in (2, 3) if each <= codebook.space.width]
    profile = Profile(
        rows=len(reference.frame),
        rejected=int((~accepted).sum()),
        decisions=np.bincount(found.decisions, minlength=len(found.classes)).tolist(),
        probabilities=scores is not None and are_probabilities(scores),
        other_columns=list(reference.others),
        rule_sets=list(_rule_sets(codebook, found.decisions)),
        coverage=[ReferenceCoverage(**vars(rules.coverage(miner, each))) for each in strengths],
    )
    new = NewModel(
        name=name,
        format=artifact.format,
        digest=artifact.digest,
        fingerprint=fingerprint(decider, probe_rows(codebook)),
        classes=list(found.classes),
        policy=found.policy,
        roles=roles,
        inputs=list(reference.inputs),
        features=list(reference.features),
        profile=profile,
        libraries=model.libraries,
    )
    return new, answers


def _rule_sets(codebook: Codebook, decisions: Ints) -> Iterator[ReferenceRuleSet]:
    def with_terms(rule: rules.Rule) -> ReferenceRule:
        counts = rule.same_count, rule.other_count, rule.expected_other
        terms = [codebook.term(each) for each in rule.conditions]
        return ReferenceRule(terms, *counts, rule.p_value, rule.beyond_chance)

    for each in rules.rule_sets(codebook.space, decisions, np.random.default_rng(0)):
        own = [with_terms(rule) for rule in each.rules]
        yield ReferenceRuleSet(each.decision, own, each.coverage, each.fidelity)
