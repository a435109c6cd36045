"""The EEGLAB files that MNE's reader does not suit.

It loads a v7.3 file whole, which takes 5 GB for two hours, and it fails on an event without a valid latency.
"""

from pathlib import Path
from typing import Any

import h5py
import mne
import numpy as np
from pymatreader import read_mat

_FIELDS = ["EEG", "srate", "nbchan", "pnts", "chanlocs", "event"]
_UNUSED = ["data", "times", "icaact", "urevent", "urchanlocs", "etc", "reject", "stats", "history"]
_OTHER_TYPES = {"ecg": "ecg", "ekg": "ecg", "eog": "eog", "emg": "emg", "stim": "stim", "trig": "stim", "misc": "misc"}


def samples_inside(file: Path) -> tuple[int, ...]:
    """The shape (samples, channels) of a continuous signal inside a v7.3 file. Empty for any other file."""
    if not h5py.is_hdf5(file):
        return ()
    with h5py.File(file) as opened:
        data = opened.get("EEG", opened)["data"]
        return tuple(data.shape) if data.dtype.kind == "f" and data.ndim == 2 else ()


def read_leniently(file: Path, fdt: Path) -> mne.io.RawArray:
    """From the samples, the channels' names and the valid events alone."""
    header = _header(file, [*_FIELDS, "data"], _UNUSED[1:])
    count = int(header["nbchan"])
    stored = header["data"]
    microvolts = np.fromfile(fdt, "<f4").reshape(-1, count).T if isinstance(stored, str) else stored.reshape(count, -1)
    if microvolts.shape[1] != int(header["pnts"]):
        raise ValueError(f"it has {microvolts.shape[1]} samples where its header states {int(header['pnts'])}")
    raw = mne.io.RawArray(np.multiply(microvolts, 1e-6, dtype=float), _info(header, count), verbose="error")
    _add_events(raw, header)
    return raw


class Hdf5Raw(mne.io.BaseRaw):  # type: ignore[misc]
    """Samples that stay in a v7.3 file until they are asked for."""

    def __init__(self, file: Path) -> None:
        header = _header(file, _FIELDS, _UNUSED)
        samples, count = samples_inside(file)
        info = _info(header, count)
        for channel in info["chs"]:
            channel["cal"] = 1e-6
        super().__init__(info, last_samps=[samples - 1], filenames=[file], verbose="error")
        _add_events(self, header)

    def _read_segment_file(self, data: Any, idx: Any, fi: int, start: int, stop: int, cals: Any, mult: Any) -> None:
        with h5py.File(self.filenames[fi]) as opened:
            block = opened.get("EEG", opened)["data"][start:stop]
        if mult is not None:
            data[:] = mult @ block.T[idx]
            return
        for first in range(0, len(block), 4096):  # transposing is several times faster within the processor's cache
            np.multiply(block[first : first + 4096].T[idx], cals, out=data[:, first : first + 4096])


def _header(file: Path, wanted: list[str], ignored: list[str]) -> Any:
    fields = read_mat(file, wanted, ignore_fields=ignored)
    return fields.get("EEG", fields)


def _info(header: dict[str, Any], count: int) -> mne.Info:
    names = [str(name).strip() for name in _column(header, "chanlocs", "labels")]
    types = [_OTHER_TYPES.get(str(kind).strip().lower(), "eeg") for kind in _column(header, "chanlocs", "type")]
    names = names or [f"EEG {place + 1}" for place in range(count)]
    return mne.create_info(names, float(header["srate"]), types or "eeg", verbose="error")


def _add_events(raw: mne.io.BaseRaw, header: dict[str, Any]) -> None:
    rate = raw.info["sfreq"]
    texts, latencies, lengths = (_column(header, "event", key) for key in ("type", "latency", "duration"))
    events = zip(texts, latencies, lengths or [0] * len(texts), strict=False)
    timed = [event for event in events if np.size(event[1]) == 1 and np.isfinite(event[1])]
    onsets = [max(0, (latency - 1) / rate) for _, latency, _ in timed]
    durations = [np.nansum(np.asarray(length, float)) / rate for *_, length in timed]
    raw.annotations.append(onsets, durations, [str(text) for text, *_ in timed])


def _column(header: dict[str, Any], struct: str, field: str) -> list[Any]:
    """A field of a MATLAB struct array, which arrives as a list or, with one element, as that element."""
    cells = header[struct].get(field, []) if isinstance(header.get(struct), dict) else []
    return list(cells) if isinstance(cells, list | np.ndarray) else [cells]
