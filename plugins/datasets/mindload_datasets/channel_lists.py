"""A file that lists a study's channels in order, as datasets of plain arrays come with."""

from __future__ import annotations

import re
from pathlib import Path

from mindload import MindloadError
from mindload.lazy import mne

from .tables import TABLE_SUFFIXES, rows_of

MONTAGE_SUFFIXES = (".loc", ".locs", ".eloc", ".sfp", ".elc", ".bvef")
LIST_SUFFIXES = (*TABLE_SUFFIXES, *MONTAGE_SUFFIXES)
_HEADER = re.compile(r"((ch|channel|electrode)[\s_]?)?(name|label)s?|channels?|electrodes?|sites?", re.I)


def channels_in(file: Path) -> tuple[str, ...]:
    """From one row or one column of names, from a table's column `name`, or from a file of positions."""
    if file.suffix.lower() in MONTAGE_SUFFIXES:
        try:
            return tuple(mne.channels.read_custom_montage(file, verbose="error").ch_names)
        except Exception as error:  # each format fails in its own way
            raise MindloadError(f"Cannot read the channels in {file}: {error}. List them one to a line.") from None
    rows = [cells for _, cells in rows_of(file)]
    if len(rows) == 1:
        return tuple(rows[0])
    width = max(map(len, rows))
    columns = list(zip(*(cells + [""] * (width - len(cells)) for cells in rows), strict=True))
    named = [column[1:] for column in columns if _HEADER.fullmatch(column[0])]
    words = [column for column in named or columns if any(re.match("[A-Za-z]", cell) for cell in column[1:])]
    if len(words) != 1:
        raise MindloadError(f"It is unclear which column of {file} names the channels. Call it 'name'.")
    return words[0]
