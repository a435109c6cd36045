"""`mindload check`: audit a dataset before any experiment."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import click

from mindload import MindloadError, check_writable, drafted
from mindload.cli import experiment_from, run_options, runner_from
from mindload.engine import write_csv
from mindload.lazy import pd
from mindload_datasets.files import Files

from .audit import Audit, audit
from .summary import shown_table, summary

__all__ = ["Audit", "audit", "summary"]

_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("datasets", metavar="NAME=PATH...|EXPERIMENT", nargs=-1)
@click.option("--dataset", "targets", metavar="NAME=PATH", multiple=True, help="As for run, in place of the argument.")
@click.option("--source", metavar="NAME=PATH", multiple=True, help="As for run, in place of a further argument.")
@click.option("--preprocess", metavar="NAME", multiple=True, help="The run's preprocessing, if not the default.")
@click.option("--evaluator", metavar="NAME", multiple=True, help="The run's evaluator.  [default: loso]")
@run_options("--labels", "--set", "--jobs", "--cache")
@click.option("--out", type=_PATH, metavar="FILE", help="Also write a CSV row per recording.")
@click.option("--table", type=_PATH, metavar="FILE", help="Save the table that a pattern gives, to edit and run.")
def check(
    datasets: tuple[str, ...], targets: tuple[str, ...], out: Path | None, table: Path | None, **options: Any
) -> None:
    """Audit data: found against expected, durations, classes, units, bad channels and duplicates.

    Duplicates are also sought between the datasets. The exit status is 1 if something would stop a run.
    """
    for option, file in (("--out", out), ("--table", table)):
        if file and (file.exists() or not file.parent.is_dir()):
            raise MindloadError(f"{file} exists already, or its folder does not. Choose another {option}.")
        if file:
            check_writable(file)
    if table and table.suffix.lower() != ".csv":
        raise MindloadError(f"--table writes CSV, which Excel opens too. Call the file {table.stem}.csv.")
    runner = runner_from(options)
    experiment = experiment_from(_with_datasets(options, (*targets, *datasets)))
    patterned = [own for own in (experiment.dataset, *experiment.sources) if isinstance(own, Files) and own.pattern]
    if table and len(patterned) != 1:
        raise MindloadError("--table saves what the pattern of one folder gives. Give one, with --set files.pattern=…")
    for dataset in patterned:
        with suppress(MindloadError):  # the audit reports it
            click.echo(shown_table(dataset.as_table(dataset.location)) + "\n")
    if table:
        rows = pd.DataFrame(patterned[0].as_table(table.parent))
        # With a byte-order mark, without which Excel takes it for Windows-1252.
        _save(table, "--table", partial(rows.to_csv, index=False, encoding="utf-8-sig", lineterminator="\r\n"))
    found = audit(experiment, runner)
    click.echo(summary(found))
    if out:
        _save(out, "--out", partial(write_csv, found.table()))
    if found.errors:
        raise click.exceptions.Exit(1)


def _with_datasets(options: dict[str, Any], named: tuple[str, ...]) -> dict[str, Any]:
    """The options as `run` would have them."""
    if not named:
        raise click.UsageError("Name a dataset, as in files=FOLDER, or an experiment file.")
    if len(named) == 1 and "=" not in named[0] and named[0].lower().endswith(".toml"):
        return options | {"experiment": Path(named[0])}
    sources = (*named[1:], *options["source"])
    return options | {"dataset": named[:1], "source": sources, "evaluator": options["evaluator"] or ("loso",)}


def _save(file: Path, option: str, write: Callable[[Path], None]) -> None:
    try:
        with drafted(file) as draft:
            write(draft)
    except OSError as error:
        raise MindloadError(f"Cannot write {file}: {error.strerror}. Choose another {option}.") from None
