"""Keeping a decoder running through gaps, silence and new connections."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence

from mindload import Signal

from ..decoders import Decoder, Row, Stream
from ..decoders.windows import OK
from .pieces import Piece

NO_SIGNAL = "no signal"
SILENCE_SECONDS = 2.0  # before the first row that says so
REPEAT_SECONDS = 1.0  # between such rows


def load_of(row: Row, classes: Sequence[str]) -> float | None:
    """The expected class, from 0 for the lowest to 1 for the highest. None for an abstention."""
    if row["quality"] != OK:
        return None
    return sum(place * row[f"p_{name}"] for place, name in enumerate(classes)) / (len(classes) - 1)


class Session:
    """Turns pieces into rows, whose onsets count from the first sample and always rise."""

    def __init__(self, decoder: Decoder, smooth: float = 0.0, clock: Callable[[], float] = time.monotonic) -> None:
        self.decoder, self.smooth, self.clock = decoder, smooth, clock
        self.stream: Stream | None = None
        self.position = 0.0  # seconds from the first sample to the end of the last piece
        self._layout: Signal | None = None
        self._stamp: float | None = None
        self._offset, self._heard, self._onset = 0.0, math.inf, -math.inf

    @property
    def seconds(self) -> float:
        """How long it has run, silence included."""
        return self.position + self._silence()

    def push(self, piece: Piece | None) -> list[Row]:
        rows = self._decoded(piece) if piece else self._while_silent()
        # A stalled sender may deliver windows for which "no signal" has gone out already.
        rows = [row for row in rows if row["onset"] > self._onset]
        for row in rows:
            self._onset = row["onset"]
            if self._stamp is not None:
                row["lsl_time"] = self._stamp + row["onset"] + self.decoder.seconds - self.position
        return rows

    def _decoded(self, piece: Piece) -> list[Row]:
        rate, data = piece.layout.rate, piece.data
        if self.stream and piece.continues(self._layout):
            data = piece.bridged()
        else:
            # Across connections the timestamps need not share a clock, so the time between arrivals is used.
            lost = piece.lost if piece.layout is self._layout else max(0.0, self._silence() - data.shape[1] / rate)
            self._offset = round(max(self.position + lost, self._onset + 0.001), 3)
            self.stream = Stream(self.decoder, piece.layout_from_here(), self.smooth)
        rows = self.stream.push(data)
        self.position = self._offset + self.stream.windower.samples / rate
        self._layout, self._stamp, self._heard = piece.layout, piece.stamp, self.clock()
        return [row | {"onset": round(row["onset"] + self._offset, 9)} for row in rows]

    def _while_silent(self) -> list[Row]:
        onset = self.seconds - self.decoder.seconds
        if self._silence() < SILENCE_SECONDS or onset < max(0.0, self._onset + REPEAT_SECONDS):
            return []
        return [self.decoder.row(round(onset, 3), NO_SIGNAL)]

    def _silence(self) -> float:
        return max(0.0, self.clock() - self._heard)
