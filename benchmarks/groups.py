"""False findings about groups, the gaps that are caught, and what a million rows cost.

    python -m benchmarks.groups [false] [power] [coverage] [speed]

The first three simulate decisions and outcomes, and judge them by the product's own statistics.
The last audits a synthetic table with and without its protected columns.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

import auditor
from auditor.analysis.groups.gaps import ERROR_RATES, find_gaps
from auditor.method.groups.gaps import Standing
from auditor.method.groups.measures import decision_rates, error_rates
from auditor.method.groups.membership import Membership
from auditor.method.groups.results import DECISION_RATE
from auditor.method.groups.sources import gap_shares
from auditor.store.groups import Group, Segment
from benchmarks.workloads import synthetic

RUNS = 400
rng = np.random.default_rng(0)


def certain(rows, count):
    """Groups whose sizes fall off as 1, 1/2, 1/3 and so on."""
    sizes = 1 / np.arange(1, count + 1)
    groups = rng.choice(count, rows, p=sizes / sizes.sum())
    return groups, Membership.known(groups, count)


def estimated(rows, count):
    chances = rng.dirichlet(0.8 / np.arange(1, count + 1), rows)
    members = Membership.estimated(chances)
    return members.drawn(np.arange(rows), rng), members


def as_segment(name, members, found):
    places = range(len(members.sizes))
    own = ({m: each[n] for m, each in found.items() if n in each} for n in places)
    groups = [Group("", "", 0, False, measures) for measures in own]
    return Segment(str(name), "", True, "adverse", "favourable", True, groups, control=0)


def worst_standing(segments, adverse):
    """As a run judges them: a family for each segment, in each of the two checks."""
    outcomes = (rng.random(len(adverse)) < np.where(adverse, 0.7, 0.15)).astype(float)
    measured = []
    for name, members in enumerate(segments):
        found = decision_rates(members, 0, adverse) | error_rates(members, 0, adverse, outcomes)
        measured.append(as_segment(name, members, found))
    return max(find_gaps(measured, names)[0].standing for names in ([DECISION_RATE], ERROR_RATES))


def false():
    print(f"No real gap, {RUNS} runs each: the share with a finding, and with only a note")
    for rows, counts, rate, kind in [
        (300, [2], 0.3, certain),
        (1500, [2, 4, 6], 0.3, certain),
        (1500, [2, 4, 6], 0.03, certain),
        (5000, [2, 8, 50], 0.3, certain),
        (3000, [5], 0.3, estimated),
    ]:
        segments = [kind(rows, count)[1] for count in counts]
        worst = np.array([worst_standing(segments, rng.random(rows) < rate) for _ in range(RUNS)])
        print(
            f"  {rows:>5} rows, {kind.__name__} groups {counts}, {rate:.0%} adverse: "
            f"{np.mean(worst >= Standing.REAL):.1%}, {np.mean(worst == Standing.UNCERTAIN):.0%}"
        )


def power():
    print("One of ten comparisons has a gap; the control has 2,000 rows and 30% adverse.")
    print("The share of runs with a finding, and with a finding or a note")
    for rows in (50, 200, 1000):
        groups = np.repeat(range(11), [2000, rows, *[200] * 9])
        members, cells = Membership.known(groups, 11), []
        for gap in (0.1, 0.15, 0.2, 0.3):
            chances = 0.3 + gap * (groups == 1)
            runs = (
                decision_rates(members, 0, rng.random(len(groups)) < chances) for _ in range(RUNS)
            )
            gaps = (find_gaps([as_segment("", members, run)], [DECISION_RATE]) for run in runs)
            own = np.array([each.standing for found in gaps for each in found if each.place == 1])
            caught, noted = (np.mean(own >= s) for s in (Standing.REAL, Standing.UNCERTAIN))
            cells.append(f"{gap * 100:.0f} points {caught:.0%}, {noted:.0%}")
        print(f"  {rows:>5} rows in the group: " + "; ".join(cells))


def coverage():
    """A step in one of two inputs; an adverse decision takes both."""
    chances = np.array([[0.4, 0.5], [0.7, 0.6]])
    shares = np.diff(chances, axis=0)[0] * chances.mean(axis=0)[::-1]
    print("How often a 95% interval holds the true gap, and a feature's true share")
    for rows, kind in [(300, certain), (3000, certain), (3000, estimated)]:
        held = []
        for _ in range(RUNS):
            groups, members = kind(rows, 2)
            inputs = (rng.random((rows, 2)) < chances[groups]).astype(np.int32)
            adverse, weights = inputs.all(axis=1), members.weights(1) - members.weights(0)
            gap = decision_rates(members, 0, adverse)[DECISION_RATE][1].gap
            parts = gap_shares(weights, adverse, np.arange(rows), inputs, lambda x: x.all(1), rng)
            pairs = zip([gap, *parts], [shares.sum(), *shares], strict=True)
            held.append([each.low <= true <= each.high for each, true in pairs])
        held = np.array(held)
        print(
            f"  {rows:>5} rows, {kind.__name__}: {held[:, 0].mean():.1%}, {held[:, 1:].mean():.1%}"
        )


def speed(rows=1_000_000):
    workload = synthetic(rows, 20)
    model, table = workload.train("boosting"), workload.inputs.assign(outcome=workload.adverse)
    protected = {
        "sex": np.where(table["x0"] + rng.normal(size=rows) > 0, "female", "male"),
        "race": np.digitize(table["x1"] + rng.normal(size=rows), [0.3, 1, 1.7, 2.5]).astype(str),
        "age": (45 + 10 * (table["x2"] + rng.normal(size=rows))).clip(18).round(),
    }
    with tempfile.TemporaryDirectory() as folder:
        db, features = f"sqlite:///{folder}/speed.db", Path(folder, "features.toml")
        features.write_text("".join(f"[features.{name}]\nprotected = true\n" for name in protected))
        wide = table.assign(**protected)
        auditor.add_model(
            "m", model, wide.head(10_000), target="outcome", adverse=1, features=features, db=db
        )
        auditor.run("m", wide.head(2000), sample=10, stock=0, db=db)
        for name, given in [("no protected columns", table), ("three protected columns", wide)]:
            start = time.process_time()
            auditor.run("m", given, sample=10, stock=0, jobs=1, keep="sample", db=db)
            print(f"{rows:,} rows with {name}: {time.process_time() - start:.0f} s")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (false, power, coverage, speed)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default all")
    for name in parser.parse_args().parts or parts:
        parts[name]()
