"""What an audit costs, beside the stock explainers: `python -m benchmarks.speed [PART ...]`."""

import argparse
import gc
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from distributed import Client
from distributed.deploy.subprocess import SubprocessCluster
from threadpoolctl import threadpool_limits

import auditor
from benchmarks import workloads
from benchmarks.stock import stock_seconds
from benchmarks.workloads import DATA, synthetic

FEW, REPEATS = 10, 3
TARGETS = {
    "logistic": 30,
    "xgboost": 20,
    "boosting": 20,
    "lightgbm": 20,
    "forest": 10,
    "deep": 0,
    "mlp": 0,
}
"""Times the stock calls' speed, on German; 0 for none."""
chosen_models = []
# Spawned by a small process, a command's peak memory does not start from ours.
MEASURE = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps({"status": status, "wall": time.perf_counter() - start,
                  "cpu": used.ru_utime + used.ru_stime, "megabytes": used.ru_maxrss / 1024}))
"""
CLOSED = """
import joblib, pandas
model = joblib.load({model!r})
def predict(rows):
    with open({log!r}, "a") as log:
        print(len(rows), file=log)
    return pandas.DataFrame(model.predict_proba(rows))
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
        self.file = folder / "model.joblib"
        auditor.add_model("m", self.file, self.table, adverse=1, trust=True, db=self.db)

    def add_by_cli(self):
        options = ["--reference", self.table, "--adverse", 1, "--trust", "--db", self.db]
        return command("model", "add", "again", self.file, *options)

    def by_cli(self, rows, *options):
        self.seed += 1
        settings = ["--sample", rows, "--stock", 0, "--seed", self.seed, "--db", self.db]
        return command("run", "m", self.table, *settings, *options)

    def by_api(self, rows, workflow=auditor.run, **options):
        self.seed += 1
        gc.collect()  # Or a run may pay for the garbage of the one before.
        size, start, clock = self.db.stat().st_size, time.process_time(), time.perf_counter()
        result = workflow(
            "m", self.table, sample=rows, stock=0, seed=self.seed, db=self.db, **options
        )
        return {
            "cpu": time.process_time() - start,
            "wall": time.perf_counter() - clock,
            "model_rows": result.model_rows,
            "kilobytes": (self.db.stat().st_size - size) / 1000,
        }


def one_more_row(run, rows, *options):
    """The difference between a long run and a short one, for each row between them."""
    short, long = (
        pd.DataFrame([run(count, *options) for _ in range(REPEATS)]).min()
        for count in (FEW, FEW + rows)
    )
    return (long - short) / rows


def show(title, lines):
    table = pd.DataFrame(lines).to_string(index=False, na_rep="", float_format="{:.3g}".format)
    print(f"\n{title}\n{table}", flush=True)


def beside_stock(workload, count, share_of_target):
    print(f"\n{workload.name}: one more row, in CPU milliseconds on one core", flush=True)
    print("model      stock    API    CLI  times (API / CLI)  target  model rows  KB")
    for classifier in chosen_models or TARGETS:
        audited = Audited(workload, classifier)
        stock = sum(stock_seconds(workload, audited.model).values())
        audited.by_api(FEW)
        api, cli = one_more_row(audited.by_api, count), one_more_row(audited.by_cli, count)
        stock = min(stock, sum(stock_seconds(workload, audited.model).values()))  # Speeds drift.
        times = " ".join(f"{1000 * each:6.1f}" for each in (stock, api["cpu"], cli["cpu"]))
        print(
            f"{classifier:9} {times} {stock / api['cpu']:9.1f} / {stock / cli['cpu']:<6.1f} "
            f"{TARGETS[classifier] * share_of_target or '':7} {api['model_rows']:11,.0f} "
            f"{api['kilobytes']:3.0f}",
            flush=True,
        )


def german(data):
    beside_stock(workloads.german(data), 200, 1)


def adult(data):
    beside_stock(workloads.adult(data), 100, 0.5)


def wide(_):
    beside_stock(synthetic(5000, 100), 40, 0.5)


def study(data):
    lines = []
    for classifier in ("logistic", "boosting"):
        audited = Audited(workloads.german(data), classifier)
        audited.by_api(1)
        run, whole = (one_more_row(audited.by_api, 100, w) for w in (auditor.run, auditor.study))
        ratios = {f"times the {name}": whole[name] / run[name] for name in ("cpu", "model_rows")}
        lines.append({"model": classifier, "study s": whole["cpu"], **ratios})
    show("One more row of a study against one of a run, on German", lines)


def workers(data):
    """The scheduler has a process of its own, so that its time is not counted as the caller's."""
    os.environ.update(MALLOC_MMAP_THRESHOLD_="30000000", MALLOC_TRIM_THRESHOLD_="300000000")
    lines, local = [], {"host": "127.0.0.1", "dashboard_address": None}
    cluster = SubprocessCluster(n_workers=2, threads_per_worker=1, silence_logs=40, **local)
    with cluster, Client(cluster, set_as_default=False) as client:

        def run(audited, options, rows):
            before, used = (
                client.run_on_scheduler(time.process_time),
                audited.by_api(rows, **options),
            )
            return used | {"scheduler": client.run_on_scheduler(time.process_time) - before}

        for classifier in chosen_models or ("xgboost", "mlp"):
            audited = Audited(workloads.german(data), classifier)
            for name, options in (
                ("one process", {}),
                ("--jobs 2", {"jobs": 2}),
                ("Dask, 2 workers", {"scheduler": cluster.scheduler_address}),
            ):
                run(audited, options, FEW)
                used = one_more_row(partial(run, audited, options), 400)
                times = {each: 1000 * used[each] for each in ("wall", "cpu", "scheduler")}
                lines.append({"model": classifier, "on": name, **times})
    show("One more row of German, in milliseconds; cpu is the calling process's", lines)


def served(data):
    audited, lines = Audited(workloads.german(data), "logistic"), []
    function, log = audited.db.with_name("closed.py"), audited.db.with_name("sent.txt")
    function.write_text(CLOSED.format(model=str(audited.file), log=str(log)))
    auditor.add_model(
        "f", f"{function}:predict", audited.table, adverse=1, trust=True, db=audited.db
    )
    for stock in (10, 0):
        log.unlink()
        auditor.run("f", audited.table, stock=stock, db=audited.db)
        sent = np.loadtxt(log, int)
        lines.append({"--stock": stock, "rows": sent.sum(), "calls": len(sent)})
    show("A default run of German, with a logistic model that cannot be opened", lines)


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
        for name, used in (
            ("model add", audited.add_by_cli()),
            ("run, 20 rows", audited.by_cli(20)),
        ):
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
    audited = Audited(workloads.german(data), "logistic")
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
        {"command": "model add", "s": audited.add_by_cli()["wall"]},
        {"command": "run, defaults", "s": whole},
    ]
    show("Commands, in wall time, on German with the logistic pipeline", lines)


PARTS = {
    part.__name__: part
    for part in (german, adult, wide, study, workers, served, growth, memory, stress, commands)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parser.add_argument(
        "--data", type=Path, default=DATA, help="folder of german.csv and adult.csv"
    )
    parser.add_argument("--model", action="append", choices=TARGETS, help="time only these")
    arguments = parser.parse_args()
    chosen_models += arguments.model or []
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        os.environ["AUDITOR_CONFIG_DIR"] = scratch
        for name in arguments.parts or PARTS:
            PARTS[name](arguments.data)
