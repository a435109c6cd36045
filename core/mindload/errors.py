"""Errors that a user can mend. The command line prints them without a traceback."""

import logging
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from importlib.util import find_spec
from typing import Any

log = logging.getLogger("mindload")  # for what a user should know, and what stops nothing


class MindloadError(Exception):
    """Names the file or setting, the cause and the remedy."""


class ExcludedError(MindloadError):
    """Raised by a preprocessor to leave a recording out. The run goes on, and qc.csv gives the reason."""

    def __init__(self, reason: str, epochs: Any = None) -> None:
        super().__init__(reason)
        self.epochs = epochs  # if they were already cut, so that they can be counted


class NotPossibleError(MindloadError):
    """The data do not allow an arm. An optional arm is then skipped with this reason."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest of the known names, or else all of them."""
    names = sorted(set(known))
    spelt = {known.lower(): known for known in names}
    nearest = get_close_matches(name.lower(), spelt, n=1)
    if nearest:
        return f"Did you mean '{spelt[nearest[0]]}'?"
    return f"Choose from: {', '.join(names)}." if names else "There are none."


def some(cases: Sequence[str], shown: int = 8) -> str:
    """The first few cases for a message, and how many more there are."""
    more = f", and {len(cases) - shown} more" if len(cases) > shown else ""
    return f"{', '.join(cases[:shown])}{more}"


def require(modules: Iterable[str], extra: str, user: str) -> None:
    """Refuse `user` unless the modules of an optional extra are installed. Imports nothing."""
    missing = [module for module in modules if find_spec(module) is None]
    if missing:
        raise NotPossibleError(
            f"{user} needs {', '.join(missing)}. Install the extra mindload[{extra}]: "
            f"in mindload's source folder, run pip install '.[{extra}]'"
        )
