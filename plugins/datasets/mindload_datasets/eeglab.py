"""EEGLAB's continuous .set files: MATLAB v5 or v7.3, with the samples inside or in an .fdt beside them."""

from __future__ import annotations

from pathlib import Path, PureWindowsPath
from typing import Any

from mindload import MindloadError
from mindload.lazy import mne, np

from .stored import CUT_SHORT, REPLACE, marker_text

_FIELDS = ("EEG", "srate", "nbchan", "pnts", "trials", "chanlocs", "event", "data")
_UNUSED = ["times", "icaact", "urevent", "urchanlocs", "etc", "reject", "stats", "history"]
_OTHER_TYPES = {"ecg": "ecg", "ekg": "ecg", "eog": "eog", "emg": "emg", "stim": "stim", "trig": "stim", "misc": "misc"}


def read_eeglab(file: Path) -> mne.io.BaseRaw:
    """In volts, with the events as annotations. Samples in an .fdt or a v7.3 file are read only when asked for."""
    from ._eeglab_raw import LazyRaw

    header, inside = _header(file)
    if int(header.get("trials", 1)) != 1:
        raise MindloadError(f"{file} holds epochs, not a continuous recording. Use the file from before epoching.")
    count, samples, rate = int(header["nbchan"]), int(header["pnts"]), float(header["srate"])
    locations = _records(header.get("chanlocs"), "labels") or [{"labels": f"EEG {n + 1}"} for n in range(count)]
    types = [_OTHER_TYPES.get(str(location.get("type")).strip().lower(), "eeg") for location in locations]
    info = mne.create_info([str(location["labels"]).strip() for location in locations], rate, types, verbose="error")
    if inside:
        raw = LazyRaw(info, samples, file, inside)
    elif isinstance(header["data"], str):
        fdt = _fdt(file, header["data"])
        if not fdt.exists():
            raise MindloadError(f"{fdt}, which holds the samples of {file.name}, is missing. Restore it.")
        if (size := fdt.stat().st_size) != (due := 4 * count * samples):
            cause = CUT_SHORT if size < due else "it belongs to another recording"
            raise MindloadError(f"{fdt} has {size:,} bytes where {file.name} states {due:,}: {cause}. {REPLACE}.")
        raw = LazyRaw(info, samples, fdt)
    else:
        raw = mne.io.RawArray(
            np.multiply(header["data"].reshape(count, samples), 1e-6, dtype=float), info, verbose="error"
        )
    events = [event for event in _records(header.get("event"), "latency") if _scalar(event["latency"]) is not None]
    texts = [marker_text(event.get("type", "")) for event in events]
    onsets = [max(0, (event["latency"] - 1) / rate) for event in events]
    # A boundary's duration is that of the stretch that was removed there.
    durations = [
        (text != "boundary") * (_scalar(e.get("duration")) or 0) / rate for e, text in zip(events, texts, strict=True)
    ]
    return raw.set_annotations(mne.Annotations(onsets, durations, texts), emit_warning=False, verbose="error")


def eeglab_files(file: Path) -> tuple[Path, ...]:
    """The .set file and, if it has one, its .fdt. The header is opened only if the names leave that in doubt."""
    if (beside := _fdt(file, "")).is_file():
        return file, beside
    if not any(file.parent.glob("*.[fF][dD][tT]")):
        return (file,)
    named = _header(file)[0].get("data")
    return (file, _fdt(file, named)) if isinstance(named, str) else (file,)


def _fdt(file: Path, named: str) -> Path:
    """The .fdt of the same name comes first: renaming a pair leaves the old name in the header."""
    candidates = [file.with_suffix(".fdt"), file.with_suffix(".FDT"), file.parent / PureWindowsPath(named).name]
    return next((found for found in candidates if found.is_file()), candidates[-1])


def _header(file: Path) -> tuple[dict[str, Any], str]:
    """The fields that matter. Samples inside a v7.3 file are left there, and their place in it is given."""
    import h5py
    from pymatreader import read_mat

    try:
        inside = ""
        if h5py.is_hdf5(file):
            with h5py.File(file) as opened:
                place = "EEG/data" if "EEG" in opened else "data"
                inside = place if opened[place].dtype.kind == "f" else ""
        wanted = [name for name in _FIELDS if not (inside and name == "data")]
        fields = read_mat(file, wanted, ignore_fields=_UNUSED + ["data"] * bool(inside))
        header = fields.get("EEG", fields)
        if lacking := {"srate", "nbchan", "pnts", *(() if inside else ("data",))} - header.keys():
            raise ValueError(f"it has no field '{min(lacking)}'")
    except MemoryError:
        raise
    except Exception as error:  # SciPy, zlib and HDF5 each have their own ways to fail
        raise MindloadError(f"Cannot read {file}: {CUT_SHORT}, or is no EEGLAB file ({error}). {REPLACE}.") from None
    return header, inside


def _records(struct: Any, key: str) -> list[dict[str, Any]]:
    """A MATLAB struct array, which arrives as a list per field or, with one element, as that element."""
    if not isinstance(struct, dict):
        return [record for record in struct if key in record] if isinstance(struct, list) else []
    if key not in struct:
        return []
    if not isinstance(struct[key], list | np.ndarray):
        return [struct]
    count = len(struct[key])
    columns = {
        name: cells for name, cells in struct.items() if isinstance(cells, list | np.ndarray) and len(cells) == count
    }
    return [{name: cells[place] for name, cells in columns.items()} for place in range(count)]


def _scalar(value: Any) -> float | None:
    return float(value) if isinstance(value, int | float | np.number) and np.isfinite(value) else None
