"""Pickle and joblib files, and the objects that they hold."""

import io
import re
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import Any

import joblib
from joblib.compressor import _COMPRESSORS
from pydantic import BaseModel

from auditor.errors import ModelError
from auditor.models import trust
from auditor.models.adapters import local_modules
from auditor.models.adapters.objects import adapt
from auditor.models.adapters.scikit_release import check_release, same_scikit_learn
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
    trust.require(artifact, f"is a pickle{beside}, which runs code when it is loaded")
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
    for compressor in _COMPRESSORS.values():
        if content.startswith(compressor.prefix):
            with suppress(Exception):  # Loading it will say that it is damaged.
                return bytes(compressor.decompressor_file(io.BytesIO(content)).read())
    return content
