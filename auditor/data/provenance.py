"""Digests of tables, and the versions of the libraries that results depend on."""

import hashlib
import json
import platform
from functools import cache
from importlib.metadata import version
from typing import Any

import pandas as pd

_LIBRARIES = ("auditor", "numpy", "pandas", "scikit-learn", "shap", "lime", "dice-ml")


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def column_digests(frame: pd.DataFrame) -> dict[str, str]:
    return {
        str(name): hashlib.sha256(
            str(values.dtype).encode() + pd.util.hash_pandas_object(values).to_numpy().tobytes()
        ).hexdigest()
        for name, values in frame.items()
    }


@cache
def library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
