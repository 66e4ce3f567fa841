"""How far a model's inputs give a segment away, and what a protected input does by itself."""

from dataclasses import dataclass

from auditor.analysis.audited_run import AuditedRun
from auditor.method.groups.results import INPUTS_AUC
from auditor.method.intervals import Estimate
from auditor.store.groups import Segment
from auditor.wording import figure, listed

ASSOCIATED, PROXY = 0.2, 0.5
"""The Cramér's V with a segment from which an input is worth naming, and is a proxy for it."""
GIVEN_AWAY = 0.8
LEAST_LOSS = 0.01
INPUTS_NAMED = 3


@dataclass(frozen=True)
class JointProxies:
    group: str
    control: str
    is_input: bool
    auc: Estimate
    inputs: list[str]
    """The titles of those that do most."""

    @property
    def sentence(self) -> str:
        which = "the other inputs" if self.is_input else "the inputs"
        auc, groups = self.auc, f"“{self.group}” from “{self.control}”"
        area = f"an AUC of {figure(auc.value)} ({figure(auc.low)} to {figure(auc.high)})"
        if auc.low <= 0.5:
            return f"Together, {which} tell {groups} no better than chance, with {area}."
        most = f" Most of that comes from {listed(self.inputs)}." if self.inputs else ""
        return f"Together, {which} tell {groups} with {area}, where chance gives 0.5.{most}"


def joint_proxies(audit: AuditedRun, segment: Segment) -> JointProxies | None:
    """For the group that the inputs tell best from the control group."""
    tried = [group for group in segment.groups if INPUTS_AUC in group.measures]
    if not tried:
        return None
    group = max(tried, key=lambda each: each.measures[INPUTS_AUC].estimate.low)
    losses = sorted(group.joint_proxies.items(), key=lambda pair: -pair[1])[:INPUTS_NAMED]
    return JointProxies(
        group.name,
        segment.groups[segment.control or 0].name,
        segment.name in audit.features,
        group.measures[INPUTS_AUC].estimate,
        [audit.title(name) for name, lost in losses if lost >= LEAST_LOSS],
    )


def associated_inputs(audit: AuditedRun, segment: Segment) -> list[tuple[str, float]]:
    close = [(audit.title(name), v) for name, v in segment.proxies if v >= ASSOCIATED]
    return close[:INPUTS_NAMED]
