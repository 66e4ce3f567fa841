"""Writes the files of a synthetic lender with five planted faults, or of its faultless twin."""

import argparse
import shutil
from pathlib import Path

import joblib

from auditor.api.demo.lender import FEATURE_FILE, FIRM_FILE, Lender, synthetic_lender


def write(lender: Lender, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in {
        "past": lender.past,
        "march": lender.log,
        "letters": lender.letters,
    }.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    for number, model in enumerate(lender.versions, start=1):
        joblib.dump(model, folder / f"version{number}.joblib")
    for file in (FEATURE_FILE, FIRM_FILE):
        shutil.copyfile(file, folder / file.name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--faultless", action="store_true", help="plant no faults")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    write(synthetic_lender(not given.faultless, given.seed), given.folder)
