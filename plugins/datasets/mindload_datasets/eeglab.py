"""EEGLAB's .set files, through MNE. Those that its reader does not suit are left to `_eeglab_raw`."""

from __future__ import annotations

from pathlib import Path, PureWindowsPath

from mindload import MindloadError
from mindload.lazy import mne, np

from .epoched import stored_epochs
from .stored import CUT_SHORT, REPLACE, Reading, Stored, marker_text, unreadable


class _EpochsError(MindloadError):
    """The file holds epochs."""


def read_set(file: Path, reading: Reading) -> Stored:
    try:
        return Stored(read_eeglab(file), 1e-6)
    except _EpochsError:
        pass
    # MNE goes by the header's name for the samples, which after renaming may be another recording's.
    named, beside = _named_fdt(file), eeglab_files(file)[-1]
    if named and named.exists() and not named.samefile(beside):
        raise MindloadError(f"its samples could be {named.name} or {beside.name}. Move it away from the wrong one")
    return stored_epochs(mne.read_epochs_eeglab(file), 1e-6)


def read_eeglab(file: Path) -> mne.io.BaseRaw:
    """A continuous recording in volts, with the events as annotations. The samples are read only when asked for."""
    try:
        raw = _opened(file)
    except FileNotFoundError:
        raise MindloadError(f"{file.with_suffix('.fdt')}, which holds its samples, is missing. Restore it.") from None
    except MemoryError:
        raise
    except Exception as error:  # SciPy, zlib and HDF5 each have their own ways to fail
        if "number of trials" in str(error):
            raise _EpochsError(f"{file} holds epochs. Use the file from before epoching.") from None
        raise unreadable(file, error) from None
    if raw.filenames[0] and raw.filenames[0].suffix.lower() == ".fdt":
        fdt = eeglab_files(file)[-1]
        raw.filenames = [fdt]
        size, due = fdt.stat().st_size, 4 * len(raw.ch_names) * raw.n_times
        if size != due:
            cause = CUT_SHORT if size < due else "it belongs to another recording"
            raise MindloadError(f"{fdt} has {size:,} bytes where {file.name} states {due:,}: {cause}. {REPLACE}.")
    notes = raw.annotations
    texts = [marker_text(text) for text in notes.description]
    # A boundary's duration is that of the stretch that was removed there.
    durations = np.where(notes.description == "boundary", 0, np.nan_to_num(notes.duration))
    return raw.set_annotations(mne.Annotations(notes.onset, durations, texts), emit_warning=False, verbose="error")


def _opened(file: Path) -> mne.io.BaseRaw:
    from ._eeglab_raw import Hdf5Raw, read_leniently, samples_inside

    if samples_inside(file):
        return Hdf5Raw(file)
    try:
        return mne.io.read_raw_eeglab(file, verbose="error")
    except (ValueError, AttributeError, KeyError):  # over events or positions, which leave the signal whole
        return read_leniently(file, eeglab_files(file)[-1])


def eeglab_files(file: Path) -> tuple[Path, ...]:
    """The .set file and its .fdt, if any. One of the same name comes first, as renaming leaves the header's stale."""
    for beside in (file.with_suffix(".fdt"), file.with_suffix(".FDT")):
        if beside.is_file():
            return file, beside
    named = _named_fdt(file) if any(file.parent.glob("*.[fF][dD][tT]")) else None
    return (file, named) if named else (file,)


def _named_fdt(file: Path) -> Path | None:
    from pymatreader import read_mat

    from ._eeglab_raw import samples_inside

    try:
        fields = {} if samples_inside(file) else read_mat(file, ["EEG", "data"])
    except Exception:  # which is reported when the file is read
        return None
    named = fields.get("EEG", fields).get("data")
    return file.parent / PureWindowsPath(named).name if isinstance(named, str) else None
