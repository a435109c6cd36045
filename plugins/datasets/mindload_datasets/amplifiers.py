"""EDF, BDF, BrainVision and FIF through MNE, with the checks for truncation that it leaves to a warning or omits."""

from __future__ import annotations

import re
import warnings
from functools import partial
from pathlib import Path, PureWindowsPath

from mindload import MindloadError
from mindload.lazy import mne, np

from .stored import CUT_SHORT, REPLACE, Reading, Stored

_MNE_EDF_SCALES = {"uV": 1e-6, "µV": 1e-6, "\x83\xcaV": 1e-6, "mV": 1e-3}  # MNE takes any other spelling as volts
_BRAINVISION_BYTES = {"INT_16": 2, "INT_32": 4, "IEEE_FLOAT_32": 4}


def read_edf(file: Path, reading: Reading) -> Stored:
    with file.open("rb") as opened:
        head = opened.read(256).decode("latin-1").replace("\0", " ")
        count = int(head[252:]) if head[252:].strip().isdecimal() else 0
        fields = opened.read(256 * count).decode("latin-1").replace("\0", " ")
    if not count or len(fields) < 256 * count:
        raise MindloadError(f"{CUT_SHORT} within its header, or is no EDF or BDF file. {REPLACE}")

    def field(offset: int, width: int) -> list[str]:
        return [fields[offset * count + n * width :][:width].strip() for n in range(count)]

    is_signal = [not label.endswith("DF Annotations") for label in field(0, 16)]
    sizes = (3 if head[0] == "\xff" else 2) * np.array(field(216, 8), int)
    stated, present = int(head[236:244]), (file.stat().st_size - 256 * (count + 1)) // sizes.sum()
    if present < max(stated, 1):  # a recorder that was not stopped states -1
        raise MindloadError(f"{CUT_SHORT}: it holds {present} of its {stated} records. {REPLACE}")
    if head[192:197].endswith("DF+D") and not all(is_signal):
        records = np.memmap(file, "u1", "r", 256 * (count + 1), (present, sizes.sum()))
        stamps = records[:, sizes[: is_signal.index(False)].sum() :][:, :32]
        onsets = [float(stamp.tobytes().partition(b"\x14")[0]) for stamp in stamps]
        if not np.allclose(np.diff(onsets), float(head[244:252]), atol=0.002):
            raise MindloadError("it is a discontinuous EDF+ file with pauses. Export each part as a file of its own")
    # MNE resamples slower channels piece by piece, with artefacts at the seams, unless it loads them whole.
    mixed = len(set(sizes[is_signal])) > 1
    reader = partial(mne.io.read_raw_bdf if head[0] == "\xff" else mne.io.read_raw_edf, preload=mixed)
    try:
        raw = reader(file)
    except Exception as error:
        if "latin1" not in str(error):
            raise
        raw = reader(file, encoding="latin1")
    units = [unit for unit, kept in zip(field(96, 8), is_signal, strict=True) if kept]
    return Stored(raw, np.array([_MNE_EDF_SCALES.get(unit, 1.0) for unit in units]), units)


def read_brainvision(file: Path, reading: Reading) -> Stored:
    header, (_, samples, *marks) = _brainvision_header(file), brainvision_files(file)
    for part in (samples, *marks):
        if not part.exists():
            raise MindloadError(f"its part {part} is missing. Restore it")
    if f"ch{header.get('numberofchannels')}" not in header:
        raise MindloadError(f"{CUT_SHORT}, or is no BrainVision header. {REPLACE}")
    overrides = {"data_fname": samples.absolute(), "marker_fname": marks[0].absolute() if marks else False}
    marked = marks[0].read_text("latin-1") if marks else ""
    last_line = marked.rpartition("\n")[2].strip()
    if marks and ("[marker infos]" not in marked.lower() or not re.fullmatch(r"(Mk\d+=([^,]*,){4}.*)?", last_line)):
        raise MindloadError(f"its part {marks[0]} was cut short. {REPLACE}")
    # The header need not state a length, so the markers and whole samples are the other witnesses.
    positions = [int(found) for found in re.findall(r"^Mk\d+=[^,]*,[^,]*,(\d+)", marked, re.M)]
    if width := _BRAINVISION_BYTES.get(header.get("binaryformat", "")):
        present, rest = divmod(samples.stat().st_size, width * int(header["numberofchannels"]))
        slack = 1 + 1e5 / float(header["samplinginterval"])  # a last marker may follow the last sample by 0.1 s
        if rest or present < max(1, int(header.get("datapoints", 0)), max(positions, default=0) - slack):
            raise MindloadError(f"its part {samples} was cut short. {REPLACE}")
    raw = mne.io.read_raw_brainvision(file, overrides=overrides)
    return Stored(raw, np.array([channel["range"] for channel in raw.info["chs"]]))


def brainvision_files(file: Path) -> tuple[Path, ...]:
    """The header, the samples and the markers. Parts of the header's own name come first, as renaming leaves them."""
    header, parts = _brainvision_header(file), [file]
    for key, suffix in (("datafile", ".eeg"), ("markerfile", ".vmrk")):
        named = PureWindowsPath(header.get(key, "").replace("$b", file.stem))
        beside = file.with_suffix(named.suffix or suffix)
        if beside.exists() or named.name or key == "datafile":
            parts.append(file.parent / named.name if named.name and not beside.exists() else beside)
    return tuple(parts)


def _brainvision_header(file: Path) -> dict[str, str]:
    text = file.read_text("utf-8", "replace").partition("[Comment]")[0]
    return {key.lower(): value.strip() for key, value in re.findall(r"^(\w+)=(.*)", text, re.M)}


def read_fif(file: Path, reading: Reading) -> Stored:
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        raw = mne.io.read_raw_fif(file, verbose="warning")
    if any(re.search("Invalid tag|directory missing", str(warning.message)) for warning in said):
        raise MindloadError(f"{CUT_SHORT}. {REPLACE}")
    return Stored(raw, 1.0)


def fif_files(file: Path) -> tuple[Path, ...]:
    """With the further parts of a file that was split at 2 GB, under MNE's names or those of BIDS."""
    stem, dot, suffix = file.name.partition(".fif")
    pattern = re.sub(r"_split\\-0*1_", r"_split-\\d+_", re.escape(stem)) + rf"(-\d+)?{re.escape(dot + suffix)}"
    return file, *sorted(
        other for other in file.parent.iterdir() if other != file and re.fullmatch(pattern, other.name)
    )
