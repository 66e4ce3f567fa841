"""The feature file: reading it, settling it against the reference, and writing a first one."""

import re
from ast import literal_eval
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from os import PathLike
from typing import Any

import pandas as pd
import tomli_w

from auditor.data.columns import Column
from auditor.data.features import FeatureSpec, as_label, as_text
from auditor.data.formula import Formula
from auditor.data.names import folded, spelt
from auditor.data.one_hot import one_hot_groups
from auditor.data.readers import MISSING_WORDS
from auditor.description import Description
from auditor.display import listed
from auditor.errors import UsageError
from auditor.method.curves import worse_side
from auditor.validation import read_toml, validated

FeatureFile = str | PathLike[str] | Mapping[str, Any]

MOST_FEATURES = 1000
MOST_LEVELS_LISTED = 30

_NOT_TEXT = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?|True|False")

_GUIDE = """\
# [model]
# purpose = "Unsecured personal loans"
# owner = "Retail credit risk"

# [classes]                              each decision in words
# "1" = "declined"
# "0" = "approved"

# Every key is optional. Beside those below, a feature may have:
#   kind = "text"                        a category that is read as written, with its 007 or NA
#   unit = "months"
#   levels = ["low", "middle", "high"]   the order of a category's levels
#   wording = { 0 = "no", 1 = "yes" }    words for its values
#   zone = "Europe/Paris"                the time zone of a timestamp
#   reason_code = "R01"
#   reason_text = "Length of the loan"
#   worse = "high"                       or "low": the side of a number that counts against a person
#   direction = "up"                     or "down": the only way that it can move
#   range = [6, 72]                      the values that a suggested change may take
#   bands = [25, 62]                     its groups: under 25, 25 to under 62, 62 and over
#   control = "White"                    the group that the others are set against
#   columns = ["amount", "log_amount"]   columns that move together, as one feature
#   formula = "amount / term"            how it is computed from other columns
#   separate = true                      it is neither tied nor derived, whatever is found

"""


def read_feature_file(source: FeatureFile | None) -> list[FeatureSpec]:
    entries = _content(source).get("features", {})
    return [
        validated(FeatureSpec, {"name": name, **entry}, f"the feature file's entry {name!r}")
        for name, entry in entries.items()
    ]


def read_description(source: FeatureFile | None) -> Description:
    content = _content(source)
    classes = {as_text(name): words for name, words in content.get("classes", {}).items()}
    said = {**content.get("model", {}), "classes": classes}
    return validated(Description, said, "the feature file's [model] and [classes]")


def _content(source: FeatureFile | None) -> Mapping[str, Any]:
    content = read_toml(source) if isinstance(source, str | PathLike) else source or {}
    if not isinstance(content, Mapping):
        raise UsageError("Give the features as a TOML file, or as a dictionary of the same shape.")
    is_known = set(content) <= {"model", "classes", "features"} and _is_table_of_tables(content)
    if not (is_known and _is_table_of_tables(content.get("features", {}))):
        raise UsageError(
            "The feature file must hold only tables named [features.NAME], [classes] and [model]."
        )
    return content


def settle_description(said: Description, classes: Sequence[str]) -> Description:
    """With its classes spelt as the model spells them."""
    words = {spelt(name, classes): its for name, its in said.classes.items()}
    if unknown := [name for name in words if name not in classes]:
        raise UsageError(
            f"[classes] names {unknown[0]!r}, but the model's classes are {listed(classes)}."
        )
    if len({words.get(name, name).casefold() for name in classes}) < len(
        set(map(str.casefold, classes))
    ):
        raise UsageError("[classes] gives two classes the same words.")
    return said.model_copy(update={"classes": words})


def _is_table_of_tables(entries: object) -> bool:
    return isinstance(entries, Mapping) and all(isinstance(e, Mapping) for e in entries.values())


def respelt(entry: FeatureSpec, names: Sequence[str]) -> FeatureSpec:
    """The entry with its columns spelt as in `names`, or it would describe no feature."""
    name = entry.name if entry.columns else spelt(entry.name, names)
    columns = tuple(spelt(column, names) for column in entry.columns)
    return entry.model_copy(update={"name": name, "columns": columns})


def narrowed(entry: FeatureSpec, unused: Collection[str]) -> FeatureSpec:
    """A file may be written for a whole table, of which the model leaves some columns `unused`."""
    columns = tuple(name for name in entry.columns if name not in unused)
    update: dict[str, Any] = {}
    if columns and entry.kind != "one_hot":
        update["columns"] = columns
        if columns[0] != entry.columns[0]:  # What was said of its values was said of another's.
            update |= {"kind": None, "unit": None, "zone": None, "levels": (), "wording": {}}
            update["worse"] = None
    if entry.formula and any(name in unused for name in Formula.parse(entry.formula).columns):
        update["formula"] = None
    return entry.model_copy(update=update)


def as_declared(column: Column, declared: Sequence[FeatureSpec]) -> Column:
    """How to read a column, where its entry says more than the model does."""
    entry = next((e for e in declared if (e.columns or (e.name,))[0] == column.name), None)
    if entry is None:
        return column
    is_text = not all(map(_NOT_TEXT.fullmatch, entry.levels))
    said: dict[str, Any] = {"zone": entry.zone}
    if column.dtype == "category" and not column.categories:
        said["categories"] = tuple(entry.levels if is_text else map(literal_eval, entry.levels))
    elif column.kind in (None, "text") and not (column.levels or column.dtype):
        if entry.kind == "text":
            said |= {"kind": "text", "verbatim": True, "coded": True}
        elif entry.numeric:
            said["kind"] = column.kind or entry.kind
        else:
            said["kind"] = "text" if is_text else column.kind
            said["levels"] = tuple(level for level in entry.levels if level in MISSING_WORDS)
            said["coded"] = entry.kind == "category" or bool(entry.levels)
    return column.model_copy(update=said)


def settle_features(
    frame: pd.DataFrame, columns: Sequence[Column], declared: Sequence[FeatureSpec] = ()
) -> tuple[FeatureSpec, ...]:
    """The features that the model's `columns` make up, in their order.

    Entries for columns that are not the model's are left out.
    """
    kinds = {column.name: column.kind for column in columns}
    names = list(kinds)
    own = [(each, each.columns or (each.name,)) for each in declared]
    own = [(each, its) for each, its in own if set(its) & set(names)]
    _check_claims(own, names)
    claimed = {column for _, its in own for column in its}
    groups = one_hot_groups(frame[[name for name in names if name not in claimed]])
    unbound = {each.name: each for each in declared if not each.columns}
    own += [
        (unbound.get(name, FeatureSpec(name=name)).model_copy(update={"kind": "one_hot"}), its)
        for name, its in groups.items()
    ]
    claimed.update(*groups.values())
    own += [(FeatureSpec(name=name), (name,)) for name in names if name not in claimed]
    check_feature_count(len(own))
    if twice := [name for name, n in Counter(each.name for each, _ in own).items() if n > 1]:
        raise UsageError(f"Two features are named {twice[0]!r}; rename one in the feature file.")
    own.sort(key=lambda pair: min(map(names.index, pair[1])))
    return tuple(_settled(each, its, kinds[its[0]], frame) for each, its in own)


def check_feature_count(count: int) -> None:
    if count > MOST_FEATURES:
        raise UsageError(
            f"The model has {count:,} features or more; the limit is {MOST_FEATURES:,}."
        )


def _check_claims(own: Sequence[tuple[FeatureSpec, tuple[str, ...]]], names: list[str]) -> None:
    for column, claims in Counter(column for _, its in own for column in its).items():
        if column not in names:
            raise UsageError(f"The feature file groups {column!r}, which the model does not take.")
        if claims > 1:
            raise UsageError(f"The feature file puts column {column!r} in two features.")


def _settled(
    entry: FeatureSpec, columns: tuple[str, ...], holds: str | None, frame: pd.DataFrame
) -> FeatureSpec:
    natural = holds if holds in ("number", "timestamp") else "category"
    kind = "category" if entry.kind == "text" else entry.kind or natural
    feature = entry.model_copy(update={"columns": columns, "kind": kind})
    if fault := _fault(feature, holds, frame):
        raise UsageError(f"In the feature file, {feature.name!r} {fault}.")
    return feature


def _fault(feature: FeatureSpec, holds: str | None, frame: pd.DataFrame) -> str | None:
    if feature.numeric and feature.kind != holds:
        return f"is a {feature.kind}, but its column holds {holds}"
    if feature.kind == "one_hot" and holds not in ("number", "boolean"):
        return f"is one-hot, but its columns hold {holds}"
    if feature.range and (feature.kind != "number" or feature.range[0] > feature.range[1]):
        return "has a range, which needs a number and goes from low to high"
    if feature.worse and not feature.numeric:
        return "has a worse side, which needs a number"
    if feature.zone and holds != "timestamp":
        return "has a zone, which needs timestamps"
    if feature.levels and feature.numeric:
        return 'has levels, which need kind = "category"'
    if feature.direction and not (feature.numeric or feature.levels):
        return "has a direction, which needs its levels in order"
    return _fault_in_levels(feature.levels, set(feature.texts(frame))) if feature.levels else None


def _fault_in_levels(levels: Sequence[str], found: set[str | None]) -> str | None:
    unlisted = {folded(level) for level in found if level and level not in levels}
    if misspelt := [level for level in levels if level not in found and folded(level) in unlisted]:
        return f"has the level {misspelt[0]!r}, which the reference spells in another way"
    return None if found & set(levels) else "has none of its levels in the reference"


def first_feature_file(
    features: Sequence[FeatureSpec], frame: pd.DataFrame, adverse: "pd.Series[bool] | None" = None
) -> str:
    """`adverse` says of each row that has an outcome whether it is the adverse one."""
    entries = {each.name: _entry(each, frame) for each in features}
    for each in features:
        if adverse is not None and each.kind == "number":
            side = worse_side(each.numbers(frame.loc[adverse.index]), adverse.to_numpy(bool))
            entries[each.name] |= {"worse": side} if side else {}
    return _GUIDE + tomli_w.dumps({"features": entries})


def _entry(feature: FeatureSpec, frame: pd.DataFrame) -> dict[str, Any]:
    entry: dict[str, Any] = {"label": as_label(feature.name), "kind": feature.kind}
    if feature.columns != (feature.name,):
        entry["columns"] = feature.columns
    if feature.formula:
        entry["formula"] = feature.formula
    entry |= {"protected": False, "immutable": False}
    levels = () if feature.numeric else set(feature.texts(frame)) - {None}
    if 0 < len(levels) <= MOST_LEVELS_LISTED:
        entry["wording"] = {level: level for level in sorted(levels)}
    return entry
