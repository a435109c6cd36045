"""Reading one recording of any supported format into an MNE Raw, in volts."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mindload import MindloadError
from mindload.lazy import mne, np

from .amplifiers import brainvision_files, fif_files, read_brainvision, read_edf, read_fif
from .eeglab import eeglab_files, read_eeglab
from .exports import read_export
from .stored import REPLACE, Reading, Stored, annotated, declared_scales
from .units import VOLTS, is_site, raw_amplitude, refuse_implausible, scalp_picks
from .xdf import read_xdf

__all__ = ["READERS", "SPLICE", "Reading", "in_volts", "naming", "open_stored", "read_raw", "source_files"]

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


def _name_channels(raw: mne.io.BaseRaw, names: list[str], sites: tuple[str, ...]) -> None:
    """A file that names its sites keeps them, so that one setting suits a table of mixed devices."""
    if not sites or sum(map(is_site, names)) >= 2:
        return
    if len(sites) != len(names):
        raise MindloadError(
            f"`channels` lists {len(sites)} sites for its {len(names)} channels ({', '.join(names)}). List one for "
            "each, with '-' for an unused one"
        )
    raw.rename_channels({name: site for name, site in zip(names, sites, strict=True) if site not in ("", "-")})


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
