"""Datasets: the public ones, users' own recordings, and a simulated cohort."""

from mindload import Dataset, hookimpl
from mindload.component import find_components


@hookimpl
def mindload_datasets() -> list[type[Dataset]]:
    return find_components(__name__, Dataset)


@hookimpl
def mindload_defaults() -> dict[str, str]:
    return {"dataset": "simulated"}
