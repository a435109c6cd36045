"""The `mindload` command. Commands parse, call the library and print."""

from __future__ import annotations

import json
import logging
from pathlib import Path
from typing import Any

import click
from rich.filesize import decimal

from ..engine.eviction import LIMIT_VARIABLE, cache_files, size_limit, trim
from ..engine.runner import Runner
from ..errors import MindloadError, log, suggestion
from ..registry import Registry
from . import display
from .options import experiment_from, experiment_options, results_folder, run_options, runner_from


class _Notices(logging.Handler):
    """Prints each message once, on standard error."""

    def __init__(self) -> None:
        super().__init__()
        self.said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if message not in self.said:
            self.said.add(message)
            click.echo(message, err=True)


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self.commands, *sorted(Registry.installed().commands)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return self.commands.get(cmd_name) or Registry.installed().commands.get(cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        log.setLevel(logging.INFO)
        notices = _Notices()
        log.addHandler(notices)
        for plugin, why in Registry.installed().broken.items():
            log.warning("The plugin %s did not load: %s", plugin, why)
        try:
            return super().invoke(ctx)
        except MindloadError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has had enough
        except OSError as error:  # such as a folder that may not be entered, or standard output on a full disk
            cause = error.strerror or str(error)
            raise click.ClickException(f"{error.filename}: {cause}." if error.filename else f"{cause}.") from None
        finally:
            log.removeHandler(notices)


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="mindload")
def main() -> None:
    """Decode mental workload from EEG."""


@main.command("list")
@click.argument("kind", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def list_components(kind: str | None, as_json: bool) -> None:
    """List the installed components, or those of one KIND."""
    registry = Registry.installed()
    classes = registry.classes(registry.kind_named(kind) if kind else None)
    rows = [display.about(component) for component in classes]
    keys = ("kind", "name", "package", "summary")
    click.echo(json.dumps(rows, indent=1) if as_json else display.columns([row[key] for key in keys] for row in rows))
    for component in classes:
        registry.get(component.kind, component.name)  # two plugins with one name is an error


@main.command()
@click.argument("name")
def describe(name: str) -> None:
    """Show a component's settings, defaults and citation. Write KIND:NAME to pick one kind."""
    kind, _, name = name.rpartition(":")
    registry = Registry.installed()
    classes = registry.classes(registry.kind_named(kind) if kind else None)
    found = [component for component in classes if component.name == name.lower()]
    if not found:
        raise MindloadError(f"There is no component '{name}'. {suggestion(name, (known.name for known in classes))}")
    click.echo("\n\n".join(map(display.description, found)))


@main.command()
@experiment_options()
def run(**options: Any) -> None:
    """Evaluate models, as the options or an EXPERIMENT file describe."""
    runner, out = runner_from(options), results_folder(options)
    click.echo(display.summary(runner.run(experiment_from(options), out)))


@main.command()
@run_options("--cache")
@click.option("--clear", is_flag=True, help="Remove every entry. Jobs that are running compute again what they miss.")
@click.option("--keep", type=click.FloatRange(0), metavar="GB", help="Remove all but so much of what was used last.")
def cache(cache: Path | None, clear: bool, keep: float | None) -> None:
    """Show the cache of preprocessed recordings and fitted folds, or clear it."""
    folder, limit = Runner(cache).cache.folder, size_limit()
    files = cache_files(folder)
    if clear or keep is not None:
        before = sum(file.size for file in files)
        trim(folder, 0 if clear or keep is None else keep * 1e9)
        files = cache_files(folder)
        click.echo(f"Freed {decimal(max(0, before - sum(file.size for file in files)))}.")
    click.echo(f"{folder} holds {decimal(sum(file.size for file in files))} in {len(files):,} entries.")
    click.echo(
        f"After each command, what was used longest ago is removed down to {limit / 1e9:g} GB ({LIMIT_VARIABLE})."
    )
