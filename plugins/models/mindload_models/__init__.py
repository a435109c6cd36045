"""Specialists, their classifiers and their combinations."""

from mindload import Specialist, find_components, hookimpl

from .classifiers import Classifier


@hookimpl
def mindload_specialists() -> list[type[Specialist]]:
    return find_components(__name__, Specialist)


@hookimpl
def mindload_parts() -> list[type[Classifier]]:
    return find_components(__name__, Classifier)
