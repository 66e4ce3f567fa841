"""The groups of an audited table's rows: by one column, by probabilities, or by two columns."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice

import numpy as np
import pandas as pd

from auditor.data.features import FeatureSpec
from auditor.data.groups import declared_bands, quartile_bands
from auditor.engine.record_ids import plain_ids
from auditor.errors import TableError
from auditor.method.groups.bands import cells_to_show, quantile_cuts
from auditor.method.groups.membership import NO_GROUP, Membership
from auditor.method.groups.proxies import MOST_BANDS
from auditor.method.groups.results import FEWEST_PEOPLE, SMALLEST_GROUP
from auditor.method.space import Floats, Ints

MOST_GROUPS, MOST_PAIRS = 50, 6
MISSING, OTHERS = "missing", "all others"
ROUNDING = 0.02
"""How far from 1 a row's probabilities may add up, and still be taken to cover everyone."""


@dataclass(frozen=True, eq=False)
class Grouping:
    about: FeatureSpec
    names: Sequence[str]
    """In the reader's words. None is one person's value."""
    keys: Sequence[str]
    """The names that the groups keep from run to run, though quartiles move."""
    members: Membership
    groups: Ints | None
    """Each row's group, where that is certain."""
    asked_control: str | None = None
    parts: tuple[str, str] | None = None

    def control(self, members: Membership) -> int:
        """The group that was asked for, unless it is small; or else the largest real one."""
        large = members.sizes >= min(SMALLEST_GROUP, members.sizes.max())
        return max(
            np.flatnonzero(large).tolist(),
            key=lambda n: (
                self.names[n] == self.asked_control,
                self.names[n] not in (MISSING, OTHERS),
                members.row_counts[n],
            ),
        )


def segment_values(about: FeatureSpec, chunk: pd.DataFrame) -> pd.DataFrame:
    """What a chunk says of one segment: a column of texts, or one for each group's probability."""
    columns = list(about.probabilities.values()) or about.columns[:1]
    if not (absent := [name for name in columns if name not in chunk]):
        if about.probabilities:
            return chunk[list(columns)].astype(float)
        return pd.DataFrame({about.name: about.texts(chunk)}, chunk.index, dtype=object)
    if len(absent) < len(columns):
        raise TableError(f"The table has probabilities of {about.name!r}, but no {absent[0]!r}.")
    return pd.DataFrame(index=chunk.index)


def groupings(
    segments: Sequence[FeatureSpec],
    columns: Sequence[pd.DataFrame],
    rows: pd.DataFrame,
    inputs: Collection[str],
) -> list[Grouping]:
    """From each one's `segment_values`. Those that the table lacks are left out."""
    given = [
        (about, values)
        for about, values in zip(segments, columns, strict=True)
        if values.count().any()
    ]
    people = _people(rows) if given else None
    found = []
    for about, values in given:
        if not about.probabilities:
            found.append(_by_value(about, values[about.name], people, about.name in inputs))
        elif (len(rows) if people is None else people.max() + 1) >= SMALLEST_GROUP:
            found.append(_by_probability(about, values, people))
    return found


def pairs(singles: Sequence[Grouping]) -> Iterator[Grouping]:
    """Protected segments crossed two at a time, with only the cells that are large enough."""
    protected = [each for each in singles if each.about.protected and each.groups is not None]
    for first, second in islice(combinations(protected, 2), MOST_PAIRS):
        assert first.groups is not None and second.groups is not None
        shape, people = (len(first.names), len(second.names)), first.members.people
        cells = first.groups * shape[1] + second.groups
        counts = Membership.known(cells, shape[0] * shape[1], people).head_counts
        large = counts >= max(SMALLEST_GROUP, np.sort(counts)[-MOST_GROUPS:][0])
        shown = np.flatnonzero(
            cells_to_show(counts.reshape(shape), large.reshape(shape), FEWEST_PEOPLE)
        )
        places = [divmod(cell, shape[1]) for cell in shown.tolist()]
        if all(len(set(side)) > 1 for side in zip(*places, strict=True)) and places:
            groups = _renumbered(cells, shown, len(counts), NO_GROUP)
            controls = (each.names[each.control(each.members)] for each in (first, second))
            a, b = first.about, second.about
            yield Grouping(
                FeatureSpec(
                    name=f"{a.name} × {b.name}", label=f"{a.title} and {b.title}", protected=True
                ),
                [f"{first.names[i]}, {second.names[j]}" for i, j in places],
                [f"{first.keys[i]}, {second.keys[j]}" for i, j in places],
                Membership.known(groups, len(shown), people),
                groups,
                ", ".join(controls),
                (a.name, b.name),
            )


def _by_value(
    about: FeatureSpec, values: "pd.Series[str]", people: Ints | None, is_input: bool
) -> Grouping:
    """Numbers are cut into their bands, or if there are many of them into quartiles."""
    codes, distinct = pd.factorize(values)
    numbers = pd.to_numeric(pd.Series(distinct), errors="coerce").to_numpy(float)
    are_codes = bool(about.wording or about.levels) or (is_input and not about.numeric)
    if about.bands:
        bands = declared_bands(about.bands)
    elif len(numbers) > MOST_BANDS and not np.isnan(numbers).any() and not are_codes:
        # Someone who was decided many times is still one person.
        once = codes if people is None else pd.DataFrame({0: codes, 1: people}).drop_duplicates()[0]
        bands = quartile_bands(quantile_cuts(numbers[once[once >= 0]], 4, FEWEST_PEOPLE))
    else:
        said, names = pd.factorize(np.array([*map(about.say, distinct), MISSING], object))
        control = about.say(about.control) if about.control in distinct else about.control
        found = _pooled(about, list(names), list(names), said[codes], people, by_size=True)
        return replace(found, asked_control=control)
    groups = np.append(bands.of(numbers), len(bands.names))[codes]  # The code of missing is -1.
    found = _pooled(about, [*bands.names, MISSING], [*bands.keys, MISSING], groups, people)
    return replace(found, asked_control=about.control and bands.named(about.control))


def _pooled(
    about: FeatureSpec,
    names: list[str],
    keys: list[str],
    groups: Ints,
    people: Ints | None,
    by_size: bool = False,
) -> Grouping:
    """Groups of a few people, and those past the commonest, become one."""
    counts = Membership.known(groups, len(names), people).head_counts
    common = sorted(np.flatnonzero(counts >= FEWEST_PEOPLE), key=lambda n: (-counts[n], names[n]))
    kept = [n for n in common if names[n] != OTHERS][:MOST_GROUPS]
    kept = kept if by_size else sorted(kept)
    groups = _renumbered(groups, np.array(kept, np.intp), len(names), len(kept))
    rest = [OTHERS] if (groups == len(kept)).any() else []
    names, keys = ([each[n] for n in kept] + rest for each in (names, keys))
    return Grouping(about, names, keys, Membership.known(groups, len(names), people), groups)


def _renumbered(groups: Ints, kept: Ints, count: int, otherwise: int) -> Ints:
    numbers = np.full(count, otherwise)
    numbers[kept] = range(len(kept))
    return numbers[groups]


def _by_probability(about: FeatureSpec, values: pd.DataFrame, people: Ints | None) -> Grouping:
    """A row that lacks any of its probabilities is in no group."""
    chances: Floats = values.to_numpy(float)
    totals = chances.sum(axis=1)
    if (faulty := (chances < 0).any(axis=1) | (totals > 1 + ROUNDING)).any():
        raise TableError(
            f"The probabilities of {about.name!r} in row {values.index[faulty.argmax()]} must be "
            "from 0 to 1, and add up to 1 at most."
        )
    names = list(about.probabilities)
    if (short := totals < 1 - ROUNDING).any():
        names, chances = [*names, OTHERS], np.column_stack([chances, short * (1 - totals)])
    chances = np.nan_to_num(chances / chances.sum(axis=1, keepdims=True))
    return Grouping(about, names, names, Membership.estimated(chances, people), None, about.control)


def _people(rows: pd.DataFrame) -> Ints | None:
    """A number for whose each row is: its subject's, or else its record's. None if all differ."""
    owners = plain_ids(rows["record_id"])
    if "subject" in rows:
        subjects = plain_ids(rows["subject"]).fillna("")
        owners = subjects.where(subjects != "", owners)
    numbers, distinct = pd.factorize(owners)
    return numbers if len(distinct) < len(rows) else None
