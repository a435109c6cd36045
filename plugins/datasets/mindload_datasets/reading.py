"""Reading one recording of any supported format into an MNE Raw, in volts."""

from __future__ import annotations

import re
import tempfile
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from mindload import MindloadError, free_bytes
from mindload.lazy import mne, np

from .arrays import read_arrays
from .brainvision import brainvision_files, read_brainvision
from .caps import named_channels
from .edf import read_edf
from .eeglab import eeglab_files, read_set
from .exports import read_export
from .fif import fif_files, is_later_part, read_fif
from .losses import with_losses_marked
from .stored import REPLACE, Reading, Stored, annotated, declared_scales, unreadable
from .units import VOLTS, amplitude, refuse_implausible, scalp_rows
from .vendors import FOLDERS, VENDORS, read_vendor, vendor_files, vendor_of
from .xdf import read_xdf

__all__ = ["Reading", "read_raw"]

SPLICE = re.compile(r"(edge |status/)?boundary|new segment/.*", re.I)  # where a pause or a stretch was cut out
_TEXT = (".csv", ".tsv", ".txt")
_HEADERS = {".vmrk": ".vhdr", ".fdt": ".set", ".dap": ".dat", ".dpa": ".cdt", ".head": ".data", ".21e": ".EEG"}


def read_raw(file: str | Path, reading: Reading = Reading()) -> mne.io.BaseRaw:  # noqa: B008 (it is frozen)
    """Read a recording in any supported format.

    Parameters
    ----------
    file : str or Path
        The file or, for MFF, the folder.
    reading : Reading
        What the file does not say about itself.

    Returns
    -------
    mne.io.Raw
        In volts, with its markers as annotations. Gaps are NaN; they and splices are marked BAD.

    Raises
    ------
    MindloadError
        For a missing or truncated file, or an amplitude that no EEG has.
    """
    file = Path(file)
    stored = open_stored(file, reading)
    with naming(file):
        return in_volts(stored, reading)


def is_recording(path: str | Path) -> bool:
    """Whether a path names a recording in a format that `read_raw` reads.

    Parts that belong to another file (.vmrk, .fdt, the later parts of a split FIF file) and hidden files are none. A
    recording may be a folder, as MFF is. Text is not looked into, so a table of ratings passes for a text export.
    """
    path = Path(path)
    suffix = _suffix(path)
    if path.name.startswith(".") or suffix not in READERS or path.is_dir() != (suffix in FOLDERS):
        return False
    if suffix in VENDORS:
        return vendor_of(path) is not None
    return not (READERS[suffix] is read_fif and is_later_part(path))


def source_files(file: str | Path) -> tuple[Path, ...]:
    """The files that reading a recording opens. For a folder such as MFF, those within it."""
    file = Path(file)
    companions = _COMPANIONS.get(READERS.get(_suffix(file)))
    if not companions or not file.exists() or not (file.is_file() or is_recording(file)):
        return (file,)
    with naming(file):
        return companions(file)


def open_stored(file: Path, reading: Reading) -> Stored:
    """The file as its format's reader gives it, before units and names are settled."""
    suffix = _suffix(file)
    if file.is_dir() and suffix not in FOLDERS:
        raise MindloadError(f"{file} is a folder. Name the recordings in it.")
    if suffix not in READERS:
        other = f"Export it as EDF, or as another of these: {' '.join(READERS)}."
        remedy = f"Name its {_HEADERS[suffix]} file." if suffix in _HEADERS else other
        raise MindloadError(f"{file} is in none of the formats that mindload reads. {remedy}")
    if not file.exists():
        raise MindloadError(f"{file} is missing. Restore it, or leave it out.")
    with naming(file):
        if file.is_file() and not file.stat().st_size:
            raise MindloadError(f"it is empty. {REPLACE}")
        stored = READERS[suffix](file, reading)
        return stored if suffix == ".zip" or stored.epochs else with_losses_marked(stored, file)


def in_volts(stored: Stored, reading: Reading) -> mne.io.BaseRaw:
    """The recording in volts, under the names that `channels` gives, and with its splices marked bad."""
    raw = stored.raw
    eeg = mne.pick_types(raw.info, eeg=True, exclude=())
    if not len(eeg):
        kinds = ", ".join(dict.fromkeys(raw.get_channel_types()))
        raise MindloadError(f"it holds no EEG channel, only {kinds}. Save it with the type EEG, or leave it out")
    applied = np.broadcast_to(stored.applied, len(raw.ch_names))
    true = declared_scales(stored.declared) if len(stored.declared) else applied
    if reading.units != "auto":
        true = np.full(len(applied), VOLTS[reading.units])
    factors = (true / applied)[eeg]
    for factor in np.unique(factors[~np.isclose(factors, 1)]):
        raw.load_data().apply_function(lambda data, by=factor: data * by, eeg[factors == factor])
    if not stored.named:
        names = [raw.ch_names[pick] for pick in eeg]
        raw.rename_channels(dict(zip(names, named_channels(names, reading.channels), strict=True)))
    scalp = eeg[scalp_rows([raw.ch_names[pick] for pick in eeg])]
    volts = amplitude(partial(raw.get_data, scalp, verbose="error"), raw.n_times, raw.info["sfreq"])
    refuse_implausible(volts, float(np.median(true[scalp])))
    marks = zip(raw.annotations.onset - raw.first_time, raw.annotations.description, strict=True)
    return annotated(raw, [(onset, 0.0, "BAD_splice") for onset, text in marks if SPLICE.fullmatch(text) and onset > 0])


@contextmanager
def naming(file: Path) -> Iterator[None]:
    """Quieten the libraries, and put the file's name on whatever goes wrong."""
    try:
        with mne.use_log_level("error"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except MemoryError:
        raise
    except MindloadError as error:
        if file.name in str(error) and str(file.parent) in str(error):
            raise
        message = str(error) if str(error).endswith((".", "?")) else f"{error}."
        raise MindloadError(f"Cannot use {file}: {message}") from None
    except Exception as error:  # each library has its own ways to fail
        raise unreadable(file, error) from error


def _suffix(file: Path) -> str:
    name = file.name.lower()
    return name[-7:] if name.endswith((".fif.gz", ".xdf.gz")) else file.suffix.lower()


def _read_zip(file: Path, reading: Reading) -> Stored:
    """The one recording in an archive. The readers need real files, so it is unpacked while it is read."""
    if not zipfile.is_zipfile(file):
        raise MindloadError(f"it is not a whole zip file. {REPLACE}")
    with tempfile.TemporaryDirectory(prefix="mindload-") as scratch, zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > free_bytes(Path(scratch)):
            raise MindloadError(f"there is no room to unpack it in {tempfile.gettempdir()}. Set TMPDIR elsewhere")
        archive.extractall(scratch)
        found = sorted(path for path in Path(scratch).rglob("*") if is_recording(path) and _suffix(path) != ".zip")
        found = [path for path in found if _suffix(path) not in _TEXT] or found  # beside another format, text is a note
        if len(found) != 1:
            names = ", ".join(path.name for path in found[:5]) or "none"
            raise MindloadError(f"it should hold one recording, but holds {names}. Unpack it, and name the recordings")
        try:
            stored = open_stored(found[0], reading)
        except MindloadError as error:
            raise MindloadError(str(error).replace(scratch, str(file))) from None
        stored.raw.load_data()
        return stored


READERS: dict[str, Callable[[Path, Reading], Stored]] = {
    **dict.fromkeys((".edf", ".bdf"), read_edf),
    **dict.fromkeys((".vhdr", ".ahdr"), read_brainvision),
    ".set": read_set,
    **dict.fromkeys((".fif", ".fif.gz"), read_fif),
    **dict.fromkeys((".xdf", ".xdfz", ".xdf.gz"), read_xdf),
    **dict.fromkeys(_TEXT, read_export),
    **dict.fromkeys((".mat", ".npy", ".npz"), read_arrays),
    ".zip": _read_zip,
    **dict.fromkeys(VENDORS, read_vendor),
}
_COMPANIONS: dict[object, Callable[[Path], tuple[Path, ...]]] = {
    read_brainvision: brainvision_files,
    read_set: eeglab_files,
    read_fif: fif_files,
    read_vendor: vendor_files,
}
