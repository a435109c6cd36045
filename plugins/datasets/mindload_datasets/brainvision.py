"""BrainVision through MNE, with checks for truncation and for the layouts that it would misread."""

from __future__ import annotations

import re
from datetime import UTC, datetime
from pathlib import Path, PureWindowsPath

from mindload import MindloadError
from mindload.lazy import mne, np

from .sites import sites_of
from .stored import CUT_SHORT, REPLACE, Reading, Stored, annotated, annotations_of, without_comment
from .units import unit_named

_BYTES = {"INT_16": 2, "INT_32": 4, "IEEE_FLOAT_32": 4}


def read_brainvision(file: Path, reading: Reading) -> Stored:
    header, (_, samples, *marks) = _header(file), brainvision_files(file)
    for part in (samples, *marks):
        if not part.exists():
            raise MindloadError(f"its part {part} is missing. Restore it")
    if f"ch{header.get('numberofchannels')}" not in header:
        raise MindloadError(f"{CUT_SHORT}, or is no BrainVision header. {REPLACE}")
    _refuse_unreadable_layout(header)
    last_marker = _last_marker(marks[0]) if marks else 0
    _refuse_cut_samples(samples, header, last_marker, hidden_channels=file.suffix == ".ahdr")
    # MNE's reader of recordings fails on markers in the Windows code page; its reader of markers does not.
    raw = mne.io.read_raw_brainvision(file, overrides={"data_fname": samples.absolute(), "marker_fname": False})
    if marks:
        raw.set_meas_date(_start_time(marks[0]))
        notes = annotations_of(mne.read_annotations(marks[0], raw.info["sfreq"]))
        annotated(raw, [(onset, duration, without_comment(text)) for onset, duration, text in notes])
    fields = [header.get(f"ch{place + 1}", "").split(",") for place in range(len(raw.ch_names))]
    units = [own[3].replace("Â", "") if len(own) > 3 and own[3] else "uV" for own in fields]
    _restore_eeg(raw, units)
    return Stored(raw, np.array([channel["range"] for channel in raw.info["chs"]]), units)


def brainvision_files(file: Path) -> tuple[Path, ...]:
    """The header, the samples and the markers. Parts of the header's own name come first, as renaming leaves them."""
    header, parts = _header(file), [file]
    for key, suffix in (("datafile", ".eeg"), ("markerfile", ".vmrk")):
        named = PureWindowsPath(header.get(key, "").replace("$b", file.stem))
        beside = file.with_suffix(named.suffix or suffix)
        if beside.exists() or named.name or key == "datafile":
            parts.append(file.parent / named.name if named.name and not beside.exists() else beside)
    return tuple(parts)


def _header(file: Path) -> dict[str, str]:
    content = file.read_bytes().partition(b"[Comment]")[0]
    text = content.decode("utf-8" if b"codepage=utf-8" in content.lower() else "cp1252", "replace")
    text = text.partition("[Coordinates]")[0]  # whose keys are Ch1, Ch2 and so on too
    return {key.lower(): value.strip() for key, value in re.findall(r"^(\w+)=(.*)", text, re.M)}


def _refuse_unreadable_layout(header: dict[str, str]) -> None:
    is_text, form = header.get("dataformat") == "ASCII", header.get("binaryformat", "")
    if header.get("datatype", "").startswith("FREQUENCY"):
        cause = "it holds spectra, not a signal"
    elif is_text and header.get("dataorientation") == "VECTORIZED":
        cause = "its samples are text with a channel per line, which MNE does not read"
    elif not is_text and form not in _BYTES:
        cause = f"its samples are of the type '{form}', which MNE does not read"
    elif form.startswith("INT") and header.get("usebigendianorder", "").upper() == "YES":
        cause = "its samples are in big-endian byte order, which MNE would read as noise"
    else:
        return
    raise MindloadError(f"{cause}. Export the signal again as binary, multiplexed IEEE_FLOAT_32, or as EDF")


def _last_marker(file: Path) -> int:
    """Its position in samples."""
    text = file.read_text("latin-1")
    last_line = text.rpartition("\n")[2].strip()
    is_torn = not re.fullmatch(r"(Mk\d+=([^,]*,){4}.*|\[.*\]|Prop\d+=.*)?", last_line)
    if is_torn or "[marker infos]" not in text.lower():
        raise MindloadError(f"its part {file} was cut short. {REPLACE}")
    return max(map(int, re.findall(r"^Mk\d+=[^,]*,[^,]*,(\d+)", text, re.M)), default=0)


def _start_time(marks: Path) -> datetime | None:
    stated = re.search(r"^Mk\d+=New Segment,.*,(\d{20})", marks.read_text("latin-1"), re.M)
    try:
        return datetime.strptime(stated[1] if stated else "", "%Y%m%d%H%M%S%f").replace(tzinfo=UTC)
    except ValueError:  # anonymised files have zeros
        return None


def _refuse_cut_samples(samples: Path, header: dict[str, str], last_marker: int, hidden_channels: int) -> None:
    """The header need not state a length, so the markers and whole samples are the other witnesses."""
    if header.get("dataformat") == "ASCII":
        return
    width = _BYTES[header["binaryformat"]] * (int(header["numberofchannels"]) + hidden_channels)
    present, rest = divmod(samples.stat().st_size, width)
    slack = 1 + 1e5 / float(header["samplinginterval"])  # a last marker may follow the last sample by 0.1 s
    if rest or present < max(1, int(header.get("datapoints", 0)), last_marker - slack):
        raise MindloadError(f"its part {samples} was cut short. {REPLACE}")


def _restore_eeg(raw: mne.io.BaseRaw, units: list[str]) -> None:
    """The format has no channel types. MNE takes a channel without coordinates, or in a Greek μV, for no EEG."""
    kinds = raw.get_channel_types()
    for name, kind, site, unit in zip(raw.ch_names, kinds, sites_of(raw.ch_names), units, strict=True):
        if kind == "misc" and (site or (unit_named(unit) and "eeg" not in kinds)):
            raw.set_channel_types({name: "eeg"}, on_unit_change="ignore")
