"""Evidently's default drift and data-quality tests, on the nights that drift.py kept.

    python benchmarks/drift_evidently.py FOLDER

Run it in an environment of its own, with `evidently` installed. Each night is compared with its
job's first, on the model's inputs.
"""

import json
import sys
from pathlib import Path

import pandas as pd
from evidently import Report
from evidently.presets import DataDriftPreset, DataSummaryPreset


def failed_columns(preset, baseline, night):
    """One entry for each failed test: its column, or None for a test of the whole table."""
    tests = Report([preset()], include_tests=True).run(night, baseline).dict()["tests"]
    failed = [each for each in tests if each["status"] == "FAIL"]
    return [each["metric_config"]["params"].get("column") for each in failed]


def main():
    results = []
    for entry in map(json.loads, Path(sys.argv[1], "nights.jsonl").read_text().splitlines()):
        baseline, night = (pd.read_csv(file)[entry["inputs"]] for file in entry["files"])
        for preset in (DataDriftPreset, DataSummaryPreset):
            try:
                failed, crashed = failed_columns(preset, baseline, night), False
            except Exception:  # It refuses an empty column, which a job would notice too.
                failed, crashed = [], True
            named = bool({*failed} & {*entry["broken"]})
            results.append((entry["kind"], preset.__name__, 1, bool(failed), named, crashed))
    columns = ["kind", "tests", "nights", "fail", "name the column", "end in an error"]
    print(pd.DataFrame(results, columns=columns).groupby(columns[:2], sort=False).sum().to_string())


if __name__ == "__main__":
    main()
