"""Which column of a text export holds what, by its header or by the shape of a known device's table."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from mindload import MindloadError

from .caps import UNUSED, refuse_repeats
from .sites import bank_socket, has_lettered_banks, parse_channel
from .tables import Lines, as_number

# Columns by their `column_key`; of several, the first here counts.
TIME = ("timestamp", "timestamps", "time", "times", "timesec", "seconds", "timems", "timestampms", "unixtime")
COUNTER = ("counter", "sampleindex")
MARKER = re.compile(r"marker(\d|s|channel|valueint|hardware)?|elements|trigger|events?|stim")
# BrainFlow's tables by their width: the columns of the EEG, and that of the packet counter.
BRAINFLOW = {
    7: (range(1, 5), 0),  # Muse 2016
    8: (range(1, 5), 0),  # Muse 2 and S
    12: (range(1, 9), 0),  # Crown; BrainBit uses the first four
    15: (range(1, 5), 0),  # Ganglion
    19: (range(8), 15),  # Unicorn
    24: (range(1, 9), 0),  # Cyton
    32: (range(1, 17), 0),  # Cyton with Daisy, and the synthetic board
    35: (range(1, 33), 0),  # FreeEEG32
}
_NUMBERED = re.compile(r"(exg|eeg|ch|chan|channel|e)[\s._]*(channel\s*)?\d+", re.I)
_NUMERAL = re.compile(r"[+−-]?[.,]?\d[\d.,\s]*(e[+-]?\d+)?|nan", re.I)
_CHANNEL = re.compile(r"(?:eeg\.|raw[_ ])?([^(\[]*)(?:[(\[](.*)[)\]])?", re.I)  # as in EEG.AF3, RAW_TP9 and Fz (mV)


@dataclass(frozen=True)
class Layout:
    first_line: int  # of the samples
    names: list[str]  # of the columns
    signals: dict[int, tuple[str, str]]  # by column, the channel and its unit
    preamble: str = ""  # all above the samples
    strict: bool = True  # whether `names` covers every column
    named: bool = False  # whether the channels' names are those of the `channels` setting

    def columns(self, matches: re.Pattern[str] | Sequence[str]) -> list[int]:
        keys = [column_key(name) for name in self.names]
        if isinstance(matches, re.Pattern):
            return [column for column, key in enumerate(keys) if matches.fullmatch(key)]
        return [keys.index(key) for key in matches if key in keys][:1]

    def stated(self, pattern: str) -> float | None:
        match = re.search(pattern + r"(\d+(?:\.\d+)?)", self.preamble, re.I)
        return float(match[1]) if match else None


def column_key(name: str) -> str:
    """In lower case, without punctuation and Emotiv's prefix."""
    return re.sub(r"^eeg\.|[\W_]", "", name.lower())


def layout_of(head: Lines, channels: Sequence[str]) -> Layout:
    """From a file's first rows, and the user's `channels`."""
    top = list(itertools.takewhile(lambda row: not _is_samples(row[1]), head))
    if len(top) == len(head):
        raise MindloadError("it has no rows of numbers near its top, so it is no EEG export, or it was cut short")
    preamble, rows = "\n".join(",".join(cells) for _, cells in top), head[len(top) :]
    layout = _by_header(top, rows)
    if layout is None and "openbci" in preamble.lower():
        layout = _old_openbci(rows, preamble)
    return replace(layout or _without_header(top, rows, channels), preamble=preamble)


def _is_samples(cells: list[str]) -> bool:
    filled = [cell.strip() for cell in cells if cell.strip()]
    return 2 * sum(bool(_NUMERAL.fullmatch(cell)) for cell in filled) > max(len(filled), 2)


def _by_header(top: Lines, rows: Lines) -> Layout | None:
    for line, cells in reversed(top):
        labels = re.search(r"labels:([^,;\t]*)", ",".join(cells), re.I)
        if labels:  # legacy Emotiv, whose counter is finer than its times
            cells = [name if "TIME" not in name.upper() else "" for name in labels[1].split()]
        names = [cell.strip().lstrip("%# ") for cell in cells]
        if names and column_key(names[-1]) == "rightaux":  # muse-lsl adds this column later, when it appends
            names.append("Marker0")
        signals = _signals(names)
        if signals:
            return Layout(rows[0][0] if labels else line + 1, names, signals)
    return None


def _old_openbci(rows: Lines, preamble: str) -> Layout:
    """An index, the channels, other sensors, and a time of day or a Unix time or both."""
    if len(rows) > 1 and not any(map(as_number, rows[0][1])):  # version 5 may have zeros for its columns' names
        rows = rows[1:]
    first_line, first = rows[0]
    stated = re.search(r"channels\s*=\s*(\d+)", preamble, re.I)
    count = int(stated[1]) if stated else next((n for n in (16, 8, 4) if n < len(first)), 0)
    if not 1 < count < len(first):
        raise MindloadError(f"its rows have {len(first)} cells, too few for its channels. Export it again")
    if not any("." in cell or "," in cell for _, cells in rows for cell in cells[1 : count + 1]):
        raise MindloadError("commas are both its separator and its decimal mark. Export it again with points")
    names = ["Sample Index", *(f"EXG Channel {n}" for n in range(count)), *[""] * (len(first) - count - 1)]
    clocks = [column for column, cell in enumerate(first) if ":" in cell]
    for column in [column for column in (*_unix_columns(rows), *clocks) if column > count][:1]:
        names[column] = "Timestamp"
    return Layout(first_line, names, _signals(names), strict=False)


def _without_header(top: Lines, rows: Lines, channels: Sequence[str]) -> Layout:
    numerals = [cell.strip() for cell in rows[0][1] if cell.strip()]
    has_index = not rows[0][1][0].strip()
    if len(rows) > 1 and numerals in ([str(n + start) for n in range(len(numerals))] for start in (0, 1)):
        rows = rows[1:]  # the columns' numbers, as pandas writes them
    first_line, width = rows[0][0], len(rows[0][1])
    unix = _unix_columns(rows)
    if unix == [width - 3] and not rows[0][1][-1].strip() and len(channels) != width:
        width -= 1  # a separator ends each line
    has_header = bool(top) and len(top[-1][1]) == width and all(map(str.strip, top[-1][1][1:]))
    names = [cell.strip() for cell in top[-1][1]] if has_header else [""] * width
    for column in [column for column in unix if column < width][:1]:
        names[column] = "Timestamp"
    eeg: Sequence[int] = []
    if unix == [width - 2] and not has_header:  # BrainFlow ends each row with the time and a marker
        names[-1] = "Marker"
        if width in BRAINFLOW and not has_index:
            eeg, counter = BRAINFLOW[width]
            names[counter] = "Counter"
    if len(channels) == width:
        return _as_listed(first_line, names, channels)
    if not eeg and len(channels) == 1:  # a cap
        eeg = [column for column, name in enumerate(names) if not _is_auxiliary(name)]
    if not eeg:
        raise MindloadError(
            f"no header names its channels. Add one, or list all its {width} columns in `channels`, with '-' for "
            "those that are no EEG"
        )
    return Layout(first_line, names, {column: (f"EEG {place + 1}", "") for place, column in enumerate(eeg)})


def _as_listed(first_line: int, names: list[str], channels: Sequence[str]) -> Layout:
    """`channels` names every column, and may call some `time`, `counter` or `marker`."""
    refuse_repeats(channels)
    names = [name if given in UNUSED else given for name, given in zip(names, channels, strict=True)]
    signals = {n: (name, "") for n, name in enumerate(channels) if name not in UNUSED and not _is_auxiliary(name)}
    if not signals:
        raise MindloadError("`channels` names none of its columns as a site. List the sites of its EEG")
    return Layout(first_line, names, signals, named=True)


def _is_auxiliary(name: str) -> bool:
    return column_key(name) in (*TIME, *COUNTER) or bool(MARKER.fullmatch(column_key(name)))


def _unix_columns(rows: Lines) -> list[int]:
    """Those that hold a Unix time of our decades, in seconds or milliseconds, that hardly moves."""
    found = []
    for column, cells in enumerate(zip(*(cells for _, cells in rows[:20]), strict=False)):
        values = [as_number(cell) or 0 for cell in cells if cell.strip()] or [0]
        seconds = [value / 1000 if value > 1e11 else value for value in values]
        if 1e9 < min(seconds) <= max(seconds) < min(4e9, min(seconds) + 3600):
            found.append(column)
    return found


def _signals(names: list[str]) -> dict[int, tuple[str, str]]:
    """The columns named as scalp sites or, without any, the numbered ones. `CQ_AF3` and `Alpha_TP9` are neither."""
    matches = {column: _CHANNEL.fullmatch(name) for column, name in enumerate(names)}
    parsed = {column: (match[1].strip(), match[2] or "") for column, match in matches.items() if match}
    lettered = has_lettered_banks([name for name, _ in parsed.values()])
    for is_channel in (bank_socket if lettered else lambda name: parse_channel(name)[0], _NUMBERED.fullmatch):
        found = {column: parts for column, parts in parsed.items() if is_channel(parts[0])}
        if len(found) >= 2:
            return found
    return {}
