"""What results keep of a component: enough to write the methods from, also when its plugin is no longer installed."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from ..component import Component
from ..preprocessors import Preprocessor


def described(component: Component, caps: Collection[int]) -> dict[str, Any]:
    """A component and its parts. `caps` are the channel counts of the recordings that it ran on."""
    nested = component.nested()
    steps = component.parts() if isinstance(component, Preprocessor) else ()
    parts = [(role, part) for role, own in ({"": steps} if steps else nested).items() for part in own]
    return {
        "kind": component.kind,
        "name": component.name,
        "label": component.label,
        "summary": component.summary(),
        **own_words(component, caps),
        "settings": {
            key: value for key, value in component.model_dump().items() if key not in ("use", "alias", *nested)
        },
        "parts": [described(part, caps) | {"setting": role} for role, part in parts],
    }


def own_words(component: Component, caps: Collection[int]) -> dict[str, Any]:
    """What the component says of itself. A setting whose words are empty goes unsaid.

    Where the works to cite depend on its settings or on the caps, `phrase_values` gives them under "citation".
    """
    unsaid = {name: "" for name, field in type(component).model_fields.items() if not field.repr}
    values = unsaid | component.phrase_values(caps)
    citation = values.pop("citation", component.citation)
    return {"citation": citation, "phrase": component.phrase, "phrase_values": values, "caveat": component.caveat}


def walk(components: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Components as `described` gives them, each followed by its parts at any depth."""
    for component in components:
        yield component
        yield from walk(component["parts"])
