"""A pandas DataFrame as a table of recordings."""

from __future__ import annotations

import os
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mindload import MindloadError
from mindload.hashing import digest
from mindload.lazy import mne, pd

from .origins import HeldEpochs, HeldRaw, InMemory
from .rows import REQUIRED, SYNONYMS, MadeRow
from .tables import check_header, column_names, distinct

TITLE = "the DataFrame"


@dataclass(frozen=True)
class FrameRow(MadeRow):
    def __str__(self) -> str:
        return f"The DataFrame, {self.place}"


@dataclass(frozen=True)
class Frame:
    """The cells of a DataFrame as they were when it was given. Frames of the same content are equal."""

    fingerprint: str
    rows: tuple[FrameRow, ...] = field(compare=False, repr=False)
    order: tuple[str, ...] = field(compare=False)  # the labels from the lowest, if their column is ordered


def is_frame(value: object) -> bool:
    """Whether it is a DataFrame. None can exist before pandas is imported, which listings must not do."""
    return "pandas" in sys.modules and isinstance(value, pd.DataFrame)


def read_frame(table: pd.DataFrame) -> Frame:
    """As `read_table`, but the column `file` may hold MNE objects."""
    given = [(name, table.index.get_level_values(name)) for name in table.index.names if name and name not in table]
    given += table.items()
    names = column_names([str(name) for name, _ in given], SYNONYMS)
    check_header("The DataFrame", names, REQUIRED, SYNONYMS, f"it has: {', '.join(names)}")
    names = distinct(names)
    columns = {name: column for name, (_, column) in zip(names, given, strict=True)}
    files = list(columns["file"])
    held = _held(files)
    texts = {name: [_text(value) for value in column] for name, column in columns.items() if name != "file"}
    texts["file"] = [held[id(file)].name if id(file) in held else _text(file) for file in files]
    start = Path.cwd() / TITLE
    rows = tuple(
        FrameRow(start, place, {name: texts[name][place] for name in names}, "", f"row {place}", held.get(id(file)))
        for place, file in enumerate(files)
    )
    order = _order(columns["label"]) if "label" in columns else ()
    folder = str(Path.cwd()) if any(row.origin is None for row in rows) else ""
    return Frame(digest(texts, order, folder, [origin.fingerprint() for origin in held.values()]), rows, order)


def _held(cells: list[Any]) -> dict[int, InMemory]:
    """The MNE objects by their `id`. Each is named after its file if no other shares that, or else after its row."""
    first_rows: dict[int, int] = {}
    for place, cell in enumerate(cells):
        if isinstance(cell, mne.io.BaseRaw | mne.BaseEpochs):
            first_rows.setdefault(id(cell), place)
        elif not isinstance(cell, str | os.PathLike) and not _is_missing(cell):
            raise MindloadError(
                f"The DataFrame, row {place}: its file is of the type {type(cell).__name__}. Give a path, an MNE Raw "
                "or MNE Epochs. mne.io.RawArray makes a Raw of an array."
            )
    namesakes = Counter(_file_name(cell) for cell in {id(cell): cell for cell in cells}.values())
    held: dict[int, InMemory] = {}
    for key, place in first_rows.items():
        cell = cells[place]
        is_raw = isinstance(cell, mne.io.BaseRaw)
        name = _file_name(cell)
        if not name or namesakes[name] > 1:
            name = f"{'Raw' if is_raw else 'Epochs'} in row {place}"
        held[key] = HeldRaw(cell, name) if is_raw else HeldEpochs(cell, name)
    return held


def _file_name(cell: Any) -> str:
    file = cell.filenames[0] if isinstance(cell, mne.io.BaseRaw) else cell
    return Path(file).name if isinstance(file, str | os.PathLike) else ""


def _is_missing(value: Any) -> bool:
    return pd.api.types.is_scalar(value) and bool(pd.isna(value))


def _text(value: Any) -> str:
    return "" if _is_missing(value) else str(value).strip()


def _order(labels: Any) -> tuple[str, ...]:
    """An ordered categorical's labels. An unused one counts only where markers may still bring it."""
    if not getattr(labels.dtype, "ordered", False):
        return ()
    used = set(map(_text, labels))
    return tuple(label for label in map(_text, labels.dtype.categories) if label in used or "" in used)
