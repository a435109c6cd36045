"""Evaluators, with their splits, statistics and controls."""

from mindload import Evaluator, find_components, hookimpl


@hookimpl
def mindload_evaluators() -> list[type[Evaluator]]:
    return [*find_components(__name__, Evaluator), *find_components(f"{__name__}.analyses", Evaluator)]
