"""Aligners: maps between datasets and between people."""

from mindload import Aligner, hookimpl
from mindload.component import find_components


@hookimpl
def mindload_aligners() -> list[type[Aligner]]:
    return find_components(__name__, Aligner)
