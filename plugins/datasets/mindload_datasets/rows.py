"""The rows that list recordings, whether they come from a table, a DataFrame or a pattern."""

from __future__ import annotations

import itertools
import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path

from mindload import MindloadError
from mindload.datasets import natural_order

from .markers import OVERLAP
from .origins import OnDisk, Origin
from .stored import marker_text
from .tables import Row, folded

COLUMNS = ("file", "subject", "label", "session", "onset", "duration", "end", "events", "units", "rate")
REQUIRED = ("file", "subject")
SYNONYMS = {
    **{name: name for name in COLUMNS},
    **dict.fromkeys(("filename", "file_name", "path"), "file"),
    **dict.fromkeys(("subject_id", "participant", "participant_id"), "subject"),
    "condition": "label",
    "start": "onset",
    "stop": "end",
}


@dataclass(frozen=True)
class MadeRow(Row):
    """A row that no file holds. Its `file` only says which folder relative paths start from."""

    title: str = ""  # for messages
    origin: Origin | None = None  # if its cell `file` need not be looked up

    @property
    def place(self) -> str:
        return self.title

    def __str__(self) -> str:
        return self.title


def check_rows(table: str, rows: Sequence[Row]) -> None:
    """Refuse a table without rows, with a misspelt column, or with a row that names no file or subject."""
    if not rows:
        raise MindloadError(f"{table} lists no recording. Add a row for each under its header.")
    absent = [name for name in COLUMNS if name not in rows[0].cells]
    for name in rows[0].cells:
        # Ignoring a misspelt `onset`, or one in milliseconds, would give a whole file the label of a part.
        timed = [known for known in ("onset", "duration") if known in absent and name.startswith(f"{known}_")]
        swapped = [known for known in absent if sorted(known) == sorted(name) and known[0] == name[0]]
        meant = timed or swapped or get_close_matches(name, absent, n=1, cutoff=0.82)
        if meant and name not in COLUMNS:
            unit = " and give it in seconds" if timed else ""
            raise MindloadError(f"{table} has a column '{name}'. Call it '{meant[0]}'{unit}, or something unlike it.")
    for row, column in itertools.product(rows, REQUIRED):
        if not row[column]:
            raise MindloadError(f"{row}: its {column} is empty. Fill it in, or delete the row.")


def origin_of(row: Row) -> Origin:
    if isinstance(row, MadeRow) and row.origin:
        return row.origin
    return OnDisk(located(row, "file"))


def interval(row: Row) -> tuple[float, float]:
    """The start and end of a row's span, in seconds."""
    onset, duration, end = row.number("onset"), row.number("duration"), row.number("end")
    if onset is None and row["onset"] and (duration is not None or end is not None):
        raise MindloadError(f"{row}: its onset is '{row['onset']}'. Give it in seconds, or delete the row.")
    start = onset or 0.0
    if duration is not None and end is not None and abs(start + duration - end) > OVERLAP:
        raise MindloadError(f"{row}: its onset, duration and end disagree. Correct them, or empty one.")
    if duration is not None:
        end = start + duration
    elif end is None:
        end = math.inf
    if not 0 <= start < end:
        raise MindloadError(f"{row}: a span needs an onset of 0 s or more and a duration above 0. Correct it.")
    return start, end


def located(row: Row, column: str) -> Path:
    """A path as it was typed, also on Windows, where slashes lean the other way and letter case does not count."""
    typed = os.path.expanduser(row[column].replace("\\", "/"))  # noqa: PTH111 (Path's raises for a name such as ~x)
    path = Path(os.path.normpath(row.file.parent / typed))
    if is_there(path):
        return path
    found = Path(path.anchor)
    for part in path.parts[1:]:
        alike = []
        if not is_there(found / part) and is_there(found) and found.is_dir():
            alike = _names_in(found, found.stat().st_mtime_ns).get(folded(part), [])
        found /= alike[0] if len(alike) == 1 else part
    return found


def is_there(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 (Path's raises for a name that is too long)


@lru_cache(256)
def _names_in(folder: Path, version: int) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for path in folder.iterdir():
        names.setdefault(folded(path.name), []).append(path.name)
    return names


def spellings(rows: Iterable[Row], column: str) -> dict[str, str]:
    """One spelling for `S1` and `s1`: as two subjects, one person would be in both the training and the test set."""
    first: dict[object, tuple[str, Row]] = {}
    found = {}
    for row in rows:
        text = marker_text(row[column])
        spelling, earlier = first.setdefault(natural_order(folded(text)), (text, row))
        if folded(spelling) != folded(text):
            raise MindloadError(
                f"{row}: is the {column} '{text}' the same as '{spelling}' of {earlier.place}? Spell them alike, "
                "or clearly apart."
            )
        found[row[column]] = spelling
    return found
