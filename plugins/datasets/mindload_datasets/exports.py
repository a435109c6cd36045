"""Text exports of Emotiv, OpenBCI, BrainFlow and Muse, and any other table with a column per channel."""

from __future__ import annotations

import itertools
import re
from pathlib import Path

from mindload import Array, MindloadError
from mindload.lazy import np, pd

from .columns import UNIX_SECONDS, levels, numbers, read_columns, times
from .layouts import COUNTER, MARKER, TIME, Layout, layout_of
from .stored import CUT_SHORT, Mark, Reading, Stored, agreed_rate, blanked, gridded_raw, level_changes, marker_text
from .tables import HEAD_LINES, cells_of, separator_of
from .timing import places_by_counter, places_by_time

_MADE_UP = {"interpolated": 1, "interpolate": 1, "validationindicator": 0}  # Emotiv's and Unicorn's flags for a loss


def read_export(file: Path, reading: Reading) -> Stored:
    layout, table = _table(file, reading)
    samples = np.column_stack([numbers(table[column]) for column in layout.signals])
    is_sample = table[list(layout.signals)].notna().any(axis=1).to_numpy()  # Mind Monitor's events have own rows
    _refuse_too_few(int(is_sample.sum()), layout.stated(r"\bsamples:\s*") or 0)
    places, fitted = _places(layout, table[is_sample])
    stated = layout.stated(r"sampl(?:ing|e)[ _]?(?:rate)?\s*[:=]\s*(?:eeg_)?")
    rate = agreed_rate(file.name, reading.rate, stated, fitted)
    marked = [levels(table[column]) for column in layout.columns(MARKER)]
    markers = [marker for column in marked for marker in _markers(column, is_sample, places, rate)]
    channels, units = zip(*layout.signals.values(), strict=True)
    twice = [name for name in channels if channels.count(name) > 1]
    if twice:
        raise MindloadError(f"it has two channels called '{twice[0]}'. Rename or remove one")
    raw = gridded_raw(samples[is_sample], places, rate, channels, markers)
    for name, flag in _MADE_UP.items():
        for column in layout.columns([name]):
            blanked(raw, np.isin(np.arange(raw.n_times), places[numbers(table[column])[is_sample] == flag]))
    return Stored(raw, 1.0, units, named=layout.named)


def _table(file: Path, reading: Reading) -> tuple[Layout, pd.DataFrame]:
    separator = separator_of(file)
    head = list(itertools.islice(cells_of(file, separator), HEAD_LINES))
    layout = layout_of(head, reading.channels)
    widths = [len(cells) for line, cells in head[:-1] if line >= layout.first_line] or [len(head[-1][1])]
    others = [column for names in (TIME, COUNTER, MARKER, list(_MADE_UP)) for column in layout.columns(names)]
    wanted = list(dict.fromkeys([*layout.signals, *others]))
    named = len(layout.names) if layout.strict else None
    return layout, read_columns(file, separator, layout.first_line, widths, named, wanted)


def _refuse_too_few(count: int, due: float) -> None:
    if count < 2:
        raise MindloadError("it holds no samples. Replace it, or leave it out")
    if count < 0.98 * due:
        raise MindloadError(
            f"{CUT_SHORT}: it holds {count:,} of the {due:,.0f} samples that its first line states. Replace it, or "
            "correct that number if you removed rows"
        )


def _places(layout: Layout, rows: pd.DataFrame) -> tuple[Array, float]:
    """Each row's place on the grid of samples, and the rate that the timestamps show, or NaN."""
    places = np.arange(len(rows))
    for column in layout.columns(COUNTER):
        places = places_by_counter(numbers(rows[column]))
    for column in layout.columns(TIME):
        seconds = _seconds(times(rows[column]), layout.names[column])
        if np.isfinite(seconds).all():
            return places_by_time(seconds, places)
    return places, np.nan


def _markers(column: Array, is_sample: Array, places: Array, rate: float) -> list[Mark]:
    """Those on rows of samples, and those on rows of their own, which count for the next sample."""
    own = np.flatnonzero(~is_sample & column.astype(bool))
    onsets = places[np.minimum(np.cumsum(is_sample)[own], len(places) - 1)] / rate
    alone = [(onset, 0.0, marker_text(text)) for onset, text in zip(onsets, column[own], strict=True)]
    return level_changes(column[is_sample], places, rate) + alone


def _seconds(stamps: Array, name: str) -> Array:
    """Unix times show their unit by their size. Others are seconds or milliseconds, by their step or their name."""
    known = np.isfinite(stamps)
    if known.mean() < 0.9:
        return stamps
    stamps = np.interp(np.arange(len(stamps)), np.flatnonzero(known), stamps[known])
    middle = np.median(stamps)
    if middle > UNIX_SECONDS / 3:
        return stamps / 1000 ** round(np.log10(middle / UNIX_SECONDS) / 3)
    step = np.median(np.diff(stamps))
    if re.search(r"[\W_]ms\W?$", name.lower()) or 1.5 < step < 30:
        return stamps / 1000
    return stamps * np.nan if step == 1 else stamps  # a step of 1 may be a second, a millisecond or a sample
