"""Finding plugins, and turning names, tables and Python objects into components."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import entry_points
from typing import Any

import click
import pluggy

from . import hookspecs
from .component import C, Component
from .errors import MindloadError, suggestion
from .experiment import KINDS
from .settings import plain_keys

DEEPEST = 16
MOST_PARTS = 2000  # within one component; a whole study has about 200


class Registry:
    """The components and commands of a set of plugins. `Registry.installed()` holds those of this environment."""

    def __init__(self) -> None:
        self.plugins = _plugin_manager()
        self.commands: dict[str, click.Command] = {}
        self.broken: dict[str, str] = {}  # plugin name -> why it did not load
        self._classes: dict[tuple[str, str], list[type[Component]]] = {}

    @staticmethod
    @cache
    def installed() -> Registry:
        """The registry of every plugin in the `mindload` entry-point group."""
        registry = Registry()
        for entry in entry_points(group="mindload"):
            try:
                registry.register(entry.load())
            except Exception as error:  # one broken plugin must not take the others down
                registry.broken[f"{entry.name} ({entry.value})"] = f"{type(error).__name__}: {error}"
        return registry

    def register(self, plugin: object) -> None:
        """Add all that a module or object with hook implementations provides, or nothing if any of it is faulty."""
        trial = _plugin_manager()
        trial.register(plugin)
        trial.check_pending()
        classes = []
        for kind, base in (KINDS | {"part": Component}).items():
            for found in itertools.chain(*getattr(trial.hook, f"mindload_{kind}s")()):
                if not (isinstance(found, type) and issubclass(found, base) and "name" in vars(found)):
                    raise TypeError(f"{found!r} is not a subclass of mindload.{base.__name__} with its own `name`")
                classes.append(found)
        commands = {command.name: command for command in itertools.chain(*trial.hook.mindload_commands())}
        taken = commands.keys() & self.commands.keys()
        if taken:
            raise ValueError(f"another plugin already provides the command '{min(taken)}'")
        self.plugins.register(plugin)
        self.commands |= commands
        self.add(*classes)

    def add(self, *classes: type[Component]) -> None:
        """Make component classes known by their names."""
        for found in classes:
            known = self._classes.setdefault((found.kind, found.name.lower()), [])
            if found not in known:
                known.append(found)

    def classes(self, kind: str | None = None) -> list[type[Component]]:
        """All component classes, or those of one kind, ordered by kind and name."""
        kinds = self.kinds()
        keys = sorted(self._classes, key=lambda key: (kinds.index(key[0]), key[1]))
        return [found for key in keys if kind in (None, key[0]) for found in self._classes[key]]

    def kinds(self) -> list[str]:
        """The core's kinds, then those that plugins add."""
        return list(dict.fromkeys([*KINDS, *(kind for kind, _ in self._classes)]))

    def kind_named(self, word: str) -> str:
        """The kind that a user means by, say, `Views` or `model`."""
        kind = word.lower().removesuffix("s")
        kind = {"model": "specialist"}.get(kind, kind)
        if kind not in self.kinds():
            raise MindloadError(f"There is no kind '{word}'. {suggestion(word, self.kinds())}")
        return kind

    def get(self, kind: str, name: str, also_known: Iterable[str] = ()) -> type[Component]:
        """The class with this name. If there is none, the error suggests the nearest, also among `also_known`."""
        found = self._classes.get((kind, name.lower().removeprefix(f"{kind}:")), [])
        if len(found) > 1:
            owners = " and ".join(clashing.__module__ for clashing in found)
            raise MindloadError(f"The {kind} '{name}' is provided by both {owners}. Uninstall or rename one.")
        if not found:
            hint = suggestion(name, [*also_known, *(known.name for known in self.classes(kind))])
            broken = "".join(f" The plugin {plugin} did not load: {why}" for plugin, why in self.broken.items())
            raise MindloadError(f"There is no {kind} '{name}'. {hint}{broken}")
        return found[0]

    def defaults(self, file_format: int, has_sources: bool = False) -> dict[str, str]:
        """The component that each key of an experiment takes if it is left out."""
        answers = self.plugins.hook.mindload_defaults(file_format=file_format, has_sources=has_sources)
        return {key: name for answer in answers for key, name in answer.items()}

    def resolve(self, base: type[C], spec: Any, context: Mapping[str, Any]) -> C:
        """Build a component from a name, a table or a Python object. `context` may hold an experiment's `variants`."""
        # Names that use one another can spell out far more parts than a file shows.
        context = {**context, "depth": context.get("depth", 0) + 1, "parts": context.get("parts") or itertools.count()}
        if context["depth"] > DEEPEST or next(context["parts"]) > MOST_PARTS:
            raise MindloadError(
                f"A component holds over {MOST_PARTS:,} parts, or nests over {DEEPEST} deep. Simplify it."
            )
        alias, variants = "", dict(context.get("variants", {}))
        if isinstance(spec, str):
            # Inside its own definition a name means the installed component, so no variant can contain itself.
            alias, spec = variants.pop((base.kind, spec.lower()), ("", {"use": spec}))
        if isinstance(spec, base):
            return spec.model_copy(update={"alias": alias})
        settings = self._with_use(base.kind, spec, alias)
        found: Any = self.get(base.kind, settings.pop("use"), (name for kind, name in variants if kind == base.kind))
        if not issubclass(found, base) or inspect.isabstract(found):
            raise MindloadError(
                f"The {base.kind} '{found.name}' cannot be used here: it is not a complete {base.__name__}."
            )
        if alias and alias.lower() != found.name:
            settings["alias"] = alias
        return found.model_validate(settings, context={**context, "variants": variants})

    def _with_use(self, kind: str, spec: Any, alias: str) -> dict[str, Any]:
        """The settings that a table or a Python object stands for, with the component's name under `use`."""
        if isinstance(spec, Mapping):
            spec = plain_keys(spec)
            if isinstance(spec.get("use"), str):
                return spec
            if (kind, alias.lower()) in self._classes:
                return {**spec, "use": alias}
        for known in self.classes(kind):
            settings = known.settings_for(spec)
            if settings is not None:
                return {**settings, "use": known.name}
        if not isinstance(spec, Mapping):
            raise MindloadError(f"A {kind} is given as a name or a table, not as {spec!r:.200}.")
        if not alias:
            raise MindloadError(f'The {kind} {spec} does not say what it is. Add use = "NAME".')
        return {**spec, "use": alias}


def _plugin_manager() -> pluggy.PluginManager:
    manager = pluggy.PluginManager("mindload")
    manager.add_hookspecs(hookspecs)
    return manager


# Components resolve the names in their settings here. They cannot import this module, which imports them all.
Component.default_registry = Registry.installed
