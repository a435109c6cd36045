"""Checks that a component keeps the contract of its kind. Every built-in passes them.

In a plugin's tests: `from mindload_tools.conformance import check`, then `check(MyView())`.
"""

from __future__ import annotations

from typing import Any

from mindload.component import Component


class ConformanceError(AssertionError):
    """A component breaks its contract."""


def check(component: Component, **experiment: Any) -> None:
    """Try a component on small made-up data, and raise ConformanceError with the first rule that it breaks.

    Parameters
    ----------
    component : Component
        Of any kind, with the settings to try.
    **experiment
        For an evaluator that needs other data or models than the usual ones: these replace keys of its experiment.
    """
    from ._checks import CHECKS, check_definition

    component.check_installed()
    check_definition(component)
    if component.kind in CHECKS:
        CHECKS[component.kind](component, **experiment)
