"""The firm's own modules that a pickle needs: found without running them, and imported apart."""

import ast
import builtins
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.metadata import packages_distributions
from importlib.util import resolve_name, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import BaseModel

_IMPORTING = threading.RLock()


class ModuleSource(BaseModel, frozen=True, ser_json_bytes="base64", val_json_bytes="base64"):
    path: Path
    text: bytes


def needed_by(pickle: bytes, folders: Sequence[Path]) -> dict[str, ModuleSource]:
    """The modules in these folders that define what the pickle names, and those they import."""
    waiting = [name for folder in folders for name in _named_in(pickle, folder)]
    if not waiting:
        return {}
    installed = {_top(__name__), *sys.stdlib_module_names, *packages_distributions()}
    found: dict[str, ModuleSource] = {}
    while waiting:
        name = waiting.pop()
        if name not in found and _top(name) not in installed and (source := _read(name, folders)):
            found[name] = source
            waiting += filter(None, [name.rpartition(".")[0], *_imports(name, source)])
    return dict(sorted(found.items()))


def _named_in(pickle: bytes, folder: Path, package: str = "") -> Iterator[str]:
    """joblib puts raw arrays between the opcodes, so names are searched for, not parsed."""

    def holds(name: str) -> bool:
        word = name.encode()  # Protocol 4 puts the length first; earlier ones end the line.
        return bytes([len(word) % 256]) + word in pickle or word + b"\n" in pickle

    for path in folder.glob("*"):
        name = f"{package}{path.stem}".removesuffix(".__init__")
        if not path.stem.isidentifier():
            continue
        if path.suffix == ".py" and holds(name):
            if any(map(holds, _definitions(path.read_bytes()))):
                yield name
        elif not path.suffix and path.is_dir() and name.encode() in pickle:
            yield from _named_in(pickle, path, f"{name}.")


def _read(name: str, folders: Sequence[Path]) -> ModuleSource | None:
    places = [folder.joinpath(*name.split(".")) for folder in folders]
    for place in places:
        for path in (place / "__init__.py", place.with_suffix(".py")):
            if path.is_file():
                return ModuleSource(path=path, text=path.read_bytes())
    # A package can do without an __init__.py.
    bare = next((place for place in places if any(place.rglob("*.py"))), None)
    return ModuleSource(path=bare / "__init__.py", text=b"") if bare else None


def _nodes(text: bytes) -> Iterator[ast.AST]:
    with suppress(SyntaxError):  # Importing the module will say so.
        yield from ast.walk(ast.parse(text))


def _definitions(text: bytes) -> list[str]:
    return [node.name for node in _nodes(text) if isinstance(node, ast.ClassDef | ast.FunctionDef)]


def _imports(name: str, source: ModuleSource) -> Iterator[str]:
    package = name if source.path.name == "__init__.py" else name.rpartition(".")[0]
    for node in _nodes(source.text):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                yield (origin := resolve_name("." * node.level + (node.module or ""), package))
                yield from (f"{origin}.{alias.name}" for alias in node.names)


def _top(name: str) -> str:
    return name.partition(".")[0]


class Importer(MetaPathFinder, Loader):
    """Keeps one model's modules to itself, since another version may have the same names."""

    def __init__(self, sources: Mapping[str, ModuleSource]) -> None:
        self._sources = sources
        self._modules: dict[str, ModuleType] = {}

    @contextmanager
    def active(self) -> Iterator[None]:
        with _IMPORTING:
            if self in sys.meta_path:
                yield
                return
            namesakes = self._swap_in(self._modules)
            sys.meta_path.insert(0, self)
            try:
                yield
            finally:
                sys.meta_path.remove(self)
                self._modules = self._swap_in(namesakes)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if (source := self._sources.get(name)) is None:
            return None
        folders = [str(source.path.parent)] if source.path.name == "__init__.py" else None
        return spec_from_file_location(
            name, source.path, loader=self, submodule_search_locations=folders
        )

    def exec_module(self, module: ModuleType) -> None:
        source = self._sources[module.__name__]
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        exec(compile(source.text, source.path, "exec"), vars(module))

    def _import(self, name: str, *arguments: Any, **keywords: Any) -> ModuleType:
        """An import inside a function runs long after the model was loaded."""
        with self.active():
            return __import__(name, *arguments, **keywords)

    def _swap_in(self, modules: Mapping[str, ModuleType]) -> dict[str, ModuleType]:
        out = {n: sys.modules.pop(n) for n in list(sys.modules) if _top(n) in self._sources}
        sys.modules.update(modules)
        return out
