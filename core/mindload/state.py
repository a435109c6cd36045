"""The base of all that is fitted, and so may be saved in the cache or in a decoder."""

from __future__ import annotations

from typing import ClassVar


class State:
    """A dataclass that holds only arrays, plain values, components, scikit-learn estimators and other states.

    Files name it as `top_level_package.ClassName`. Loading imports nothing, so define it in a module that the
    plugin imports when it is registered.
    """

    known: ClassVar[dict[str, type[State]]] = {}  # every subclass, by the name that files give it

    def __init_subclass__(cls) -> None:
        namesake = State.known.get(stored_name(cls), cls)
        if namesake.__module__ != cls.__module__:
            raise TypeError(f"{namesake.__module__} and {cls.__module__} both define {cls.__name__}; rename one")
        State.known[stored_name(cls)] = cls


def stored_name(cls: type) -> str:
    """How a file names a class: without its module, which may then change."""
    return f"{cls.__module__.partition('.')[0]}.{cls.__name__}"
