"""Text exports of Emotiv, OpenBCI and Muse, and any other table with a column per channel."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path

from mindload import Array, MindloadError
from mindload.lazy import np

from .stored import CUT_SHORT, Reading, Stored, agreed_rate, gridded_raw, level_changes, marker_text
from .tables import HEAD_LINES, MISSING, as_number, cells_of, separator_of
from .timing import places_by_counter, places_by_time
from .units import is_site

BLOCK_ROWS = 20_000
UNIX_SECONDS = 1.5e9  # the size of a Unix time in our decades
# Columns by their names in lower case, without punctuation and Emotiv's prefix; of several, the first here counts.
_TIME = ("timestamp", "timestamps", "time", "times", "timesec", "seconds", "timems", "timestampms", "unixtime")
_COUNTER = ("counter", "sampleindex")
_MARKER = re.compile(r"marker(\d|s|channel|valueint|hardware)?|elements|trigger|events?|stim")
_NUMBERED = re.compile(r"(exg|eeg|ch|chan|channel|e)[\s._]*(channel\s*)?\d+", re.I)
_CLOCK = re.compile(r"(?:(\d\d?):|^(?=\s*\d+:\d+[.,]))\s*(\d\d?):(\d\d(?:[.,]\d+)?)")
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
    layout = _layout(list(itertools.islice(cells_of(file, separator), HEAD_LINES)), reading)
    rows = itertools.dropwhile(lambda row: row[0] < layout.first_line, cells_of(file, separator))
    samples, times, counter, marks = _columns(_whole_rows(rows, layout), layout)
    # Mind Monitor gives each event a row of its own, without samples.
    is_sample = ~np.isnan(samples).all(axis=1) if times is not None or marks else np.ones(len(samples), bool)
    if (count := int(is_sample.sum())) < 2:
        raise MindloadError("it holds no samples. Replace it, or leave it out")
    if count < 0.98 * (due := layout.stated(r"\bsamples:\s*") or 0):
        raise MindloadError(
            f"{CUT_SHORT}: it holds {count:,} of the {due:,.0f} samples that its first line states. Replace it, or "
            "correct that number if you removed rows"
        )
    places, fitted = np.arange(count) if counter is None else places_by_counter(counter[is_sample]), np.nan
    if times is not None:
        seconds = _seconds(times[is_sample], layout.names[layout.columns(_TIME)[0]])
        places, fitted = places_by_time(seconds, places) if np.isfinite(seconds).all() else (places, fitted)
    stated = layout.stated(r"sampl(?:ing|e)[ _]?(?:rate)?\s*[:=]\s*(?:eeg_)?")
    rate = agreed_rate(file.name, reading.rate, stated, fitted)
    markers = [marker for levels in marks for marker in level_changes(levels[is_sample], places, rate)]
    following = places[np.minimum(np.cumsum(is_sample), count - 1)] / rate
    for levels in marks:
        markers += [
            (following[row], 0.0, marker_text(levels[row])) for row in np.flatnonzero(~is_sample & (levels != ""))
        ]
    channels, units = zip(*layout.signals.values(), strict=True)
    return Stored(gridded_raw(samples[is_sample], places, rate, channels, markers), 1.0, units)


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
    for is_channel in (is_site, _NUMBERED.fullmatch):
        if len(found := {column: parts for column, parts in parsed.items() if is_channel(parts[0])}) >= 2:
            return found
    return {}


def _whole_rows(rows: Iterable[tuple[int, list[str]]], layout: _Layout) -> Iterator[tuple[int, list[str]]]:
    """The rows, padded to the header's width. Cells beyond it would shift the columns, and a short last row is torn."""
    width, needed = len(layout.names), max(layout.signals) + 1
    line, length, shortest = 0, 0, 0
    for line, cells in rows:
        shortest, length = min(shortest or length, length), len(cells)
        if length > width and layout.strict and any(map(str.strip, cells[width:])):
            raise MindloadError(
                f"line {line} has {length} cells, and the header {width}. If commas are both its separator and its "
                "decimal mark, export it again with semicolons or decimal points"
            )
        if length < needed and cells[-1].strip() and not cells[-1].strip().startswith("/"):
            raise MindloadError(
                f"{CUT_SHORT} or is damaged: line {line} is incomplete. Replace it, or delete that line"
            )
        yield line, cells if length >= width else cells + [""] * (width - length)
    if length < shortest:
        raise MindloadError(f"{CUT_SHORT}: line {line} is incomplete. Replace it, or delete that line")


def _columns(
    rows: Iterator[tuple[int, list[str]]], layout: _Layout
) -> tuple[Array, Array | None, Array | None, list[Array]]:
    """The samples (rows, channels), the times and counter if there are any, and each marker column's text."""
    time, counter, marker = layout.columns(_TIME), layout.columns(_COUNTER), layout.columns(_MARKER)
    count, wanted = len(layout.signals), [*layout.signals, *time, *counter, *marker]
    pick, blocks, is_clock = itemgetter(*wanted, 0), [], False
    picked = ((line, pick(cells)) for line, cells in rows)
    while block := list(itertools.islice(picked, BLOCK_ROWS)):
        lines, chosen = zip(*block, strict=True)
        cells = np.array(chosen, object)
        converted = [_numbers(cells[:, :count], lines)]
        for place, column in enumerate(wanted[count:], count):
            if column in marker:
                converted.append(np.char.strip(cells[:, place].astype(str)))
            elif column in time and (is_clock := is_clock or any(":" in cell for cell in cells[:50, place])):
                converted.append(_clock_times(cells[:, place], lines))
            else:
                converted.append(_numbers(cells[:, [place]], lines)[:, 0])
        blocks.append(converted)
    samples, *rest = (np.concatenate(parts) for parts in zip(*blocks, strict=True))
    if is_clock and (known := np.isfinite(rest[0])).any():
        period = 3600 if rest[0][known].max() < 3600 else 86400
        rest[0][known] = UNIX_SECONDS + np.unwrap(rest[0][known], period=period)
    return samples, rest.pop(0) if time else None, rest.pop(0) if counter else None, rest


def _numbers(cells: Array, lines: Sequence[int]) -> Array:
    try:
        return cells.astype(float)
    except ValueError:
        texts = np.char.strip(cells.astype(np.dtypes.StringDType()))
    # Beside decimal points, a comma can only be grouping thousands.
    mark = "." if (np.strings.find(texts, ".") >= 0).any() else ","
    texts = np.strings.replace(np.strings.replace(texts, mark, "."), "−", "-")
    texts[np.isin(np.strings.lower(texts), np.array(list(MISSING), texts.dtype))] = "nan"
    try:
        return texts.astype(float)
    except ValueError:
        row, column = next(
            place for place, text in np.ndenumerate(texts) if "," in text or (text != "nan" and as_number(text) is None)
        )
        raise MindloadError(
            f"line {lines[row]} has '{str(cells[row, column]).strip()[:40]}' where a number belongs. Write numbers with one "
            "decimal mark and no thousands separator, and keep other text above the header"
        ) from None


def _clock_times(cells: Array, lines: Sequence[int]) -> Array:
    """Seconds since midnight, however the date is written; or within the hour, as in a spreadsheet's 56:05.4."""
    found = [_CLOCK.search(cell) for cell in cells]
    for row in (row for row, cell in enumerate(cells) if ":" not in cell and cell.strip()):
        raise MindloadError(f"line {lines[row]} has '{cells[row][:40]}' where a time belongs. Delete that line")
    parts = [[float(part.replace(",", ".")) for part in m.groups("0")] if m else [np.nan] * 3 for m in found]
    return np.array(parts) @ [3600, 60, 1]


def _seconds(times: Array, name: str) -> Array:
    """Unix times show their unit by their size. Others are seconds or milliseconds, by their step or their name."""
    known = np.isfinite(times)
    if known.mean() < 0.9:
        return times
    times = np.interp(np.arange(len(times)), np.flatnonzero(known), times[known])
    if (middle := np.median(times)) > UNIX_SECONDS / 3:
        return times / 1000 ** round(np.log10(middle / UNIX_SECONDS) / 3)
    step = np.median(np.diff(times))
    if re.search(r"[\W_]ms\W?$", name.lower()) or 1.5 < step < 30:
        return times / 1000
    return times * np.nan if step == 1 else times  # a step of 1 may be a second, a millisecond or a sample
