"""Ratings and other columns that travel with the recordings: from their own table, or from one that is joined on."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from mindload import MindloadError
from mindload.datasets import natural_order
from mindload.errors import log, some

from .labels import plain
from .rows import SYNONYMS
from .tables import Row, read_table

Columns: TypeAlias = dict[str, float | str]
KEYS = ("file", "subject", "session", "label")


def other_columns(rows: Sequence[Row], known: Collection[str]) -> dict[int, Columns]:
    """By each row's `id`, its filled cells outside the known columns. A column holds numbers only if all of it does."""
    found: dict[int, Columns] = {id(row): {} for row in rows}
    for name in rows[0].cells if rows else ():
        if name not in known:
            filled = [row for row in rows if row.text(name)]
            for row, value in zip(filled, _values(filled, name), strict=True):
                found[id(row)][name] = value
    return found


def _values(rows: Sequence[Row], name: str) -> Sequence[float | str]:
    texts = [row[name] for row in rows]
    if any(re.fullmatch(r"0\d+|\d{16,}", text) for text in texts):  # codes, which a number would not keep
        return texts
    numbers, problems = [], []
    for row in rows:
        try:
            numbers.append(row.number(name) or 0.0)
        except MindloadError as error:
            problems.append(error)
    if problems and len(numbers) >= len(problems):
        log.warning("%s Until then, that column is kept as text.", problems[0])
    return texts if problems else numbers


class Info:
    """A table whose rows belong to recordings by whichever of file, subject, session and label both have.

    `fields` are further columns to join on. With `may_label`, its labels serve recordings that have none.
    """

    def __init__(self, file: Path, listed: Sequence[Row], fields: Collection[str], may_label: bool) -> None:
        self.file, self._listed = file, listed
        rows = read_table(file, (), {name: key for name, key in SYNONYMS.items() if key in KEYS})
        if not rows:
            raise MindloadError(f"{file} has a header and no rows. Fill it in, or leave `info` out.")
        ours = {*listed[0].cells, "label"}
        self.keys = [name for name in rows[0].cells if name in ours and (name in KEYS or name in fields)]
        if not self.keys:
            raise MindloadError(
                f"{file} has no column that tells whose its rows are: it has {some(list(rows[0].cells))}. Call one "
                f"{' or '.join(name for name in KEYS if name in ours)}."
            )
        self._readers = {name: _reader(name, rows, listed) for name in self.keys}
        others = [name for name in self.keys if name != "label"]
        is_unique = len({self._key(row.cells, others) for row in rows}) == len(rows)
        # One label per person would leave nothing to compare, so there the label says which markers a row is for.
        self.gives_labels = may_label and "label" in self.keys and others not in ([], ["subject"]) and is_unique
        if self.gives_labels:
            self.keys = others
        self._columns = other_columns(rows, (*self.keys, "label"))
        self._rows: dict[Hashable, Row] = {}
        for row in rows:
            first = self._rows.setdefault(self._key(row.cells, self.keys), row)
            if self._columns[id(first)] != self._columns[id(row)]:
                raise MindloadError(self._twice(row, first))
        self._used: set[int] = set()
        self._lacking: dict[str, dict[str, None]] = {}  # files, by label
        self._labels_found: set[str] = set()

    def labelled(self, row: Row) -> Row:
        """A row of the recordings, with the label that this table gives it, if it gives labels."""
        if not self.gives_labels:
            return row
        found = self._rows.get(self._key(row.cells, self.keys))
        return replace(row, cells={**row.cells, "label": found["label"] if found else ""})

    def columns(self, row: Row, label: str) -> Columns:
        """What it holds on a recording's stretch under this label."""
        key = self._key({**row.cells, "label": label}, self.keys)
        if key not in self._rows:
            self._lacking.setdefault(label, {})[row["file"]] = None
            return {}
        self._labels_found.add(label)
        self._used.add(id(self._rows[key]))
        return self._columns[id(self._rows[key])]

    def account(self) -> None:
        """After all recordings were looked up: say what found no partner, and refuse a table that suits none."""
        unused = [f"{row.place} {self._about(row)}" for row in self._rows.values() if id(row) not in self._used]
        absent = [label for label in self._lacking if label not in self._labels_found]
        files = (file for label, own in self._lacking.items() if label not in absent for file in own)
        lacking, name = list(dict.fromkeys(files)), self.file.name
        if self._lacking and not self._used:
            raise MindloadError(
                f"No row of {self.file} belongs to a recording. It has {some(unused, 2)}, and the first recording is "
                f"{self._about(self._listed[0])}. Spell them alike."
            )
        if unused:
            log.warning("Rows of %s that belong to no recording, %d in all: %s.", name, len(unused), some(unused, 4))
        if absent:
            log.warning("%s has no row for %s.", name, some(absent))
        if lacking:
            log.warning("Recordings that have no row in %s, %d in all: %s.", name, len(lacking), some(lacking, 4))

    def _key(self, cells: Mapping[str, str], keys: Sequence[str]) -> Hashable:
        return tuple(self._readers[name](cells.get(name, "")) for name in keys)

    def _about(self, row: Row) -> str:
        return "(" + ", ".join(f"{name} '{row[name]}'" for name in self.keys if name in row.cells) + ")"

    def _twice(self, row: Row, first: Row) -> str:
        unjoined = [name for name in KEYS if name not in (*self.keys, "label") and row[name] != first[name]]
        remedy = "Delete one, or call the column that tells them apart session or label"
        if unjoined:
            remedy = f"Give the recordings a {unjoined[0]} too, with {{{unjoined[0]}}} in the pattern or a column"
        return f"{row}: this row and {first.place} are both for {self._about(row)}. {remedy}."


def _reader(name: str, theirs: Sequence[Row], ours: Sequence[Row]) -> Callable[[str], Hashable]:
    """How a column is compared. Spreadsheets turn `01` into 1, and people type 1 for `S01`."""
    if name == "file":
        depth = min(len(_steps(row[name])) for row in (*theirs, *ours))
        return lambda text: _steps(text)[-depth:]
    sides = [{_spelling(row[name]) for row in rows if row[name]} for rows in (theirs, ours)]
    is_bare = any(side and all(key[::2] == ("", "") for key in side) for side in sides)
    is_numbered = all(len({key[1] for key in side if len(key) == 3}) == len(side) for side in sides)
    if name != "label" and is_bare and is_numbered:
        return lambda text: _spelling(text)[1:2]
    return _spelling


def _spelling(text: str) -> tuple[str | int, ...]:
    return natural_order(re.sub(r"[\s_-]+", " ", plain(text)))


def _steps(path: str) -> tuple[str, ...]:
    """The folders and the name in a path, without its suffix."""
    return tuple(re.split(r"[/\\]", re.sub(r"\.[a-z]\w{1,4}(\.gz)?$", "", plain(path))))
