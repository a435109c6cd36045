"""XDF, as LabRecorder writes it: one EEG stream, and the markers of the others."""

from __future__ import annotations

import gzip
import io
import logging
import re
from pathlib import Path
from typing import IO, Any

from mindload import Array, MindloadError
from mindload.errors import log
from mindload.lazy import np

from .stored import (
    CUT_SHORT,
    REPLACE,
    Mark,
    Reading,
    Stored,
    agreed_rate,
    gridded_raw,
    idle_as_zero,
    level_changes,
    marker_text,
)
from .timing import places_by_time

FOOTER = 6  # the tag of the chunk that closes a stream
OTHER_CLOCK_SECONDS = 300  # a stream whose markers all lie further from the EEG is taken to be on another clock
_TRIGGER = re.compile(r"stim|trigger|trg|(hardware)?markers?\d?|events?", re.I)


def read_xdf(file: Path, reading: Reading) -> Stored:
    eeg, marker_streams = _streams(file, reading.stream)
    samples, times = eeg["time_series"], eeg["time_stamps"]
    places, fitted = places_by_time(times, np.arange(len(times)))
    rate = agreed_rate(file.name, reading.rate, _rate(eeg), fitted)
    markers, problem = _placed(file, marker_streams, np.maximum.accumulate(times), places / rate)
    names, kinds, units = (_described(eeg, key) for key in ("label", "type", "unit"))
    names = [name or f"EEG {place + 1}" for place, name in enumerate(names)]
    kept = []
    for place, (name, kind) in enumerate(zip(names, kinds, strict=True)):
        if _TRIGGER.fullmatch(kind) or _TRIGGER.fullmatch(name):
            markers += level_changes(samples[:, place], places, rate)
        else:
            kept.append(place)
    raw = gridded_raw(samples[:, kept], places, rate, [names[place] for place in kept], markers)
    return Stored(raw, 1.0, [units[place] for place in kept], marker_problem="" if markers else problem)


def _placed(file: Path, streams: list[dict[str, Any]], clock: Array, seconds: Array) -> tuple[list[Mark], str]:
    """The streams' markers in seconds from the first sample, and why a stream's could not be placed, if so."""
    markers, problem = [], ""
    for stream in streams:
        name, sent = _text(stream["info"], "name"), _sent(stream)
        distance = min((max(clock[0] - time, time - clock[-1]) for time, _ in sent), default=0)
        if distance > OTHER_CLOCK_SECONDS:
            side = "before" if sent[0][0] < clock[0] else "after"
            problem = f"the markers of '{name}' lie {distance:.3g} s {side} the EEG, so the two have different clocks"
            log.warning("%s: %s. They are not used.", file, problem)
            continue
        late = sum(time > clock[-1] for time, _ in sent)
        if late:
            log.warning("%s: %d markers of '%s' come after the EEG's end, and are not used.", file, late, name)
        # One from before the first sample keeps its distance, so that the last of those decides the first label.
        onsets = [float(np.interp(time, clock, seconds) + min(0, time - clock[0])) for time, _ in sent]
        markers += [(onset, 0.0, text) for onset, (time, text) in zip(onsets, sent, strict=True) if time <= clock[-1]]
    return markers, problem


def _sent(stream: dict[str, Any]) -> list[tuple[float, str]]:
    """A marker stream's times and texts. One that sends numbers at a steady rate marks only their changes."""
    labels = [label.lower() for label in _described(stream, "label")]
    column = labels.index("markervalue") if "markervalue" in labels else 0  # Emotiv's has times in the others
    times, values = stream["time_stamps"], [row[column] for row in stream["time_series"]]
    if isinstance(stream["time_series"], np.ndarray) and _rate(stream):
        levels = idle_as_zero(np.nan_to_num(values))
        changed = (np.diff(levels, prepend=0) != 0) & (levels != 0)
        times, values = times[changed], list(levels[changed])
    return [(time, marker_text(value)) for time, value in zip(times, values, strict=True) if marker_text(value)]


def _streams(file: Path, wanted: str) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The EEG and the marker streams. Empty ones, as a restarted sender leaves, do not count."""
    import pyxdf

    source = _whole_chunks(file)
    headers = pyxdf.resolve_streams(source if isinstance(source, Path) else io.BytesIO(source))
    numeric = [header for header in headers if header["channel_format"] != "string"]
    signals = [header for header in numeric if not _carries_markers(header)]
    if wanted:
        candidates = [header for header in numeric if wanted.lower() in _spellings(header)]
    else:  # some senders give another type, such as Data or EXG
        candidates = [header for header in signals if str(header["type"]).lower() == "eeg"]
        candidates = candidates or [header for header in signals if header["nominal_srate"] >= 100]
    others = [header for header in headers if _carries_markers(header) and header not in candidates]
    loaded = _loaded(source, [header["stream_id"] for header in candidates + others]) if candidates else {}
    filled = [header for header in candidates if len(loaded[header["stream_id"]]["time_stamps"]) > 1]
    if candidates and not filled:
        raise MindloadError(f"its stream '{candidates[0]['name']}' holds no samples. Leave it out")
    if len(filled) != 1:
        names = [header["name"] for header in filled or signals]
        choices = [
            f"{header['name']}:{header['stream_id']}" if names.count(header["name"]) > 1 else header["name"]
            for header in filled or signals
        ]
        cause = f"called '{wanted}'" if wanted else "of EEG"
        raise MindloadError(
            f"it has {len(filled)} streams {cause}. Name one with `stream`: {', '.join(choices) or 'there is none'}"
        )
    return loaded[filled[0]["stream_id"]], [loaded[header["stream_id"]] for header in others]


def _spellings(header: dict[str, Any]) -> tuple[str, ...]:
    name, number = str(header["name"]).lower(), header["stream_id"]
    return name, str(number), f"{name}:{number}"


def _carries_markers(header: dict[str, Any]) -> bool:
    kind = str(header["type"]).lower()
    return header["channel_format"] == "string" or "marker" in kind or bool(_TRIGGER.fullmatch(kind))


def _loaded(source: Path | bytes, numbers: list[int]) -> dict[int, Any]:
    """The streams on a common clock. pyxdf skips damaged chunks with a line in its log, which here is an error."""
    import pyxdf

    errors: list[str] = []

    def keep(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR and "in footer" not in record.getMessage():
            errors.append(record.getMessage())
        return False

    logger = logging.getLogger("pyxdf.pyxdf")
    logger.addFilter(keep)
    try:
        opened = source if isinstance(source, Path) else io.BytesIO(source)
        streams, _ = pyxdf.load_xdf(opened, numbers, dejitter_timestamps=False)
    finally:
        logger.removeFilter(keep)
    if errors:
        raise MindloadError(f"some of its chunks are damaged. {REPLACE}")
    return {stream["info"]["stream_id"]: stream for stream in streams}


def _whole_chunks(file: Path) -> Path | bytes:
    """The file, or its content if that is compressed or ends in a torn footer, which holds no samples."""
    content = gzip.decompress(file.read_bytes()) if file.suffix.lower() in (".xdfz", ".gz") else None
    with file.open("rb") if content is None else io.BytesIO(content) as opened:
        size = opened.seek(0, io.SEEK_END)
        end, closing = _end_of_chunks(opened, size)
        if end == size:
            return file if content is None else content
        if not closing:
            raise MindloadError(
                f"{CUT_SHORT} or is damaged at byte {end:,}. {REPLACE}. If the recorder crashed, a copy of the first "
                f"{end} bytes is readable"
            )
        log.warning("%s ends in a torn footer. Its samples are whole, and are used.", file)
        opened.seek(0)
        return opened.read(end)


def _end_of_chunks(opened: IO[bytes], size: int) -> tuple[int, bool]:
    """Where the last whole chunk ends, and whether the file is being closed there. Each starts with its length."""
    opened.seek(0)
    if opened.read(4) != b"XDF:":
        raise MindloadError(f"it is no XDF file. {REPLACE}")
    end, closing = 4, False
    while end < size:
        width = opened.read(1)[0]
        length = int.from_bytes(opened.read(width), "little")
        following, tag = opened.tell() + length, opened.read(2)
        closing = int.from_bytes(tag, "little") == FOOTER if len(tag) == 2 else closing
        if width not in (1, 4, 8) or not length or following > size:
            break
        end = opened.seek(following)
    return end, closing


def _rate(stream: dict[str, Any]) -> float:
    return float(stream["info"]["nominal_srate"][0])


def _described(stream: dict[str, Any], key: str) -> list[str]:
    """One field of each channel's description, or empty texts if the stream describes them not at all or in part."""
    count = int(_text(stream["info"], "channel_count"))
    channels = _child(_child(stream["info"], "desc"), "channels").get("channel", [])
    return [_text(channel, key) for channel in channels] if len(channels) == count else [""] * count


def _child(element: Any, tag: str) -> Any:
    return ((element or {}).get(tag) or [None])[0] or {}


def _text(element: Any, tag: str) -> str:
    return str(_child(element, tag) or "").strip()
