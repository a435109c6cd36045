"""Datasets: the public ones, users' own recordings, and a simulated cohort."""

from mindload import Dataset, find_components, hookimpl


@hookimpl
def mindload_datasets() -> list[type[Dataset]]:
    return find_components(__name__, Dataset)
