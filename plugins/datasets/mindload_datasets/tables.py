"""Tables as people and spreadsheets save them: any common separator, titles, empty rows and decimal commas."""

from __future__ import annotations

import codecs
import csv
import io
import itertools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from mindload import MindloadError
from mindload.errors import log, some

from .workbooks import sheets_of

Lines: TypeAlias = list[tuple[int, list[str]]]  # rows of cells, each with its line number
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
MOST_BYTES = 50_000_000
HEAD_LINES = 200  # a header lies within this many lines of the top
MISSING = frozenset(("", "n/a", "na", "nan", "null"))
_SEPARATORS = "\t;|,"  # by precedence: a comma may be a decimal mark or part of a text
_NO_COMMENT = re.compile(r"#\d.*|#N/?[AV]|#[\w/¡¿]+[!?]|#{3,}")  # a numbered name, or a spreadsheet's error
_GROUPED = re.compile(r"[1-9]\d{0,2},\d{3}")
_NO_TABLE = "Save a spreadsheet as .xlsx or CSV. If it is a recording, give its folder."


def lines_of(file: Path) -> Iterator[str]:
    try:
        with file.open(encoding="utf-8-sig", newline="") as opened:
            yield from opened
    except UnicodeDecodeError:
        raise MindloadError(f"{file} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except OSError as error:
        raise MindloadError(f"Cannot read {file}: {error.strerror}. Restore the file, or leave it out.") from None


def separator_of(file: Path) -> str:
    """The separator that most of the first lines use. Failing that, columns are taken to be set off by spaces."""
    return _separator(lines_of(file))


def _separator(lines: Iterable[str]) -> str:
    head = [re.sub(r'"[^"]*"', "", line) for line in itertools.islice(lines, HEAD_LINES) if line.strip()]
    lines_with = Counter(mark for line in head for mark in _SEPARATORS if mark in line.strip(" "))
    most = max(lines_with.values(), default=0)
    common = (mark for mark in _SEPARATORS if lines_with[mark] > max(0.9 * most, len(head) / 20))
    return next(common, " ")


def cells_of(file: Path, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that holds anything, with its line number."""
    return _cells(file, lines_of(file), separator)


def _cells(file: Path, lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    lines = map(str.strip, lines) if separator == " " else lines
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        yield from ((reader.line_num, cells) for cells in reader if any(map(str.strip, cells)))
    except csv.Error as error:
        raise MindloadError(f"{file}, line {reader.line_num}: {error}. Check its quotation marks.") from None


def folded(text: str) -> str:
    """Text as it is compared: without letter case, and however a system composes its accents."""
    return unicodedata.normalize("NFKC", text).lower()


def as_number(text: str) -> float | None:
    """A finite number written with a decimal point or comma, or None."""
    match = re.fullmatch(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", folded(text).strip().replace("−", "-"))
    value = float(match[0].replace(",", ".")) if match else math.nan
    return value if math.isfinite(value) else None


@dataclass(frozen=True)
class Row:
    """A table's row: text by lower-case column name. An absent column reads as empty."""

    file: Path
    line: int
    cells: Mapping[str, str]
    thousands: str = ""  # the marks that may group digits in this table

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    @property
    def place(self) -> str:
        return f"line {self.line}"

    def __str__(self) -> str:
        return f"{self.file}, {self.place}"

    def text(self, column: str) -> str:
        """The cell, with `n/a` and the like as empty."""
        return "" if self[column].lower() in MISSING else self[column]

    def number(self, column: str) -> float | None:
        text = self.text(column)
        if not text:
            return None
        value = as_number(text)
        if value is None:
            raise MindloadError(f"{self}: the {column} '{text}' is not a number. Write it plainly, as in 90.5.")
        if self.thousands and re.fullmatch(rf"[1-9]\d{{0,2}}[{self.thousands}]\d{{3}}", text):
            raise MindloadError(
                f"{self}: the {column} '{text}' could be {value:g} or {value * 1000:g}. Write it without a thousands "
                "separator, and use one decimal mark throughout."
            )
        return value


def read_table(file: Path, required: Collection[str] = (), synonyms: Mapping[str, str] = {}) -> list[Row]:
    """The rows under the first line that names the required columns. A synonym stands in for an absent column."""
    sheets, separator = _sheets(file)
    rows, place = _sheet_meant(file, sheets, required, synonyms)
    (header_line, header), body = rows[place], rows[place + 1 :]
    names = column_names(header, synonyms)
    check_header(file, names, required, synonyms, f"line {header_line} reads: {', '.join(header)[:200]}")
    names = distinct(names)
    if separator:
        _check_quotes(file, rows[place:], separator)
    thousands = "," if separator in ("", ",") else _grouping_marks([cells for _, cells in body])
    table, commented = [], []
    for line, cells in body:
        if cells[0].startswith("#") and not _NO_COMMENT.fullmatch(cells[0]):
            if sum(map(bool, cells)) > 1:
                commented.append(str(line))
        elif any(cells[len(names) :]):
            remedy = f"Put quotes around a value that holds {separator!r}, and write decimals with a point"
            remedy = remedy if separator else "Give each column a name"
            raise MindloadError(f"{file}, line {line}: it has more cells than the header. {remedy}.")
        elif cells != header:
            filled = dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))
            table.append(Row(file, line, filled, thousands))
    if commented:
        log.warning("Lines of %s that start with # are left out: %s.", file, some(commented))
    return table


def rows_of(file: Path) -> Lines:
    """The rows of a table that need not have a header. Of a workbook, those of its first sheet."""
    return next(iter(_sheets(file)[0].values()))


def _sheets(file: Path) -> tuple[dict[str, Lines], str]:
    """By name, those that hold anything; and the separator, which a workbook lacks. Text is one sheet."""
    try:
        if file.stat().st_size > MOST_BYTES:
            raise MindloadError(f"{file} has over {MOST_BYTES // 10**6} MB, so it is no table. {_NO_TABLE}")
        content = file.read_bytes()
    except OSError as error:
        raise MindloadError(f"Cannot read {file}: {error.strerror}. Restore the file, or leave it out.") from None
    if file.suffix.lower() in (".xlsx", ".xlsm"):
        sheets, separator = sheets_of(file, content), ""
    else:
        lines = list(io.StringIO(_decoded(file, content), newline=""))
        separator = _separator(lines)
        rows = _cells(file, lines, separator)
        sheets = {"": [(line, [cell.strip() for cell in cells]) for line, cells in rows]}
    sheets = {name: rows for name, rows in sheets.items() if rows}
    if not sheets:
        raise MindloadError(f"{file} is empty. Restore it, or leave it out.")
    return sheets, separator


def _decoded(file: Path, content: bytes) -> str:
    """Excel writes Windows-1252 as 'CSV' and UTF-16 as 'Unicode Text'. Only the latter says what it is."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = content.decode("utf-16", "replace")
    else:
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = content.decode("cp1252", "replace")
    if "\0" in text:
        raise MindloadError(f"{file} is no table that mindload reads. {_NO_TABLE}")
    return text


def _sheet_meant(
    file: Path, sheets: dict[str, Lines], required: Collection[str], synonyms: Mapping[str, str]
) -> tuple[Lines, int]:
    """The rows of the sheet whose header suits best, and the place of that header among them."""
    merits, places = {}, {}
    for name, rows in sheets.items():
        headers = [set(column_names(cells, synonyms)) for _, cells in rows[:HEAD_LINES]]
        own = [(len(header & set(required)), len(header & set(synonyms.values()))) for header in headers]
        merits[name] = max(own)
        places[name] = own.index(merits[name])
    best = [name for name in sheets if merits[name] == max(merits.values())]
    if required and merits[best[0]][0] == len(required):
        best = [name for name in sheets if merits[name][0] == len(required)]
    if len(best) > 1 and any(merits[best[0]]):
        raise MindloadError(f"{file} has several sheets that could be meant: {some(best)}. Hide all but one.")
    return sheets[best[0]], places[best[0]]


def _grouping_marks(rows: list[list[str]]) -> str:
    """The marks that could group thousands in a table whose decimals may have commas."""
    with_comma = [cell for cells in rows for cell in cells if re.fullmatch(r"-?\d+,\d+", cell)]
    if not with_comma:
        return ""
    if not all(map(_GROUPED.fullmatch, with_comma)):
        return "."
    # Only where a whole column has three decimals does 1,200 show that it is no 1200.
    columns = [list(filter(as_number, column)) for column in itertools.zip_longest(*rows, fillvalue="")]
    is_mixed = any(0 < sum("," in cell for cell in column) < len(column) for column in columns)
    return ".," if is_mixed else "."


def _check_quotes(file: Path, rows: Lines, separator: str) -> None:
    """A quotation mark that is not closed would turn the next rows into a part of its cell."""
    least = max(1, len(rows[0][1]) - 2)  # separators in a row, which may leave its last cell out
    for line, cells in rows:
        later_lines = [text for cell in cells for text in cell.splitlines()[1:]]
        if any(text.count(separator) >= least for text in later_lines):
            raise MindloadError(
                f"{file}, up to line {line}: several rows lie within one pair of quotation marks. Close or remove the "
                "mark, or write that cell on one line."
            )


def distinct(names: list[str]) -> list[str]:
    """With a name for each column that has none, or that of an earlier one."""
    taken: dict[str, None] = {}
    for place, name in enumerate(names, 1):
        taken[name if name and name not in taken else f"{name or 'column'}:{place}"] = None
    return list(taken)


def check_header(
    table: object, names: list[str], required: Collection[str], synonyms: Mapping[str, str], found: str
) -> None:
    """Refuse a header that lacks a required column or repeats a known one. `found` says what it has instead."""
    lacking = [name for name in required if name not in names]
    if lacking:
        raise MindloadError(
            f"{table} has no column '{lacking[0]}'. Its header must name {', '.join(required)}, but {found}"
        )
    twice = [name for name in (*required, *synonyms.values()) if names.count(name) > 1]
    if twice:
        raise MindloadError(f"{table} has the column '{twice[0]}' twice. Keep one.")


def column_names(cells: list[str], synonyms: Mapping[str, str]) -> list[str]:
    """In lower case, and without a note that the unit is the second."""
    names = [
        re.sub(r"(?<![\s_])[\s_]*(\((s|secs?|seconds)\)|\[s\]|_s)$", "", cell.lower().lstrip("# ")) for cell in cells
    ]
    names = [re.sub(r"[\s-]+", "_", name) for name in names]
    for synonym, name in synonyms.items():
        if synonym in names and name not in names:
            names[names.index(synonym)] = name
    return names
