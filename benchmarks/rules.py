"""Speed and memory of the rule miner, and its rule sets beside a decision tree of the same size."""

import argparse
import time
import tracemalloc
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from auditor.method import rules
from auditor.method.draws import IndependentDraws, draw_pool
from auditor.method.rules.covering import hold_out
from auditor.method.space import Feature, Space
from benchmarks.workloads import DATA

TABLES = {"german": ["risk", "application_id"], "adult": ["income"]}


def timed(function, *arguments, **options):
    start = time.process_time()
    result = function(*arguments, **options)
    return result, time.process_time() - start


def encode(frame):
    features, columns = [], []
    for name, column in frame.items():
        codes, values = pd.factorize(column, sort=True)
        numbers = values.to_numpy(float) if pd.api.types.is_numeric_dtype(column) else None
        features.append(Feature(str(name), len(values), numbers))
        columns.append(codes.astype(np.int32))
    return Space(tuple(features), np.column_stack(columns))


def plain_pandas(frame, others, index, strength):
    """The other rows that hold each combination of one row's values."""
    row, frame = frame.iloc[index], frame[others]
    return [
        (frame[list(names)] == row[list(names)]).all(axis=1).sum()
        for size in range(1, strength + 1)
        for names in combinations(frame, size)
    ]


def row_speed(frame, space, classes):
    def free_model(rows):
        return np.ones(len(rows), bool)

    miner, setup = timed(rules.Miner, space, classes)
    cases = list(zip(space.reference[:100], classes, strict=False))
    print(f"  miner built in {setup * 1e3:.0f} ms")
    _, slow = timed(plain_pandas, frame, classes != classes[0], 0, 4)
    draws, rng = IndependentDraws(space), np.random.default_rng(0)
    pool = draw_pool(space, draws, rng)
    check = rules.ModelCheck(free_model, draws, rng, pool, np.asfortranarray(pool))
    rules.find_rules(miner, *cases[0], check=check)  # Loads the compiled loops.
    for label, options in [("best 10", {"check": check}), ("all", {"limit": None})]:
        seconds = [timed(rules.find_rules, miner, *case, **options)[1] for case in cases]
        print(
            f"  strength 4, {label}: mean {np.mean(seconds) * 1e3:.1f} ms, "
            f"worst {max(seconds) * 1e3:.1f} ms, {slow / np.mean(seconds):.0f}x plain pandas"
        )
    seconds = [timed(rules.unseen_combinations, miner, row)[1] for row, _ in cases]
    print(f"  unseen combinations: {np.mean(seconds) * 1e3:.2f} ms")


def beside_a_tree(frame, space, classes):
    """The tree has as many leaves as the sets have rules, and is fitted on the same rows."""
    sets, seconds = timed(rules.rule_sets, space, classes, np.random.default_rng(0))
    held_out = hold_out(classes, np.random.default_rng(0))
    strengths = [rule.strength for found in sets for rule in found.rules]
    columns = pd.get_dummies(frame).to_numpy(float)
    tree = DecisionTreeClassifier(max_leaf_nodes=len(strengths), random_state=0)
    tree.fit(columns[~held_out], classes[~held_out])
    depths = tree.tree_.compute_node_depths()[tree.tree_.children_left < 0] - 1
    print(
        f"  rule sets in {seconds:.2f} s: {len(strengths)} rules, {sum(strengths)} conditions; "
        f"tree: {len(depths)} leaves, {depths.sum()} conditions"
    )
    actual, predicted = classes[held_out], tree.predict(columns[held_out])
    for found in sets:
        same, said = actual == found.decision, predicted == found.decision
        fidelity = found.fidelity.value if found.fidelity else np.nan
        print(
            f"    decision {found.decision}, coverage / fidelity: "
            f"rules {found.coverage.value:.2f} / {fidelity:.2f}, "
            f"tree {said[same].mean():.2f} / {same[said].mean():.2f}"
        )


def synthetic(rows, width, levels):
    rng = np.random.default_rng(0)
    codes = rng.integers(levels, size=(rows, width), dtype=np.int32)
    numbers = np.arange(levels, dtype=float)
    features = tuple(Feature(f"x{index}", levels, numbers) for index in range(width))
    score = (codes[:, :5] / (levels - 1)).sum(axis=1) + rng.normal(0, 0.2, rows)
    return Space(features, codes), (score > 2.8).astype(np.intp)


def wide_table(levels):
    space, classes = synthetic(100_000, 100, levels)

    def search(**options):
        return rules.find_rules(rules.Miner(space, classes), row, classes[0], **options)

    row, whole = space.reference[0], {"max_strength": 3, "budget": rules.LARGE_BUDGET}
    result, seconds = timed(search, limit=None, **whole)
    tracemalloc.start()
    search(limit=None, **whole)
    peak = tracemalloc.get_traced_memory()[1] + space.reference.nbytes
    tracemalloc.stop()
    print(
        f"100,000 x 100, {levels} values each: strength {result.completed_strength} in "
        f"{seconds:.2f} s and {peak / 1e6:.0f} MB with the miner and table, {result.found} rules"
    )
    miner = rules.Miner(space, classes)
    runs = [timed(rules.find_rules, miner, space.reference[i], classes[i]) for i in range(10)]
    print(
        f"  default budget: strength {min(run.completed_strength for run, _ in runs)} in "
        f"{np.mean([seconds for _, seconds in runs]) * 1e3:.0f} ms a row"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    folder = parser.parse_args().data
    for name, dropped in TABLES.items():
        table = pd.read_csv(folder / f"{name}.csv", keep_default_na=False)
        frame, labels = table.drop(columns=dropped), pd.factorize(table[dropped[0]], sort=True)[0]
        space = encode(frame)
        model = HistGradientBoostingClassifier(max_iter=30, random_state=0)
        classes = model.fit(space.reference, labels).predict(space.reference)
        print(f"{name}, {len(frame):,} x {space.width}, decided by gradient boosting")
        row_speed(frame, space, classes)
        beside_a_tree(frame, space, classes)
    for levels in (3, 1000):
        wide_table(levels)
    _, seconds = timed(rules.rule_sets, *synthetic(200_000, 50, 1000), np.random.default_rng(0))
    print(f"200,000 x 50: rule sets in {seconds:.2f} s")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
