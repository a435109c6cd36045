"""What every format's reader is given, and what it hands back."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from mindload import Array, MindloadError
from mindload.errors import log
from mindload.lazy import mne, np

from .timing import HIGHEST_RATE, nominal_rate, on_grid
from .units import VOLTS, checked_units, unit_named

SHORTEST_BLOCK = 0.5  # a marker that lasts fewer seconds is a pulse, and marks a moment
CUT_SHORT = "it was cut short"
REPLACE = "Replace it with an intact copy, or leave it out"
Mark = tuple[float, float, str]  # onset and duration in seconds, and text


@dataclass(frozen=True)
class Reading:
    """What a file does not say about itself, or says wrongly.

    Parameters
    ----------
    units : str
        What the stored numbers are in: "V", "mV", "uV" or "nV". "auto" trusts the file, or else takes µV.
    rate : float, optional
        The sampling rate in Hz of text files, arrays and XDF streams.
    channels : str or sequence of str
        The name of a cap, such as "biosemi128", or the sites in file order, with "-" for an unused input.
    stream : str
        The name of an XDF file's EEG stream.
    variable : str
        The array in a .mat or .npz file that holds several. A struct's field is written "session.eeg".
    """

    units: str = "auto"
    rate: float | None = None
    channels: Sequence[str] = ()
    stream: str = ""
    variable: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "units", checked_units(self.units))
        channels = [self.channels] if isinstance(self.channels, str) and self.channels else self.channels
        object.__setattr__(self, "channels", tuple(channels))


class Stored(NamedTuple):
    raw: mne.io.BaseRaw
    applied: Array | float  # by channel, the factor by which `raw` differs from the stored numbers
    declared: Sequence[str] = ()  # by channel, the file's word for its unit; if empty, `applied` stands
    named: bool = False  # whether the reader has applied `channels` itself
    epochs: Sequence[tuple[float, float]] = ()  # for a file of epochs, the start and end of each in seconds
    marker_problem: str = ""  # why it has no usable markers, though some were sent


def unreadable(file: Path, error: Exception) -> MindloadError:
    """For a library's failure, which does not tell a damaged file from one that the library does not know."""
    if isinstance(error, PermissionError):
        return MindloadError(f"You may not read {error.filename or file}. Ask for permission.")
    cause = " ".join(f"{type(error).__name__}: {error}".split()).rstrip(".")[:300]
    return MindloadError(
        f"Cannot use {file}: its reader stopped with '{cause}'. If the software that wrote it can open it, export it "
        "from there as EDF or BrainVision. If not, restore it from a copy, or leave it out."
    )


def declared_scales(words: Iterable[str]) -> Array:
    return np.array([VOLTS[unit_named(word) or "uV"] for word in words])


def agreed_rate(name: str, given: float | None, stated: float | None, fitted: float) -> float:
    """The user's rate, else the file's unless its timestamps contradict it, else that of the timestamps."""
    stated = stated if stated and 1 < stated < HIGHEST_RATE else None
    if given:
        own = stated or fitted
        if abs(own / given - 1) > 0.05:
            log.warning("%s is read at the %g Hz of `rate`, though it shows %.4g Hz itself.", name, given, own)
        return given
    if stated and not abs(fitted / stated - 1) > 0.05:
        return stated
    if np.isnan(fitted):
        raise MindloadError("it states no sampling rate and has no usable timestamps. Give the rate in Hz as `rate`")
    if fitted < 30:
        raise MindloadError(
            f"it has {fitted:.3g} rows a second, which is too few for raw EEG. Record every sample (in Mind Monitor, "
            "with the interval Constant), or set `rate` if the timestamps are wrong"
        )
    if stated:
        log.warning(
            "%s states %g Hz, but is read at the %.1f Hz of its timestamps. `rate` overrides.", name, stated, fitted
        )
    return nominal_rate(fitted)


def gridded_raw(
    samples: Array, places: Array, rate: float, channels: Sequence[str], markers: Iterable[Mark]
) -> mne.io.RawArray:
    """Rows of samples at their places. Gaps are NaN and marked bad. Markers are (onset, duration, text)."""
    raw = mne.io.RawArray(on_grid(samples, places, rate), mne.create_info(list(channels), rate, "eeg"))
    return annotated(raw, [*markers, *gap_marks(places, rate)])


def gap_marks(places: Array, rate: float) -> list[Mark]:
    steps = np.diff(places)
    return [((places[row] + 1) / rate, (steps[row] - 1) / rate, "BAD_gap") for row in np.flatnonzero(steps > 1)]


def splice_marks(samples: Array, rate: float) -> list[Mark]:
    """For interruptions of unknown length."""
    return [(sample / rate, 0.0, "BAD_splice") for sample in samples]


def blanked(raw: mne.io.BaseRaw, lost: Array) -> None:
    """Make gaps of the samples that a device made up. `lost` is a mask of shape (samples,)."""
    if lost.any():
        raw.load_data().apply_function(lambda data: np.where(lost, np.nan, data), "eeg")
        kept = np.flatnonzero(np.concatenate([[True], ~lost, [True]])) - 1
        annotated(raw, gap_marks(kept, raw.info["sfreq"]))


def annotations_of(notes: mne.Annotations, first_time: float = 0.0) -> list[Mark]:
    return list(zip(notes.onset - first_time, np.nan_to_num(notes.duration), notes.description, strict=True))


def annotated(raw: mne.io.BaseRaw, markers: Sequence[Mark]) -> mne.io.BaseRaw:
    """Add markers, whose onsets count from the first sample."""
    if markers:
        onsets, durations, texts = zip(*markers, strict=True)
        raw.annotations.append(np.array(onsets) + raw.first_time, durations, list(texts))
    return raw


def level_changes(levels: Array, places: Array, rate: float) -> list[Mark]:
    """Markers from a trigger channel or column: one wherever it takes a new value other than zero or nothing."""
    levels = idle_as_zero(levels)
    starts = np.flatnonzero(np.concatenate([[True], levels[1:] != levels[:-1]]))
    seconds = np.append(places[starts], places[-1] + 1) / rate
    texts = [marker_text(level) for level in levels[starts]]
    found = zip(seconds[:-1], np.diff(seconds), texts, strict=True)
    return [
        (onset, length * (length >= SHORTEST_BLOCK), text)
        for onset, length, text in found
        if text not in ("", "0", "nan")
    ]


def idle_as_zero(levels: Array) -> Array:
    """Some amplifiers send -1 between triggers."""
    is_idle = levels == -1
    return np.where(is_idle, 0, levels) if is_idle.mean() > 0.5 or is_idle[:1].any() else levels


def without_comment(text: str) -> str:
    """MNE exports bad stretches and boundaries to BrainVision as comments, and reads them back as `Comment/BAD_…`."""
    return re.sub(r"^Comment/(?=bad|(edge )?boundary$)", "", text, flags=re.I)


def marker_text(value: object) -> str:
    """A marker's code as text, the same for 1 and 1.0."""
    return re.sub(r"^(-?\d+)[.,]0*$", r"\1", str(value).strip())
