"""A component and its settings in the words of a methods section. One without a phrase gives its summary."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from typing import Any

from .stored import Described
from .wording import listed

TUNED = "[tuned]"
AS_ABOVE = " (as above)"
_FIELD = re.compile(r"\{(\w+)\}")
_SETTINGS = {
    "c": "C",
    "standardise": "standardised features",
    "balanced": "balanced classes",
    "muscle": "penalty on the response to simulated muscle noise",
}


def phrase(component: Described, cite: Callable[[str], str], told: dict[str, str], tuned: Collection[str] = ()) -> str:
    """The component's own phrase, filled in. Any other setting that is set follows in brackets.

    `told` remembers the latest words for each view and classifier, so that their settings are not repeated.
    `tuned` are the paths of those settings that a specialist above it chooses in each fold.
    """
    grid = _grid(component)
    tuned = [*tuned, *grid]
    settings = {key: value for key, value in component["settings"].items() if not (grid and key == "tune")}
    settings |= {key: TUNED for key in settings if key in tuned}
    own_values = {key: TUNED if words and key in tuned else words for key, words in component["phrase_values"].items()}
    parts: dict[str, list[str]] = {}
    for part in component["parts"] if component["kind"] != "evaluator" else ():
        parts.setdefault(part["setting"], []).append(_part(part, cite, told, tuned))
    values = {key: _value(value) for key, value in (settings | parts).items()} | own_values

    template = component["phrase"]
    if not set(_FIELD.findall(template)) <= set(values):  # from a release in which it had other settings
        template = ""
    said = [
        _setting(key, value)
        for key, value in settings.items()
        if key not in own_values and key not in _FIELD.findall(template) and _is_set(value, bool(template))
    ]
    # Only the template's own brackets hold settings. Those within a value, as in an estimator's name, stay.
    text = _filled(template, values) or _summary(component, parts)
    brief = _filled(re.sub(r" \([^()]*\)", "", template), values) or text
    if said:
        text += f" ({', '.join(said)})"
    if component["kind"] in ("view", "classifier"):
        if told.get(component["name"]) == text and text != brief:
            return brief.replace(AS_ABOVE, "") + AS_ABOVE
        told[component["name"]] = text
    return text + cite(component["citation"])


def tuning(specialist: Described) -> str:
    """The settings that it chooses in each fold, with their candidates; nothing if there are none."""
    choices = []
    for path, values in _grid(specialist).items():
        *owners, key = path.split(".")
        name = "".join(f"{owner}'s " for owner in owners if owner != "options") + _name(key)
        candidates = [f"({_value(value)})" if isinstance(value, list | dict) else _value(value) for value in values]
        choices.append(f"the {name} from {listed(candidates)}")
    return "; ".join(choices)


def _grid(component: Described) -> dict[str, list[Any]]:
    grid = component["settings"].get("tune")
    return grid if isinstance(grid, dict) and all(isinstance(values, list) for values in grid.values()) else {}


def _part(part: Described, cite: Callable[[str], str], told: dict[str, str], tuned: Collection[str]) -> str:
    if part["kind"] == "specialist":  # which gets a sentence of its own
        return str(part["label"])
    if part["setting"] in tuned:
        return f"a tuned {part['kind']}"
    paths = [path.partition(".") for path in tuned]
    return phrase(part, cite, told, [rest for owner, _, rest in paths if owner in (part["setting"], part["label"])])


def _filled(template: str, values: dict[str, str]) -> str:
    return _FIELD.sub(lambda field: values[field[1]], template)


def _summary(component: Described, parts: dict[str, list[str]]) -> str:
    text: str = component["summary"].rstrip(".") or component["name"]
    starts_with_a_name = re.match(r"\w+([A-Z]|'s)", text)
    if not starts_with_a_name:
        text = text[0].lower() + text[1:]
    return f"{text}, using {listed(words for own in parts.values() for words in own)}" if parts else text


def _is_set(value: Any, phrased: bool) -> bool:
    return bool(value) if phrased else value not in ("", [], {})


def _name(key: str) -> str:
    return _SETTINGS.get(key, key.replace("_", " "))


def _setting(key: str, value: Any) -> str:
    name = _name(key)
    return name if value is True and key in _SETTINGS else f"{name} = {_value(value)}"


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_value(item)}" for key, item in value.items())
    if isinstance(value, list):
        bands = all(isinstance(item, list) for item in value)
        return listed("–".join(map(_value, item)) if bands else _value(item) for item in value)
    return {True: "yes", False: "no"}[value] if isinstance(value, bool) else str(value).removesuffix(".0")
