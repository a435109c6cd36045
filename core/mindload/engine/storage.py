"""Saving arrays, settings and fitted states without pickle, for the cache and for decoders."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import IO, Any

from ..component import Component
from ..errors import MindloadError
from ..lazy import np
from ..registry import Registry
from ..state import State, stored_name
from .estimators import estimator_bytes, estimator_from


def save_state(value: Any, file: Path | IO[bytes]) -> None:
    """Write a state, or a container of them, as a NumPy archive: a JSON tree and the arrays that it points to."""
    arrays: dict[str, Any] = {}

    def encode(item: Any) -> Any:
        if isinstance(item, np.ndarray) and not item.dtype.hasobject:
            name = str(len(arrays))
            arrays[name] = item
            return {"array": name}
        if isinstance(item, Component):
            parts = sorted({(part.kind, part.name, type(part).__module__.partition(".")[0]) for part in item.walk()})
            return {"component": item.kind, "settings": item.model_dump(), "parts": parts}
        if isinstance(item, State) and dataclasses.is_dataclass(item):
            fields = {field.name: encode(getattr(item, field.name)) for field in dataclasses.fields(item) if field.init}
            return {"state": stored_name(type(item)), "fields": fields}
        if isinstance(item, Mapping):  # as pairs, because JSON would turn every key into text
            return {"mapping": [[encode(key), encode(entry)] for key, entry in item.items()]}
        if isinstance(item, tuple | list):
            return [encode(entry) for entry in item]
        if isinstance(item, np.generic):
            return item.item()
        if item is None or isinstance(item, str | int | float):
            return item
        if hasattr(item, "get_params"):
            return {"estimator": encode(np.frombuffer(estimator_bytes(item), np.uint8))}
        raise MindloadError(
            f"A fitted state holds a {type(item).__name__} object, which cannot be saved without pickle. Its plugin "
            "must keep arrays of numbers or text, plain values, components, estimators and other states only."
        )

    tree = json.dumps(encode(value)).encode()
    np.savez(file, allow_pickle=False, tree=np.frombuffer(tree, np.uint8), **arrays)


def load_state(
    file: Path | IO[bytes],
    registry: Registry | None = None,
    file_format: int | None = None,
    trust: Collection[str] = (),
) -> Any:
    """Read what `save_state` wrote. Lists come back as tuples. Names are looked up, and never imported.

    `file_format` is that of the decoder which holds it, so that earlier settings can be migrated. `trust` names types
    that an estimator may hold beside those of scikit-learn and pyRiemann.
    """

    def plugins() -> Registry:
        """Only when needed, since a worker has loaded few of them. Importing them also defines their states."""
        return registry or Registry.installed()

    def decode(item: Any) -> Any:
        match item:
            case list():
                return tuple(map(decode, item))
            case {"array": name}:
                return archive[name]
            case {"mapping": entries}:
                return {decode(key): decode(entry) for key, entry in entries}
            case {"estimator": packed}:
                return estimator_from(decode(packed).tobytes(), trust)
            case {"component": kind, "settings": settings, "parts": parts}:
                for part_kind, name, package in parts:
                    if all(known.name != name for known in plugins().classes(part_kind)):
                        raise _missing(package, f"the {part_kind} '{name}'")
                context = {"registry": plugins(), "format": file_format}
                return plugins().get(kind, settings["use"]).model_validate(settings, context=context)
            case {"state": name, "fields": fields}:
                if name not in State.known:
                    plugins()
                if name not in State.known:
                    raise _missing(name.partition(".")[0], name)
                return State.known[name](**{field: decode(entry) for field, entry in fields.items()})
        return item

    with np.load(file, allow_pickle=False) as archive:
        return decode(json.loads(archive["tree"].tobytes()))


def _missing(package: str, what: str) -> MindloadError:
    return MindloadError(f"It needs {what} from the plugin {package}. Install or update that plugin.")
