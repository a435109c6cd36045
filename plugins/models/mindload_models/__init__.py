"""Specialists, their classifiers and their combinations."""

from mindload import Classifier, Specialist, hookimpl
from mindload.component import find_components

from .on_view import ViewSpecialist

__all__ = ["ViewSpecialist"]


@hookimpl
def mindload_specialists() -> list[type[Specialist]]:
    return find_components(__name__, Specialist)


@hookimpl
def mindload_classifiers() -> list[type[Classifier]]:
    return find_components(__name__, Classifier)


@hookimpl
def mindload_defaults(file_format: int) -> dict[str, str]:
    return {"models": "stack" if file_format == 1 else "multiband"}
