"""XDF, as LabRecorder writes it: one EEG stream, and the markers of the others."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import Any

from mindload import MindloadError
from mindload.errors import suggestion
from mindload.lazy import np

from .stored import CUT_SHORT, REPLACE, Reading, Stored, agreed_rate, gridded_raw, level_changes, marker_text
from .timing import places_by_time

_TRIGGER_TYPES = ("stim", "trigger", "trg", "marker", "markers")


def read_xdf(file: Path, reading: Reading) -> Stored:
    import pyxdf

    _refuse_truncated(file)
    streams = pyxdf.resolve_streams(file)
    chosen = _eeg_stream(streams, reading.stream)
    others = [s["stream_id"] for s in streams if s["channel_format"] == "string" or "marker" in str(s["type"]).lower()]
    loaded = _loaded(file, list({chosen["stream_id"], *others}))
    eeg = loaded.pop(chosen["stream_id"])
    samples, times = eeg["time_series"], eeg["time_stamps"]
    if len(times) < 2:
        raise MindloadError(f"its stream '{chosen['name']}' holds no samples. Leave it out")
    places, fitted = places_by_time(times, np.arange(len(times)))
    rate = agreed_rate(file.name, reading.rate, float(eeg["info"]["nominal_srate"][0]), fitted)
    clock = np.maximum.accumulate(times)
    sent = [marker for stream in loaded.values() for marker in _sent(stream)]
    markers = [(float(np.interp(time, clock, places)) / rate, 0.0, text) for time, text in sent if time <= clock[-1]]
    described = _child(_child(eeg["info"], "desc"), "channels").get("channel", [])
    described = described if len(described) == samples.shape[1] else [{}] * samples.shape[1]
    names, kinds, units = ([_text(channel, key) for channel in described] for key in ("label", "type", "unit"))
    names = [name or f"EEG {place + 1}" for place, name in enumerate(names)]
    triggers = [place for place, kind in enumerate(kinds) if kind.lower() in _TRIGGER_TYPES]
    markers += [marker for place in triggers for marker in level_changes(samples[:, place], places, rate)]
    kept = [place for place in range(len(names)) if place not in triggers]
    raw = gridded_raw(samples[:, kept], places, rate, [names[place] for place in kept], markers)
    return Stored(raw, 1.0, [units[place] for place in kept])


def _sent(stream: dict[str, Any]) -> list[tuple[float, str]]:
    """A marker stream's times and texts. One that sends numbers at a steady rate marks only their changes."""
    times, values = stream["time_stamps"], stream["time_series"]
    if isinstance(values, np.ndarray) and float(stream["info"]["nominal_srate"][0]):
        changed = (np.diff(values[:, 0], prepend=0) != 0) & (values[:, 0] != 0)
        times, values = times[changed], values[changed]
    return [(time, text) for time, row in zip(times, values, strict=True) if (text := marker_text(row[0]))]


def _eeg_stream(streams: list[dict[str, Any]], name: str) -> dict[str, Any]:
    signals = [stream for stream in streams if stream["channel_format"] != "string"]
    wanted = ("name", name.lower()) if name else ("type", "eeg")
    found = [stream for stream in signals if str(stream[wanted[0]]).lower() == wanted[1]]
    if len(found) != 1:
        cause = f"called '{name}'" if name else "of the type EEG"
        hint = suggestion(name, (stream["name"] for stream in signals)).rstrip(".")
        raise MindloadError(f"it has {len(found)} streams {cause}. Name one with `stream`. {hint}")
    return found[0]


def _loaded(file: Path, numbers: list[int]) -> dict[int, Any]:
    """The streams on a common clock. pyxdf skips damaged chunks with a line in its log, which here is an error."""
    import pyxdf

    records: list[logging.LogRecord] = []

    def keep(record: logging.LogRecord) -> bool:
        records.append(record)
        return False

    logger = logging.getLogger("pyxdf.pyxdf")
    logger.addFilter(keep)
    try:
        streams, _ = pyxdf.load_xdf(file, numbers, dejitter_timestamps=False)
    finally:
        logger.removeFilter(keep)
    if any(record.levelno >= logging.ERROR for record in records):
        raise MindloadError(f"some of its chunks are damaged. {REPLACE}")
    return {stream["info"]["stream_id"]: stream for stream in streams}


def _refuse_truncated(file: Path) -> None:
    """Each chunk starts with its length, so the last one must end where the file does."""
    size = file.stat().st_size
    with file.open("rb") as opened:
        if opened.read(4) != b"XDF:":
            raise MindloadError(f"it is no XDF file. {REPLACE}")
        while width := opened.read(1):
            length = int.from_bytes(opened.read(width[0]), "little")
            if width[0] not in (1, 4, 8) or not 0 < length <= size - opened.tell():
                raise MindloadError(f"{CUT_SHORT} or is damaged at byte {opened.tell():,}. {REPLACE}")
            opened.seek(length, 1)


def _child(element: Any, tag: str) -> Any:
    return ((element or {}).get(tag) or [None])[0] or {}


def _text(element: Any, tag: str) -> str:
    return str(_child(element, tag) or "").strip()
