"""Commands beyond `run`. Each public module or subpackage here gives its own as `COMMANDS`."""

import pkgutil
from importlib import import_module

import click

from mindload import hookimpl


@hookimpl
def mindload_commands() -> list[click.Command]:
    modules = [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]
    return [command for name in modules for command in import_module(f"{__name__}.{name}").COMMANDS]
