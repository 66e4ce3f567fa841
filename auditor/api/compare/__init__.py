"""What changed between two versions, or between two runs or periods of one. Nothing is stored."""

from collections.abc import Iterator, Sequence

from auditor.analysis.comparison.decisions import decision_shares, flips
from auditor.analysis.comparison.rules import DecidedReference, changed_rules
from auditor.analysis.comparison.scores import score_changes, turned_round
from auditor.analysis.comparison.sides import Sides
from auditor.api.compare import pairing
from auditor.api.compare.periods import in_periods, on_decisions
from auditor.data.readers import Table
from auditor.engine.registered import RegisteredModel
from auditor.errors import UsageError
from auditor.files import PathLike
from auditor.notation import DecimalMark
from auditor.reports.comparison import Comparison, comparison_html
from auditor.reports.letterhead import read_letterhead
from auditor.reports.rendering import check_suffix, save
from auditor.settings import Settings
from auditor.store import models
from auditor.store.database import Database, open_database
from auditor.store.engine import Location
from auditor.store.records import StoredModel
from auditor.validation import validated
from auditor.wording import counted, percent


def compare(
    before: str,
    after: str,
    table: Table | None = None,
    *,
    runs: Sequence[int] | None = None,
    periods: Sequence[str] | None = None,
    decided: str | None = None,
    sample: int | None = None,
    seed: int | None = None,
    id: str | None = None,
    decimal: DecimalMark | None = None,
    date_format: str | None = None,
    trust: bool = False,
    output: PathLike | None = None,
    firm: PathLike | None = None,
    db: Location = None,
) -> Comparison:
    """Set two models side by side, on the same rows or on each one's latest run.

    Parameters
    ----------
    before, after
        Each NAME or NAME@VERSION.
    table, runs, periods
        The rows: a table's, two runs', or two periods' such as `2026-03-01..2026-03-14`.
    decided
        Or else the kept decisions of one such period, which both models decide.
    sample, seed, id
        For `table` or `decided`: how many rows are scored (200) and their seed; the table's ids.
    output
        A PDF or HTML report to write.
    decimal, date_format, trust, firm, db
        See `help(auditor)`.

    Returns
    -------
    Comparison
        The decisions that flip, and the scores and rules that changed.

    Examples
    --------
    >>> auditor.compare("lender@1", "lender@1", new, sample=4).flips.count
    0
    """
    reading = {"id": id, "decimal": decimal, "date_format": date_format}
    settings = _settings(table, runs, periods, decided, {"sample": sample, "seed": seed, **reading})
    if output is not None:
        check_suffix(output)
    letterhead = read_letterhead(firm)
    with open_database(db) as database:
        with database.reading() as connection:
            stored = [models.find_model(connection, title) for title in (before, after)]
            chosen = pairing.choose_runs(connection, (before, after), stored, runs)
            if runs:  # A run may be of an earlier version than the latest.
                stored = [models.get_model(connection, run.model_id) for run in chosen if run]
        _check_classes(*stored)
        old, new = (RegisteredModel.read(database, each) for each in stored)
        if table is not None:
            sides = pairing.on_table(old, new, table, settings, trust)
        elif decided:
            sides = on_decisions(database, old, new, decided, settings, trust)
        elif periods:
            sides = in_periods(database, stored, periods)
        else:
            sides = pairing.from_runs(database, (old, new), chosen, trust)
    found = _comparison(sides, old, new)
    if output is not None:
        save(comparison_html(found, letterhead), output)
    return found


def compare_stored(database: Database, before: str, after: str) -> Comparison:
    """Two versions, by what their latest runs and their registration stored. Neither is loaded."""
    with database.reading() as connection:
        stored = [models.find_model(connection, title) for title in (before, after)]
        if stored[0].id == stored[1].id:
            raise UsageError("Choose two different versions.")
        _check_classes(*stored)
        sides = pairing.from_database(connection, stored)
    old, new = (RegisteredModel.read(database, each) for each in stored)
    return _comparison(sides.noting(*_flips_in_reference(old, new)), old, new)


def _flips_in_reference(old: RegisteredModel, new: RegisteredModel) -> Iterator[str]:
    """Two samples may share few rows, but both versions have answered for a shared reference."""
    if old.stored.reference_id == new.stored.reference_id:
        before, after = (
            each.answers.set_index("row")["decision"].map(each.stored.class_name)
            for each in (old, new)
        )
        before, after = before.align(after, join="inner")
        flipped = before != after
        yield (
            f"Of the {counted(len(flipped), 'row')} of their reference, the two decide "
            f"{flipped.sum():,} differently ({percent(flipped.mean())})."
        )


def _comparison(sides: Sides, old: RegisteredModel, new: RegisteredModel) -> Comparison:
    return Comparison(
        before=sides.before.label,
        after=sides.after.label,
        basis=sides.basis,
        same_rows=sides.same_rows,
        decisions=decision_shares(sides),
        flips=flips(sides),
        scores=score_changes(sides, old.features, new.features),
        turned=turned_round(sides, new.features),
        rules=changed_rules(_decided_reference(old), _decided_reference(new)),
        notes=[*sides.notes, *_other_differences(old, new)],
        models=(old.stored, new.stored),
        groups=sides.groups,
    )


def _settings(
    table: Table | None,
    runs: Sequence[int] | None,
    periods: Sequence[str] | None,
    decided: str | None,
    options: dict[str, object],
) -> Settings:
    given = {name: value for name, value in options.items() if value is not None}
    if (table is not None) + bool(runs) + bool(periods) + bool(decided) > 1:
        raise UsageError("Give a table, --runs, --periods or --decided, but only one of them.")
    if any(pair and len(pair) != 2 for pair in (runs, periods)):
        raise UsageError("A comparison takes two runs or two periods.")
    misplaced = [name for name in given if not (decided and name in ("sample", "seed"))]
    if misplaced and table is None:
        option = misplaced[0].replace("_", "-")
        raise UsageError(f"--{option} applies only where a table is given.")
    return validated(Settings, given, "the options")


def _check_classes(old: StoredModel, new: StoredModel) -> None:
    if not set(old.classes) & set(new.classes):
        raise UsageError(
            f"{old.title} decides {', '.join(old.classes)} and {new.title} decides "
            f"{', '.join(new.classes)}, so their decisions cannot be compared."
        )


def _decided_reference(model: RegisteredModel) -> DecidedReference:
    return DecidedReference(model.stored, model.codebook, model.answers["decision"].to_numpy())


def _other_differences(old: RegisteredModel, new: RegisteredModel) -> Iterator[str]:
    for one, other in ((new, old), (old, new)):
        if own := [f.title for f in one.features if f.name not in other.codebook.names]:
            yield f"Only {one.stored.title} takes {', '.join(own)}; the other counts as scoring 0."
    if old.stored.reference_id != new.stored.reference_id:
        yield "The two have different references, which can move scores and rules by itself."
