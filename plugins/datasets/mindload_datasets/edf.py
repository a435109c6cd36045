"""EDF and BDF through MNE, with the truncations and pauses that it leaves to a warning or passes over."""

from __future__ import annotations

import io
from dataclasses import dataclass
from pathlib import Path

from mindload import Array, MindloadError
from mindload.lazy import mne, np

from .stored import CUT_SHORT, REPLACE, Reading, Stored, annotated, annotations_of, gap_marks, splice_marks
from .timing import on_grid

NEW_EPOCH = 1 << 16  # the bit of BioSemi's Status channel that rises when recording resumes
_MNE_SCALES = {"uV": 1e-6, "µV": 1e-6, "\x83\xcaV": 1e-6, "mV": 1e-3}  # MNE takes any other spelling as volts


@dataclass(frozen=True)
class _Header:
    head: str  # the fixed part
    fields: str  # each field of every signal in turn

    @property
    def count(self) -> int:
        return len(self.fields) // 256

    @property
    def size(self) -> int:
        return 256 * (self.count + 1)

    @property
    def is_bdf(self) -> bool:
        return self.head[0] == "\xff"

    @property
    def is_signal(self) -> list[bool]:
        return [not label.endswith("DF Annotations") for label in self.field(0, 16)]

    @property
    def record_bytes(self) -> Array:
        """Of each signal."""
        return (3 if self.is_bdf else 2) * np.array(self.field(216, 8), int)

    def field(self, offset: int, width: int) -> list[str]:
        return [self.fields[offset * self.count + n * width :][:width].strip() for n in range(self.count)]


def read_edf(file: Path, reading: Reading) -> Stored:
    header = _header(file)
    stated, present = int(header.head[236:244]), (file.stat().st_size - header.size) // header.record_bytes.sum()
    if present < max(stated, 1):  # a recorder that was not stopped states -1
        raise MindloadError(f"{CUT_SHORT}: it holds {present} of its {stated} records. {REPLACE}")
    raw = _through_mne(file, header)
    if header.head[192:197].endswith("DF+D") and not all(header.is_signal):
        raw = _with_pauses(raw, file, header, present)
    if header.is_bdf and "Status" in raw.ch_names:
        resumed = raw.get_data("Status")[0].astype(int) & NEW_EPOCH
        annotated(raw, splice_marks(np.flatnonzero(np.diff(resumed) > 0) + 1, raw.info["sfreq"]))
    units = [unit for unit, kept in zip(header.field(96, 8), header.is_signal, strict=True) if kept]
    return Stored(raw, np.array([_MNE_SCALES.get(unit, 1.0) for unit in units]), units)


def _header(file: Path) -> _Header:
    with file.open("rb") as opened:
        head = opened.read(256).decode("latin-1").replace("\0", " ")
        count = int(head[252:]) if head[252:].strip().isdecimal() else 0
        fields = opened.read(256 * count).decode("latin-1").replace("\0", " ")
    if not count or len(fields) < 256 * count:
        raise MindloadError(f"{CUT_SHORT} within its header, or is no EDF or BDF file. {REPLACE}")
    return _Header(head, fields)


def _through_mne(file: Path, header: _Header) -> mne.io.BaseRaw:
    reader = mne.io.read_raw_bdf if header.is_bdf else mne.io.read_raw_edf
    # MNE resamples slower channels piece by piece, with artefacts at the seams, unless it loads them whole.
    mixed = len(set(header.record_bytes[header.is_signal])) > 1
    try:
        return reader(file, preload=mixed)
    except Exception:  # as for an impossible start time, which says nothing of the signal
        content = _without_unused_fields(file, header)
    try:
        return reader(io.BytesIO(content), preload=True)
    except Exception:  # annotations that are not in UTF-8
        return reader(io.BytesIO(content), preload=True, encoding="latin1")


def _without_unused_fields(file: Path, header: _Header) -> bytearray:
    """The file with a plain patient, date, header size and reserved fields."""
    content = bytearray(file.read_bytes())
    content[8:192] = f"{'':160}01.01.8500.00.00{header.size:<8}".encode()
    content[header.size - 32 * header.count : header.size] = b" " * 32 * header.count
    return content


def _with_pauses(raw: mne.io.BaseRaw, file: Path, header: _Header, records: int) -> mne.io.BaseRaw:
    """MNE lays the records of a discontinuous file end to end, though its annotations count the pauses."""
    rate, sizes = raw.info["sfreq"], header.record_bytes
    content = np.memmap(file, "u1", "r", header.size, (records, sizes.sum()))
    stamps = content[:, sizes[: header.is_signal.index(False)].sum() :][:, :32]
    onsets = np.array([float(stamp.tobytes().partition(b"\x14")[0]) for stamp in stamps])
    pauses = np.diff(onsets) - float(header.head[244:252])
    if np.allclose(pauses, 0, atol=0.002):
        return raw
    if pauses.min() < -0.002:
        raise MindloadError("it is a discontinuous EDF+ file whose records overlap. Export each part on its own")
    lost = np.cumsum([0, *np.where(pauses > 0.002, np.round(pauses * rate), 0)]).astype(int)
    places = np.arange(raw.n_times) + np.repeat(lost, raw.n_times // records)
    spread = mne.io.RawArray(on_grid(raw.get_data().T, places, rate), raw.info)
    return annotated(spread, [*annotations_of(mne.read_annotations(file)), *gap_marks(places, rate)])
