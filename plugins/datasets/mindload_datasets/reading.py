"""Reading one recording of any supported format into an MNE Raw, in volts."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from mindload import MindloadError
from mindload.lazy import mne, np

from .amplifiers import brainvision_files, fif_files, read_brainvision, read_edf, read_fif
from .arrays import read_arrays
from .caps import named_channels
from .eeglab import eeglab_files, read_eeglab
from .exports import read_export
from .stored import REPLACE, Reading, Stored, annotated, declared_scales
from .units import VOLTS, raw_amplitude, refuse_implausible, scalp_picks
from .xdf import read_xdf

__all__ = [
    "READERS",
    "SPLICE",
    "Reading",
    "in_volts",
    "is_recording",
    "naming",
    "open_stored",
    "read_raw",
    "source_files",
]

READERS: dict[str, Callable[[Path, Reading], Stored]] = {
    ".edf": read_edf,
    ".bdf": read_edf,
    ".vhdr": read_brainvision,
    ".set": lambda file, _: Stored(read_eeglab(file), 1e-6),
    ".fif": read_fif,
    ".fif.gz": read_fif,
    ".xdf": read_xdf,
    ".csv": read_export,
    ".tsv": read_export,
    ".txt": read_export,
    ".mat": read_arrays,
    ".npy": read_arrays,
    ".npz": read_arrays,
}
_COMPANIONS = {".vhdr": brainvision_files, ".set": eeglab_files, ".fif": fif_files, ".fif.gz": fif_files}
_HEADERS = {".eeg": ".vhdr", ".vmrk": ".vhdr", ".fdt": ".set"}
SPLICE = re.compile(r"(edge |status/)?boundary|new segment/.*", re.I)  # where a pause or a stretch was cut out


def read_raw(file: str | Path, reading: Reading = Reading()) -> mne.io.BaseRaw:  # noqa: B008 (it is frozen)
    """A recording in volts, with its markers as annotations. Gaps are NaN; they and splices are marked BAD.

    A missing or truncated file, or an amplitude that no EEG has, raises a `MindloadError` that names the file.
    """
    stored = open_stored(file := Path(file), reading)
    with naming(file):
        return in_volts(stored, reading)


def is_recording(path: str | Path) -> bool:
    """Whether a path names a recording in a format that `read_raw` reads.

    Parts that belong to another file (.vmrk, .fdt, the later parts of a split FIF file) and hidden files are none. A
    recording may be a folder, as MFF is. The content is not checked, so a table of ratings passes for a text export.
    """
    path = Path(path)
    return not path.name.startswith(".") and _suffix(path) in READERS and not path.is_dir()


def open_stored(file: Path, reading: Reading) -> Stored:
    """The file as its format's reader gives it, before units and names are settled."""
    if file.is_dir():
        raise MindloadError(f"{file} is a folder. Name the recordings in it.")
    if (suffix := _suffix(file)) not in READERS:
        remedy = f"Name its {_HEADERS[suffix]} file." if suffix in _HEADERS else f"These are: {' '.join(READERS)}."
        raise MindloadError(f"{file} is in none of the formats that mindload reads. {remedy}")
    if not file.is_file():
        raise MindloadError(f"{file} is missing. Restore it, or leave it out.")
    with naming(file):
        return READERS[suffix](file, reading)


def in_volts(stored: Stored, reading: Reading) -> mne.io.BaseRaw:
    raw = stored.raw
    applied = np.broadcast_to(stored.applied, len(raw.ch_names))
    true = declared_scales(stored.declared) if len(stored.declared) else applied
    true = true if reading.units == "auto" else np.full(len(applied), VOLTS[reading.units])
    if not len(eeg := mne.pick_types(raw.info, eeg=True, exclude=())):
        raise MindloadError("it holds no EEG channel. Check its channel types, or leave it out")
    factors = (true / applied)[eeg]
    for factor in np.unique(factors[~np.isclose(factors, 1)]):
        raw.load_data().apply_function(lambda data, by=factor: data * by, eeg[factors == factor])
    scale = float(np.median(true[scalp_picks(raw)]))
    _name_channels(raw, [raw.ch_names[pick] for pick in eeg], reading.channels)
    refuse_implausible(raw_amplitude(raw), scale)
    marks = zip(raw.annotations.onset - raw.first_time, raw.annotations.description, strict=True)
    return annotated(raw, [(onset, 0.0, "BAD_splice") for onset, text in marks if SPLICE.fullmatch(text) and onset > 0])


def source_files(file: str | Path) -> tuple[Path, ...]:
    """The file, and the others that reading it opens."""
    companions = _COMPANIONS.get(_suffix(file := Path(file)))
    return companions(file) if companions and file.is_file() else (file,)


def _suffix(file: Path) -> str:
    return ".fif.gz" if file.name.lower().endswith(".fif.gz") else file.suffix.lower()


def _name_channels(raw: mne.io.BaseRaw, names: list[str], channels: Sequence[str]) -> None:
    used = [site for site in channels if site not in ("", "-")]
    if names != used:  # a text file without a header was read by this very list
        raw.rename_channels(dict(zip(names, named_channels(names, channels), strict=True)))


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
        raise MindloadError(f"Cannot use {file}: {str(error).rstrip('.')}{'.' * (str(error)[-1] != '?')}") from None
    except Exception as error:  # readers fail in many ways on a damaged file
        cause = f"{type(error).__name__}: {str(error).rstrip('.')}"
        raise MindloadError(f"Cannot use {file}: it was cut short or is damaged ({cause}). {REPLACE}.") from error
