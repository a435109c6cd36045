"""Applying `--set NAME.KEY=VALUE` to the components of an experiment."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .component import Component
from .errors import MindloadError, suggestion
from .learners import Specialist
from .preprocessors import Preprocessor
from .registry import Registry

PAPERS = {"preprocess": "paper", "models": "stack"}  # the defaults of format 1


def flat(table: Any) -> dict[str, Any]:
    """`{"bandpass": {"high": 30}}` as `{"bandpass.high": 30}`."""
    if not isinstance(table, Mapping):
        raise MindloadError("`set` must be a table, such as set.bandpass.high = 30.")
    flattened: dict[str, Any] = {}
    for name, value in table.items():
        nested = isinstance(value, Mapping) and "." not in name
        flattened |= {f"{name}.{key}": item for key, item in value.items()} if nested else {name: value}
    return flattened


def overridden(
    parts: dict[str, list[Any]], overrides: Mapping[str, Any], device: str | None, context: Mapping[str, Any]
) -> dict[str, list[Any]]:
    """Apply each `[KIND:]NAME.KEY` to every component with that name, wherever it is nested."""

    def change(targets: set[tuple[str, str]], key: str, value: Any) -> dict[str, list[Any]]:
        def update(part: Component) -> Component:
            return part.updated({key: value}, context) if (part.kind, part.label) in targets else part

        return {name: [top.rewritten(update) for top in tops] for name, tops in parts.items()}

    def used() -> list[Component]:
        return [part for tops in parts.values() for top in tops for part in top.walk()]

    for path, value in overrides.items():
        address, _, key = path.partition(".")
        kind, _, name = address.rpartition(":")
        kind = kind and (context.get("registry") or Registry.installed()).kind_named(kind)
        named = [part for part in used() if part.label.lower() == name.lower() and kind in ("", part.kind)]
        # A recipe's steps also answer to their roles in it, such as `bandpass`.
        roles = {role: steps for recipe in parts["preprocess"] for role, steps in recipe.nested().items()}
        if not named and kind in ("", "preprocessor"):
            named = roles.get(name.lower(), [])
        if not named or not key:
            hint = suggestion(name, [*(part.label for part in used()), *roles]) if key else "Write NAME.KEY=VALUE."
            if key and (owner := _owner_of(name.lower())):
                hint = f"It is a part of `{owner}`, so add that option."
            raise MindloadError(f"The setting {path} matches no component of this experiment. {hint}")
        having = [part for part in named if key.partition(".")[0].replace("-", "_") in type(part).model_fields]
        targets = {(part.kind, part.label) for part in having or named[-1:]}
        if len({kind for kind, _ in targets}) > 1:
            choices = " or ".join(f"{kind}:{label}.{key}" for kind, label in sorted(targets))
            raise MindloadError(f"The setting {path} is ambiguous. Write {choices}.")
        parts = change(targets, key, value)
    if device:
        parts = change({(p.kind, p.label) for p in used() if "device" in type(p).model_fields}, "device", device)
    return parts


def implied_by(overrides: Mapping[str, Any], defaults: Mapping[str, str]) -> dict[str, str]:
    """The defaults of format 1 that a file relies on. It need not state its format, but its settings can show it."""
    named = {path.partition(".")[0].rpartition(":")[2].lower() for path in overrides}
    if not named:
        return {}
    return {key: name for key, name in PAPERS.items() if named & (_names(key, name) - _names(key, defaults[key]))}


def _owner_of(name: str) -> str:
    """The option that brings in a part of the paper's recipe or model, if this names one."""
    options = {"preprocess": "--preprocess", "models": "--model"}
    return next((f"{options[key]} {papers}" for key, papers in PAPERS.items() if name in _names(key, papers)), "")


def _names(key: str, name: str) -> set[str]:
    """All by which a setting can address a preprocessing or a model, or its parts."""
    if key == "models":
        return {part.label for part in Specialist.named(name).walk()}
    recipe = Preprocessor.named(name)
    return {*recipe.nested(), *(part.label for part in recipe.walk())}
