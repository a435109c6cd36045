"""Commands beyond `run`. Each public module or subpackage here gives its own as `COMMANDS`."""

import pkgutil
from importlib import import_module

import click

from mindload import Results, hookimpl, log


@hookimpl
def mindload_commands() -> list[click.Command]:
    modules = [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]
    return [command for name in modules for command in getattr(import_module(f"{__name__}.{name}"), "COMMANDS", ())]


@hookimpl
def mindload_results_written(results: Results) -> None:
    from .report.page import write  # listings need none of that

    assert results.folder is not None
    try:
        write(results.folder, results.folder)
    except OSError:
        raise  # a full disk: the folder would be incomplete, so it is not written at all
    except Exception as error:  # the results of a long run must be saved, whatever becomes of their report
        log.warning("The results have no report. %s: %s", type(error).__name__, error)
