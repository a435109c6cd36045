"""Delimited text as people and spreadsheets save it: any common separator, titles, empty rows and decimal commas."""

from __future__ import annotations

import csv
import itertools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from mindload import MindloadError

HEAD_LINES = 200  # a header lies within this many lines of the top
MISSING = frozenset(("", "n/a", "na", "nan", "null"))
_SEPARATORS = "\t;|,"  # by precedence: a comma may be a decimal mark or part of a text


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
    head = [re.sub(r'"[^"]*"', "", line) for line in itertools.islice(lines_of(file), HEAD_LINES) if line.strip()]
    lines_with = Counter(mark for line in head for mark in _SEPARATORS if mark in line.strip(" "))
    most = max(lines_with.values(), default=0)
    common = (mark for mark in _SEPARATORS if lines_with[mark] > max(0.9 * most, len(head) / 20))
    return next(common, " ")


def cells_of(file: Path, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that holds anything, with its line number."""
    lines = map(str.strip, lines_of(file)) if separator == " " else lines_of(file)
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
    match = re.fullmatch(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", folded(text).strip().replace("−", "-"))
    value = float(match[0].replace(",", ".")) if match else math.nan
    return value if math.isfinite(value) else None


@dataclass(frozen=True)
class Row:
    """A table's row: text by lower-case column name. An absent column reads as empty."""

    file: Path
    line: int
    cells: Mapping[str, str]
    thousands: str = ""  # the mark that may group digits in this table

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
        if not (text := self.text(column)):
            return None
        if (value := as_number(text)) is None:
            raise MindloadError(f"{self}: the {column} '{text}' is not a number. Write it plainly, as in 90.5.")
        if self.thousands and re.fullmatch(rf"[1-9]\d{{0,2}}[{self.thousands}]\d{{3}}", text):
            raise MindloadError(
                f"{self}: the {column} '{text}' could be {value:g} or {value * 1000:g}. Write it without a thousands "
                "separator, and use one decimal mark throughout."
            )
        return value


def read_table(file: Path, required: Collection[str] = (), synonyms: Mapping[str, str] = {}) -> list[Row]:
    """The rows under the first line that names the required columns. A synonym stands in for an absent column."""
    separator = separator_of(file)
    rows = [(line, [cell.strip() for cell in cells]) for line, cells in cells_of(file, separator)]
    if not rows:
        raise MindloadError(f"{file} is empty. Restore it, or leave it out.")
    headers = [column_names(cells, synonyms) for _, cells in rows[:HEAD_LINES]]
    place = max(range(len(headers)), key=lambda place: (len(set(required) & set(headers[place])), -place))
    names, body = headers[place], rows[place + 1 :]
    check_header(file, names, required, synonyms, f"line {rows[place][0]} reads: {', '.join(rows[place][1])[:200]}")
    decimal_commas = any(re.fullmatch(r"-?\d+,\d+", cell) for _, cells in body for cell in cells)
    thousands = "," if separator == "," else "." * decimal_commas
    table = []
    for line, cells in body:
        if any(cells[len(names) :]):
            raise MindloadError(
                f"{file}, line {line}: it has more cells than the header. Put quotes around a value that holds "
                f"{separator!r}, and write decimals with a point."
            )
        if cells != rows[place][1] and not cells[0].startswith("#"):
            table.append(Row(file, line, dict.fromkeys(names, "") | dict(zip(names, cells, strict=False)), thousands))
    return table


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
    names = [re.sub(r"[\s_]*(\((s|secs?|seconds)\)|\[s\]|_s)$", "", cell.lower().lstrip("# ")) for cell in cells]
    names = [re.sub(r"[\s-]+", "_", name) for name in names]
    for synonym, name in synonyms.items():
        if synonym in names and name not in names:
            names[names.index(synonym)] = name
    return names
