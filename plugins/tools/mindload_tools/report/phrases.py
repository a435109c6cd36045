"""A component and its settings in the words of a methods section. One without a phrase gives its summary."""

from __future__ import annotations

import re
from collections.abc import Callable
from string import Template
from typing import Any

from .stored import Described
from .wording import listed

_SETTINGS = {
    "c": "C",
    "standardise": "standardised features",
    "balanced": "balanced classes",
    "muscle": "penalty on the response to simulated muscle noise",
}


def phrase(component: Described, cite: Callable[[str], str], told: dict[str, str]) -> str:
    """The component's own phrase, filled in. Any other setting that is set follows in brackets.

    `told` remembers the latest words for each view and classifier, so that their settings are not repeated.
    """
    template, own_values = component["phrase"], component["phrase_values"]
    parts: dict[str, list[str]] = {}
    for part in component["parts"] if component["kind"] != "evaluator" else ():
        is_member = part["kind"] == "specialist"  # which gets a sentence of its own
        parts.setdefault(part["setting"], []).append(part["label"] if is_member else phrase(part, cite, told))
    values = {key: _value(value) for key, value in (component["settings"] | parts).items()} | own_values
    try:
        text = Template(re.sub(r"\{(\w+)\}", r"${\1}", template.replace("$", "$$"))).substitute(values)
    except KeyError:  # the results are from a release in which it had other settings
        text = template = ""
    if not template:
        summary = component["summary"].rstrip(".") or component["name"]
        text = summary if re.match(r"\w+([A-Z]|'s)", summary) else summary[0].lower() + summary[1:]
        text += f", using {listed(words for own in parts.values() for words in own)}" if parts else ""
    said = [
        _setting(key, value)
        for key, value in component["settings"].items()
        if key not in own_values and f"{{{key}}}" not in template and _is_set(value, bool(template))
    ]
    text += f" ({', '.join(said)})" if said else ""
    if component["kind"] in ("view", "classifier"):
        if told.get(component["name"]) == text and "(" in text:
            return re.sub(r" \([^()]*\)", "", text) + " (as above)"
        told[component["name"]] = text
    works = [work for work in component["citation"].split("; ") if "ICLabel" in text or "ICLabel" not in work]
    return text + cite("; ".join(works))


def _is_set(value: Any, phrased: bool) -> bool:
    return bool(value) if phrased else value not in ("", [], {})


def _setting(key: str, value: Any) -> str:
    name = _SETTINGS.get(key, key.replace("_", " "))
    return name if value is True and key in _SETTINGS else f"{name} = {_value(value)}"


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_value(item)}" for key, item in value.items())
    if isinstance(value, list):
        bands = all(isinstance(item, list) for item in value)
        return listed("–".join(map(_value, item)) if bands else _value(item) for item in value)
    return {True: "yes", False: "no"}[value] if isinstance(value, bool) else str(value).removesuffix(".0")
