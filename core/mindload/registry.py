"""Finding plugins, and turning names into components."""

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
from .datasets import Dataset
from .errors import MindloadError, suggestion
from .evaluators import Evaluator
from .learners import Aligner, Specialist, View
from .preprocessors import Pipeline, Preprocessor
from .settings import plain_keys

KINDS: dict[str, type[Component]] = {
    base.kind: base for base in (Dataset, Preprocessor, View, Specialist, Aligner, Evaluator)
}

DEEPEST = 16
MOST_PARTS = 2000  # within one component; the study has about 200


class Registry:
    """The components and commands of a set of plugins. `Registry.installed()` holds those of this environment."""

    def __init__(self) -> None:
        self.plugins = pluggy.PluginManager("mindload")
        self.plugins.add_hookspecs(hookspecs)
        self.commands: dict[str, click.Command] = {}
        self.broken: dict[str, str] = {}  # plugin name -> why it did not load
        self._classes: dict[tuple[str, str], list[type[Component]]] = {}
        self.add(Pipeline)

    @staticmethod
    @cache
    def installed() -> Registry:
        registry = Registry()
        for entry in entry_points(group="mindload"):
            try:
                registry.register(entry.load())
            except Exception as error:  # one broken plugin must not take the others down
                registry.broken[f"{entry.name} ({entry.value})"] = f"{type(error).__name__}: {error}"
        return registry

    def register(self, plugin: object) -> None:
        """Add all that a module or object with hook implementations provides, or nothing if any of it is faulty."""
        trial = pluggy.PluginManager("mindload")
        trial.add_hookspecs(hookspecs)
        trial.register(plugin)
        trial.check_pending()
        classes = []
        for kind, base in (KINDS | {"part": Component}).items():
            for found in _gathered(getattr(trial.hook, f"mindload_{kind}s")()):
                if not (isinstance(found, type) and issubclass(found, base) and "name" in vars(found)):
                    raise TypeError(f"{found!r} is not a subclass of mindload.{base.__name__} with its own `name`")
                classes.append(found)
        commands = {command.name: command for command in _gathered(trial.hook.mindload_commands())}
        if taken := commands.keys() & self.commands.keys():
            raise ValueError(f"another plugin already provides the command '{min(taken)}'")
        self.plugins.register(plugin)
        self.commands |= commands
        self.add(*classes)

    def add(self, *classes: type[Component]) -> None:
        for found in classes:
            known = self._classes.setdefault((found.kind, found.name.lower()), [])
            if found not in known:
                known.append(found)

    def classes(self, kind: str | None = None) -> list[type[Component]]:
        """All component classes, or those of one kind, ordered by kind and name."""
        keys = sorted(self._classes, key=lambda key: (self.kinds().index(key[0]), key[1]))
        return [found for key in keys if kind in (None, key[0]) for found in self._classes[key]]

    def kinds(self) -> list[str]:
        return list(dict.fromkeys([*KINDS, *(kind for kind, _ in self._classes)]))

    def kind_named(self, word: str) -> str:
        """The kind that a user means by, say, `Views` or `model`."""
        kind = word.lower().removesuffix("s")
        kind = {"model": "specialist"}.get(kind, kind)
        if kind not in self.kinds():
            raise MindloadError(f"There is no kind '{word}'. {suggestion(word, self.kinds())}")
        return kind

    def get(self, kind: str, name: str, also_known: Iterable[str] = ()) -> type[Component]:
        found = self._classes.get((kind, name.lower().removeprefix(f"{kind}:")), [])
        if len(found) > 1:
            owners = " and ".join(clashing.__module__ for clashing in found)
            raise MindloadError(f"The {kind} '{name}' is provided by both {owners}. Uninstall or rename one.")
        if not found:
            hint = suggestion(name, [*also_known, *(known.name for known in self.classes(kind))])
            broken = "".join(f" The plugin {plugin} did not load: {why}" for plugin, why in self.broken.items())
            raise MindloadError(f"There is no {kind} '{name}'. {hint}{broken}")
        return found[0]


def _gathered(answers: Iterable[Iterable[Any]]) -> list[Any]:
    return [item for answer in answers for item in answer]


def resolve(base: type[C], spec: Any, context: Mapping[str, Any]) -> C:
    """Build a component from a name or a table. `context` may hold a `registry` and an experiment's `variants`."""
    registry = context.get("registry") or Registry.installed()
    variants = context.get("variants", {})
    alias = ""
    # Names that use one another can spell out far more parts than a file shows.
    context = {**context, "depth": context.get("depth", 0) + 1, "parts": context.get("parts") or itertools.count()}
    if context["depth"] > DEEPEST or next(context["parts"]) > MOST_PARTS:
        raise MindloadError(f"A component holds over {MOST_PARTS:,} parts, or nests over {DEEPEST} deep. Simplify it.")
    if isinstance(spec, str):
        key = (base.kind, spec.lower())
        alias, spec = variants.get(key, ("", {"use": spec}))
        # Inside its own definition a name means the installed component, so no variant can contain itself.
        context = {**context, "variants": {other: entry for other, entry in variants.items() if other != key}}
    if not isinstance(spec, Mapping):
        raise MindloadError(f"A {base.kind} is given as a name or a table, not as {spec!r}.")
    settings = plain_keys(spec)
    use = settings.pop("use", None)
    if use is None:
        names = {known.name for known in registry.classes(base.kind)}
        use = "custom" if "view" in settings and alias.lower() not in names else alias
    if not use or not isinstance(use, str):
        raise MindloadError(f'The {base.kind} {dict(spec)} does not say what it is. Add use = "NAME".')
    found: Any = registry.get(
        base.kind, use, (name for kind, name in variants if kind == base.kind and name != alias.lower())
    )
    if not issubclass(found, base) or inspect.isabstract(found):
        raise MindloadError(f"The {base.kind} '{use}' cannot be used here: it is not a complete {base.__name__}.")
    if alias and alias.lower() != found.name:
        settings["alias"] = alias
    return found.model_validate(settings, context=context)
