"""Where the signal comes from, and the thread that reads it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from mindload import MindloadError, Signal
from mindload_datasets.reading import Reading, read_raw
from mindload_datasets.sites import sites_of
from mindload_tools.decoders import Decoder
from mindload_tools.decoders.headsets import channel_list, remedy
from mindload_tools.decoders.options import naming
from mindload_tools.live.boards import BoardReader, Wanted
from mindload_tools.live.lsl import Receiver, streams_nearby
from mindload_tools.live.pieces import Piece, replayed
from mindload_tools.live.senders import carries_eeg

from .clock import Arrival, Clock, Timer
from .simulated import SimulatedHeadset
from .study import Origin, Study
from .task import Level

WAIT_SECONDS = 30.0  # for an LSL stream to appear


class Choice(BaseModel, frozen=True):
    """A source, as the options or the page name it."""

    kind: Literal["simulated", "board", "stream", "replay"]
    name: str = Field(default="", max_length=4096)  # what --board, --stream or --replay would take
    channels: str = Field(default="", max_length=4096)  # as for --channels


@dataclass(frozen=True)
class Setup:
    """The command's options."""

    folder: Path
    choice: Choice | None = None
    reading: Reading = field(default_factory=Reading)
    decoder: Decoder | None = None
    participant: str = ""
    speed: float = 1.0
    smooth: float = 0.0
    mains: float | None = None


def choice_from(options: dict[str, Any]) -> Choice | None:
    if options["board"] and options["board"].strip().lower() == "simulated":
        return Choice(kind="simulated")
    if options["board"]:
        Wanted.of(options["board"])  # refuses in the terminal what the page would refuse later
    kind = next((kind for kind in ("board", "replay", "stream") if options[kind]), None)
    return Choice.model_validate({"kind": kind, "name": str(options[kind])}) if kind else None


def stream_offers() -> list[dict[str, Any]]:
    """The LSL streams for the page to list. Namesakes go by their IDs."""
    found = streams_nearby()
    names = [stream.name for stream in found]
    return [
        {
            "name": stream.name if names.count(stream.name) == 1 else stream.source_id,
            "about": f"{stream.stype}, {stream.n_channels} channels at {stream.sfreq:g} Hz",
            "isEeg": carries_eeg(stream),
        }
        for stream in found
    ]


def scalp_places(names: Sequence[str]) -> list[int]:
    """The places of the channels that are scalp sites."""
    places = [place for place, site in enumerate(sites_of(names)) if site]
    if len(places) < 2:
        raise MindloadError(remedy([], []))
    return places


@dataclass(frozen=True)
class Source:
    title: str
    origin: Origin
    clock: Clock
    open: Callable[[], Iterable[Piece | None]]  # may take seconds
    follows_task: bool = False


def source_for(choice: Choice, setup: Setup, level_at: Callable[[float], Level]) -> Source:
    """With a decoder, a source that lacks its channels is refused on opening. `level_at` is for the simulated one."""
    reading = replace(setup.reading, channels=channel_list(choice.channels) or setup.reading.channels)
    decoder, speed = setup.decoder, setup.speed
    paced = Clock(speed)

    def pick(names: Sequence[str]) -> list[int]:
        return sorted({*(decoder.pick(names) if decoder else ()), *scalp_places(names)})

    def simulate() -> Iterable[Piece]:
        # The same person, so that a calibration can be resumed, but never again a signal that has been saved.
        saved = list(Study.within(setup.folder, "simulated").root.rglob("*.vhdr"))
        headset = SimulatedHeadset(take=len(saved))
        with naming("The simulated headset"):
            pick(headset.layout.channels)
        return headset.pieces(level_at, paced, speed)

    def replay() -> Iterable[Piece]:
        signal = Signal.from_raw(read_raw(file, reading))
        with naming(file):
            signal = signal.pick([signal.channels[place] for place in pick(signal.channels)])
            if decoder and decoder.adapted_on:
                decoder.check_ready(decoder.signal_of(signal))
        return replayed(signal, speed)

    if choice.kind == "simulated":
        return Source("Simulated headset", "simulated", paced, simulate, follows_task=True)
    if choice.kind == "replay":
        file = Path(choice.name.strip().strip("\"'")).expanduser()  # a copied path may come with its quotes
        return Source(f"Replay of {file.name}", "replayed", paced, replay)
    if choice.kind == "board":
        wanted = Wanted.of(choice.name)
        origin: Origin = "simulated" if wanted.name == "synthetic" else "replayed" if wanted.is_playback else "headset"
        return Source(wanted.title, origin, Clock(), lambda: BoardReader(wanted, pick, reading))
    receiver = partial(Receiver, pick, replace(reading, stream=choice.name), WAIT_SECONDS, waits_for_eeg=False)
    return Source(f"LSL stream {choice.name}", "headset", Clock(), receiver)


class Feed(threading.Thread):
    """Reads a source, and hands over each arrival; at the end, the error that ended it or None."""

    def __init__(
        self, source: Source, on_arrival: Callable[[Arrival], None], on_end: Callable[[Exception | None], None]
    ) -> None:
        super().__init__(daemon=True)
        self.source, self.on_arrival, self.on_end = source, on_arrival, on_end
        self.is_wanted = True

    def run(self) -> None:
        timer = Timer(self.source.clock)
        try:
            for piece in self.source.open():
                if not self.is_wanted:
                    return
                if piece:
                    self.on_arrival(timer(piece))
        except Exception as error:  # the page must say why the signal has stopped, whatever the cause
            self.on_end(error)
        else:
            self.on_end(None)
