"""A Python function named as `module:name` or `file.py:name`, pinned to its source."""

import sys
from functools import reduce
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from pydantic import BaseModel

from auditor.errors import ModelError
from auditor.files import with_home
from auditor.models.adapters.objects import adapt
from auditor.models.artifact import Artifact
from auditor.models.base import Model


class Pinned(BaseModel, frozen=True, ser_json_bytes="base64", val_json_bytes="base64"):
    module: str
    name: str
    path: Path
    source: bytes


def capture(reference: str) -> Artifact:
    module, _, name = reference.rpartition(":")
    if module.endswith(".py"):
        path = with_home(module).absolute()
        module = path.stem
    else:
        path = _locate(module)
    pinned = Pinned(module=module, name=name, path=path, source=path.read_bytes())
    return Artifact("function", pinned.model_dump_json().encode())


def load(artifact: Artifact) -> Model:
    pinned = Pinned.model_validate_json(artifact.content)
    artifact.require_trust(f"is Python code in {str(pinned.path)!r}")
    path = pinned.path if pinned.path.exists() else _locate(pinned.module)
    if path.read_bytes() != pinned.source:
        raise ModelError(f"{path} has changed since the model was added; add it as a new version.")
    module = _execute(pinned, path)
    try:
        thing = reduce(getattr, pinned.name.split("."), module)
    except AttributeError:
        raise ModelError(f"{path} defines nothing called {pinned.name!r}.") from None
    return adapt(thing)


def _locate(module: str) -> Path:
    """Find a module's file without running the packages above it."""
    top, *rest = module.split(".")
    spec = PathFinder.find_spec(top, [str(Path.cwd())]) or (find_spec(top) if top else None)
    for part in rest:
        spec = spec and PathFinder.find_spec(part, list(spec.submodule_search_locations or ()))
    if spec is None or not (spec.origin or "").endswith(".py"):
        raise ModelError(f"No Python module {module!r} is installed or in the working folder.")
    return Path(str(spec.origin))


def _execute(pinned: Pinned, path: Path) -> ModuleType:
    """Run the pinned text itself: an earlier import, or cached bytecode, may be stale."""
    root = str(path.parents[pinned.module.count(".") + (path.name == "__init__.py")])
    if root not in sys.path:
        sys.path.append(root)
    spec = spec_from_file_location(pinned.module, path)
    assert spec is not None
    module = module_from_spec(spec)
    sys.modules.setdefault(pinned.module, module)
    exec(compile(pinned.source, path, "exec"), vars(module))
    return module
