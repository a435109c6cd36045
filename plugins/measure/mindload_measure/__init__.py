"""Which condition was the most demanding, for whom, and how surely: `mindload measure`, and `measure` in Python."""

import click

from mindload import View, hookimpl
from mindload.component import find_components

from .command import measure_command
from .measures import Measure
from .measuring import measure
from .results import Measured

__all__ = ["Measure", "Measured", "measure"]


@hookimpl
def mindload_views() -> list[type[View]]:
    return find_components(__name__, View)


@hookimpl
def mindload_commands() -> list[click.Command]:
    return [measure_command]
