"""Reading and publishing LSL streams through mne-lsl."""

from __future__ import annotations

import socket
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from mindload import Array, MindloadError, Signal
from mindload.errors import log, require
from mindload.lazy import np
from mindload_datasets.caps import named_channels, refuse_repeats
from mindload_datasets.reading import Reading
from mindload_datasets.sites import sites_of
from mindload_datasets.units import volts_per_unit

from ..decoders import Decoder, Row
from ..decoders.options import naming
from .pieces import GapFinder, Pick, Piece
from .senders import carries_eeg, usual_channels

POLL_SECONDS = 1 / 64  # which is how late a window can be
SEARCH_SECONDS = 1.0
PATIENCE_SECONDS = 5.0  # a connection that answers nothing for this long is opened again
BUFFERED_SECONDS = 30
UNIT_SECONDS = 2.0  # of signal from which its units are told


def _lsl() -> Any:
    require(["mne_lsl"], "live", "LSL")
    from mne_lsl import lsl

    return lsl


def lsl_clock() -> float:
    return _lsl().local_clock()


def streams_nearby() -> list[Any]:
    """The LSL streams that carry numbers, those that look like EEG first."""
    streams = [stream for stream in _lsl().resolve_streams(SEARCH_SECONDS) if not isinstance(stream.dtype, str)]
    return sorted(streams, key=lambda stream: (not carries_eeg(stream), stream.name))


class Receiver:
    """The pieces of one EEG stream, for ever: when the stream is lost, it is looked for until it returns."""

    def __init__(self, pick: Pick, reading: Reading, wait: float, waits_for_eeg: bool = True) -> None:
        """Without `waits_for_eeg`, a signal of any size is passed on, as that of a headset which is being put on."""
        self.lsl, self.pick, self.reading, self.wait = _lsl(), pick, reading, wait
        self.waits_for_eeg = waits_for_eeg
        self.name = self.source_id = ""
        self._strangers: set[str] = set()  # source IDs of the streams that were there beside it
        self._volts: dict[tuple[Any, ...], float] = {}

    def __iter__(self) -> Iterator[Piece | None]:
        found = self._first()
        while True:
            try:
                if found is not None:
                    with naming(f"The LSL stream '{self.name}'"):
                        yield from self._connection(found)
            except (RuntimeError, TimeoutError):  # how liblsl reports a sender that is gone
                log.warning("%s Lost the stream '%s'. Waiting for it to return.", time.strftime("%X"), self.name)
            yield None
            found = self._returned()

    def _first(self) -> Any:
        wanted, deadline = self.reading.stream, time.monotonic() + self.wait
        what = f"called '{wanted}'" if wanted else "of type EEG"
        log.info("Looking for an LSL stream %s.", what)
        while True:
            streams = self.lsl.resolve_streams(SEARCH_SECONDS)
            found = [s for s in streams if (wanted in (s.name, s.source_id) if wanted else carries_eeg(s))]
            found = found or [s for s in streams if wanted and s.name.lower() == wanted.lower()]
            if len(found) == 1:
                self.name, self.source_id = found[0].name, found[0].source_id
                self._strangers = {stream.source_id for stream in streams if stream.name == self.name} - {
                    self.source_id
                }
                return found[0]
            if found:
                raise MindloadError(
                    f"There are several LSL streams {what}: {_listed(found)}. Give a name or an ID with --stream."
                )
            if time.monotonic() > deadline:
                raise MindloadError(
                    f"No LSL stream {what} appeared within {self.wait:g} s. Found: {_listed(streams) or 'none'}. "
                    "Start the headset's sender, name its stream with --stream, or try --replay RECORDING."
                )

    def _returned(self) -> Any:
        """The same stream. A restarted sender may have a new ID, but another person's headset must not be taken."""
        named = [s for s in self.lsl.resolve_streams(SEARCH_SECONDS) if s.name == self.name]
        found = [s for s in named if s.source_id == self.source_id]
        if not found and self.reading.stream != self.source_id:
            found = [s for s in named if s.source_id not in self._strangers]
        return found[0] if len(found) == 1 else None

    def _connection(self, found: Any) -> Iterator[Piece | None]:
        if isinstance(found.dtype, str):
            raise MindloadError("It carries text, not EEG. Name another with --stream.")
        rate = self.reading.rate or found.sfreq
        if not rate:
            raise MindloadError("It declares no sampling rate. Give that with --rate.")
        inlet = self.lsl.StreamInlet(
            found, max_buffered=BUFFERED_SECONDS, recover=False, processing_flags=["clocksync"]
        )
        inlet.open_stream(PATIENCE_SECONDS)
        info = inlet.get_sinfo(PATIENCE_SECONDS)
        given = self.reading.channels or usual_channels(info)
        names = channel_names([name or "" for name in info.get_channel_names() or ()], info.n_channels, given)
        places = self.pick(names)
        layout = Signal(np.empty((len(places), 0)), float(rate), tuple(names[place] for place in places))
        declared = dict(enumerate(info.get_channel_units() or ())).get(places[0]) or ""
        log.info("%s Reading '%s': %d channels at %g Hz.", time.strftime("%X"), self.name, len(places), rate)
        gaps = GapFinder(layout)
        blocks = on_lsl_clock(_blocks(inlet, places), self.lsl.local_clock)
        for block in self._in_volts(blocks, layout, declared, str(info.dtype)):
            yield from gaps.pieces(*block) if block else [None]

    def _in_volts(
        self, blocks: Iterator[tuple[Array, Array] | None], layout: Signal, declared: str, dtype: str
    ) -> Iterator[tuple[Array, Array] | None]:
        """Holds samples back until their units are known, which takes no longer than the first window."""
        key, held, deadline = (declared, dtype), [], time.monotonic() + self.wait
        if not self.waits_for_eeg:  # the layout has no samples that could be refused
            self._volts[key] = volts_per_unit(layout.data, layout.rate, self.reading.units, declared)
        for block in blocks:
            if block and key not in self._volts:
                held.append(block)
                block = None
                if sum(len(stamps) for _, stamps in held) >= UNIT_SECONDS * layout.rate:
                    data, stamps = (np.hstack(parts) for parts in zip(*held, strict=True))
                    held.clear()
                    try:
                        self._volts[key] = volts_per_unit(data, layout.rate, self.reading.units, declared)
                        block = data, stamps
                    except MindloadError as error:  # as when the headset is not yet on the head
                        if time.monotonic() > deadline:
                            raise
                        log.warning("Waiting for a signal that looks like EEG. %s", error)
            yield (block[0] * self._volts[key], block[1]) if block else None


def channel_names(declared: list[str], count: int, channels: Sequence[str]) -> list[str]:
    """The names of a source's `count` channels after --channels, which is a cap or a name for each."""
    if len(channels) == 1:
        numbered = [f"EEG {place + 1}" for place in range(count)]
        return named_channels(declared if any(declared) else numbered, channels)
    names = list(channels) or declared
    if len(names) != count:
        raise MindloadError(
            f"It has {count} channels, and there are {len(names)} names. Give one for each, in order, with --channels."
        )
    refuse_repeats(channels)
    pairs = zip(sites_of(declared), sites_of(channels), strict=False)
    changed = [f"{own} as {given}" for own, given in pairs if own and given and own != given]
    if changed:
        log.warning("--channels overrides sites that the stream names itself: it takes %s.", ", ".join(changed))
    return names


def on_lsl_clock(
    blocks: Iterator[tuple[Array, Array] | None], local_clock: Callable[[], float]
) -> Iterator[tuple[Array, Array] | None]:
    """muse-lsl, BlueMuse and BrainFlow stamp their samples with Unix time, which LSL's own correction does not undo."""
    offset = None
    for block in blocks:
        if block is None:
            yield None
            continue
        data, stamps = block
        if offset is None:
            now = local_clock()
            # If neither this machine's LSL clock nor its Unix time fits, the first samples' arrival has to serve.
            offsets = (0.0, now - time.time(), now - stamps[-1])
            offset = next(own for own in offsets if abs(stamps[-1] + own - now) < BUFFERED_SECONDS)
        yield data, stamps + offset


def _blocks(inlet: Any, places: list[int]) -> Iterator[tuple[Array, Array] | None]:
    heard = time.monotonic()
    while True:
        samples, stamps = inlet.pull_chunk(POLL_SECONDS, 4096)
        if len(stamps):
            heard = time.monotonic()
        elif time.monotonic() - heard > PATIENCE_SECONDS:
            raise TimeoutError
        yield (samples.T[places].astype(float), stamps.copy()) if len(stamps) else None


def _listed(streams: list[Any]) -> str:
    return ", ".join(sorted(f"'{s.name}' (type {s.stype}, ID '{s.source_id}')" for s in streams))


class Publisher:
    """An LSL stream of type Workload, with a channel per class and a sample per window. NaN is an abstention."""

    def __init__(self, name: str, decoder: Decoder) -> None:
        lsl, self.columns = _lsl(), [f"p_{name}" for name in decoder.classes]
        info = lsl.StreamInfo(name, "Workload", len(self.columns), 0.0, "float32", f"{name}@{socket.gethostname()}")
        info.set_channel_names(self.columns)
        info.set_channel_types("misc")
        self.outlet = lsl.StreamOutlet(info)

    def __call__(self, row: Row) -> None:
        self.outlet.push_sample(np.array([row[column] for column in self.columns]), row.get("lsl_time", 0.0))

    def close(self) -> None:
        if self.outlet.has_consumers:
            time.sleep(0.25)  # liblsl drops what it has not sent yet
        del self.outlet
