"""The columns of a long text file, as numbers, clock times and texts."""

from __future__ import annotations

import csv
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from mindload import Array, MindloadError
from mindload.lazy import np, pd

from .stored import CUT_SHORT
from .tables import MISSING

BLOCK_ROWS = 100_000
LARGEST = 1e30
UNIX_SECONDS = 1.5e9  # the size of a Unix time in our decades
_CLOCK = r"(?:(?P<hours>\d\d?):)?(?P<minutes>\d\d?):(?P<seconds>\d\d(?:[.,]\d+)?)"
_MORE_CELLS = (
    "If a column has no name, add one to the header, such as Marker0 for markers. If commas are both its separator "
    "and its decimal mark, export it again with decimal points"
)


def read_columns(
    file: Path, separator: str, first_line: int, widths: Sequence[int], named: int | None, wanted: Sequence[int]
) -> pd.DataFrame:
    """The wanted columns from a line on, indexed by line, without empty rows.

    `widths` are the first rows' numbers of cells. Past the `named` columns, if that is given, all must be empty.
    """
    _refuse_torn_end(file, separator, min(widths))
    blocks = []
    for block in _blocks(file, separator, first_line, max(*widths, named or 0, *(column + 1 for column in wanted))):
        beyond = block.iloc[:, named:].notna().any(axis=1)
        if named and beyond.any():
            raise MindloadError(f"line {beyond.idxmax()} has more cells than the header. {_MORE_CELLS}")
        blocks.append(block[list(wanted)].dropna(how="all"))
    return pd.concat(blocks)


def _blocks(file: Path, separator: str, first_line: int, width: int) -> Iterator[pd.DataFrame]:
    with file.open(encoding="utf-8-sig") as opened:
        for _ in itertools.islice(opened, first_line - 1):
            pass
        try:
            for block in pd.read_csv(
                opened,
                sep=r"\s+" if separator == " " else separator,
                names=range(width + 1),
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,  # a row of NaN is a lost sample, and an empty row is none
                na_values=[""],
                low_memory=False,
                chunksize=BLOCK_ROWS,
            ):
                yield block.set_axis(block.index + first_line)
        except UnicodeDecodeError:
            raise MindloadError("it is not UTF-8 text. Save it as 'CSV UTF-8'") from None
        except pd.errors.ParserError as error:
            line = re.search(r"fields in line (\d+)", str(error))
            if not line:
                raise MindloadError("a quotation mark in it is never closed. Remove that") from None
            raise MindloadError(f"line {int(line[1]) + first_line - 1} has too many cells. {_MORE_CELLS}") from None


def _refuse_torn_end(file: Path, separator: str, width: int) -> None:
    with file.open("rb") as opened:
        opened.seek(max(0, file.stat().st_size - 65536))
        lines = [line.strip(" ") for line in opened.read().decode("utf-8", "replace").splitlines()[::-1]]
    filled = (line for line in lines if line.strip(separator + '," '))
    if len(next(csv.reader(filled, delimiter=separator, skipinitialspace=True), ())) < width:
        raise MindloadError(f"{CUT_SHORT}: its last line is incomplete. Replace it, or delete that line")


def numbers(column: pd.Series) -> Array:
    """With NaN for an empty cell. Beside decimal points, a comma could only be grouping thousands, and is refused."""
    if pd.api.types.is_numeric_dtype(column):
        return _finite(column.to_numpy(float))
    texts = column.astype("str").str.strip().str.replace("−", "-").replace("", None)
    pointed = texts if texts.str.contains(".", regex=False).any() else texts.str.replace(",", ".")
    values = pd.to_numeric(pointed, errors="coerce")
    wrong = values.isna() & texts.notna() & ~texts.str.lower().isin(MISSING)
    if wrong.any():
        raise MindloadError(
            f"line {wrong.idxmax()} has '{texts[wrong.idxmax()][:40]}' where a number belongs. Write numbers with one "
            "decimal mark and no thousands separator, and keep other text above the header"
        )
    return _finite(values.to_numpy(float))


def _finite(values: Array) -> Array:
    """Infinity, or a number near it, is how some programs write a lost value."""
    return np.where(np.abs(values) < LARGEST, values, np.nan)


def times(column: pd.Series) -> Array:
    """Numbers as they are. Clock times get the size of Unix seconds, however their date is written."""
    import pyarrow

    if pd.api.types.is_numeric_dtype(column):
        return numbers(column)
    texts = column.astype("str")
    is_clock = texts.str.contains(":")
    if not is_clock.any():
        return numbers(column)
    wrong = texts.notna() & ~is_clock
    if wrong.any():
        raise MindloadError(f"line {wrong.idxmax()} has '{texts[wrong.idxmax()][:40]}' where a time belongs. Delete it")
    parts = texts.str.replace(",", ".").astype(pd.ArrowDtype(pyarrow.string())).str.extract(_CLOCK)
    hours, minutes, seconds = parts.replace("", None).astype("double[pyarrow]").to_numpy(float, na_value=np.nan).T
    # A spreadsheet leaves 56:05.4 of a time, or 14:56, which is of no use.
    within_hour = np.isnan(hours).all()
    if within_hour:
        hours = np.full(len(hours), 0 if (seconds % 1 > 0).any() else np.nan)
    clock = 3600 * hours + 60 * minutes + seconds
    known = np.isfinite(clock)
    clock[known] = np.unwrap(clock[known], period=3600 if within_hour else 86400)
    return UNIX_SECONDS + clock


def levels(column: pd.Series) -> Array:
    """A marker column, as numbers with zero for an empty cell, or else as texts."""
    if pd.api.types.is_numeric_dtype(column):
        return column.fillna(0).to_numpy()
    return column.astype("str").str.strip().fillna("").to_numpy(object)
