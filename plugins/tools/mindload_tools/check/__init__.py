"""`mindload check`: audit a dataset before any experiment."""

from __future__ import annotations

from pathlib import Path

import click

from mindload import MindloadError, check_writable, drafted
from mindload.cli import experiment_from
from mindload.engine import Workers, write_csv

from .audit import Audit, audit
from .summary import summary

__all__ = ["Audit", "audit", "summary"]


@click.command()
@click.argument("datasets", metavar="NAME=PATH...|EXPERIMENT", nargs=-1, required=True)
@click.option("--labels", metavar="SCHEME", help="Label scheme.  [default: the dataset's first]")
@click.option("--set", "settings", metavar="NAME.KEY=VALUE", multiple=True, help="A dataset's setting; repeatable.")
@click.option("--jobs", type=click.IntRange(1), metavar="N", help="Workers.  [default: all cores, as memory allows]")
@click.option("--out", type=click.Path(path_type=Path), metavar="FILE", help="Also write a CSV row per recording.")
def check(
    datasets: tuple[str, ...], labels: str | None, settings: tuple[str, ...], jobs: int | None, out: Path | None
) -> None:
    """Audit data: found against expected, durations, classes, units, bad channels and duplicates.

    Duplicates are also sought between the datasets. The exit status is 1 if something would stop a run.
    """
    if out and (out.exists() or not out.parent.is_dir()):
        raise MindloadError(f"{out} exists already, or its folder does not. Choose another --out.")
    if out:
        check_writable(out)
    if len(datasets) == 1 and "=" not in datasets[0] and datasets[0].lower().endswith(".toml"):
        given = {"experiment": Path(datasets[0])}
    else:
        given = {"dataset": datasets[:1], "source": datasets[1:], "evaluator": ("loso",)}  # type: ignore[dict-item]
    experiment = experiment_from({**given, "labels": labels, "set": settings})
    found = audit([experiment.dataset, *experiment.sources], experiment.labels, Workers(jobs, progress=True))
    click.echo(summary(found))
    if out:
        try:
            with drafted(out) as draft:
                write_csv(found.table(), draft)
        except OSError as error:
            raise MindloadError(f"Cannot write {out}: {error.strerror}. Choose another --out.") from None
    if found.errors:
        raise click.exceptions.Exit(1)
