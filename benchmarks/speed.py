"""What an audit costs, beside the stock explainers: `python -m benchmarks.speed [PART ...]`."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import joblib
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import auditor
from auditor.models.adapters.scikit import FinalStep
from benchmarks.stock import FASTEST, stock_seconds
from benchmarks.workloads import CLASSIFIERS, DATA, adult, german, synthetic

FEW = 10
# Spawned by a small process, a command's peak memory does not start from ours.
MEASURE = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps({"status": status, "wall": time.perf_counter() - start,
                  "cpu": used.ru_utime + used.ru_stime, "megabytes": used.ru_maxrss / 1024}))
"""


def command(*arguments):
    line = [sys.executable, "-c", MEASURE, sys.executable, "-m", "auditor", *map(str, arguments)]
    used = json.loads(subprocess.run(line, stdout=subprocess.PIPE, check=True).stdout)
    assert used["status"] in (0, 3), arguments
    return used


class Audited:
    """A model and its table as files, added to a database of their own."""

    def __init__(self, workload, classifier, suffix="csv"):
        folder = Path(tempfile.mkdtemp(dir=os.environ["AUDITOR_CONFIG_DIR"]))
        self.model, self.db = workload.train(classifier), folder / "audits.db"
        self.table, self.seed = folder / f"table.{suffix}", 0
        getattr(workload.inputs, f"to_{suffix}")(self.table, index=False)
        joblib.dump(self.model, folder / "model.joblib")
        options = ["--reference", self.table, "--adverse", 1, "--trust", "--db", self.db]
        self.adding = command("model", "add", "m", folder / "model.joblib", *options)

    def by_cli(self, rows, *options):
        self.seed += 1
        settings = ["--sample", rows, "--stock", 0, "--seed", self.seed, "--db", self.db]
        return command("run", "m", self.table, *settings, *options)

    def by_api(self, rows, workflow=auditor.run):
        self.seed += 1
        size, start = self.db.stat().st_size, time.process_time()
        with model_time() as in_model:
            result = workflow("m", self.table, sample=rows, stock=0, seed=self.seed, db=self.db)
        return {
            "cpu": time.process_time() - start,
            "in_model": sum(in_model),
            "model_rows": result.model_rows,
            "kilobytes": (self.db.stat().st_size - size) / 1000,
        }


@contextmanager
def model_time():
    times, call = [], FinalStep._call

    def timed(*arguments):
        start = time.process_time()
        answer = call(*arguments)
        times.append(time.process_time() - start)
        return answer

    with patch.object(FinalStep, "_call", timed):
        yield times


def one_more_row(run, rows, *options):
    """The difference between a long run and a short one, for each row between them."""
    short, long = run(FEW, *options), run(FEW + rows, *options)
    return {name: (long[name] - short[name]) / rows for name in long}


def show(title, lines):
    table = pd.DataFrame(lines).to_string(index=False, na_rep="", float_format="{:.3g}".format)
    print(f"\n{title}\n{table}", flush=True)


def rows(data):
    wide = synthetic(5000, 100)
    cases = [(table, name) for table in (german(data), adult(data)) for name in CLASSIFIERS]
    lines = []
    for workload, classifier in [*cases, (wide, "logistic"), (wide, "boosting")]:
        audited, count = Audited(workload, classifier), 100 if workload is not wide else 30
        stock = stock_seconds(workload, audited.model)
        baseline = sum(stock[name] for name in FASTEST)
        audited.by_api(1)
        api, cli = one_more_row(audited.by_api, count), one_more_row(audited.by_cli, count)
        lines.append(
            {
                "table": workload.name,
                "model": classifier,
                "stock s": baseline,
                "API s": api["cpu"],
                "CLI s": cli["cpu"],
                "API times": baseline / api["cpu"],
                "CLI times": baseline / cli["cpu"],
                "outside model": 1 - api["in_model"] / api["cpu"],
                "model rows": round(api["model_rows"]),
                "KB": api["kilobytes"],
                "Kernel s": stock["kernel"],
                "Tree s": stock.get("tree"),
            }
        )
    show("One more row, in CPU time on one core", lines)


def study(data):
    lines = []
    for classifier in ("logistic", "boosting"):
        audited = Audited(german(data), classifier)
        audited.by_api(1)
        run, whole = (one_more_row(audited.by_api, 100, w) for w in (auditor.run, auditor.study))
        ratios = {f"times the {name}": whole[name] / run[name] for name in ("cpu", "model_rows")}
        lines.append({"model": classifier, "study s": whole["cpu"], **ratios})
    show("One more row of a study against one of a run, on German", lines)


def workers(data):
    lines = []
    for classifier, count in (("logistic", 900), ("boosting", 400)):
        audited = Audited(german(data), classifier)
        walls = [
            [audited.by_cli(n, "--jobs", jobs)["wall"] for n in (FEW, FEW + count)]
            for jobs in (1, 2)
        ]
        one, two = np.diff(walls).ravel()
        whole = walls[0][1] / walls[1][1]
        lines.append(
            {"model": classifier, "rows": FEW + count, "a row": one / two, "whole command": whole}
        )
    show("Two workers against one, in wall time through the CLI, on German", lines)


def growth(_):
    lines = []
    for reference, features, count in (
        (5000, 20, 20),
        (5000, 20, 200),
        (50_000, 20, 20),
        (5000, 200, 20),
    ):
        used = Audited(synthetic(reference, features), "logistic").by_api(count)
        sizes = {"reference": reference, "features": features, "audited": count}
        lines.append(sizes | {"model rows": used["model_rows"], "KB": round(used["kilobytes"])})
    show("Growth, on synthetic tables", lines)


def memory(_):
    lines = []
    for suffix in ("parquet", "csv"):
        audited = Audited(synthetic(1_000_000, 50), "logistic", suffix)
        for name, used in (("model add", audited.adding), ("run, 20 rows", audited.by_cli(20))):
            lines.append(
                {
                    "file": suffix,
                    "command": name,
                    "s": used["wall"],
                    "peak MB": round(used["megabytes"]),
                }
            )
    show(
        "A synthetic table of 1,000,000 rows by 50 features, as reference and as audited table",
        lines,
    )


def stress(_):
    lines = []
    for name, shape, options in (
        ("200 features, a decision of 0.2%", (20_000, 200, 7.5), []),
        ("1,000 features", (3000, 1000), []),
        ("3,000,000 rows, two segments", (3_000_000, 14), ["--segment", "x0", "--segment", "x4"]),
    ):
        used = Audited(synthetic(*shape), "logistic", "parquet").by_cli(20, *options)
        lines.append({"table": name, "s": used["wall"], "peak MB": round(used["megabytes"])})
    show("A run of 20 rows on large synthetic tables", lines)


def commands(data):
    audited = Audited(german(data), "logistic")
    whole = command("run", "m", audited.table, "--db", audited.db)["wall"]
    record = auditor.history(db=audited.db)["record_id"].iloc[0]
    pdf, db = audited.db.with_name("report.pdf"), ["--db", audited.db]

    def warm_pdf():
        start = time.perf_counter()
        auditor.report_prediction("m", record, pdf, db=audited.db)
        return {"wall": time.perf_counter() - start}

    timed = {
        "--help": lambda: command("--help"),
        "history --record": lambda: command("history", "--record", record, *db),
        "prediction PDF, warm, API": warm_pdf,
        "prediction PDF, CLI": lambda: command("report", "prediction", "m", record, "-o", pdf, *db),
        "model PDF, CLI": lambda: command("report", "model", "m", "-o", pdf, *db),
        "run, 1 row, --stock 0": lambda: audited.by_cli(1),
    }
    lines = [
        {"command": name, "s": np.median([each()["wall"] for _ in range(3)])}
        for name, each in timed.items()
    ]
    lines += [
        {"command": "model add", "s": audited.adding["wall"]},
        {"command": "run, defaults", "s": whole},
    ]
    show("Commands, in wall time, on German with the logistic pipeline", lines)


PARTS = {part.__name__: part for part in (rows, study, workers, growth, memory, stress, commands)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parser.add_argument(
        "--data", type=Path, default=DATA, help="folder of german.csv and adult.csv"
    )
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        os.environ["AUDITOR_CONFIG_DIR"] = scratch
        for name in arguments.parts or PARTS:
            PARTS[name](arguments.data)
