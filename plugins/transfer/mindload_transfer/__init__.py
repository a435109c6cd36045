"""Aligners: maps between datasets and between people."""

from mindload import Aligner, find_components, hookimpl


@hookimpl
def mindload_aligners() -> list[type[Aligner]]:
    return find_components(__name__, Aligner)
