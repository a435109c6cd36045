"""The report of a run: one page, with its figures as SVG and its tables as CSV and LaTeX."""

from __future__ import annotations

from pathlib import Path

import click

from mindload import MindloadError


def write_report(folder: str | Path, out: str | Path | None = None, overwrite: bool = False) -> Path:
    """Write report.html, figures/, tables/ and the methods from a results folder: into it, or into `out`.

    Without `overwrite`, files of those names with other content are refused in `out`, and moved aside in the results.
    """
    from .page import write  # listings import this package, and need none of that

    try:
        return write(Path(folder), Path(out or folder), overwrite)
    except OSError as error:
        raise MindloadError(
            f"Cannot write the report to {out or folder}: {error.strerror}. Choose another folder with --out."
        ) from None


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help="Write here instead of among the results.")
@click.option("--overwrite", is_flag=True, help="Replace files that have the names of the report's.")
def report(folder: Path, out: Path | None, overwrite: bool) -> None:
    """Rebuild the report, figures and tables of the results in DIR, without refitting."""
    click.echo(f"The report is {write_report(folder.parent if folder.is_file() else folder, out, overwrite)}")
