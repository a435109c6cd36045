"""Python values as an experiment file can hold them, and back. TOML has no None, so that is the text "None"."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


def to_plain(value: Any) -> Any:
    """Sequences as lists, and NumPy's numbers as Python's. An estimator becomes a table of its class and options."""
    if value is None:
        return "None"
    if isinstance(value, Mapping):
        return {key: to_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [to_plain(item) for item in value]
    if isinstance(value, type):
        return value
    if hasattr(value, "get_params"):
        return {"estimator": public_name(type(value)), "options": to_plain(value.get_params(deep=False))}
    return value.tolist() if hasattr(value, "tolist") else value


def from_plain(value: Any) -> Any:
    """With None in the place of "None", at any depth."""
    if isinstance(value, Mapping):
        return {key: from_plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [from_plain(item) for item in value]
    return None if value == "None" else value


def public_name(cls: type) -> str:
    """As its library's manual gives it: `sklearn.svm.SVC`, which is defined in `sklearn.svm._classes`."""
    module = cls.__module__.partition("._")[0]
    return f"{module}.{cls.__qualname__}"
