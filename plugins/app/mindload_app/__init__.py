"""`mindload app`: a page in the browser that leads from a new headset to a person's own, tested workload gauge."""

import click

from mindload import hookimpl

from .command import app


@hookimpl
def mindload_commands() -> list[click.Command]:
    return [app]
