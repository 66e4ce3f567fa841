"""Audits the rows of a run, one at a time, in this process or in another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from threadpoolctl import ThreadpoolController

from auditor.data.provenance import digest_of
from auditor.data.sent_reasons import features_meant
from auditor.engine.changes import ChangeFinder
from auditor.engine.curves import OwnCurves
from auditor.engine.plugins import (
    CustomExplainer,
    CustomNeighbourhood,
    as_explainer,
    as_generator,
)
from auditor.engine.reason_finder import ReasonFinder
from auditor.engine.recording import feature_scores, with_audit
from auditor.engine.registered import RegisteredModel
from auditor.errors import RowsRejectedError
from auditor.method.audit import AuditPlan, RowOptions, audit
from auditor.method.audited_row import AuditedRow, DrawCache
from auditor.method.contexts import find_contexts
from auditor.method.draws import DRAWS
from auditor.method.explainers import EXPLAINERS, ORDINARY, STANDARD
from auditor.method.memo import DecisionMemo, once_each
from auditor.method.neighbourhoods import GENERATORS
from auditor.method.ranking import Cell
from auditor.method.regulation_b import comparison_groups
from auditor.method.rules import Miner
from auditor.method.scores import score_features
from auditor.method.space import Codes, Floats, Ints
from auditor.models import Decider
from auditor.models.evaluators import Evaluator, choose_evaluator
from auditor.settings import Settings
from auditor.store.results import Prediction, Score
from auditor.store.types import now


@dataclass(frozen=True)
class RunContext:
    """All that a worker needs beside the loaded model. It is sent to each process once."""

    model: RegisteredModel
    """With a codebook that includes the audited rows."""
    settings: Settings
    grid: Sequence[Cell] = ()
    study: bool = False
    explainers: Sequence[CustomExplainer] = ()
    neighbourhoods: Sequence[CustomNeighbourhood] = ()


@dataclass(frozen=True)
class RowTask:
    prediction: Prediction
    """As yet without its audit."""
    row: Codes
    decision: int
    options: RowOptions
    sent_reasons: Sequence[str] = ()


@dataclass(frozen=True)
class RowResult:
    task: RowTask
    prediction: Prediction
    changed_rows: Codes
    """Suggested changes, which the whole model has yet to confirm."""


class Worker:
    def __init__(self, context: RunContext, decider: Decider) -> None:
        self.context, self.decider = context, decider
        self._changes = ChangeFinder(context.model)
        self._codebook = self._changes.codebook
        self._curves = OwnCurves(context.model)
        self._threads = ThreadpoolController()

    @cached_property
    def evaluator(self) -> Evaluator:
        with self._threads.limit(limits=1):
            return choose_evaluator(self.decider, self._codebook)

    @cached_property
    def cache(self) -> DrawCache:
        decide: Callable[[Codes], Ints] = self.evaluator.decide
        score: Callable[[Codes], Floats] = self.evaluator.score
        if not self.evaluator.is_cheap:
            # Scores are not kept, since their last digits may depend on the batch.
            decide, score = DecisionMemo(decide), once_each(score)
        space, settings = self._codebook.space, self.context.settings
        draws = DRAWS[settings.draws](space)
        scores = score if self.decider.has_scores else None
        return DrawCache(space, draws, decide, scores, settings.seed)

    @cached_property
    def reason_finder(self) -> ReasonFinder:
        """For a context whose codebook holds the reference's values alone."""
        return ReasonFinder(self.context.model, self.decider, self.context.settings)

    @cached_property
    def plan(self) -> AuditPlan:
        context, codebook, space = self.context, self._codebook, self._codebook.space
        answers, settings = context.model.answers, context.settings
        decisions, on_score = answers["decision"].to_numpy(), settings.output == "score"
        adverse = context.model.stored.class_index(context.model.policy.adverse)
        groups = {}
        if adverse is not None and "adverse_score" in answers:
            groups = comparison_groups(
                space, decisions, adverse, answers["adverse_score"].to_numpy()
            )
        return AuditPlan(
            miner=Miner(space, decisions),
            precision=settings.precision,
            locality=settings.locality,
            max_strength=settings.max_strength,
            grid=context.grid,
            explainers=EXPLAINERS
            | {
                p.name: as_explainer(p, codebook, self.decider, on_score)
                for p in context.explainers
            },
            generators=GENERATORS
            | {p.name: as_generator(p, codebook) for p in context.neighbourhoods},
            adverse=adverse,
            comparison_groups=groups,
        )

    def audited(self, row: Codes, decision: int) -> AuditedRow:
        """Its random streams come from its values, and so not from the rows audited beside it."""
        key = int(digest_of(self._codebook.cells(row))[:32], 16)
        return AuditedRow(self.cache, row, decision, key, self.context.settings.output == "score")

    def score_row(self, row: Codes, decision: int) -> list[Score]:
        """The scores that an audit would store, without the rest of it."""
        settings = self.context.settings
        with self._threads.limit(limits=1):
            contexts = find_contexts(self.audited(row, decision), settings.locality)
            return feature_scores(score_features(contexts, settings.precision), self._codebook, row)

    def audit_row(self, task: RowTask) -> RowResult:
        row, prediction = task.row, replace(task.prediction, audited_at=now())
        imported = [(each.explainer, STANDARD) for each in task.options.imported]
        plan = replace(self.plan, grouped=[*ORDINARY, *imported] if self.context.study else ())
        meant = [features_meant(each, self.context.model.features) for each in task.sent_reasons]
        # One thread: workers do not crowd the cores, and sums come out the same in each of them.
        with self._threads.limit(limits=1):
            audited = self.audited(row, task.decision)
            try:
                found = audit(audited, plan, replace(task.options, sent=meant))
                spent, sides = audited.model_rows, {j: found.scores[j].side for j in found.reasons}
                changes = self._changes.find(audited, sides)
                curves = self._curves.of(audited, found.reasons)
            except RowsRejectedError as error:
                failure = f"On a synthetic row near this one: {error}"
                return RowResult(task, replace(prediction, failure=failure), row[None][:0])
        found = replace(found, model_rows=found.model_rows + audited.model_rows - spent)
        sent = dict(zip(task.sent_reasons, meant, strict=True))
        adverse, prediction = task.decision == plan.adverse, replace(prediction, curves=curves)
        prediction = with_audit(prediction, found, self._codebook, row, sent, adverse)
        return RowResult(task, prediction, changes)

    def confirm_changes(self, results: Sequence[RowResult]) -> list[Prediction]:
        found = [(each.prediction, each.task.row, each.changed_rows) for each in results]
        return self._changes.confirm(self.decider, found)
