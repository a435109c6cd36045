"""What decides a component's output: its settings, its input files, its code and its libraries."""

from __future__ import annotations

import marshal
import re
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module, metadata
from pathlib import Path
from types import FunctionType

from .cache import digest, file_digest
from .component import Component


def identity(component: Component | None) -> str:
    """A hash for cache keys. Aliases are no part of it."""
    if component is None:
        return ""
    parts = list(component.walk())
    inputs = [file_digest(path) for part in parts for path in part.inputs() if path.exists()]
    return digest(component.id, inputs, sorted({_class_identity(type(part)) for part in parts}))


def versions() -> dict[str, str]:
    """The version of every plugin's distribution and of the libraries that it requires."""
    return {name: version for package in _plugin_packages() for name, version in _libraries(package).items()}


@cache
def _class_identity(component: type[Component]) -> str:
    classes = [base for base in component.__mro__ if issubclass(base, Component)]
    packages = {base.__module__.partition(".")[0] for base in classes}
    # A class from a notebook or a script has no package, or one that says nothing of its latest definition.
    loose = [base for base in classes if base.__module__.partition(".")[0] not in {"mindload", *_plugin_packages()}]
    methods = [
        marshal.dumps(f.__code__, 2).hex() for base in loose for f in vars(base).values() if isinstance(f, FunctionType)
    ]
    return digest([_package_identity(package) for package in sorted(packages)], methods, _versions_of(component.needs))


@cache
def _package_identity(package: str) -> str:
    sources: dict[str, list[str]] = {}
    waiting = {package}
    while waiting:  # follow imports into other plugins, whose code this one shares
        name = waiting.pop()
        sources[name] = _sources(name)
        imported = {found for text in sources[name] for found in re.findall(r"^\s*(?:from|import) (\w+)", text, re.M)}
        waiting |= (imported & _plugin_packages().keys()) - sources.keys()
    return digest(sources, _libraries(package))


@cache
def _sources(package: str) -> list[str]:
    module = sys.modules.get(package)
    if module is None and package in _plugin_packages():  # a new worker has imported only what its task named
        module = import_module(package)
    files = [file for folder in getattr(module, "__path__", ()) for file in sorted(Path(folder).rglob("*.py"))]
    files = files or [Path(getattr(module, "__file__", None) or "")]
    return [file.read_text("utf-8", "replace") for file in files if file.is_file()]


@cache
def _plugin_packages() -> dict[str, metadata.Distribution]:
    return {
        entry.module.partition(".")[0]: entry.dist for entry in metadata.entry_points(group="mindload") if entry.dist
    }


@cache
def _libraries(package: str) -> dict[str, str]:
    if (distribution := _plugin_packages().get(package)) is None:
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
