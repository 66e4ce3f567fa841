"""The groups of an audited table's rows: their decision rates, and which inputs give them away."""

from dataclasses import asdict, dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from auditor.data.features import FeatureSpec
from auditor.engine.logged import UNKNOWN
from auditor.engine.record_ids import plain_ids
from auditor.engine.registered import Registered
from auditor.engine.survey import ROWS_FOR_STAND_INS, Survey
from auditor.method.groups import MOST_BANDS, Group, association, group_rates, quartile_cuts
from auditor.method.space import Bools, Ints
from auditor.store.erasure import FEWEST_IN_A_GROUP
from auditor.store.records import Fields, StoredModel

MOST_GROUPS = 50
STAND_INS_LISTED = 5


@dataclass(frozen=True)
class Segment:
    description: FeatureSpec
    groups: "pd.Series[str]"
    """Each row's group, in the reader's words."""
    quartiles: dict[str, str] = field(default_factory=dict)
    """Where groups are ranges of a number, the name that each keeps from run to run."""

    @classmethod
    def of(
        cls, about: FeatureSpec, values: "pd.Series[str]", facts: pd.DataFrame, is_input: bool
    ) -> "Segment":
        """Many numbers are cut into quartiles, and rare levels pooled. No label is one person's."""
        numbers, persons = pd.to_numeric(values, errors="coerce"), _persons(facts)
        are_codes = bool(about.wording or about.levels) or (is_input and not about.numeric)
        if numbers.nunique() > MOST_BANDS and numbers.count() == values.count() and not are_codes:
            cuts = quartile_cuts(
                _once_per_person(numbers, persons).to_numpy(float), FEWEST_IN_A_GROUP
            )
            labels = _band_labels(cuts)
            bands = pd.Series(
                np.array(labels, object)[np.searchsorted(cuts, numbers)], values.index
            )
            quartiles = {name: f"band {n} of {len(labels)}" for n, name in enumerate(labels, 1)}
            return cls(about, bands.where(numbers.notna(), "missing"), quartiles)
        said = values.map({value: about.say(value) for value in values.dropna().unique()})
        said = said.astype(object).fillna("missing")
        counts = _once_per_person(said, persons).value_counts()
        common = counts.index[counts >= FEWEST_IN_A_GROUP][:MOST_GROUPS]
        return cls(about, said.where(said.isin(common), "all others"))

    def figures(self, survey: Survey, model: Registered, outcomes: Ints) -> Fields:
        levels = self.groups.to_numpy(object)[survey.accepted]
        decisions, outcomes = survey.decisions[survey.accepted], outcomes[survey.accepted]
        deserved = np.where(outcomes == UNKNOWN, np.nan, _is_counted(outcomes, model.stored))
        favoured = _is_counted(decisions, model.stored)
        groups = group_rates(levels, favoured, deserved) if len(levels) else []
        return {
            "name": self.description.name,
            "title": self.description.title,
            "protected": self.description.protected,
            "counted": _counted(model.stored),
            "groups": [self._group_figures(each) for each in groups],
            "stand_ins": self._stand_ins(survey, model),
        }

    def _group_figures(self, group: Group) -> Fields:
        key = self.quartiles.get(group.level, group.level)
        stored = asdict(group)
        stored["missed"] = stored.pop("false_negative_rate")  # Its name in sealed summaries.
        return stored | {"too_small": group.too_small, "key": key}

    def _stand_ins(self, survey: Survey, model: Registered) -> list[tuple[str, float]]:
        rows = survey.facts["lot"].nsmallest(ROWS_FOR_STAND_INS).index
        inputs, levels = survey.inputs.loc[rows], self.groups.loc[rows].to_numpy(object)
        strengths = {
            feature.name: association(
                feature.numbers(inputs) if feature.numeric else feature.texts(inputs), levels
            )
            for feature in model.features
            if feature.name != self.description.name
        }
        return sorted(strengths.items(), key=lambda pair: -pair[1])[:STAND_INS_LISTED]


def _persons(facts: pd.DataFrame) -> "pd.Series[str]":
    """Whose each row is: its subject's, or else its record's."""
    records = plain_ids(facts["record_id"])
    if "subject" not in facts:
        return records
    subjects = plain_ids(facts["subject"]).fillna("")
    return subjects.where(subjects != "", records)


def _once_per_person(values: "pd.Series[Any]", persons: "pd.Series[str]") -> "pd.Series[Any]":
    """Someone who was decided many times is still one person."""
    return values[~pd.DataFrame({"value": values, "person": persons}).duplicated()]


def _band_labels(cuts: list[float]) -> list[str]:
    ends = [f"{cut:.15g}" for cut in cuts]
    if not ends:
        return ["any number"]
    between = (f"over {low} to {high}" for low, high in pairwise(ends))
    return [f"up to {ends[0]}", *between, f"over {ends[-1]}"]


def _counted(model: StoredModel) -> str:
    """The decision whose rate is compared: any but the adverse one, or else the positive one."""
    adverse = model.policy["adverse"]
    if adverse is None:
        return str(model.policy["positive"] or model.classes[-1])
    others = [name for name in model.classes if name != adverse]
    return others[0] if len(others) == 1 else f"other than {adverse}"


def _is_counted(classes: Ints, model: StoredModel) -> Bools:
    if (adverse := model.policy["adverse"]) is None:
        return np.asarray(classes == model.class_index(_counted(model)))
    return np.asarray(classes != model.class_index(adverse))
