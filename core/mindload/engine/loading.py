"""Reading a recording, with errors that name its file."""

from __future__ import annotations

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from ..datasets import Recording
from ..errors import MindloadError, log
from ..lazy import mne
from ..signals import Signal

_heard: ContextVar[list[str] | None] = ContextVar("heard", default=None)


@contextmanager
def heard() -> Iterator[list[str]]:
    """Collect mindload's warnings in place of showing them, so that results can keep them. Repeats count once."""
    notes: list[str] = []
    token = _heard.set(notes)
    try:
        yield notes
    finally:
        _heard.reset(token)
        notes[:] = dict.fromkeys(notes)


def _is_shown(record: logging.LogRecord) -> bool:
    notes = _heard.get()
    if notes is None or record.levelno < logging.WARNING:
        return True
    notes.append(record.getMessage())
    return False


log.addFilter(_is_shown)


class Loaded(NamedTuple):
    """A recording's raw EEG, and what else its file tells."""

    signal: Signal
    started: float | None  # the clock at its first sample, in POSIX seconds
    has_ecg: bool
    notes: tuple[str, ...]  # what its reader warned of


def load(recording: Recording, mains: float) -> Loaded:
    """Read a recording. `mains` is in Hz."""
    spans = tuple((span.start, span.end) for span in recording.spans)
    with _reading(recording), heard() as notes:
        raw = recording.load()
        signal = Signal.from_raw(raw, mains=mains, spans=spans)
    if not signal.channels:
        raise MindloadError(
            f"{_where(recording)} holds no EEG channel. Check its channel names and types, or leave it out."
        )
    date = raw.info["meas_date"]
    return Loaded(signal, date.timestamp() + raw.first_time if date else None, bool(_ecg_channels(raw)), tuple(notes))


def load_signal(recording: Recording, mains: float) -> Signal:
    """A recording's raw EEG in volts, with its spans but not their conditions. `mains` is in Hz."""
    loaded = load(recording, mains)
    for note in loaded.notes:
        log.warning("%s", note)
    return loaded.signal


def load_ecg(recording: Recording) -> Signal | None:
    """A recording's raw ECG, if it has one."""
    with _reading(recording), heard():  # all that there is to say was said when its EEG was read
        raw = recording.load()
        names = _ecg_channels(raw)
        return Signal(raw.get_data(names), float(raw.info["sfreq"]), tuple(names)) if names else None


def _ecg_channels(raw: mne.io.BaseRaw) -> list[str]:
    """Most formats keep no types, so a channel's name counts too."""
    kinds = zip(raw.ch_names, raw.get_channel_types(), strict=True)
    return [name for name, kind in kinds if kind == "ecg" or re.match("E[CK]G", name, re.IGNORECASE)]


@contextmanager
def _reading(recording: Recording) -> Iterator[None]:
    try:
        with mne.use_log_level("warning"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            # MNE only warns of an EDF file that was cut short.
            warnings.filterwarnings("error", "Number of records from the header does not match")
            yield
    except (MindloadError, MemoryError):
        raise
    except Exception as error:  # readers fail in many ways, and users need to know on which file
        cause = "it is shorter or longer than its header says" if isinstance(error, Warning) else str(error).rstrip(".")
        raise MindloadError(
            f"Cannot read {_where(recording)}: {cause}. Replace it with an intact copy, or leave it out."
        ) from error


def _where(recording: Recording) -> str:
    return str(recording.files[0]) if recording.files else recording.name
