"""Applying `--set NAME.KEY=VALUE` to the components of an experiment."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .component import Component, registry_in
from .errors import MindloadError, suggestion
from .preprocessors import Preprocessor
from .specialists import Specialist

_OPTIONS = {"preprocess": "--preprocess", "models": "--model"}  # the keys whose defaults have changed since format 1


def flat(table: Any) -> dict[str, Any]:
    """`{"name": {"key": 1}}` as `{"name.key": 1}`."""
    if not isinstance(table, Mapping):
        raise MindloadError("`set` must be a table, as in set.NAME.KEY = VALUE.")
    flattened: dict[str, Any] = {}
    for name, value in table.items():
        nested = isinstance(value, Mapping) and "." not in name
        flattened |= {f"{name}.{key}": item for key, item in value.items()} if nested else {name: value}
    return flattened


def overridden(
    parts: dict[str, list[Any]], overrides: Mapping[str, Any], device: str | None, context: Mapping[str, Any]
) -> dict[str, list[Any]]:
    """Apply each `[KIND:]NAME.KEY` to every component with that name, wherever it is nested.

    A dataset that the user gave no name answers to that of its kind too, whatever it calls itself.
    """
    given, count = parts["dataset"] + parts["sources"], len(parts["dataset"])
    datasets = _told_apart(given)
    parts = parts | {"dataset": datasets[:count], "sources": datasets[count:]}

    def change(targets: set[tuple[str, str]], key: str, value: Any) -> dict[str, list[Any]]:
        def update(part: Component) -> Component:
            return part.updated({key: value}, context) if (part.kind, part.label) in targets else part

        return {name: [top.rewritten(update) for top in tops] for name, tops in parts.items()}

    def used() -> list[Component]:
        return [part for tops in parts.values() for top in tops for part in top.walk()]

    def unnamed(name: str) -> list[Component]:
        pairs = zip(given, parts["dataset"] + parts["sources"], strict=True)
        return [dataset for before, dataset in pairs if not before.alias and dataset.name == name.lower()]

    for path, value in overrides.items():
        address, _, key = path.partition(".")
        kind, _, name = address.rpartition(":")
        kind = kind and registry_in(context).kind_named(kind)
        named = [part for part in used() if part.label.lower() == name.lower() and kind in ("", part.kind)]
        if kind in ("", "dataset"):
            named += unnamed(name)
        # A recipe's steps also answer to their roles in it.
        roles = {role: steps for recipe in parts["preprocess"] for role, steps in recipe.nested().items()}
        if not named and kind in ("", "preprocessor"):
            named = roles.get(name.lower(), [])
        if not named or not key:
            hint = suggestion(name, [*(part.label for part in used()), *roles]) if key else "Write NAME.KEY=VALUE."
            for owner, default in implied_by({path: value} if key else {}, context).items():
                hint = f"It is a part of `{_OPTIONS[owner]} {default}`, so add that option."
            raise MindloadError(f"The setting {path} matches no component of this experiment. {hint}")
        having = [part for part in named if key.partition(".")[0].replace("-", "_") in type(part).model_fields]
        targets = {(part.kind, part.label) for part in having or named[-1:]}
        if len({kind for kind, _ in targets}) > 1:
            choices = " or ".join(f"{kind}:{label}.{key}" for kind, label in sorted(targets))
            raise MindloadError(f"The setting {path} is ambiguous. Write {choices}.")
        table, _, entry = key.partition(".")  # a setting that is a table by dataset
        for own_key in [f"{table}.{dataset.label}" for dataset in unnamed(entry)] or [key]:
            parts = change(targets, own_key, value)
    datasets = parts["dataset"] + parts["sources"]
    for place, dataset in enumerate(datasets):
        if not given[place].alias and any(dataset.id == earlier.id for earlier in datasets[:place]):
            raise MindloadError(f"The dataset '{given[place].label}' appears twice with the same settings. Keep one.")
    if device:
        parts = change({(p.kind, p.label) for p in used() if "device" in type(p).model_fields}, "device", device)
    return parts


def _told_apart(datasets: list[Component]) -> list[Component]:
    """With an alias for each that could be mistaken for another. Namesakes become NAME, NAME-2 and so on."""
    named = []
    for place, dataset in enumerate(datasets):
        namesakes = sum(earlier.label.lower() == dataset.label.lower() for earlier in datasets[:place])
        of_its_kind = sum(other.name == dataset.name and not other.alias for other in datasets)
        if not dataset.alias and (namesakes or of_its_kind > 1):
            alias = f"{dataset.label}-{namesakes + 1}" if namesakes else dataset.label
            dataset = dataset.model_copy(update={"alias": alias})
        named.append(dataset)
    return named


def implied_by(overrides: Mapping[str, Any], context: Mapping[str, Any]) -> dict[str, str]:
    """The defaults of format 1 that a file relies on. It need not state its format, but its settings can show it."""
    named = {path.partition(".")[0].rpartition(":")[2].lower() for path in overrides}
    old, new = (registry_in(context).defaults(file_format) for file_format in (1, 2))
    changed = [key for key in _OPTIONS if named and key in old]
    return {key: old[key] for key in changed if named & (_names(key, old[key]) - _names(key, new[key]))}


def _names(key: str, name: str) -> set[str]:
    """All by which a setting can address a preprocessing or a model, or its parts."""
    top = Specialist.named(name) if key == "models" else Preprocessor.named(name)
    roles = top.nested() if key == "preprocess" else ()
    return {*roles, *(part.label for part in top.walk())}
