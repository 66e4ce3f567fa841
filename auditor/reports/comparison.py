"""What a comparison found, in figures, in sentences and as a page."""

from dataclasses import asdict, dataclass, field
from typing import Any

import pandas as pd

from auditor.analysis.comparison.decisions import Flips
from auditor.analysis.comparison.groups import GroupChanges
from auditor.analysis.comparison.rules import RuleChange
from auditor.analysis.comparison.scores import SIGNIFICANCE, SMALLEST_MOVE
from auditor.analysis.groups.sentences import points, tenths
from auditor.display import framed
from auditor.reports.letterhead import Letterhead
from auditor.reports.rendering import render
from auditor.store.records import StoredModel
from auditor.store.types import now
from auditor.wording import counted, figure, listed, percent


@dataclass(frozen=True, eq=False)
class Comparison:
    before: str
    after: str
    basis: str
    same_rows: bool
    decisions: pd.DataFrame = field(repr=False)
    """Each `decision`, with its share `before` and `after`."""
    flips: Flips | None
    """None where the two sides have no rows in common."""
    scores: pd.DataFrame = field(repr=False)
    """For each `feature` and `score`: its means, their `change` from `low` to `high`, the `noise`
    that it must pass, Holm's `p_value`, and whether it `moved`."""
    turned: list[str]
    """The features whose values now push toward the other decision."""
    rules: list[RuleChange]
    notes: list[str]
    models: tuple[StoredModel, StoredModel] = field(repr=False)
    groups: GroupChanges | None = field(default=None, repr=False)
    """The gaps between groups, and accuracy. Only for a table that has protected columns."""

    @property
    def moved(self) -> pd.DataFrame:
        """For each feature that moved: its influence if that did, or else what moved most."""
        return self.scores[self.scores["moved"]].drop_duplicates("feature", ignore_index=True)

    @property
    def changed(self) -> bool:
        """Whether a decision flipped, a feature moved or turned, or a rule was gained or lost."""
        flipped = self.flips and self.flips.count
        return bool(flipped or len(self.moved) or self.turned or self.rules)

    @property
    def conclusion(self) -> list[str]:
        """On decisions, on scores and on rules."""
        return [self._on_decisions(), self._on_turns() + self._on_scores(), self._on_rules()]

    def say_class(self, name: str) -> str:
        """In the words of the later version, or else of the earlier."""
        before, after = self.models
        return (after if after.description.classes else before).say_class(name)

    def _on_decisions(self) -> str:
        if not (flips := self.flips):
            rows = self.decisions[["decision", "before", "after"]].to_numpy()
            shares = [
                f"“{self.say_class(name)}” {percent(before)} to {percent(after)}"
                for name, before, after in rows
            ]
            moves = f" The shares of the decisions went: {listed(shares, 4)}." if shares else ""
            return f"No flips can be counted, since the rows are not the same.{moves}"
        if not flips.count:
            return f"No decision flipped among {counted(flips.rows, 'row')}."
        share, among = flips.share, f"{flips.count:,} of {flips.rows:,}"
        if flips.exact:
            return f"{percent(share.value)} of decisions flipped: {among}."
        return (
            f"About {percent(share.value)} of decisions flipped ({percent(share.low)} to "
            f"{percent(share.high)}), judging by {among} sampled rows."
        )

    def _on_turns(self) -> str:
        return f"The effect has turned round for {listed(self.turned)}. " if self.turned else ""

    def _on_scores(self) -> str:
        if self.scores.empty:
            return "Too few rows have scores for them to be compared."
        if self.moved.empty:
            return "No feature’s scores moved beyond their noise."
        most = self.moved.iloc[0]
        score = "size of influence" if most["score"] == "influence" else most["score"]
        return (
            f"The scores of {counted(len(self.moved), 'feature')} moved. The largest change is in "
            f"{most['title']}, whose mean {score} went from {figure(most['before'])} to "
            f"{figure(most['after'])}."
        )

    def _on_rules(self) -> str:
        if not self.rules:
            return "No rule was gained or lost."
        gained = sum(rule.change == "gained" for rule in self.rules)
        return f"Rules changed: {gained} gained and {len(self.rules) - gained} lost."

    @property
    def on_groups(self) -> str | None:
        if not (groups := self.groups):
            return None
        said = [
            f"The gap by {gap.segment} between “{gap.higher}” and “{gap.lower}” {verb} from "
            f"{tenths(gap.before)} to {tenths(gap.after)} points."
            for moved, verb in (("narrower", "narrowed"), ("wider", "widened"))
            for gap in groups.that_became(moved)[:1]
        ] or ["No gap between groups changed beyond chance."]
        if not (accuracy := groups.accuracy):
            return " ".join([*said, "Without outcomes, accuracy cannot be compared."])
        before, after = tenths(accuracy.before), tenths(accuracy.after)
        said.append(f"Accuracy went from {before}% to {after}%.")
        if groups.narrows_at_no_clear_cost:
            loss = f", though a loss of up to {points(-accuracy.change.low)} points is possible"
            doubt = loss if accuracy.change.low < 0 else ""
            said.append(f"So {self.after} narrows a gap at no clear cost{doubt}.")
        return " ".join(said)

    def to_dict(self) -> dict[str, Any]:
        plain = "before", "after", "changed", "conclusion", "basis", "same_rows", "turned", "notes"
        tables = ("decisions", "moved", "scores")
        return (
            {name: getattr(self, name) for name in plain}
            | {"flips": self.flips and self.flips.to_dict()}
            | {name: getattr(self, name).to_dict("records") for name in tables}
            | {"rules": [asdict(rule) for rule in self.rules]}
            | {"groups": self.groups and asdict(self.groups), "on_groups": self.on_groups}
        )

    def _repr_html_(self) -> str:
        return framed(render("comparison/notebook.html", Letterhead(), found=self))


def comparison_context(found: Comparison) -> dict[str, Any]:
    limits = {"significance": SIGNIFICANCE, "smallest_move": SMALLEST_MOVE}
    return {"found": found, "made_at": now(), **limits}


def comparison_html(found: Comparison, firm: Letterhead) -> str:
    return render("comparison.html", firm, **comparison_context(found))
