"""Judging the letters of the rows that a run keeps but does not sample."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from itertools import count, repeat

import pandas as pd
from more_itertools import sliced

from auditor.data.sent_reasons import features_meant
from auditor.engine.keeping import Keeping
from auditor.engine.letters import sent_reasons
from auditor.engine.parallel import Pool
from auditor.engine.reason_finder import Reasoned, task_size
from auditor.engine.registered import RegisteredModel
from auditor.engine.request import Budget
from auditor.engine.scan import TableScan
from auditor.engine.worker import RunContext, Worker
from auditor.errors import TAKEN_OVER, BusyError
from auditor.models.metered import MeteredDecider
from auditor.progress import progress_bar
from auditor.settings import Settings
from auditor.store import intakes, letters
from auditor.store.batches import BATCH_ROWS
from auditor.store.database import Database
from auditor.store.letters import JudgedLetter
from auditor.store.records import StoredRun
from auditor.store.results import SentReason

MOST_FOR_A_SERVER = 1000

Verdicts = tuple[Sequence[SentReason], Sequence[str] | None]
"""Those on a letter's reasons, and its principal reasons; None where it was not judged."""


@dataclass(frozen=True)
class AllLetters:
    context: RunContext
    decider: MeteredDecider
    keeping: Keeping
    rows: pd.DataFrame
    """By row number: the `reasons`, whether they are `to_judge`, `decision` and `replays`."""

    @classmethod
    def plan(
        cls,
        model: RegisteredModel,
        decider: MeteredDecider,
        settings: Settings,
        scan: TableScan,
        keeping: Keeping,
    ) -> "AllLetters":
        """`model` holds the reference's values alone."""
        rows = keeping.rows.drop(scan.sample.index) if settings.keep == "all" else keeping.rows[:0]
        rows = rows.assign(reasons=pd.Series(keeping.reasons(rows), rows.index, object))
        rows = rows[rows["reasons"].astype(bool)].reindex(
            columns=["reasons", "decision", "replays"]
        )
        most = settings.letters
        if most is None:
            most = MOST_FOR_A_SERVER if model.is_served else len(rows)
        decided = scan.rows.loc[rows.index[rows["decision"].notna()]]
        chosen = decided["priority"].sort_values(kind="stable").index[:most]
        context = RunContext(model, settings)
        return cls(context, decider, keeping, rows.assign(to_judge=rows.index.isin(chosen)))

    def judge(self, database: Database, run: StoredRun, budget: Budget, wait: bool) -> int:
        """Store those that the run lacks, in order. Returns how many are left.

        With `wait`, none is begun.
        """
        with database.reading() as connection:
            if (done := letters.so_far(connection, run.id)) == len(self.rows) or wait:
                return len(self.rows) - done
            decision_ids = intakes.decision_ids(connection, run.id)
        wanted = budget.execution.progress
        with (
            progress_bar(total=len(self.rows) - done, unit="letter", wanted=wanted) as bar,
            closing(self._verdicts(self.rows.iloc[done:], budget)) as results,
        ):
            for verdicts in results:
                own = self.rows.iloc[done : done + len(verdicts)][["decision", "replays"]]
                facts = own.astype(object).where(own.notna(), None).itertuples(name=None)
                judged = [
                    JudgedLetter(row, decision_ids[row], decision, replays, *each)
                    for (row, decision, replays), each in zip(facts, verdicts, strict=True)
                ]
                with database.writing() as connection:
                    self.keeping.offered.refuse_if_erased_since(connection)
                    if letters.so_far(connection, run.id) != done:
                        raise BusyError(TAKEN_OVER)
                    letters.add(connection, run.id, judged)
                done += len(judged)
                bar.update(len(judged))
                if budget.spent:
                    break
        return len(self.rows) - done

    def _verdicts(
        self, rows: pd.DataFrame, budget: Budget
    ) -> Generator[list[Verdicts], None, None]:
        pool = Pool(Worker(self.context, self.decider), budget.execution, budget.deadline)
        columns = [column.name for column in self.context.model.inputs]
        for chunk in self.keeping.offered.chunks():
            own = rows[rows.index.isin(chunk.index)]
            parts = list(sliced(own, min(task_size(len(own)), BATCH_ROWS)))
            tasks = [(part, chunk.loc[part.index[part["to_judge"]], columns]) for part in parts]
            left = len(tasks)
            with closing(pool.map(_judge, tasks)) as results:
                for verdicts, worker_rows in results:
                    budget.spend(worker_rows + self.decider.take_row_count())
                    left -= 1
                    yield verdicts
            if left:  # A cluster's results ended at the deadline.
                return


def _judge(worker: Worker, task: tuple[pd.DataFrame, pd.DataFrame]) -> list[Verdicts]:
    """The task is some of `AllLetters.rows`, and the inputs of those that are to be judged."""
    (rows, inputs), model = task, worker.context.model
    found = iter(worker.reason_finder.find(inputs) if len(inputs) else ())
    meant = cache(partial(features_meant, features=model.features))
    adverse, names = model.stored.class_index(model.policy.adverse), model.codebook.names
    verdicts: list[Verdicts] = []
    for reasons, to_judge in zip(rows["reasons"], rows["to_judge"], strict=True):
        if to_judge and isinstance(row := next(found), Reasoned):
            letter, scores = (
                {each: meant(each) for each in reasons},
                row.explained.scores(row.place),
            )
            judged = sent_reasons(
                letter, scores, row.reasons, row.codebook, row.decision == adverse
            )
            verdicts.append((judged, [names[j] for j in row.reasons]))
        else:
            named = (next((names[j] for j in meant(each)), None) for each in reasons)
            unjudged = map(SentReason, count(1), reasons, named, repeat(""))
            verdicts.append((list(unjudged), None))
    return verdicts
