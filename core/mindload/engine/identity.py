"""What decides a component's output: its settings, its input files, its code and its libraries.

That can be told for installed plugins only. Code from a script or a notebook may read any variable or module, so what
it computes is kept for one run and no longer.
"""

from __future__ import annotations

import re
import sys
import time
from contextlib import suppress
from functools import cache
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path

from ..component import Component
from ..hashing import digest
from .cache import Cache, file_digest

_LOADED = time.time()


def identity(component: Component | None) -> str:
    """A hash for cache keys. Aliases are no part of it."""
    if component is None:
        return ""
    parts = list(component.walk())
    inputs = [file_digest(path) for part in parts for path in part.inputs() if path.exists()]
    return digest(component.id, inputs, sorted({_class_identity(type(part)) for part in parts}))


def core_identity() -> str:
    """A hash for the keys of what the engine computes without any component."""
    return _package_identity("mindload")


def identifiable(*components: Component | None) -> bool:
    """Whether `identity` covers all that decides what these components compute."""
    parts = [part for component in components if component for part in component.walk()]
    if any(map(_holds_objects, parts)):
        return False
    own = {package for part in parts for package in _packages_of(type(part))}
    packages = {name for package in own for name in _with_imported_plugins(package)}
    if not all(map(_stands_alone, packages)) or any(map(_edited_since_loading, packages)):
        return False
    scripts = [path for part in parts for path in part.inputs() if path.suffix == ".py" and path.is_file()]
    return not any(_calls_loose_code(script.read_text("utf-8", "replace")) for script in scripts)


def _holds_objects(component: Component) -> bool:
    """Whether it holds a function, a table or the like from Python, which its settings cannot spell out."""
    fields = type(component).model_fields
    return any(fields[key].exclude and value is not None for key, value in component)


def cache_for(cache: Cache, *components: Component | None) -> Cache:
    """Where to keep what these components compute: in the cache itself, or in its part that ends with the run."""
    return cache if identifiable(*components) else cache.passing()


def versions() -> dict[str, str]:
    """The version of every plugin's distribution and of the libraries that it requires."""
    return {name: version for package in _plugin_packages() for name, version in _libraries(package).items()}


@cache
def _class_identity(component: type[Component]) -> str:
    packages = [_package_identity(package) for package in sorted(_packages_of(component))]
    return digest(packages, component.__qualname__, _versions_of(component.needs))


def _packages_of(component: type[Component]) -> set[str]:
    return {base.__module__.partition(".")[0] for base in component.__mro__ if issubclass(base, Component)}


@cache
def _package_identity(package: str) -> str:
    return digest({name: _sources(name) for name in _with_imported_plugins(package)}, _libraries(package))


@cache
def _with_imported_plugins(package: str) -> set[str]:
    """The package, and the plugins whose code it shares."""
    found, waiting = set[str](), {package}
    while waiting:
        name = waiting.pop()
        found.add(name)
        waiting |= (_imports("\n".join(_sources(name))) & _plugin_packages().keys()) - found
    return found


def _imports(source: str) -> set[str]:
    """The top-level modules that some code imports."""
    return {first or second for first, second in re.findall(r"^\s*(?:from (\w+)\S* import|import (\w+))", source, re.M)}


def _calls_loose_code(source: str) -> bool:
    """Whether it imports a module that is no plugin and was not installed, such as a helper beside a script."""
    names = _imports(source) - {"mindload", *sys.stdlib_module_names, *_plugin_packages()}
    specs = [getattr(sys.modules[name], "__spec__", None) if name in sys.modules else find_spec(name) for name in names]
    return any(spec and "-packages" not in str(spec.origin or spec.submodule_search_locations) for spec in specs)


@cache
def _stands_alone(package: str) -> bool:
    if package == "mindload":
        return True
    if package not in _plugin_packages():
        return False
    return _plugin_packages()[package].name == "mindload" or not _calls_loose_code("\n".join(_sources(package)))


def _edited_since_loading(package: str) -> bool:
    """If so, the code in memory may be the old or the new."""
    return any(not file.exists() or _LOADED < file.stat().st_mtime <= time.time() for file in _files(package))


@cache
def _files(package: str) -> list[Path]:
    if package not in {"mindload", *_plugin_packages()}:
        return []
    module = import_module(package)  # a new worker has imported only what its task named
    files = [file for folder in getattr(module, "__path__", ()) for file in sorted(Path(folder).rglob("*.py"))]
    return files or [Path(str(module.__file__))]


@cache
def _sources(package: str) -> list[str]:
    return [file.read_text("utf-8", "replace") for file in _files(package) if file.is_file()]


@cache
def _plugin_packages() -> dict[str, metadata.Distribution]:
    return {
        entry.module.partition(".")[0]: entry.dist for entry in metadata.entry_points(group="mindload") if entry.dist
    }


@cache
def _libraries(package: str) -> dict[str, str]:
    distribution = _plugin_packages().get(package)
    if distribution is None:
        return {}
    required = [re.split(r"[^\w.-]", line)[0] for line in distribution.requires or () if "extra ==" not in line]
    return _versions_of((distribution.name, *required))


@cache
def _versions_of(names: tuple[str, ...]) -> dict[str, str]:
    found = {}
    for name in names:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found
