"""EEGLAB samples that stay on disk. MNE's own reader loads a v7.3 file whole, which takes 5 GB for two hours."""

from pathlib import Path
from typing import Any

import h5py
import mne
import numpy as np
from pymatreader import read_mat

_FIELDS = ["EEG", "srate", "chanlocs", "event"]
_UNUSED = ["data", "times", "icaact", "urevent", "urchanlocs", "etc", "reject", "stats", "history"]
_OTHER_TYPES = {"ecg": "ecg", "ekg": "ecg", "eog": "eog", "emg": "emg", "stim": "stim", "trig": "stim", "misc": "misc"}


def samples_inside(file: Path) -> tuple[int, ...]:
    """The shape (samples, channels) of a continuous signal inside a v7.3 file. Empty for any other file."""
    if not h5py.is_hdf5(file):
        return ()
    with h5py.File(file) as opened:
        data = opened.get("EEG", opened)["data"]
        return tuple(data.shape) if data.dtype.kind == "f" and data.ndim == 2 else ()


class Hdf5Raw(mne.io.BaseRaw):  # type: ignore[misc]
    def __init__(self, file: Path) -> None:
        fields = read_mat(file, _FIELDS, ignore_fields=_UNUSED)
        header = fields.get("EEG", fields)
        samples, count = samples_inside(file)
        names = [str(name).strip() for name in _column(header, "chanlocs", "labels")]
        types = [_OTHER_TYPES.get(str(kind).strip().lower(), "eeg") for kind in _column(header, "chanlocs", "type")]
        rate = float(header["srate"])
        info = mne.create_info(names or [f"EEG {n + 1}" for n in range(count)], rate, types or "eeg", verbose="error")
        for channel in info["chs"]:
            channel["cal"] = 1e-6
        super().__init__(info, last_samps=[samples - 1], filenames=[file], verbose="error")
        texts, latencies, lengths = (_column(header, "event", key) for key in ("type", "latency", "duration"))
        for text, latency, length in zip(texts, latencies, lengths or [0] * len(texts), strict=True):
            if np.size(latency) and np.isfinite(latency):
                self.annotations.append(max(0, (latency - 1) / rate), np.sum(length) / rate, str(text))

    def _read_segment_file(self, data: Any, idx: Any, fi: int, start: int, stop: int, cals: Any, mult: Any) -> None:
        with h5py.File(self.filenames[fi]) as opened:
            block = opened.get("EEG", opened)["data"][start:stop]
        if mult is not None:
            data[:] = mult @ block.T[idx]
            return
        for first in range(0, len(block), 4096):  # transposing is several times faster within the processor's cache
            np.multiply(block[first : first + 4096].T[idx], cals, out=data[:, first : first + 4096])


def _column(header: dict[str, Any], struct: str, field: str) -> list[Any]:
    """A field of a MATLAB struct array, which arrives as a list or, with one element, as that element."""
    cells = header[struct].get(field, []) if isinstance(header.get(struct), dict) else []
    return list(cells) if isinstance(cells, list | np.ndarray) else [cells]
