"""Pickle and joblib files, and the objects that they hold."""

import bz2
import gzip
import io
import lzma
import re
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from operator import attrgetter
from pathlib import Path
from typing import Any

import joblib
import pyarrow as pa
import sklearn
from pydantic import BaseModel
from sklearn.exceptions import InconsistentVersionWarning

from auditor.errors import ModelError
from auditor.models.adapters import local_modules
from auditor.models.adapters.objects import adapt
from auditor.models.artifact import Artifact
from auditor.models.base import Model

WITH_CODE = "pickle+code"
"""The format of a line of `Code` followed by the file, so that one digest covers both."""
_SAVED_BY = re.compile(rb"_sklearn_version.{1,12}?(\d+\.\d+(?:\.\d+)?)", re.DOTALL)


class Code(BaseModel, frozen=True):
    modules: dict[str, local_modules.ModuleSource] = {}
    attribute: str = ""
    """The part of the pickled object that is the model, such as a scorecard's `score`."""


def with_code(artifact: Artifact, path: Path, attribute: str) -> Artifact:
    """Add the modules that it needs from beside its file, or else from the working folder."""
    folders = list(dict.fromkeys([path.absolute().parent, Path.cwd()]))
    modules = local_modules.needed_by(_uncompressed(artifact.content), folders)
    if not modules and not attribute:
        return artifact
    code = Code(modules=modules, attribute=attribute)
    return Artifact(WITH_CODE, code.model_dump_json().encode() + b"\n" + artifact.content)


def load(artifact: Artifact) -> Model:
    code, content = Code(), artifact.content
    if artifact.format == WITH_CODE:
        line, _, content = content.partition(b"\n")
        code = Code.model_validate_json(line)
    beside = f" with the modules {', '.join(map(repr, code.modules))}" if code.modules else ""
    artifact.require_trust(f"is a pickle{beside}, which runs code when it is loaded")
    with local_modules.Importer(code.modules).active():
        thing = _unpickle(content)
    try:
        thing = attrgetter(code.attribute)(thing) if code.attribute else thing
    except AttributeError:
        raise ModelError(f"The pickled model has nothing called {code.attribute!r}.") from None
    return adapt(thing)


def _unpickle(content: bytes) -> Any:
    with same_scikit_learn():
        try:
            return joblib.load(io.BytesIO(content))
        except Exception:
            # An old tree or loss function breaks before any estimator has given its release.
            if saved := _SAVED_BY.search(_uncompressed(content)):
                check_release(saved[1].decode())
            raise


def _uncompressed(content: bytes) -> bytes:
    for decompress in (zlib.decompress, gzip.decompress, bz2.decompress, lzma.decompress, _lz4):
        with suppress(Exception):  # It is not of this kind, or loading will say that it is damaged.
            return decompress(content)
    return content


def _lz4(content: bytes) -> bytes:
    return bytes(pa.input_stream(pa.py_buffer(content), "lz4").read())


@contextmanager
def same_scikit_learn() -> Iterator[None]:
    """Refuse the estimators of another release that are unpickled meanwhile, lest they mislead."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InconsistentVersionWarning)
        try:
            yield
        finally:
            for warning in caught:
                if isinstance(warning.message, InconsistentVersionWarning):
                    check_release(warning.message.original_sklearn_version)


def check_release(saved: str) -> None:
    if saved.split(".")[:2] != sklearn.__version__.split(".")[:2]:
        raise ModelError(
            f"The model was saved by scikit-learn {saved}, which {sklearn.__version__} cannot "
            "load reliably. In the environment that saved it, either serve it with `mlflow models "
            "serve` and add the URL, or export it with skl2onnx and add the ONNX file."
        )
