"""MNE's own format, continuous or in epochs."""

from __future__ import annotations

import re
import warnings
from pathlib import Path

from mindload import MindloadError
from mindload.lazy import mne

from .epoched import stored_epochs
from .stored import CUT_SHORT, REPLACE, Reading, Stored


def read_fif(file: Path, reading: Reading) -> Stored:
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        try:
            return Stored(mne.io.read_raw_fif(file, allow_maxshield="yes", verbose="warning"), 1.0)
        except ValueError as error:
            if "No raw data" not in str(error):
                raise
        finally:  # MNE only warns of a cut, and may or may not fail later
            if any(re.search("Invalid tag|directory missing", str(warning.message)) for warning in said):
                raise MindloadError(f"{CUT_SHORT}. {REPLACE}")
    content = mne.what(file)
    if content != "epochs":
        raise MindloadError(f"it holds neither a recording nor epochs (MNE says: {content}). Name the raw file")
    return stored_epochs(mne.read_epochs(file, proj=False), 1.0)


def fif_files(file: Path) -> tuple[Path, ...]:
    """With the further parts of a file that was split at 2 GB, under MNE's names or those of BIDS."""
    parts = [file]
    while True:
        following = _part(file, len(parts))
        if following == file or not following.is_file():
            return tuple(parts)
        parts.append(following)


def is_later_part(file: Path) -> bool:
    """Only the first part can tell `rest-1.fif`, its sequel, from a recording of that name."""
    first = file.with_name(re.sub(r"-\d+(?=\.fif)", "", file.name))
    if first == file or not first.is_file():
        return bool(re.search(r"_split-0*([2-9]|[1-9]\d+)_", file.name))
    try:
        return file.name in (part.name for part in mne.io.read_raw_fif(first, verbose="error").filenames)
    except Exception:  # which is reported when the first part is read
        return False


def _part(first: Path, place: int) -> Path:
    if "_split-01_" in first.name:
        return first.with_name(first.name.replace("_split-01_", f"_split-{place + 1:02}_"))
    return first.with_name(first.name.replace(".fif", f"-{place}.fif"))
