"""Views that are Python functions. No decoder holds their code, so it knows them again by what they compute."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from types import ModuleType
from typing import Any

from mindload import Array, MindloadError, View
from mindload.component import Component
from mindload.lazy import np
from mindload_features.function import Function

from .windows import WindowDecoder


def probes(decoder: WindowDecoder) -> dict[str, Array]:
    """What each function among its views makes of its window of noise, by the function's fingerprint."""
    parts = [part for view in decoder.views for part in view.walk() if isinstance(part, Function)]
    return {part.fingerprint: part.extract(decoder.noise()) for part in parts}


def bound(
    decoder: WindowDecoder, given: Sequence[Callable[..., Any]], modules: Sequence[ModuleType]
) -> tuple[View, ...]:
    """Its views, each function in them being one of those `given`, or the one of its name in the modules."""

    def bind(part: Component) -> Component:
        if not isinstance(part, Function):
            return part
        named = [value for module in modules for value in vars(module).values() if _is_called(value, part.title)]
        expected = decoder.probes[part.fingerprint]
        for function in (*given, *named):
            view = part.model_copy(update={"function": function})
            with suppress(Exception):  # a function that fails on the window is not the one either
                if np.allclose(view.extract(decoder.noise()), expected, rtol=1e-5, atol=0):
                    return view
        raise MindloadError(f"No function that you gave computes what its {part.title} did in training. Give that one.")

    return tuple(view.rewritten(bind) for view in decoder.views)


def _is_called(value: Any, name: str) -> bool:
    return callable(value) and getattr(value, "__name__", None) == name
