"""Text exports of Emotiv, OpenBCI and Muse, and any other table with a column per channel."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mindload import Array, MindloadError
from mindload.lazy import np

from .columns import UNIX_SECONDS, levels, numbers, read_columns, times
from .sites import bank_socket, has_lettered_banks, parse_channel
from .stored import CUT_SHORT, Reading, Stored, agreed_rate, gridded_raw, level_changes, marker_text
from .tables import HEAD_LINES, as_number, cells_of, separator_of
from .timing import places_by_counter, places_by_time

# Columns by their names in lower case, without punctuation and Emotiv's prefix; of several, the first here counts.
_TIME = ("timestamp", "timestamps", "time", "times", "timesec", "seconds", "timems", "timestampms", "unixtime")
_COUNTER = ("counter", "sampleindex")
_MARKER = re.compile(r"marker(\d|s|channel|valueint|hardware)?|elements|trigger|events?|stim")
_NUMBERED = re.compile(r"(exg|eeg|ch|chan|channel|e)[\s._]*(channel\s*)?\d+", re.I)
_NUMERAL = re.compile(r"[+−-]?[.,]?\d[\d.,\s]*(e[+-]?\d+)?", re.I)
_CHANNEL = re.compile(r"(?:eeg\.|raw[_ ])?(.*?)\s*(?:[(\[](.*)[)\]])?", re.I)  # as in EEG.AF3, RAW_TP9 and Fz (mV)


@dataclass(frozen=True)
class _Layout:
    first_line: int  # of the samples
    names: list[str]  # of all columns
    signals: dict[int, tuple[str, str]]  # by column, the channel and its unit
    preamble: str  # all above the samples
    strict: bool  # whether `names` covers every column

    def columns(self, matches: re.Pattern[str] | Sequence[str]) -> list[int]:
        keys = [re.sub(r"^eeg\.|[\W_]", "", name.lower()) for name in self.names]
        if isinstance(matches, re.Pattern):
            return [column for column, key in enumerate(keys) if matches.fullmatch(key)]
        return [keys.index(key) for key in matches if key in keys][:1]

    def stated(self, pattern: str) -> float | None:
        match = re.search(pattern + r"(\d+(?:\.\d+)?)", self.preamble, re.I)
        return float(match[1]) if match else None


def read_export(file: Path, reading: Reading) -> Stored:
    separator = separator_of(file)
    head = list(itertools.islice(cells_of(file, separator), HEAD_LINES))
    layout = _layout(head, reading)
    time, counter, marks = layout.columns(_TIME), layout.columns(_COUNTER), layout.columns(_MARKER)
    widths = [len(cells) for line, cells in head[:-1] if line >= layout.first_line] or [len(head[-1][1])]
    named = len(layout.names) if layout.strict else None
    table = read_columns(file, separator, layout.first_line, widths, named, [*layout.signals, *time, *counter, *marks])
    samples = np.column_stack([numbers(table[column]) for column in layout.signals])
    is_sample = table[list(layout.signals)].notna().any(axis=1).to_numpy()  # Mind Monitor's events have own rows
    if (count := int(is_sample.sum())) < 2:
        raise MindloadError("it holds no samples. Replace it, or leave it out")
    if count < 0.98 * (due := layout.stated(r"\bsamples:\s*") or 0):
        raise MindloadError(
            f"{CUT_SHORT}: it holds {count:,} of the {due:,.0f} samples that its first line states. Replace it, or "
            "correct that number if you removed rows"
        )
    places, fitted = places_by_counter(numbers(table[counter[0]])[is_sample]) if counter else np.arange(count), np.nan
    if time and np.isfinite(seconds := _seconds(times(table[time[0]])[is_sample], layout.names[time[0]])).all():
        places, fitted = places_by_time(seconds, places)
    stated = layout.stated(r"sampl(?:ing|e)[ _]?(?:rate)?\s*[:=]\s*(?:eeg_)?")
    rate = agreed_rate(file.name, reading.rate, stated, fitted)
    markers = [marker for column in marks for marker in _markers(levels(table[column]), is_sample, places, rate)]
    channels, units = zip(*layout.signals.values(), strict=True)
    return Stored(gridded_raw(samples[is_sample], places, rate, channels, markers), 1.0, units)


def _markers(column: Array, is_sample: Array, places: Array, rate: float) -> list[tuple[float, float, str]]:
    """Those on rows of samples, and those on rows of their own, which count for the next sample."""
    own = np.flatnonzero(~is_sample & column.astype(bool))
    onsets = places[np.minimum(np.cumsum(is_sample)[own], len(places) - 1)] / rate
    alone = [(onset, 0.0, marker_text(text)) for onset, text in zip(onsets, column[own], strict=True)]
    return level_changes(column[is_sample], places, rate) + alone


def _layout(head: list[tuple[int, list[str]]], reading: Reading) -> _Layout:
    def is_samples(cells: list[str]) -> bool:
        filled = [cell for cell in cells if cell.strip()]
        return 2 * sum(bool(_NUMERAL.fullmatch(cell.strip())) for cell in filled) > max(len(filled), 2)

    top = list(itertools.takewhile(lambda row: not is_samples(row[1]), head))
    if len(top) == len(head):
        raise MindloadError("it has no rows of numbers near its top, so it is no EEG export, or it was cut short")
    preamble, (first_line, first) = "\n".join(",".join(cells) for _, cells in top), head[len(top)]
    for line, cells in reversed(top):
        if labels := re.search(r"labels:([^,;\t]*)", ",".join(cells), re.I):  # legacy Emotiv
            cells = [name if "TIME" not in name.upper() else "" for name in labels[1].split()]  # its counter is finer
        names = [cell.strip().lstrip("%# ") for cell in cells]
        if signals := _signals(names):
            return _Layout(first_line if labels else line + 1, names, signals, preamble, True)
    if "openbci" in preamble.lower():  # before version 5: index, channels, accelerometer, time of day, Unix time
        stated = re.search(r"channels\s*=\s*(\d+)", preamble, re.I)
        count = int(stated[1]) if stated else next((n for n in (16, 8, 4) if n < len(first)), 0)
        if not any("." in cell or "," in cell for _, cells in head[len(top) :] for cell in cells[1 : count + 1]):
            raise MindloadError("commas are both its separator and its decimal mark. Export it again with points")
        names = ["Sample Index", *(f"EXG Channel {n}" for n in range(count))]
        if (as_number(first[-1]) or 0) > 1e12:
            names += [*[""] * (len(first) - count - 2), "Timestamp"]
        return _Layout(first_line, names, _signals(names), preamble, False)
    if len(reading.channels) == 1:  # a cap
        names = [f"EEG {place + 1}" for place in range(len(first))]
        return _Layout(first_line, names, _signals(names), preamble, True)
    if len(reading.channels) != len(first):
        raise MindloadError(
            f"no header names its channels. Add one, or list all its {len(first)} columns in `channels`, with '-' for "
            "those that are no EEG"
        )
    signals = {column: (name, "") for column, name in enumerate(reading.channels) if name not in ("", "-")}
    return _Layout(first_line, list(reading.channels), signals, preamble, True)


def _signals(names: list[str]) -> dict[int, tuple[str, str]]:
    """The columns named as scalp sites or, without any, the numbered ones. `CQ_AF3` and `Alpha_TP9` are neither."""
    parsed = {column: (m[1], m[2] or "") for column, name in enumerate(names) if (m := _CHANNEL.fullmatch(name))}
    lettered = has_lettered_banks([name for name, _ in parsed.values()])
    for is_channel in (bank_socket if lettered else lambda name: parse_channel(name)[0], _NUMBERED.fullmatch):
        if len(found := {column: parts for column, parts in parsed.items() if is_channel(parts[0])}) >= 2:
            return found
    return {}


def _seconds(stamps: Array, name: str) -> Array:
    """Unix times show their unit by their size. Others are seconds or milliseconds, by their step or their name."""
    known = np.isfinite(stamps)
    if known.mean() < 0.9:
        return stamps
    stamps = np.interp(np.arange(len(stamps)), np.flatnonzero(known), stamps[known])
    if (middle := np.median(stamps)) > UNIX_SECONDS / 3:
        return stamps / 1000 ** round(np.log10(middle / UNIX_SECONDS) / 3)
    step = np.median(np.diff(stamps))
    if re.search(r"[\W_]ms\W?$", name.lower()) or 1.5 < step < 30:
        return stamps / 1000
    return stamps * np.nan if step == 1 else stamps  # a step of 1 may be a second, a millisecond or a sample
