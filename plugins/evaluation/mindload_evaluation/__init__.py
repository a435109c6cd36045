"""Evaluators, with their splits, statistics and controls."""

from mindload import Evaluator, hookimpl
from mindload.component import find_components
from mindload.jobs import Control

from .sham import SHAM


@hookimpl
def mindload_evaluators() -> list[type[Evaluator]]:
    return [*find_components(__name__, Evaluator), *find_components(f"{__name__}.analyses", Evaluator)]


@hookimpl
def mindload_controls() -> list[Control]:
    return [SHAM]


@hookimpl
def mindload_defaults(has_sources: bool) -> dict[str, str]:
    return {"evaluators": "transfer" if has_sources else "loso"}
