"""The report of a run: one page, with its figures as SVG, PDF or PNG and its tables as CSV and LaTeX."""

from __future__ import annotations

from pathlib import Path

import click

from mindload import MindloadError

FORMATS = ("svg", "pdf", "png")


def write_report(
    folder: str | Path, out: str | Path | None = None, overwrite: bool = False, format: str = "svg"
) -> Path:
    """Write report.html, figures/, tables/ and the methods from stored results, without refitting.

    Parameters
    ----------
    folder : str or Path
        A results folder.
    out : str or Path, optional
        Where to write. By default, among the results.
    overwrite : bool
        Whether to replace files that have the report's names and other content. Otherwise they are refused in `out`,
        and moved aside among the results.
    format : {"svg", "pdf", "png"}
        Of the files in figures/, which are 180 mm wide. PNG has 300 dots per inch.

    Returns
    -------
    Path
        The page, report.html.
    """
    if format not in FORMATS:
        raise MindloadError(f"Figures cannot be written as '{format}'. Choose a format from {', '.join(FORMATS)}.")
    from .page import write  # listings import this package, and need none of that

    try:
        return write(Path(folder), Path(out or folder), overwrite, format)
    except OSError as error:
        raise MindloadError(
            f"Cannot write the report to {out or folder}: {error.strerror}. Choose another folder with --out."
        ) from None


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help="Write here instead of among the results.")
@click.option("--overwrite", is_flag=True, help="Replace files that have the names of the report's.")
@click.option("--format", type=click.Choice(FORMATS), default="svg", show_default=True, help="Of the figures.")
def report(folder: Path, out: Path | None, overwrite: bool, format: str) -> None:
    """Rebuild the report, figures and tables of the results in DIR, without refitting."""
    page = write_report(folder.parent if folder.is_file() else folder, out, overwrite, format)
    click.echo(f"The report is {page}")
